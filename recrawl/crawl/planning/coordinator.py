"""What a worker does between its lanes: wait for those of the others, or plan the next round."""

import time
from typing import NamedTuple

from recrawl.crawl.planning import plan
from recrawl.crawl.state import heartbeats
from recrawl.crawl.state.rounds import LaneFiles, Round
from recrawl.storage.workdir import Workdir

_LOOK_EVERY = 0.25


class Assignment(NamedTuple):
    round: int
    lanes: list[int]


def next_assignment(workdir: Workdir, worker: str) -> Assignment | None:
    """Returns once there are lanes for this worker, or with None once the crawl is over."""
    while True:
        if heartbeats.Heartbeat(workdir, worker).is_lost:
            raise heartbeats.LeftBehind
        latest = Round.latest(workdir)
        if latest and (going := _going_lanes(workdir, latest)):
            if own := [lane for lane in going if latest.holders[lane] == worker]:
                return Assignment(latest.number, own)
            time.sleep(_LOOK_EVERY)
            continue
        # The lock is taken only now, as a worker that froze with it would hold up all others.
        with workdir.lock():
            if plan.receipt(workdir).holds():
                return None
            if Round.latest(workdir) == latest:
                plan.plan_round(workdir)


def _going_lanes(workdir: Workdir, planned: Round) -> list[int]:
    run, settings = workdir.manifest().runs[-1], workdir.settings().crawl
    if planned.run != run.id:
        return []
    alive = heartbeats.present(workdir, settings) if run.shared else [run.id]
    return [
        lane
        for lane in range(planned.lanes)
        if planned.holders[lane] in alive and not LaneFiles(workdir, planned.number, lane).is_over()
    ]
