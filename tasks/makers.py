"""Which task makes the network of a workdir. A later task names only the workdir, and asks here."""

from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from recrawl.errors import EXPECTED
from recrawl.storage.run import Run
from recrawl.storage.workdir import Workdir

if TYPE_CHECKING:
    from recrawl.tasks.public import RecrawlTask

# For each workdir its tasks, the latest last, and when Luigi has scheduled them.
_KNOWN: defaultdict[Path, dict["RecrawlTask", datetime | None]] = defaultdict(dict)


def note(task: "RecrawlTask", *, is_scheduled: bool = False) -> None:
    forget(task)
    _beside(task)[task] = datetime.now(UTC) if is_scheduled else None


def forget(task: "RecrawlTask") -> None:
    _beside(task).pop(task, None)


def _beside(task: "RecrawlTask") -> dict["RecrawlTask", datetime | None]:
    try:
        return _KNOWN[task.place.root]
    except EXPECTED:  # Its workdir is refused, which its `run` will report.
        return {}


def maker_of(workdir: Workdir) -> "RecrawlTask | None":
    """A task that was merely constructed counts only if it would change no existing network."""
    run = Run.load_if_any(workdir)
    finished = run.record.finished if run else None
    for task, scheduled in reversed([*_KNOWN[workdir.root].items()]):
        is_due = scheduled is not None and not (finished and finished > scheduled)
        if is_due or not workdir.network_file.exists() or task.complete():
            return task
    return None
