"""The first stage of a refresh, which copies what it needs from the previous crawl's workdir.

That workdir is only ever read, and may be deleted once the copy is made.
"""

from pathlib import Path
from typing import Any

from recrawl.checkpoints.checksums import checksum
from recrawl.checkpoints.locks import is_locked
from recrawl.checkpoints.manifest import Manifest
from recrawl.crawl.planning import reopening
from recrawl.errors import RecrawlError
from recrawl.extras import from_extra
from recrawl.graph.build import BUILD_GRAPH
from recrawl.graph.network import Network
from recrawl.settings import DECLARED, DEFAULTS, shown
from recrawl.storage import Run, Step, Work, Workdir, database, fingerprints, scripts, tables, views
from recrawl.terminal import log

_PAGE_TABLES = ("previous", "previous_sitemap_names", "previous_sitemaps")
_NEEDED = (*_PAGE_TABLES, "previous_nodes", "previous_edges")
COPIED_TABLES = (*_NEEDED, "previous_checks")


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
    if not _is_built(run):
        raise RecrawlError(
            f"The crawl in {old.root} is unfinished. Resume it, or build it with --partial."
        )
    return run


def check(old: Workdir, new: Workdir, known: Manifest | None) -> None:
    """Once it has been copied, `old` may be gone, but must not have other pages."""
    if not (known and known.previous == str(old.root)):
        checked(old, new)
    elif _has_other_pages(old, known) and (known.source.fingerprint or known.archives):
        raise RecrawlError(
            f"{old.root} has other pages than when {new.root} began to refresh it. Choose a new "
            "--workdir, or leave out --previous to go on with the pages as they were."
        )


def differs(old: Workdir, manifest: Manifest) -> bool:
    if manifest.previous != str(old.root) or _has_other_pages(old, manifest):
        return True
    then = manifest.previous_network
    return bool(then) and old.network_file.exists() and then != _network_of(old)


def adopt(old: Workdir, run: Run) -> None:
    """Has it copied, again if its network has changed."""
    if differs(old, run.manifest):
        checked(old, run.workdir)
        READ_PREVIOUS.revoke(run)
    run.manifest.previous = str(old.root)


def _has_other_pages(old: Workdir, manifest: Manifest) -> bool:
    then = manifest.previous_fingerprint
    return bool(then) and old.manifest_file.exists() and then != old.results_fingerprint()


def list_of(old: Run) -> tuple[Path, dict[str, Any]]:
    """The file of its list, and the settings by which that was read."""
    if not old.source.path:  # Archives without a list.
        return old.workdir.part("urls", "list"), {}
    reading = {key: old.settings[key] for key in DECLARED if DECLARED[key].reads_list}
    own_list = old.workdir.lists / Path(old.source.path).name  # It moves with its workdir.
    return own_list if own_list.exists() else Path(old.source.path), reading


def _is_built(run: Run) -> bool:
    """A later release may have more to do in a finished workdir, but that need not be done."""
    has_network = all(map(Path.exists, BUILD_GRAPH.checksums(run))) and BUILD_GRAPH.receipt(run)
    return bool(run.record.finished and has_network) or BUILD_GRAPH.holds(run, any_logic=True)


