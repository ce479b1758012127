"""A job is what a public task does. It needs a process of its own, which command.py sets up."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from typing import Any

from luigi.interface import core

from recrawl import terminal
from recrawl.checkpoints.locks import held
from recrawl.crawl.planning import archive
from recrawl.crawl.state.heartbeats import Heartbeat, LeftBehind
from recrawl.graph import store
from recrawl.graph.build import BUILD_GRAPH
from recrawl.inspection import outdated
from recrawl.runs.history import Worker, run_id
from recrawl.runs.kinds import warn_of_ignored
from recrawl.runs.request import Request
from recrawl.sites.stage import BUILD_SITES
from recrawl.storage import Run, Step, lookup, public_database
from recrawl.tasks.crawl import Crawl
from recrawl.tasks.runtime import scheduling
from recrawl.tasks.runtime.luigid import Luigid
from recrawl.tasks.steps import StepTask, task_class
from recrawl.terminal import log


@dataclass
class Job:
    request: Request
    given: dict[str, Any]
    run_name: str
    stages: Sequence[Step]
    """Those that follow once the network is up to date."""
    subject: str
    """Completes "The ... is up to date"."""
    summary: Callable[[Run], str]

    def carry_out(self) -> str:
        """Returns the summary."""
        self._workdir = workdir = self.request.workdir
        self._luigid = Luigid.if_named()
        self._new_worker()
        is_fulfilled = self.request.is_fulfilled()
        if is_fulfilled and all(it.is_done(Run.load(workdir)) for it in self._later_stages()):
            of_sample = " of the sample web" * Run.load(workdir).source.is_sample_web
            subject = self.subject + of_sample * (not self.stages)
            log.info("Nothing to do in %s. The %s is up to date.", workdir.root, subject)
        elif self._luigid:
            self._luigid.greet()
        warn_of_ignored(self.request, self.given)
        if not is_fulfilled:
            self._make_network()
            store.discard_outdated_exports(Run.load(workdir))
        store.discard_orphans(workdir)
        for stage in self._later_stages():
            self._complete(stage, self._worker.id)
        run = Run.load(workdir)
        public_database.update(run)  # A workdir that was moved needs this, though it is done.
        lookup.discard_damaged(workdir)
        lookup.update(run)
        for stage, parts in ((BUILD_GRAPH, workdir.graph_parts), (BUILD_SITES, workdir.site_parts)):
            if parts.exists() and stage.is_done(run):  # A build was given up.
                stage.tidy(run)
        archive.warn_of_absent_files(run)
        return self.summary(run)

    def _later_stages(self) -> Sequence[Step]:
        return (*outdated.renewals(Run.load(self._workdir), bool(self.stages)), *self.stages)

    def _make_network(self) -> None:
        while True:
            try:
                self._take_part()
                return
            except LeftBehind:
                if Run.load(self._workdir).record.finished:
                    return
                log.warning("This worker was silent for too long, and now joins the run anew.")
                self._new_worker()

    def _take_part(self) -> None:
        """Begins a run or joins one, and works until its network is built."""
        heartbeat = Heartbeat(self._workdir, self._worker.id)
        with ExitStack() as locks:
            locks.callback(heartbeat.remove)
            stages = self.request.carry_out(
                self._worker, lambda path, shared: locks.enter_context(held(path, shared=shared))
            )
            try:
                for number, stage in enumerate(stages):
                    heartbeat.start()
                    run = Run.load(self._workdir)
                    if not number:
                        public_database.update(run)
                    self._complete(stage, run.record.id)
            except scheduling.NoMoreWork:
                if heartbeat.is_lost or Run.load(self._workdir).record.finished:
                    raise LeftBehind from None
                raise

    def _complete(self, stage: Step, run_id: str) -> None:
        terminal.show_messages(self._workdir.log_file)
        for group in chain(stage.parts(Run.load(self._workdir)), [[stage]]):
            scheduling.complete([self._task_of(step, run_id) for step in group], self._luigid)

    def _task_of(self, step: Step, run_id: str) -> StepTask:
        kind: Any = task_class(type(step).__name__)
        owner = self._worker.id if kind is Crawl else run_id  # Each worker has its own `Crawl`.
        task: StepTask = kind(str(self._workdir.root), step.name, run_id=owner)
        task.step = step
        return task

    def _new_worker(self) -> None:
        name = "" if self._luigid else self.run_name
        self._worker = Worker(run_id(name), core().workers, shares=self._luigid is not None)
        scheduling.prepare(self._worker.id)
