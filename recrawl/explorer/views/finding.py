"""`/?q=`: one box that finds a page by its URL, a site by its name, and with an index any text."""

import re
import string
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import flask
from flask.typing import ResponseReturnValue

from recrawl.errors import EXPECTED, QueryError
from recrawl.explorer import offers
from recrawl.explorer.cache import Cache, Row
from recrawl.explorer.explorer import Explorer
from recrawl.explorer.paging import Paged, limit, paged, wanted_page
from recrawl.explorer.views.page import nameless, spellings
from recrawl.explorer.views.site import plain_name
from recrawl.inspection.why_rows import twins

if TYPE_CHECKING:
    from recrawl.search.engine import Answer, Engine

PER_PAGE = 10

_SITES_SHOWN = 10
_MOST_WORDS = 10
_TERM = re.compile(r'["“„]([^"“”]+)["“”]|([^\s"“”„]+)')


def show(explorer: Explorer, text: str) -> ResponseReturnValue:
    cache, status = explorer.cache(), 200
    exact, url = _exact(cache, text)
    found: dict[str, Any] = {"exact": exact, "url": url, "sites": _sites(cache, text)}
    try:
        if engine := explorer.engine():
            found |= _by_text(engine, text, exact, url)
        elif cache.network:
            found["offer"] = offers.index(cache.run)
    except QueryError as error:
        if not exact:  # A URL need not be a valid query.
            found["problem"], status = str(error), 400
    except EXPECTED as error:  # Names are found without the index too.
        found["problem"], status = str(error), 503
    if status != 400 and not ("results" in found and found["results"].total):
        found["named"] = _by_name(cache, text)
    return flask.render_template("found.html", cache=cache, **found), status


def _exact(cache: Cache, text: str) -> tuple[list[Row], str | None]:
    """The pages that have this name or URL, or else a similar one. Also the URL that was meant."""
    names, url = spellings(text, cache.run)
    rows = cache.urls(names) or cache.urls(twins(url) if url else []) or nameless(cache, text)
    pages = [row["leads_to"] for row in rows if row.get("leads_to") is not None]
    rows = [*{row["url"]: row for row in (*cache.nodes(pages), *rows)}.values()]
    is_written_out = text.lower().startswith(("http://", "https://")) and len(text.split()) == 1
    return rows, url if is_written_out else None


def _sites(cache: Cache, text: str) -> Paged:
    """A host that is its domain's only one, or has its name, would show the same twice."""
    sql = """
        FROM cache.sites WHERE contains(lower(name), $1) OR contains(lower(name), $2)
        QUALIFY 1 = row_number()
            OVER (PARTITION BY first, last ORDER BY name <> $1, level <> 'site', level)
        ORDER BY lower(name) <> $1, score DESC, level, name
    """
    names = plain_name(text).lower() if "." in text else _as_host(text), text.lower()
    total = cache.count(sql, *names)
    return paged("sites", total, lambda at: cache.rows(f"{sql} {limit(at)}", *names), _SITES_SHOWN)


def _by_name(cache: Cache, text: str) -> Paged:
    """The pages that have each word, and each phrase in quotes, in their title or URL."""
    conditions, values = [], []
    words = [" ".join((phrase or word).split()) for phrase, word in _TERM.findall(text)]
    for word in words[:_MOST_WORDS] or [text]:
        forms = _in_urls(word)
        tests = ["contains(lower(title), ?)", *["contains(lower(url), ?)"] * len(forms)]
        conditions.append(f"({' OR '.join(tests)})")
        values += [word.lower(), *forms]
    return paged("page", *cache.matching(" AND ".join(conditions), *values))


def _in_urls(word: str) -> set[str]:
    """Beyond ASCII, a path has escapes, which differ with the case, and a host has Punycode."""
    cases = (word, word.lower(), word.title(), word.upper())
    escaped = {quote(case, safe=string.punctuation).lower() for case in cases}
    return {word.lower(), *escaped, _as_host(word)}


def _as_host(text: str) -> str:
    return (text if text.isascii() else plain_name(f"{text}.x").removesuffix(".x")).lower()


def _by_text(engine: "Engine", text: str, exact: list[Row], url: str | None) -> dict[str, Any]:
    from recrawl.search import omissions  # Only an index needs the extra `search`.

    answer, results = _page_of_results(engine, text)
    if exact or url:
        remarks = [omissions.of_page(engine, row["url"], row) for row in exact[:1]]
    else:
        remarks = [*omissions.of_query(engine, text, answer)]
    return {"answer": answer, "results": results, "remarks": [*filter(None, remarks)]}


def _page_of_results(engine: "Engine", text: str) -> tuple["Answer", Paged]:
    from recrawl.search.engine import MAX_RESULTS

    offset = min((wanted_page("page") - 1) * PER_PAGE, MAX_RESULTS - PER_PAGE)
    answer = engine.search(text, PER_PAGE, offset)

    def fetch(at: slice) -> list[Any]:
        return (answer if at.start == offset else engine.search(text, PER_PAGE, at.start)).results

    return answer, paged("page", min(answer.total, MAX_RESULTS), fetch, PER_PAGE)
