"""What a worker does between its lanes: wait for those of the others, or plan the next round."""

import time
from typing import NamedTuple

from recrawl.crawl.planning import plan
from recrawl.crawl.state import heartbeats
from recrawl.crawl.state.rounds import LaneFiles, Round
from recrawl.storage import Run

_LOOK_EVERY = 0.25


class Assignment(NamedTuple):
    round: int
    lanes: list[int]


def next_assignment(run: Run, worker: str) -> Assignment | None:
    """Returns once there are lanes for this worker, or with None once the crawl is over."""
    while True:
        if heartbeats.Heartbeat(run.workdir, worker).is_lost:
            raise heartbeats.LeftBehind
        latest = Round.latest(run.workdir)
        if latest and (going := _going_lanes(run, latest)):
            if own := [lane for lane in going if latest.holders[lane] == worker]:
                return Assignment(latest.number, own)
            time.sleep(_LOOK_EVERY)
            continue
        # The lock is taken only now, as a worker that froze with it would hold up all others.
        with run.workdir.lock():
            run = Run.load(run.workdir)  # A plan may write to the manifest.
            if plan.CRAWL.is_done(run):
                return None
            if Round.latest(run.workdir) == latest:
                plan.plan_round(run)


def _going_lanes(run: Run, planned: Round) -> list[int]:
    record = run.record
    if planned.run != record.id:
        return []
    alive = heartbeats.present(run.workdir, run.settings.crawl) if record.shared else [record.id]
    return [
        lane
        for lane in range(planned.lanes)
        if planned.holders[lane] in alive
        and not LaneFiles(run.workdir, planned.number, lane).is_over()
    ]
