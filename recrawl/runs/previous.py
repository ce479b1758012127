"""The first stage of a refresh, which copies what it needs from the previous crawl's workdir.

That workdir is only ever read, and may be deleted once the copy is made.
"""

import logging
from pathlib import Path
from typing import Any

from recrawl.checkpoints.checksums import checksum
from recrawl.checkpoints.locks import is_locked
from recrawl.crawl.planning import reopening
from recrawl.errors import RecrawlError
from recrawl.extras import from_extra
from recrawl.graph.build import BUILD_GRAPH
from recrawl.graph.network import Network
from recrawl.settings import DECLARED, DEFAULTS, shown
from recrawl.storage import database, tables, views
from recrawl.storage.run import Run
from recrawl.storage.stages import Stage
from recrawl.storage.workdir import Workdir

log = logging.getLogger(__name__)

_PART = "previous"
_PAGE_TABLES = ("previous", "previous_sitemap_names", "previous_sitemaps")
_GRAPH_TABLES = {"nodes": "previous_nodes", "edges": "previous_edges"}


def checked(old: Workdir, new: Workdir) -> Run:
    """The last run of `old`, if that is a finished crawl which `new` may refresh."""
    if new.root.is_relative_to(old.root):
        raise RecrawlError("--previous is never written to, so --workdir must lie outside it.")
    if not (run := Run.load_if_any(old)):
        raise RecrawlError(f"--previous names {old.root}, which has no manifest.json.")
    if not run.kind.has_pages:
        raise RecrawlError(f"{old.root} holds {run.kind.contents}, which has no pages to refresh.")
    if is_locked(old.run_lock):
        raise RecrawlError(f"A run is using {old.root}. Wait for it, or stop it first.")
    if not BUILD_GRAPH.receipt(run).holds(any_logic=True):
        raise RecrawlError(
            f"The crawl in {old.root} is unfinished. Resume it, or build it with --partial."
        )
    return run


def list_of(old: Run) -> tuple[Path, dict[str, Any]]:
    """The file of its list, and the settings by which that was read."""
    if not old.source.path:  # Archives without a list.
        return old.workdir.part("urls", "list"), {}
    reading = {key: old.settings[key] for key in DECLARED if DECLARED[key].reads_list}
    own_list = old.workdir.lists / Path(old.source.path).name  # It moves with its workdir.
    return own_list if own_list.exists() else Path(old.source.path), reading


def _copy(run: Run) -> None:
    workdir, manifest, settings = run.workdir, run.manifest, run.settings
    assert manifest.previous
    old = checked(Workdir(manifest.previous), workdir)
    root = old.workdir.root
    if damaged := reopening.damaged_parts(old.workdir) + BUILD_GRAPH.damaged(old):
        raise RecrawlError(f"{damaged[0]} is damaged. Run BuildNetwork on {root} to mend it.")
    if run.source.fingerprint and not _is_as_copied(run):
        raise RecrawlError(
            f"The copy of the previous crawl is damaged, and {root} has changed since it was "
            "made. Restore either, or refresh into a new --workdir."
        )
    log.info("Reading the previous crawl in %s", root)
    manifest.previous_run = old.record
    warn_of_differences(run)
    if old.manifest.partial:
        log.warning("Its network is partial, so what it had not fetched will count as added.")
    if (extractor := old.settings.crawl.extractor) and not settings.crawl.extractor:
        log.warning("It had the extractor %s. Without one, pages.extra stays empty.", extractor)
    READ_PREVIOUS.receipt(run).revoke()
    if lacks := _what_it_lacks(old, run):
        log.info("All pages are fetched whole, for the sake of %s.", lacks)
    with (
        workdir.scratch("previous") as scratch,
        database.connect(scratch, settings.database.memory_limit) as db,
    ):
        views.borrow(db, old.workdir)
        database.run_script(
            db,
            __package__,
            "previous.sql",
            is_enough=not lacks,
            needs_sketches=settings.network.identity == "page",
            keeps_text=settings.crawl.store_text,
            is_scored=settings.focus.is_on,
            has_same_extractor=_is_same_code("crawl.extractor", old, run),
        )
        for table in _PAGE_TABLES:
            tables.write_wide(db, workdir, table, _PART, f"FROM new_{table}")
        for table, copy in _GRAPH_TABLES.items():
            tables.write_part(db, workdir, copy, _PART, f"FROM stored.{table}")
        _copy_ranks(db, old.workdir, run)
    manifest.previous_fingerprint = old.workdir.results_fingerprint()
    run.save_manifest()
    READ_PREVIOUS.receipt(run).issue()


