"""The inner tasks, each of which carries out one of the library's steps in a process of its own."""

from functools import cache
from typing import Any

import luigi

from recrawl import terminal
from recrawl.archives import steps as archives
from recrawl.errors import EXPECTED
from recrawl.parsing.watchdog import watched
from recrawl.storage import Run, Step, Workdir
from recrawl.tasks.runtime import failures, processes
from recrawl.terminal import log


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
    def folder(self) -> Workdir:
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
    terminal.show_messages(task.folder.log_file)


@InnerTask.event_handler(luigi.Event.PROCESS_FAILURE)
def _on_death(task: InnerTask, message: str) -> None:
    log.debug("%s", message)
    task.on_death()


class StepTask(InnerTask):
    """Its class has the name of its step's class."""

    name = luigi.Parameter()
    step: Step
    is_for_each_worker = False
    """If this is false, all workers ask for the same task, and luigid gives it to one."""

    def run(self) -> Any:
        self.step.carry_out(self.folder)

    def complete(self) -> bool:
        try:
            return self.step.is_done(Run.load(self.folder))
        except EXPECTED:  # `run` meets it again, where it can be reported.
            return False


class ReadArchives(StepTask):
    """If it dies, Luigi's next attempt goes on with the file that it had."""

    step: archives.ReadArchives

    def run(self) -> None:
        run = Run.load(self.folder)
        with watched(run.settings.crawl.stall_time) as beat:
            self.step.perform(run, beat)

    def on_death(self) -> None:
        log.warning("A reader of archives died or stalled. Its file is read again.")


@cache
def __getattr__(name: str) -> type[StepTask]:
    """The task for the step of this name. Luigi and pickle both look for it here."""
    if not name[:1].isupper():
        raise AttributeError(name)
    own = (kind for kind in StepTask.__subclasses__() if kind.__name__ == name)
    return next(own, None) or type(name, (StepTask,), {"__module__": __name__})


task_class = __getattr__
