"""Copies what a refresh needs from the previous workdir, which is only ever read."""

import logging
import shutil
from pathlib import Path

from checkpoints.checksums import checksum
from checkpoints.locks import is_locked
from checkpoints.publish import publishing
from checkpoints.receipts import Receipt
from recrawl.crawl.planning import reopening
from recrawl.errors import RecrawlError
from recrawl.extras import from_extra
from recrawl.graph import build, store
from recrawl.graph.network import Network
from recrawl.settings import shown
from recrawl.storage import database
from recrawl.storage.workdir import Workdir

log = logging.getLogger(__name__)

_PART = "previous"
_QUERIED = ("previous", "previous_sitemap_names", "previous_sitemaps")
_COPIED = {"nodes": "previous_nodes", "edges": "previous_edges"}
_SHAPING = ("network.", "crawl.depth", "crawl.scope", "crawl.max_pages", "crawl.sitemaps")


def check(old: Workdir, new: Workdir) -> None:
    if new.root.is_relative_to(old.root):
        raise RecrawlError("--previous is never written to, so --workdir must lie outside it.")
    if not old.manifest_file.exists():
        raise RecrawlError(f"--previous names {old.root}, which has no manifest.json.")
    if old.manifest().source.is_edge_list:
        raise RecrawlError(f"{old.root} holds an imported graph, which has no pages to refresh.")
    if is_locked(old.run_lock):
        raise RecrawlError(f"A run is using {old.root}. Wait for it, or stop it first.")
    if not build.receipt(old).holds():
        raise RecrawlError(
            f"The crawl in {old.root} is unfinished. Resume it, or build it with --partial."
        )


def receipt(workdir: Workdir) -> Receipt:
    tables = (workdir.part(table, _PART) for table in (*_QUERIED, *_COPIED.values()))
    return workdir.receipt("previous", workdir.manifest().previous, *tables)


def copy(workdir: Workdir) -> None:
    """The caller has the workdir alone."""
    manifest, settings = workdir.manifest(), workdir.settings()
    assert manifest.previous
    check(old := Workdir(manifest.previous), workdir)
    if damaged := reopening.damaged_parts(old) + build.receipt(old).damaged():
        raise RecrawlError(f"{damaged[0]} is damaged. Run BuildNetwork on {old.root} to mend it.")
    if manifest.source.fingerprint and manifest.previous_fingerprint != old.results_fingerprint():
        raise RecrawlError(
            f"The copy of the previous crawl is damaged, and {old.root} has changed since it was "
            "made. Restore either, or refresh into a new --workdir."
        )
    log.info("Reading the previous crawl in %s", old.root)
    _warn_of_differences(old, workdir)
    receipt(workdir).revoke()
    if lacks := _what_it_lacks(old, workdir):
        log.info("All pages are fetched whole, for the sake of %s.", lacks)
    with (
        workdir.scratch("previous") as scratch,
        database.connect(scratch, settings.database.memory_limit) as db,
    ):
        database.use_views(db, old)
        keeps = {"is_enough": not lacks, "keeps_text": settings.crawl.store_text}
        database.run_script(
            db, __package__, "previous.sql", **keeps, is_scored=settings.focus.is_on
        )
        for table in _QUERIED:
            with publishing(workdir.part(table, _PART)) as draft:
                database.write_rows(db, table, f"FROM new_{table}", draft, database.PAGES_PER_GROUP)
        _copy_ranks(db, old, workdir)
    for table, copied in _COPIED.items():
        with publishing(workdir.part(copied, _PART)) as draft:
            shutil.copyfile(old.part(table, store.PART), draft)
    manifest.previous_fingerprint = old.results_fingerprint()
    manifest.save(workdir.manifest_file)
    receipt(workdir).issue()


def _what_it_lacks(old: Workdir, new: Workdir) -> str | None:
    then, now = old.settings(), new.settings()
    if now.crawl.warc:
        return "crawl.warc"
    if now.crawl.store_text and not then.crawl.store_text:
        return "crawl.store_text"
    if now.crawl.max_bytes != then.crawl.max_bytes:
        return "the new crawl.max_bytes"
    return "the new scorer" if now.focus.is_on and _scorer(old) != _scorer(new) else None


def _scorer(workdir: Workdir) -> str | None:
    model: Path = workdir.classifier_file
    return checksum(model) if model.exists() else workdir.settings().focus.scorer


def _warn_of_differences(old: Workdir, new: Workdir) -> None:
    then, now = (workdir.manifest().runs[-1].settings for workdir in (old, new))
    for key in then.keys() & now.keys():
        if key.startswith(_SHAPING) and then[key] != now[key]:
            log.warning(
                "%s was %s and is now %s, so not every change will be the web's.",
                key,
                shown(then[key]),
                shown(now[key]),
            )


def _copy_ranks(db: database.Connection, old: Workdir, workdir: Workdir) -> None:
    if old.parts("ranks"):
        db.execute("CREATE TEMP VIEW scores AS FROM stored.ranks")
    elif workdir.settings().crawl.priority == "pagerank":
        analysis = from_extra("analysis", "recrawl.analysis")
        with Network.open(old.network_file) as network:
            database.define_view(db, "computed", {"pagerank": analysis.pagerank(network).scores})
        db.execute("CREATE TEMP VIEW scores AS FROM stored.nodes POSITIONAL JOIN computed")
    else:
        workdir.part("priorities", "pagerank").unlink(missing_ok=True)
        return
    database.write_part(db, workdir, "priorities", "pagerank", "FROM ranked('scores')")
