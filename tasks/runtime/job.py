"""Carries out a public task's job in a process that is ours: the command's, or a child's."""

import logging
from contextlib import ExitStack
from itertools import chain
from typing import TYPE_CHECKING

from luigi.interface import core
from luigi.rpc import RPCError

from recrawl import terminal
from recrawl.checkpoints.locks import held
from recrawl.crawl.planning import archive
from recrawl.crawl.state.heartbeats import Heartbeat, LeftBehind
from recrawl.errors import EXPECTED
from recrawl.graph import build, store
from recrawl.runs.history import Worker, run_id
from recrawl.runs.kinds import warn_of_ignored
from recrawl.storage import lookup, views
from recrawl.storage.run import Run
from recrawl.storage.stages import Stage, Step
from recrawl.tasks.base import StageTask
from recrawl.tasks.runtime import failures, scheduling
from recrawl.tasks.runtime.luigid import Luigid
from recrawl.tasks.stages import task_class

if TYPE_CHECKING:
    from recrawl.tasks.public import RecrawlTask

log = logging.getLogger("recrawl.tasks")


def carry_out(task: "RecrawlTask") -> str:
    """Returns the summary. Any failure that is no bug raises a RecrawlError."""
    failures.hide_known_tracebacks()
    try:
        return _Job(task).carry_out()
    except (*EXPECTED, RPCError) as error:
        raise failures.in_words(error) from None


class _Job:
    def __init__(self, task: "RecrawlTask") -> None:
        self._task = task
        self._request = task.request()
        self._workdir = self._request.workdir
        self._luigid = Luigid.if_named()
        self._new_worker()

    def carry_out(self) -> str:
        task, request, workdir = self._task, self._request, self._workdir
        stages = task.stages(workdir)
        is_fulfilled = request.is_fulfilled(self._worker.id)
        has_work = not is_fulfilled or not all(
            stage.is_done(Run.load(workdir))
            for stage in (*task.renewals(Run.load(workdir)), *stages)
        )
        if not has_work:
            subject = task.subject(Run.load(workdir))
            log.info("Nothing to do in %s. The %s is up to date.", workdir.root, subject)
        elif self._luigid:
            self._luigid.greet()
        warn_of_ignored(request, task.given())
        if not is_fulfilled:
            self._make_network()
        store.discard_orphans(workdir)
        for stage in (*task.renewals(Run.load(workdir)), *stages) if has_work else ():
            self._complete(stage, self._worker.id)
        run = Run.load(workdir)
        views.update(run, is_thorough=True)  # Even with nothing to do, as after a move.
        lookup.discard_damaged(workdir)
        lookup.update(run)
        build.discard_parts(run)
        archive.warn_of_absent_files(run)
        return task.summary(run)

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
            stages = self._request.carry_out(
                self._worker, lambda path, shared: locks.enter_context(held(path, shared=shared))
            )
            try:
                for stage in stages:
                    heartbeat.start()
                    self._complete(stage, Run.load(self._workdir).record.id)
            except scheduling.NoMoreWork:
                if heartbeat.is_lost or Run.load(self._workdir).record.finished:
                    raise LeftBehind from None
                raise

    def _complete(self, stage: Stage, run_id: str) -> None:
        terminal.show_messages(self._workdir.log_file)
        for group in chain(stage.steps(Run.load(self._workdir)), [[stage]]):
            scheduling.complete([self._task_of(step, run_id) for step in group], self._luigid)

    def _task_of(self, stage: Step, run_id: str) -> StageTask:
        kind = task_class(stage)
        owner = self._worker.id if kind.is_for_each_worker else run_id
        return kind(str(self._workdir.root), **stage.arguments, run_id=owner)

    def _new_worker(self) -> None:
        name = "" if self._luigid else self._task.run_id
        self._worker = Worker(run_id(name), core().workers, shares=self._luigid is not None)
        scheduling.prepare(self._worker.id)
