"""`recrawl search`."""

import json
import sys
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import msgspec

from recrawl import query
from recrawl.extras import from_extra
from recrawl.search.engine import Answer, Engine, Result
from recrawl.terminal import counted, printable
from recrawl.workdir import Workdir

_PAGES_SHOWN = 3
_ROLES = {"authority": "Authorities", "hub": "Hubs"}


def search(workdir: Workdir, text: str, options: Any) -> str:
    engine = Engine(workdir, options.thesaurus)
    if options.hits:
        return _hits(engine, workdir, text, options)
    answer = engine.search(text, options.limit)
    if answer.is_loose:
        print("No page has all the words. These have some of them.", file=sys.stderr)
    return _json(answer.results) if options.json else "\n".join(_lines(answer))


def _hits(engine: Engine, workdir: Workdir, text: str, options: Any) -> str:
    neighbours = from_extra("search", "recrawl.search.neighbours")  # SciPy is slow to import.
    roots = engine.best_nodes(text, neighbours.ROOTS)
    with query.session(workdir) as db:
        ranked = neighbours.topic(db, workdir, roots, options.limit)
    if options.json:
        return _json(ranked)
    if not ranked:
        return "The pages that match have no links." if roots else "No page matches."
    lines = [f"Around the {counted(len(roots), 'page')} that match best"]
    for role, pages in groupby(ranked, key=lambda page: page.role):
        lines += ["", _ROLES[role]]
        lines += [printable(f"  {p.score:.4f}  {p.url}  {p.title}".rstrip()) for p in pages]
    return "\n".join(lines)


def _json(values: object) -> str:
    """In ASCII, so that no control code reaches a terminal."""
    return json.dumps(msgspec.to_builtins(values), indent=2)


def _lines(answer: Answer) -> Iterator[str]:
    for number, result in enumerate(answer.results, start=1):
        kind = "" if result.type == "page" else f" [{result.type}]"
        yield printable(f"{number:2}. {result.title or result.url}{kind}")
        copies = f" and {result.copies - 1:,} alike" if result.copies > 1 else ""
        yield f"    {result.url}{copies}"
        if result.snippet:
            yield f"    {_marked(result)}"
        yield from (f"    on {url}" for url in result.pages[:_PAGES_SHOWN])
        if len(result.pages) > _PAGES_SHOWN:
            yield f"    and {len(result.pages) - _PAGES_SHOWN:,} more, which --json lists"
        yield ""
    shown = f"{len(answer.results):,} of " if len(answer.results) < answer.total else ""
    yield shown + counted(answer.total, "result") if answer.total else "No results."


def _marked(result: Result) -> str:
    mark = "\x1b[1m{}\x1b[0m" if sys.stdout.isatty() else "*{}*"
    return "".join(
        (mark if is_match else "{}").format(printable(text)) for text, is_match in result.pieces()
    )
