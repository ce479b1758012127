"""The interface between a task and a source of pages."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self

from recrawl.runs.history import Worker
from recrawl.storage.run import Run
from recrawl.storage.stages import Stage
from recrawl.storage.workdir import Workdir

Claim = Callable[[Path, bool], None]
"""Locks a file, as shared or not, for as long as the worker lives."""


class Request(Protocol):
    """What a user asks for: a network in some workdir, from one kind of source."""

    stages: ClassVar[tuple[Stage, ...]]
    """All that `carry_out` may yield. Each gets a Luigi task."""

    @property
    def workdir(self) -> Workdir: ...

    @property
    def given(self) -> dict[str, Any]:
        """The settings that it takes, of those that were named."""

    @classmethod
    def repeating(cls, run: Run, given: dict[str, Any]) -> Self:
        """What that run was asked for, with the new settings that ask for no other source."""

    def is_fulfilled(self, run_id: str) -> bool:
        """Whether a new run would change nothing. This reads every table."""

    def is_current(self) -> bool:
        """Whether the workdir has what was asked for, as far as its receipts tell."""

    def carry_out(self, worker: Worker, claim: Claim) -> Iterator[Stage]:
        """Records the run, and yields each stage for the caller to complete before it goes on."""
