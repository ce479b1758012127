"""`recrawl why`: a URL's story, from the list to the network."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from recrawl.checkpoints.locks import is_locked
from recrawl.errors import RecrawlError
from recrawl.inspection import why_rows
from recrawl.inspection.why_captures import captures
from recrawl.inspection.why_page import PageIdentity
from recrawl.lists.entries import rejected, trimmed, url_of
from recrawl.storage import Run, Workdir, database, scripts, views
from recrawl.storage.lookup import KEYS
from recrawl.terminal import counted, labelled, under
from recrawl.web.outcomes import Detail
from recrawl.web.urls import origin_of

SMALL = 4 * 2**20
"""Tables with fewer bytes are read whole in under a second."""
_EXAMPLES = 3
_MORE = "and {:,} more"
_AT_LEAST = "and at least {:,} more. Add --full to count them."
_SHORTCUTS = {
    "redirects": "{} has sent each URL that was tried to the same path at {}",
    "hsts": "{} has sent a URL to the same path at {}, and HSTS says that all go there",
    "previous": "{} has sent a URL to the same path at {}, where the previous crawl had this page",
}
_SOURCE = """
    SELECT
        url, host, domain, status, redirect_url, redirect_delay, content_links, shortcut,
        links, repeated_links, invalid_links, non_http_links, excess_links
    FROM stored.settled WHERE url = $url
"""

Rows = Iterator[tuple[str, str]]


def why(workdir: Workdir, text: str, is_full: bool = False) -> str:
    """Unless `is_full`, it leaves out of a large crawl's story what needs a pass over a table."""
    run = Run.load(workdir)
    if not run.kind.has_pages:
        raise RecrawlError(
            f"{workdir.root} holds {run.kind.contents}, so no URL has a story. Try recrawl sql."
        )
    url = url_of(trimmed(text), run.settings.list.scheme)
    if isinstance(url, str):
        url = str(url)
        if is_full or is_small(workdir):
            with views.session(run) as db:
                return labelled(Story(why_rows.whole(db, run), run, url).rows())
        with why_rows.gatherer(run) as rows, rows.around(url) as source:
            return labelled(Story(source, run, url).rows())
    with views.session(run) as db:
        shown = rejected(0, trimmed(text), "").text
        lines = db.execute("SELECT line, reason FROM rejected WHERE text = ?", [shown]).fetchall()
    if not lines:
        raise RecrawlError(f"{shown!r} is no http or https URL ({url.value}), and not on the list.")
    return labelled(("List", f"line {line} was rejected: {reason}") for line, reason in lines)


def is_small(workdir: Workdir) -> bool:
    return sum(part.stat().st_size for table in KEYS for part in workdir.parts(table)) < SMALL


