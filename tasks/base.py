"""What the inner tasks share: where they work, and how they report. Each has its own process."""

from typing import Any, ClassVar

import luigi

from recrawl import terminal
from recrawl.errors import EXPECTED
from recrawl.storage.run import Run
from recrawl.storage.stages import Step
from recrawl.storage.workdir import Workdir
from recrawl.tasks.runtime import failures, processes


class InnerTask(luigi.Task):
    """It finds its settings in the manifest, so that any worker can run it."""

    task_namespace = "recrawl"

    workdir = luigi.Parameter()
    run_id = luigi.Parameter(positional=False)

    # A failure stops the worker that meets it. These are for the other workers, and for lanes.
    retry_count = 10

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._failures = failures.channel()

    @property
    def place(self) -> Workdir:
        return Workdir(self.workdir)

    def on_failure(self, exception: BaseException) -> Any:
        self._failures.report(exception)
        return super().on_failure(exception)

    def on_death(self) -> None:
        self._failures.report(failures.Killed(type(self).__name__))


@InnerTask.event_handler(luigi.Event.START)
def _on_start(task: InnerTask) -> None:
    processes.become_child()
    failures.hide_known_tracebacks()
    terminal.show_messages(task.place.log_file)


@InnerTask.event_handler(luigi.Event.PROCESS_FAILURE)
def _on_death(task: InnerTask, message: str) -> None:
    failures.log.debug("%s", message)
    task.on_death()


class StageTask(InnerTask):
    """Runs one of the library's stages. Its class has the name that the stage gives as `task`."""

    is_for_each_worker: ClassVar[bool] = False
    """Otherwise the workers of a run all ask for the same task, and luigid gives it to one."""
    is_light: ClassVar[bool] = False
    """It takes little memory, so a worker may run one in each of its processes."""

    @property
    def stage(self) -> Step:
        raise NotImplementedError

    def run(self) -> Any:
        self.stage.carry_out(self.place)

    def complete(self) -> bool:
        try:
            return self.stage.is_done(Run.load(self.place))
        except EXPECTED:  # `run` meets it again, where it can be reported.
            return False
