"""The start and the end of a run that several workers may share."""

import logging
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from recrawl import terminal
from recrawl.checkpoints.locks import is_locked
from recrawl.checkpoints.manifest import Manifest
from recrawl.crawl.state import heartbeats
from recrawl.crawl.state.heartbeats import Heartbeat
from recrawl.errors import RecrawlError
from recrawl.runs import damage, history
from recrawl.runs.history import Worker
from recrawl.runs.request import Claim
from recrawl.settings import shown
from recrawl.storage.files import digest
from recrawl.storage.run import Run
from recrawl.storage.stages import Stage
from recrawl.storage.workdir import Workdir

log = logging.getLogger(__name__)


def begin(
    workdir: Workdir,
    worker: Worker,
    claim: Claim,
    record: Callable[[Worker], Run],
    differences: Callable[[Manifest], Iterable[str]],
) -> Run:
    """Records a run, or joins the one under way unless that has `differences` from the request."""
    with workdir.lock(".starting"):
        joined = _run_under_way(workdir) if worker.shares else None
        if joined and (found := "; ".join(differences(joined.manifest))):
            raise RecrawlError(
                f"The run in {workdir.root} has {found}. Give every machine the same command, or "
                "stop all workers to change it."
            )
        claim(workdir.run_lock, worker.shares)
        terminal.show_messages(workdir.log_file)
        if joined:
            log.info("Joining the run in %s", workdir.root)
        run = joined or record(worker)
        if worker.shares:
            Heartbeat(workdir, worker.id).create(worker.processes)
    return run


def clear_up(last: Run, stages: Iterable[Stage]) -> None:
    """Removes what earlier runs have left behind, and what is damaged."""
    last.workdir.clear_scratch()
    heartbeats.clear(last.workdir)
    damage.discard(last, stages)


def differences(manifest: Manifest, given: dict[str, Any], urls: Path | None) -> Iterator[str]:
    for key, (old, new) in history.changes(manifest, given).items():
        yield f"{key} = {shown(old)}, not {shown(new)}"
    if urls and digest(urls) not in manifest.source.sha256:
        yield f"the list {manifest.source.path}" if manifest.source.path else "no list"


def finish(workdir: Workdir) -> None:
    with workdir.lock():
        run = Run.load(workdir)
        if not run.record.finished:
            run.record.finished = datetime.now(UTC)
            run.save_manifest()


def _run_under_way(workdir: Workdir) -> Run | None:
    run = Run.load_if_any(workdir)
    return run if run and run.record.shared and is_locked(workdir.run_lock) else None