class Story:
    def __init__(self, source: why_rows.Source, run: Run, url: str) -> None:
        self._source = source
        self._db = source.db
        self._run = run
        self._url = url
        self._is_listed = bool(self._select("FROM urls WHERE url = $url"))
        self._page = self._page_of(url)
        self._identity = PageIdentity(source.db, url)
        self._select(f"CREATE TEMP TABLE source AS {_SOURCE}")

    def rows(self) -> Rows:
        yield "URL", self._url
        if self._run.source.path:
            yield "List", f"on the list{self._lines()}" if self._is_listed else "not on the list"
        if self._page and self._page["depth"]:
            yield "Depth", f"{counted(self._page['depth'], 'link')} from the list"
        sources = self._select(
            "SELECT url FROM stored.settled WHERE redirect_url = $url ORDER BY url"
        )
        if sources:
            urls = [row["url"] for row in sources]
            yield "Led to by", _some(urls, more=self._more("pages", "previous"))
        if not (self._is_listed or self._page) and (twins := self._known_twins()):
            yield "Similar", _some(twins)
        yield "Outcome", self._outcome(has_source=bool(sources))
        yield from under("Shortcut", self._shortcut())
        yield from under("Fate", self._fate())
        yield from under("Captures", captures(self._db, self._url))
        yield from under("Setbacks", self._setbacks())
        yield from under("Redirects", self._chain())
        yield from self._identity.rows(self._more("aliases", "link_aliases"))
        if not self._run.workdir.network_file.exists():
            yield "Node", "the network is not built yet"
            return
        node = next((row["id"] for row in self._select("FROM nodes WHERE url = $url")), None)
        yield "Node", f"none: {self._why_no_node()}" if node is None else str(node)
        yield from under("Links out", self._links_out(node))
        yield "Links in", self._links_in(node)

    def _lines(self) -> str:
        rows = self._select("SELECT DISTINCT line FROM listed WHERE url = $url ORDER BY line")
        lines = [str(row["line"]) for row in rows if row["line"]]
        return f", in line {_some(lines, more='and more', mark=', ')}" * bool(lines)

    def _fate(self) -> Iterator[str]:
        if not self._run.record.finished:  # The stored fate may be older than the answer.
            return
        sql = "FROM stored.fates LEFT JOIN (SELECT url, similarity FROM listed) USING (url)"
        for row in self._select(f"{sql} WHERE url = $url LIMIT 1"):
            reason = f" ({row['reason']})" if row["reason"] else ""
            yield row["fate"] + reason + (f", at {row['final_url']}" if row["final_url"] else "")
            if row["similarity"] is not None:
                yield f"similarity to the previous crawl's text: {row['similarity']:.2f}"

    def _shortcut(self) -> Iterator[str]:
        [(reason, target)] = self._db.execute(
            "SELECT any_value(shortcut), any_value(redirect_url) FROM source"
        ).fetchall()
        if reason in _SHORTCUTS:
            yield _SHORTCUTS[reason].format(origin_of(self._url), origin_of(target))
            sql = """
                SELECT url FROM stored.latest
                WHERE shortcut = 'evidence' AND starts_with(url, web.origin_of($url) || '/')
                ORDER BY strlen(url), url
            """
            if self._source.is_whole and (rows := self._select(sql)):
                yield f"requested, and sent on: {_some([row['url'] for row in rows])}"

    def _known_twins(self) -> list[str]:
        sql = "SELECT url FROM urls WHERE url IN $1 UNION SELECT url FROM pages WHERE url IN $1"
        return sorted(
            url for (url,) in self._db.execute(sql, [why_rows.twins(self._url)]).fetchall()
        )

    def _outcome(self, has_source: bool) -> str:
        if page := self._page:
            facts = [
                f"{page['outcome']} ({page['detail']}): {Detail.labelled(page['detail']).meaning}"
            ]
            facts += [f"status {page['status']}"] if page["status"] else []
            facts += [page["content_type"]] if page["content_type"] else []
            attempts = counted(page["attempts"], "attempt") if page["attempts"] else "not requested"
            facts += [] if self._run.manifest.archives else [attempts]
            facts += [f"{page['fetched_at']:%Y-%m-%d %H:%M:%S} UTC"] if page["fetched_at"] else []
            facts += ["stale: it keeps the previous crawl's links"] if page["stale"] else []
            facts += [f"score {page['score']:.2f}"] if page["score"] is not None else []
            facts += [wish for wish in ("noindex", "nofollow") if page[wish]]
            return "; ".join(facts)
        workdir, manifest = self._run.workdir, self._run.manifest
        if self._identity.check:
            return "requested only as a check"
        if manifest.archives:
            if not manifest.runs[-1].finished:
                return "unknown until the archives have been read"
            is_captured = self._select("FROM captures WHERE url = $url LIMIT 1")
            return "none of its captures counts" if is_captured else "the archives do not have it"
        if maps := self._select("FROM stored.latest_sitemaps WHERE url = $url"):
            urls = counted(len(maps[0]["pages"] + maps[0]["sitemaps"]), "URL")
            return (
                f"asked for as a sitemap: {maps[0]['outcome']} ({maps[0]['detail']}), with {urls}"
            )
        if reached := self._select("FROM stored.reached WHERE url = $url AND depth > 0"):
            held_by = reached[0]["held_by"]
            group = "network" if held_by == "identity" else "crawl"
            return f"discovered, but left out by {group}.{held_by}" if held_by else "pending"
        if not (self._is_listed or has_source):
            if workdir.parts("reach"):
                return (
                    "never requested, as no followed link leads to it within crawl.depth, "
                    "crawl.scope and the patterns. The links of false pages are not followed"
                )
            return "never requested, as it is not listed and no redirect leads to it"
        if not self._is_listed and manifest.runs[-1].finished and not manifest.pending:
            return "never requested, as it is more than crawl.max_redirects hops from the list"
        if is_locked(workdir.run_lock) or workdir.journals():
            return "pending, or fetched so lately that the views do not show it yet"
        return "pending"

    def _setbacks(self) -> Iterator[str]:
        sql = """
            SELECT failed_at, detail, status, robots_for FROM stored.setbacks
            WHERE url = $url OR robots_for = $origin ORDER BY failed_at DESC LIMIT 8
        """
        for row in reversed(self._select(sql, origin=origin_of(self._url))):
            at = datetime.fromtimestamp(row["failed_at"], UTC)
            status = f" ({row['status']})" if row["status"] else ""
            what = " for robots.txt" if row["robots_for"] else ""
            yield f"{at:%Y-%m-%d %H:%M:%S} UTC  {row['detail']}{status}{what}"

    def _chain(self) -> Iterator[str]:
        seen, step = {self._url}, "SELECT redirect_url, redirect_delay, status FROM"
        rows = database.records(self._db.execute(f"{step} source"))
        while rows and (target := rows[0]["redirect_url"]):
            delay = rows[0]["redirect_delay"]
            how = rows[0]["status"] or "presumably"
            how = how if delay is None else f"refresh after {delay:g}s"
            if target in seen or len(seen) > why_rows.MAX_CHAIN:
                yield f"{how} to {target} {'in a loop' if target in seen else 'and so on'}"
                return
            page = self._page_of(target)
            result = f"{page['outcome']} ({page['detail']})" if page else "not fetched"
            yield f"{how} to {target} which is {result}"
            seen.add(target)
            rows = self._select(f"{step} stored.settled WHERE url = $url", url=target)

    def _why_no_node(self) -> str:
        page, settings = self._page, self._run.settings.network
        if reason := self._identity.why_no_node():
            return reason
        if self._identity.check and not (page and settings.identity == "page"):
            return "only a check has asked for it"
        if not (page and _has_answered(page)):
            return "only a URL that answered with a page or a redirect is one"
        merges = settings.identity == "url" and settings.redirects == "merge"
        if page["outcome"] == "redirect" and merges:
            return "network.redirects = merge folds it into the page where its chain ends, if any"
        for key, keeps in (("include", True), ("exclude", False)):
            sql = "SELECT regexp_matches(?, ?::VARCHAR)"
            [(matches,)] = self._db.execute(sql, [self._url, getattr(settings, key)]).fetchall()
            if matches not in (None, keeps):
                return f"network.{key} leaves it out"
        if not self._is_listed and settings.nodes == "list":
            return "network.nodes = list keeps only listed URLs"
        return "it was fetched after the network was built"

    def _links_out(self, node: int | None) -> Iterator[str]:
        page = self._page
        if not (page and _has_answered(page)):
            return
        [(links,)] = self._db.execute("SELECT coalesce(max(len(links)), 0) FROM source").fetchall()
        if links > why_rows.MAX_TARGETS and not self._source.is_whole:
            yield f"{links:,} distinct ones. Add --full to see what became of them."
            return
        self._db.execute("CREATE TEMP TABLE targets AS SELECT unnest(links) AS url FROM source")
        self._source.describe_targets()
        scripts.run(
            self._db,
            __package__,
            "why",
            node=node,
            links=self._run.settings.network.links,
            position=self._run.settings.network.position,
            stranger="not on the list" if self._run.source.path else "not archived",
        )
        fates = self._db.fetchall()
        if not fates:
            yield "none" if page["detail"] == "html" else f"none ({page['detail']})"
        elif node is None:
            yield f"{sum(count for _, count, _ in fates):,} dropped, as this URL is no node"
            return
        for fate, count, examples in fates:
            yield f"{count:,} {fate}" + (f": {_some(examples, count)}" if examples else "")

    def _links_in(self, node: int | None) -> str:
        if not self._source.is_whole:
            return "not counted, as that reads all links. Add --full to count them."
        aliases = "SELECT $url UNION ALL SELECT url FROM stored.all_aliases WHERE page_url = $url"
        sql = f"""
            SELECT count(*) AS n FROM (SELECT unnest(links) AS link FROM stored.settled)
            WHERE link IN ({aliases})
        """
        found = self._select(sql)[0]["n"]
        if self._identity.alias:
            return f"{counted(found, 'link')} found, and counted for the page"
        [(edges,)] = self._db.execute(
            "SELECT count(*) FROM edges WHERE target = ?", [node]
        ).fetchall()
        return f"{counted(found, 'link')} found, {counted(edges, 'edge')}"

    def _more(self, *tables: str) -> str:
        """The words that end a list of the URLs that lead to this one."""
        return _AT_LEAST if self._source.cut & set(tables) else _MORE

    def _page_of(self, url: str) -> dict[str, Any] | None:
        return next(iter(self._select("FROM pages WHERE url = $url", url=url)), None)

    def _select(self, sql: str, **values: str) -> list[dict[str, Any]]:
        return database.records(self._db.execute(sql, {"url": self._url, **values}))


def _has_answered(page: dict[str, Any]) -> bool:
    return page["outcome"] in ("ok", "redirect") or page["stale"]


def _some(urls: list[str], count: int | None = None, more: str = _MORE, mark: str = " | ") -> str:
    """No mark touches a URL, which could itself end in one."""
    rest = (count or len(urls)) - _EXAMPLES
    return mark.join(urls[:_EXAMPLES]) + (f" {more.format(rest)}" if rest > 0 else "")
