"""What a workdir lacks, and the commands that would add it."""

from collections.abc import Iterator
from typing import Any

import msgspec

from checkpoints.locks import is_locked
from recrawl.explorer import preparing
from recrawl.inspection.advice import Advice, task
from recrawl.search.catalog import Catalog
from recrawl.storage.run import Run
from recrawl.storage.workdir import Workdir


def everything(run: Run) -> Iterator[Advice]:
    if not preparing.has_network(run):
        yield network(run)
        return
    yield from filter(None, (analysis(run, preparing.analysis_of(run.workdir)), index(run)))


def network(run: Run) -> Advice:
    if is_locked(run.workdir.run_lock):
        return Advice("There is no network yet. The run that is going on will build it.")
    if not run.kind.has_pages:
        return Advice("There is no network yet. ImportNetwork starts again.")
    words = (
        "There is no network yet. This resumes the run, and with --partial builds what there is:"
    )
    return Advice(words, task("BuildNetwork", run.workdir))


def analysis(run: Run, totals: dict[str, Any] | None) -> Advice | None:
    command = task("AnalyzeNetwork", run.workdir)
    if not totals:
        return Advice("An analysis adds the ranks, the communities, the map and a report:", command)
    if "sites" not in totals:
        return Advice("A new analysis adds the communities and the map:", command)
    settings = msgspec.to_builtins(run.settings.analysis)
    if changed := [key for key, value in totals["settings"].items() if settings[key] != value]:
        words = f"The ranks and the report are from before analysis.{changed[0]} was changed:"
        return Advice(words, command)
    return None


def index(run: Run) -> Advice | None:
    workdir = run.workdir
    if Catalog.of(workdir) or not run.kind.has_pages:
        return None
    if run.settings.crawl.store_text:
        return Advice("An index lets the box search the pages' text:", task("BuildIndex", workdir))
    flags = "--crawl-store-text", "true"
    if run.manifest.archives:
        words = "To search the pages' text, read the archives again, and then run BuildIndex:"
        return Advice(words, task("BuildNetwork", workdir, *flags))
    words = "This crawl kept no text. To search that too, crawl anew, and then run BuildIndex:"
    other = Workdir(f"{workdir.root}-text")
    return Advice(words, task("BuildNetwork", other, "--urls", run.source.path or "LIST", *flags))
