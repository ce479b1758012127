"""The part of `recrawl why` that tells of page identity: aliases, suspects and checks."""

from collections.abc import Iterator
from typing import Any

from recrawl.storage import database
from recrawl.terminal import under
from recrawl.web.urls import origin_of

_EXAMPLES = 5
_CHECKS = {
    "made_up": "a made-up URL, or where one was sent",
    "https_twin": "the https twin of a URL that got no answer, or where that leads",
    "script_target": "the target of a script's move, or where that leads",
    "unpunctuated": "a missing URL without its closing punctuation, or where that leads",
    "short_link": "a short link",
}


class PageIdentity:
    def __init__(self, db: database.Connection, url: str) -> None:
        self._db, self._url = db, url
        self.alias = self._first("FROM stored.all_aliases WHERE url = ?")
        self.suspect = self._first("FROM suspects WHERE url = ?")
        self.check = self._first("FROM checks WHERE url = ?")
        self._no_page = self._first("FROM stored.aliases WHERE url = ? AND page_url IS NULL")

    def rows(self, more: str) -> Iterator[tuple[str, str]]:
        """`more` is a format for the number of aliases that are not shown."""
        if self.check:
            yield "Check", f"{_CHECKS[self.check['kind']]}: {_answer(self.check)}"
        if self.alias:
            yield "Alias of", f"{self.alias['page_url']} ({self.alias['evidence']})"
        if self.suspect:
            yield "Suspect", f"{self.suspect['kind']}: {self.suspect['evidence']}"
            sql = "FROM checks WHERE starts_with(url, ?) AND web.is_made_up(url)"
            if made_up := self._first(sql, origin_of(self._url) + "/"):
                yield "", f"the made-up URL {made_up['url']} got {_answer(made_up)}"
        yield from under("Aliases", self._aliases(more))

    def why_no_node(self) -> str | None:
        if self.alias:
            node = self._first("FROM nodes WHERE url = ?", self.alias["page_url"])
            return "it stands for " + (f"node {node['id']}" if node else "a page that is left out")
        if self.suspect and self.suspect["dropped"]:
            return f"network.drop has the kind {self.suspect['kind']}"
        if self._no_page and self._no_page["evidence"] == "check":
            return "no URL of the crawl leads to it any more"
        return "it leads to no page" if self._no_page else None

    def _aliases(self, more: str) -> Iterator[str]:
        sql = f"""
            SELECT url, evidence, count(*) OVER () FROM stored.all_aliases
            WHERE page_url = ? ORDER BY strlen(url), url LIMIT {_EXAMPLES}
        """
        rows = self._db.execute(sql, [self._url]).fetchall()
        yield from (f"{url} ({evidence})" for url, evidence, _ in rows)
        if rows and (rest := rows[0][2] - len(rows)):
            yield more.format(rest)

    def _first(self, sql: str, value: str | None = None) -> dict[str, Any] | None:
        return next(iter(database.records(self._db.execute(sql, [value or self._url]))), None)


def _answer(check: dict[str, Any]) -> str:
    status = f", status {check['status']}" if check["status"] else ""
    target = f", to {check['target_url']}" if check["target_url"] else ""
    return f"{check['outcome']} ({check['detail']}){status}{target}"