class ReadPrevious(Step):
    name = part = "previous"
    # A release copied neither checks nor always ranks, and its receipts go by this order.
    writes = (*COPIED_TABLES, "tables/priorities/pagerank.parquet")

    def applies(self, run: Run) -> bool:
        return bool(run.manifest.previous)

    def inputs(self, run: Run) -> object:
        return run.manifest.previous

    def make(self, work: Work) -> None:
        run, manifest, settings = work.run, work.run.manifest, work.run.settings
        assert manifest.previous
        old = checked(Workdir(manifest.previous), run.workdir)
        root = old.workdir.root
        if damaged := reopening.damaged_parts(old.workdir) + BUILD_GRAPH.damaged(old):
            raise RecrawlError(
                f"{damaged[0]} is damaged. Run `recrawl build` on {root} to mend it."
            )
        if run.source.fingerprint and not self.can_redo(run):
            raise RecrawlError(
                f"The copy of the previous crawl is damaged, and {root} has changed since it was "
                "made. Restore either, or refresh into a new --workdir."
            )
        log.info("Reading the previous crawl in %s", root)
        manifest.previous_run = old.record
        manifest.previous_fingerprint = old.workdir.results_fingerprint()
        manifest.previous_network = _network_of(old.workdir)
        warn_of_differences(run)
        if old.manifest.partial:
            log.warning("Its network is partial, so what it had not fetched will count as added.")
        if (extractor := old.settings.crawl.extractor) and not settings.crawl.extractor:
            log.warning("It had the extractor %s. Without one, pages.extra stays empty.", extractor)
        if lacks := _what_it_lacks(old, run):
            log.info("All pages are fetched whole, for the sake of %s.", lacks)
        work.other_files = [*old.workdir.parts("previous"), *old.workdir.parts("pages")]
        views.point_to(work.db, views.parts_of(old.workdir))
        scripts.run(
            work.db,
            __package__,
            "previous",
            is_enough=not lacks,
            needs_sketches=settings.network.identity == "page",
            needs_positions=settings.network.position == "content",
            keeps_text=settings.crawl.store_text,
            is_scored=settings.focus.is_on,
            has_same_extractor=_is_same_code("crawl.extractor", old, run),
        )
        for table in (*_PAGE_TABLES, "previous_checks"):
            tables.write_wide(work.db, table, f"FROM new_{table}", work.part(table))
        work.write("previous_nodes", "FROM stored.nodes UNION ALL FROM stored.absent_nodes")
        work.write("previous_edges", "FROM stored.edges")
        _copy_ranks(work, old.workdir)

    def can_redo(self, run: Run) -> bool:
        """Whether the previous workdir still has the pages that were once copied from it."""
        now = Workdir(run.manifest.previous or "").results_fingerprint()
        return run.manifest.previous_fingerprint == now

    def is_whole(self, run: Run) -> bool:
        if not (run.source.fingerprint and run.manifest.previous_fingerprint):
            return False
        parts = [run.workdir.part(table, self.part) for table in _NEEDED]
        with views.session(run) as db:
            return all(tables.is_readable(db, part) for part in parts)

    def stop_reusing(self, run: Run) -> None:
        """Has all pages fetched whole from now on, since a 304 would bring back old results."""
        if self.applies(run) and self.holds(run):
            with self.working(run, amends=True) as work:
                work.other_files = run.workdir.parts("previous")
                rows = tables.select_from(work.db, "previous", work.other_files)
                query = f"SELECT * REPLACE (false AS is_complete) FROM ({rows})"
                tables.write_wide(work.db, "previous", query, work.part("previous"))


READ_PREVIOUS = ReadPrevious()


def _network_of(old: Workdir) -> str:
    """The stable IDs of a network that is itself a refresh are not in its file."""
    names = [old.network_file.name, *["nodes"] * bool(old.parts("absent_nodes"))]
    return "".join(fingerprints.of_files(old, names).values())


def _what_it_lacks(old: Run, new: Run) -> str | None:
    """Names the setting for which the old rows are not enough, if there is one."""
    for key, known in DECLARED.items():
        if known.refetches and known.refetches(old.settings[key], value := new.settings[key]):
            return key if isinstance(value, bool) else f"the new {key}"
    if new.settings.crawl.extractor and not _is_same_code("crawl.extractor", old, new):
        return "the edited extractor"
    is_same = _classifier(old) == _classifier(new) and _is_same_code("focus.scorer", old, new)
    return "the new scorer" if new.settings.focus.is_on and not is_same else None


def lender(run: Run) -> Run | None:
    """The previous workdir, if what it has read of archives may serve this run too."""
    old = Run.load_if_any(Workdir(run.manifest.previous)) if run.manifest.previous else None
    if old and old.manifest.archives and _is_same_code("crawl.extractor", old, run):
        return old
    return None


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


def _copy_ranks(work: Work, old: Workdir) -> None:
    if old.parts("ranks"):
        work.db.execute("CREATE TEMP VIEW scores AS FROM stored.ranks")
    elif work.run.settings.crawl.priority == "pagerank":
        analysis = from_extra("analysis", "recrawl.analysis")
        with Network.open(old.network_file) as network:
            database.define_view(work.db, "found", {"pagerank": analysis.pagerank(network).scores})
        work.db.execute("CREATE TEMP VIEW scores AS FROM stored.nodes POSITIONAL JOIN found")
    else:
        return
    work.write("priorities", "FROM ranked('scores')")
