"""What a workdir lacks, and the commands that would add it."""

from collections.abc import Callable, Iterator
from typing import Any

from recrawl.checkpoints.locks import is_locked
from recrawl.errors import RecrawlError
from recrawl.explorer import preparing
from recrawl.inspection import outdated
from recrawl.inspection.advice import Advice, task
from recrawl.search.catalog import Catalog
from recrawl.settings import DEFAULTS, flag, shown
from recrawl.storage import Run, Workdir


def everything(run: Run) -> Iterator[Advice]:
    if not preparing.has_network(run):
        yield network(run)
        return
    yield from filter(None, (analysis(run, preparing.analysis_of(run.workdir)), index(run)))


def network(run: Run) -> Advice:
    if is_locked(run.workdir.run_lock):
        return Advice("There is no network yet. The run that is going on will build it.")
    if not run.kind.has_pages:
        return Advice(
            "There is no network yet. This imports it again:", task("import", run.workdir)
        )
    words = (
        "There is no network yet. This resumes the run, and with --partial builds what there is:"
    )
    return Advice(words, task("build", run.workdir))


def analysis(run: Run, totals: dict[str, Any] | None) -> Advice | None:
    command = task("analyze", run.workdir)
    if not totals:
        return Advice("An analysis adds the ranks, the communities, the map and a report:", command)
    if "sites" not in totals:
        return Advice("A new analysis adds the communities and the map:", command)
    return _if_outdated(run, outdated.analysis, "The ranks and the report are", command)


def index(run: Run) -> Advice | None:
    workdir = run.workdir
    if not run.kind.has_pages:
        return None
    if Catalog.of(workdir):
        return _if_outdated(run, outdated.index, "The index is", task("index", workdir))
    if run.settings.crawl.store_text:
        return Advice("An index lets the box search the pages' text:", task("index", workdir))
    flags = "--crawl-store-text", "true"
    if run.manifest.archives:
        words = "To search the pages' text, read the archives again, and then index them:"
        return Advice(words, task("build", workdir, *flags))
    words = "This crawl kept no text. To search that too, crawl anew, and then index them:"
    other = Workdir(f"{workdir.root}-text")
    same = "--urls", run.source.path or "LIST", *_own_flags(run)
    return Advice(words, task("build", other, *same, *flags))


def _if_outdated(
    run: Run, changed_in: Callable[[Run], list[str]], subject: str, command: str
) -> Advice | None:
    try:
        changed = changed_in(run)
    except RecrawlError as error:  # A file that a setting names is gone.
        return Advice(str(error))
    return Advice(f"{subject} from before {changed[0]} was changed:", command) if changed else None


def _own_flags(run: Run) -> Iterator[str]:
    """Those that make a new crawl like this one."""
    for key, value in run.record.settings.items():
        if key.partition(".")[0] in run.kind.setting_groups and value != DEFAULTS.get(key, value):
            yield from (flag(key), shown(value))
