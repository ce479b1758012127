"""What the public tasks have in common. Each stands for a job, which Luigi sees as one step."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, ClassVar, cast

import luigi
from luigi.interface import core

from recrawl.cli.summary import summary
from recrawl.errors import EXPECTED
from recrawl.runs import child
from recrawl.runs.kinds import last_request
from recrawl.runs.request import Request
from recrawl.settings import as_texts, parse
from recrawl.storage import Run, Step, Workdir
from recrawl.storage.workdir import DEFAULT_WORKDIR
from recrawl.tasks import makers
from recrawl.tasks.runtime import command, flags, luigid
from recrawl.tasks.runtime.job import Job


class RecrawlTask(luigi.Task):
    """Brings the network up to date, runs its own stages on it, and prints a summary."""

    workdir = luigi.OptionalPathParameter(
        default=None,
        positional=False,
        description="Directory for the checkpoints and results (default: work)",
    )
    settings = flags.SettingsParameter(
        default={},
        positional=False,
        description='Settings in JSON, such as {"crawl.delay": 2}. They beat flags and luigi.cfg',
    )
    run_id = luigi.Parameter(
        default="",
        positional=False,
        description="In a pipeline, a new name makes --retry-unreachable or --refetch run again",
    )

    subject = "network"
    """What it makes."""
    is_awaited = False
    """Whether the later tasks of its workdir wait for it."""
    leaves: ClassVar[tuple[str, ...]] = ("analysis.", "search.")
    """The groups of settings that are for other tasks."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # These are read now, as a spawned process knows nothing of the command line.
        self._flags, self._is_command = flags.given_flags(), command.is_root(self)
        if self._is_command:
            command.run_root(type(self), self.carry_out)
        self._workers = core().workers if core().workers > 1 else None
        makers.note(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        makers.note(self)  # A spawned process has constructed nothing.

    @property
    def folder(self) -> Workdir:
        return Workdir(self.workdir or DEFAULT_WORKDIR)

    def texts(self) -> dict[str, str]:
        general, own = flags.configured() | self._flags, as_texts(self.settings)
        if self._is_command:
            return general | own
        # In a pipeline, luigi.cfg must not undo through this task what another was given.
        if maker := self.maker():
            general |= maker.texts()
        return {key: text for key, text in general.items() if not key.startswith(self.leaves)} | own

    def maker(self) -> "RecrawlTask | None":
        """The other task of this program that makes the network."""
        # It is kept, so that a spawned process learns of it.
        self._maker = makers.maker_of(self.folder)
        return cast("RecrawlTask | None", self._maker)

    def given(self) -> dict[str, Any]:
        """The settings that luigi.cfg, a flag or the parameter names."""
        return parse(self.texts())

    def request(self) -> Request:
        """How the network comes about. By default, in the way that the manifest has recorded."""
        return last_request(self.folder, self.given())

    def stages(self, workdir: Workdir) -> Sequence[Step]:
        """The stages that follow once the network is up to date."""
        return ()

    def summary(self, run: Run) -> str:
        return summary(run)

    def upstream(self) -> list["RecrawlTask"]:
        """The tasks whose results this one reads."""
        return [self.maker() or self.clone(StoredNetwork, run_id="")]

    def requires(self) -> list["RecrawlTask"]:
        makers.note(self, is_scheduled=True)
        with suppress(*EXPECTED):  # `run` meets it again, where it can be reported.
            return self.upstream()
        return []

    def output(self) -> Any:
        return luigi.LocalTarget(self.folder.network_file)

    def complete(self) -> bool:
        """Only receipts are read, and no table."""
        try:
            run = Run.load(self.folder)
            return (
                all(task.complete() for task in self.upstream())
                and self.request().is_current(self.run_id)
                and all(stage.holds(run) for stage in self.stages(run.workdir))
            )
        except EXPECTED:
            return False

    def on_failure(self, exception: BaseException) -> Any:
        makers.forget(self)
        return super().on_failure(exception)

    def run(self) -> Any:
        # The child runs our class, also where this is an instance of a host's subclass.
        ours = next(it for it in type(self).__mro__ if it.__module__.startswith("recrawl.tasks."))
        assert issubclass(ours, RecrawlTask)
        arguments = {name: getattr(self, name) for name in ours.get_param_names()}
        job = child.Child(ours.__name__, arguments | {"settings": self.texts()}, self._workers)
        with luigid.reporting(self, lambda: job.progress):
            print(job.run(), flush=True)
        return ()  # A subclass may say `yield from super().run()`.

    def carry_out(self) -> str:
        """Does the job in this process, which must be ours."""
        request = self.request()
        stages = self.stages(request.workdir)
        return Job(
            request, self.given(), self.run_id, stages, self.subject, self.summary
        ).carry_out()


class StoredNetwork(RecrawlTask):
    """The network that a workdir was last asked for, where no task of this program makes it."""

    task_namespace = "recrawl"

    def upstream(self) -> list[RecrawlTask]:
        return []

    def run(self) -> Iterator[RecrawlTask]:
        if maker := self.maker():  # It was scheduled later, in another branch.
            yield maker
        if not self.complete():
            super().run()


class RecrawlNetworkTask(RecrawlTask):
    """Makes a network, and lets the later tasks of its workdir know."""

    is_awaited = True

    def maker(self) -> None:
        return None

    def upstream(self) -> list[RecrawlTask]:
        return []