def stop_reusing(run: Run) -> None:
    """Has all pages fetched whole from now on, since a 304 would bring back their old results."""
    if not (READ_PREVIOUS.applies(run) and all(map(Path.exists, READ_PREVIOUS.outputs(run)))):
        return
    (receipt := READ_PREVIOUS.receipt(run)).revoke()
    with run.workdir.scratch("previous") as scratch, views.connect(run, scratch) as db:
        query = "SELECT * REPLACE (false AS is_complete) FROM stored.previous"
        tables.write_wide(db, run.workdir, "previous", _PART, query)
    receipt.issue()


def _is_as_copied(run: Run) -> bool:
    """Whether the previous workdir still has the pages that were once copied from it."""
    assert run.manifest.previous
    return run.manifest.previous_fingerprint == Workdir(run.manifest.previous).results_fingerprint()


def _is_whole(run: Run) -> bool:
    with views.session(run) as db:
        parts = READ_PREVIOUS.outputs(run)
        was_copied = run.source.fingerprint and run.manifest.previous_fingerprint
        return bool(was_copied) and all(tables.is_readable(db, part) for part in parts)


READ_PREVIOUS = Stage(
    name="previous",
    task="ReadPrevious",
    logic=1,
    make=_copy,
    inputs=lambda run: run.manifest.previous,
    outputs=lambda run: [
        run.workdir.part(table, _PART) for table in (*_PAGE_TABLES, *_GRAPH_TABLES.values())
    ],
    applies=lambda run: bool(run.manifest.previous),
    optional_outputs=lambda run: [run.workdir.part("priorities", "pagerank")],
    can_redo=_is_as_copied,
    is_whole=_is_whole,
)


def _what_it_lacks(old: Run, new: Run) -> str | None:
    """Names the setting for which the old rows are not enough, if there is one."""
    for key, known in DECLARED.items():
        if known.refetches and known.refetches(old.settings[key], value := new.settings[key]):
            return key if isinstance(value, bool) else f"the new {key}"
    if new.settings.crawl.extractor and not _is_same_code("crawl.extractor", old, new):
        return "the edited extractor"
    is_same = _classifier(old) == _classifier(new) and _is_same_code("focus.scorer", old, new)
    return "the new scorer" if new.settings.focus.is_on and not is_same else None


def _is_same_code(key: str, old: Run, new: Run) -> bool:
    """Where a fingerprint is missing, as in the runs of earlier releases, the name must do."""
    now = new.record.files.get(key)
    has_other = now and any(record.files.get(key, now) != now for record in old.manifest.runs)
    return old.settings[key] == new.settings[key] and not has_other


def _classifier(run: Run) -> str | None:
    model = run.workdir.classifier_file
    return checksum(model) if model.exists() else None


def warn_of_differences(run: Run) -> None:
    """Names each setting that shapes the network, and that differs from the previous crawl's."""
    if not (old := run.manifest.previous_run):
        return
    for key in (key for key, known in DECLARED.items() if known.shapes):
        then, now = old.settings.get(key, DEFAULTS[key]), run.settings[key]
        if key in old.files and key in run.record.files:
            is_same = old.files[key] == run.record.files[key]
            difference = "names a file whose content differs from the previous crawl's"
        else:
            is_same, difference = then == now, f"was {shown(then)} and is now {shown(now)}"
        if not is_same:
            log.warning("%s %s, so not every change will be the web's.", key, difference)


def _copy_ranks(db: database.Connection, old: Workdir, run: Run) -> None:
    if old.parts("ranks"):
        db.execute("CREATE TEMP VIEW scores AS FROM stored.ranks")
    elif run.settings.crawl.priority == "pagerank":
        analysis = from_extra("analysis", "recrawl.analysis")
        with Network.open(old.network_file) as network:
            database.define_view(db, "computed", {"pagerank": analysis.pagerank(network).scores})
        db.execute("CREATE TEMP VIEW scores AS FROM stored.nodes POSITIONAL JOIN computed")
    else:
        run.workdir.part("priorities", "pagerank").unlink(missing_ok=True)
        return
    tables.write_part(db, run.workdir, "priorities", "pagerank", "FROM ranked('scores')")
