"""`recrawl search`, which prints the results as text or JSON."""

import json
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

import msgspec
from msgspec.structs import asdict

from recrawl.extras import from_extra
from recrawl.inspection import why_rows
from recrawl.inspection.advice import Advice
from recrawl.lists.entries import Assumed, url_of
from recrawl.search import omissions
from recrawl.search.engine import Answer, Engine, Result
from recrawl.storage import Run, Workdir, database, views
from recrawl.terminal import counted, printable
from recrawl.web import display

_PAGES_SHOWN = 3
_PAGE = "FROM pages LEFT JOIN nodes USING (url) WHERE url IN ? ORDER BY outcome <> 'ok', url"
_ROLES = {"authority": "Authorities", "hub": "Hubs"}


def search(workdir: Workdir, text: str, options: Any) -> str:
    engine = Engine(workdir, options.thesaurus)
    if options.hits:
        return _hits(engine, Run.load(workdir), text, options)
    answer = engine.search(text, options.limit, options.offset)
    if answer.is_loose:
        print("No page has all the words. These have some of them.", file=sys.stderr)
    for words, command in _omissions(engine, text, answer):
        print(printable(words + (f" Run: {command}" if command else "")), file=sys.stderr)
    if options.json:
        return _json([asdict(result) | {"loose": answer.is_loose} for result in answer.results])
    return "\n".join(_lines(answer, options.offset))


def _omissions(engine: Engine, text: str, answer: Answer) -> Iterable[Advice]:
    """A URL without its scheme may be meant as a word, and counts only if the crawl has it."""
    url = url_of(text, "https") if len(text.split()) == 1 else None
    if isinstance(url, str):
        meant = why_rows.twins(url) if isinstance(url, Assumed) else [url]
        if any(result.url in meant for result in answer.results):
            return ()
        with why_rows.gatherer(Run.load(engine.workdir)) as rows:
            page = _page(rows, url, meant)
            if page and page["url"] != url:  # Of a twin, only a few columns are gathered.
                page = _page(rows, url := page["url"], [url])
        if page or not isinstance(url, Assumed):
            return filter(None, [omissions.of_page(engine, url, page)])
    return omissions.of_query(engine, text, answer)


def _page(rows: why_rows.Gatherer, url: str, among: list[str]) -> dict[str, Any] | None:
    with rows.around(url) as source:
        return next(iter(database.records(source.db.execute(_PAGE, [among]))), None)


def _hits(engine: Engine, run: Run, text: str, options: Any) -> str:
    neighbours = from_extra("search", "recrawl.search.neighbours")  # SciPy is slow to import.
    roots = engine.best_nodes(text, options.roots)
    settings = run.settings.analysis
    if options.in_links is not None:
        settings = replace(settings, root_in_links=options.in_links)
    places = slice(options.offset, options.offset + options.limit)
    with views.session(run) as db:
        size, ranked = neighbours.topic(db, roots, settings, places)
    if options.json:
        return _json(ranked)
    if not ranked:
        return "The pages that match have no links." if roots else "No page matches it all."
    lines = [f"{counted(len(roots), 'root')} and {counted(size - len(roots), 'neighbour')}"]
    for role, pages in groupby(ranked, key=lambda page: page.role):
        lines += ["", _ROLES[role]]
        lines += [
            printable(f"  {p.score:.4f}  {p.url}  {display.label(p.title)}").rstrip() for p in pages
        ]
    return "\n".join(lines)


def _json(values: object) -> str:
    """Escapes all but ASCII, so that no control code reaches a terminal."""
    return json.dumps(msgspec.to_builtins(values), indent=2)


def _lines(answer: Answer, offset: int) -> Iterator[str]:
    for number, result in enumerate(answer.results, start=offset + 1):
        kind = "" if result.type == "page" else f" [{result.type}]"
        yield printable(
            f"{number:2}. {display.label(result.title) or display.label(result.url)}{kind}"
        )
        copies = f" and {counted(result.copies - 1, 'duplicate')}" if result.copies > 1 else ""
        yield f"    {result.url}{copies}"
        if result.snippet:
            yield f"    {_marked(result)}"
        yield from (f"    also at {url}" for url in result.duplicates[:_PAGES_SHOWN])
        yield from (f"    on {url}" for url in result.referrers[:_PAGES_SHOWN])
        if len(result.referrers) > _PAGES_SHOWN:
            yield f"    and {len(result.referrers) - _PAGES_SHOWN:,} more, which --json lists"
        yield ""
    shown = f"{len(answer.results):,} of " if len(answer.results) < answer.total else ""
    yield shown + counted(answer.total, "result") if answer.total else "No results."


def _marked(result: Result) -> str:
    mark = "\x1b[1m{}\x1b[0m" if sys.stdout.isatty() else "*{}*"
    return "".join(
        (mark if is_match else "{}").format(printable(text)) for text, is_match in result.pieces()
    )
