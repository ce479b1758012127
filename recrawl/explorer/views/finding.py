"""`/?q=`: one box that finds a page by its URL, a site by its name, and with an index any text."""

from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import flask
from flask.typing import ResponseReturnValue

from recrawl.explorer import offers
from recrawl.explorer.cache import Cache, Row
from recrawl.explorer.explorer import Explorer
from recrawl.explorer.paging import Paged, paged, wanted_page
from recrawl.explorer.views.page import spellings
from recrawl.explorer.views.site import plain_name
from recrawl.inspection.why_rows import twins

if TYPE_CHECKING:
    from recrawl.search.engine import Answer, Engine

PER_PAGE = 10

_SITES_SHOWN = 6
_MOST_WORDS = 10


def show(explorer: Explorer, text: str) -> ResponseReturnValue:
    cache, engine = explorer.cache(), explorer.engine()
    exact, url = _exact(cache, text)
    found: dict[str, Any] = {"exact": exact, "url": url, "sites": _sites(cache, text)}
    if engine:
        found |= _by_text(engine, text, exact, url)
    else:
        found["offer"] = offers.index(cache.run) if cache.network else None
    if not (found.get("problem") or (engine and found["results"].total)):
        found["named"] = _by_name(cache, text)
    if exact and found.get("problem"):  # A URL need not be a valid query.
        del found["problem"]
    page = flask.render_template("found.html", cache=cache, **found)
    return page, 400 if found.get("problem") else 200


def _exact(cache: Cache, text: str) -> tuple[list[Row], str | None]:
    """The pages that have this name or URL, or else a similar one. Also the URL that was meant."""
    if text.isascii() and text.isdecimal() and cache.network and not cache.network.has_urls:
        return cache.nodes([int(text)] if len(text) <= 10 else []), None
    names, url = spellings(text, cache.run)
    rows = cache.urls(names) or cache.urls(twins(url) if url else [])
    is_written_out = text.lower().startswith(("http://", "https://")) and len(text.split()) == 1
    return rows, url if is_written_out else None


def _sites(cache: Cache, text: str) -> list[Row]:
    """A host that is its domain's only one, or has its name, would show the same twice."""
    sql = f"""
        FROM cache.sites WHERE contains(lower(name), $1)
        QUALIFY row_number() OVER (PARTITION BY first, last ORDER BY name <> $1, level) = 1
        ORDER BY name <> $1, score DESC, level, name LIMIT {_SITES_SHOWN}
    """
    return cache.rows(sql, plain_name(text).lower())


def _by_name(cache: Cache, text: str) -> Paged:
    """The pages that have each word in their title or URL."""
    words = text.split()[:_MOST_WORDS]
    has_word = "(contains(lower(title), ?) OR contains(lower(url), ?) OR contains(lower(url), ?))"
    values = [form for word in words for form in _forms(word)]
    return paged("page", *cache.matching(" AND ".join([has_word] * len(words)), *values))


def _forms(word: str) -> tuple[str, str, str]:
    """A URL has escapes for the letters beyond ASCII."""
    return word.lower(), word.lower(), quote(word, safe=":/?&=%").lower()


def _by_text(engine: "Engine", text: str, exact: list[Row], url: str | None) -> dict[str, Any]:
    from recrawl.search import omissions, syntax  # Only an index needs the extra `search`.

    remarks = [omissions.of_page(engine, row["url"], row) for row in exact[:1]]
    try:
        answer, results = _page_of_results(engine, text)
    except syntax.QueryError as error:
        return {"problem": str(error), "remarks": [*filter(None, remarks)]}
    if not (exact or url):
        remarks = [*omissions.of_query(engine, text, answer)]
    return {"answer": answer, "results": results, "remarks": [*filter(None, remarks)]}


def _page_of_results(engine: "Engine", text: str) -> tuple["Answer", Paged]:
    from recrawl.search.engine import MAX_RESULTS

    offset = min((wanted_page("page") - 1) * PER_PAGE, MAX_RESULTS - PER_PAGE)
    answer = engine.search(text, PER_PAGE, offset)

    def fetch(at: slice) -> list[Any]:
        return (answer if at.start == offset else engine.search(text, PER_PAGE, at.start)).results

    return answer, paged("page", min(answer.total, MAX_RESULTS), fetch, PER_PAGE)
