"""Which tasks of this program make a workdir's network and its analysis.

A later task names only the workdir, and asks here for what it has to wait for.
"""

from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from recrawl.errors import EXPECTED
from recrawl.storage import Run, Workdir


class _Note(NamedTuple):
    at: datetime
    is_scheduled: bool


# The tasks by their workdir and by what they make, with the latest task last.
_KNOWN: defaultdict[tuple[Path, str], dict[Any, _Note]] = defaultdict(dict)


def note(task: Any, *, is_scheduled: bool = False) -> None:
    forget(task)
    _beside(task)[task] = _Note(datetime.now(UTC), is_scheduled)


def forget(task: Any) -> None:
    _beside(task).pop(task, None)


def _beside(task: Any) -> dict[Any, _Note]:
    try:
        return _KNOWN[task.folder.root, task.subject] if task.is_awaited else {}
    except EXPECTED:  # Its workdir is refused, which its `run` will report.
        return {}


def maker_of(workdir: Workdir, subject: str = "network") -> Any:
    """A task that was merely constructed counts only if it would change no existing network."""
    run = Run.load_if_any(workdir)
    finished = run.record.finished if run else None
    for task, (at, is_scheduled) in reversed([*_KNOWN[workdir.root, subject].items()]):
        is_due = (is_scheduled or subject != "network") and not (finished and finished > at)
        if is_due or not workdir.network_file.exists() or task.complete():
            return task
    return None
