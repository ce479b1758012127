"""Says why a search cannot find something: because the index leaves it out."""

from collections.abc import Iterator, Mapping
from typing import Any

from recrawl.inspection.advice import Advice, task
from recrawl.search import syntax
from recrawl.search.engine import Answer, Engine
from recrawl.search.syntax import All, Either, Filter
from recrawl.terminal import counted
from recrawl.web.markup.content import is_plain_or_xml

_LANGUAGES_SHOWN = 3


def of_query(engine: Engine, text: str, answer: Answer) -> Iterator[Advice]:
    """Says what the answer lacks. Above all, it names each filter that no page passes."""
    catalog, is_explained = engine.catalog, False
    for unmet in dict.fromkeys(_filters(syntax.parse(text))):
        if not engine.matches_any(unmet):
            is_explained = True
            if unmet.name == "lang" and unmet.value in catalog.left_out:
                pages = counted(catalog.left_out[unmet.value], "page")
                words = f"The index leaves out the {pages} in the language {unmet.value}."
                yield Advice(words, _with_languages(engine, [unmet.value]))
            else:
                yield Advice(f"Nothing in the index has {unmet.name}:{unmet.value}.")
    if not (answer.total or is_explained) and catalog.left_out:
        yield _other_languages(engine, "The index")
    if any(result.copies > 1 and not result.duplicates for result in answer.results):
        words = f"This index is too old to name duplicates. Delete {engine.workdir.index} first."
        yield Advice(words, task("index", engine.workdir))


def of_page(engine: Engine, url: str, page: Mapping[str, Any] | None) -> Advice | None:
    """Says why a page is not indexed, if so. `page` has its row of `pages` and `nodes`."""
    if not (page and page["outcome"]):
        return None if engine.standing_for(url) else Advice("The crawl has not fetched that URL.")
    if page["id"] is not None and engine.has_node(page["id"]):
        return None
    if (other := engine.standing_for(url)) == url:  # It is audio or video.
        return None
    if other:
        return Advice(f"That page is a duplicate, and {other} stands for it in the index.")
    if page["noindex"]:
        return Advice("That page says noindex, so the index leaves it out.")
    has_text = page["detail"] != "not_html" or is_plain_or_xml(page["content_type"])
    if page["outcome"] != "ok" or not has_text:
        result = f"{page['outcome']} ({page['detail']})"
        return Advice(f"That URL has no text to index. Its outcome is {result}.")
    if page["id"] is None:
        return Advice("The network's settings drop that page or fold it into another.")
    catalog, duplicate = (
        engine.catalog,
        "That page is one of many duplicates, of which one is indexed.",
    )
    if not catalog.left_out:
        return Advice(duplicate)
    start = "That page is in a language that is not indexed."
    if catalog.copies > catalog.named_copies:
        start = "That page is either one of many duplicates, or in a language that is not indexed."
    return _other_languages(engine, f"{start} The index")


def _other_languages(engine: Engine, start: str) -> Advice:
    catalog = engine.catalog
    commonest = [*catalog.left_out][:_LANGUAGES_SHOWN]
    counts = ", ".join(f"{catalog.left_out[name]:,} {name}" for name in commonest)
    rest = " and others" if len(catalog.left_out) > len(commonest) else ""
    words = f"{start} has only {', '.join(catalog.languages)}, and leaves out {counts}{rest}."
    return Advice(words, _with_languages(engine, commonest))


def _with_languages(engine: Engine, more: list[str]) -> str:
    languages = ",".join([*engine.catalog.languages, *more])
    return task("index", engine.workdir, "--search-languages", languages)


def _filters(query: syntax.Query) -> Iterator[Filter]:
    if isinstance(query, Filter):
        yield query
    elif isinstance(query, All | Either):
        for part in query.parts:
            yield from _filters(part)
