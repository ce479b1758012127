"""`/status`: what `recrawl status` tells, with the crawl's rate over time and its pauses."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import flask
import numpy as np

from recrawl.checkpoints.locks import is_locked
from recrawl.crawl.state import timeline
from recrawl.crawl.state.timeline import Moment
from recrawl.explorer.explorer import Explorer
from recrawl.inspection.status import progress_of, status_rows
from recrawl.web.outcomes import OUTCOMES

_STEPS = 120
_SHORTEST_STEP = 2.0
_PAUSES_SHOWN = 20


class Pause(NamedTuple):
    start: float
    end: float | None
    """It is None while the pause lasts."""
    is_stop: bool
    """Whether no run was going on. Otherwise the crawl was waiting out an outage or a ban."""


class Rates(NamedTuple):
    start: float
    end: float
    steps: list[float]
    """URLs a second, in steps of equal length."""


def show(explorer: Explorer) -> str:
    run, progress = explorer.run, progress_of(explorer.workdir)
    moments = timeline.read(run.workdir)
    is_running = not run.record.finished and is_locked(run.workdir.run_lock)
    archives = run.manifest.archives
    counts = progress.outcomes if progress else archives.outcomes if archives else {}
    found = [*pauses(moments, run.record.id if is_running else None)]
    return flask.render_template(
        "status.html",
        rows=status_rows(run, progress),
        progress=progress,
        is_running=is_running,
        outcomes={name: counts[name] for name in OUTCOMES if counts.get(name)},
        rates=rates(moments),
        pauses=found[-_PAUSES_SHOWN:],
        all_pauses=found,
    )


def rates(moments: list[Moment]) -> Rates | None:
    """Asking again for URLs lowers the count of those done, and a clock may be set back."""
    times = np.maximum.accumulate([moment.time for moment in moments] or [0])
    if times[-1] == times[0]:
        return None
    gains = (max(b.done - a.done, 0) * (a.run == b.run) for a, b in pairwise(moments))
    count = int(np.clip((times[-1] - times[0]) / _SHORTEST_STEP, 1, _STEPS))
    edges = np.linspace(times[0], times[-1], count + 1)
    done = np.interp(edges, times, np.cumsum([0, *gains]))
    return Rates(times[0], times[-1], (np.diff(done) / np.diff(edges)).tolist())


def pauses(moments: list[Moment], running: str | None) -> Iterator[Pause]:
    """`running` is the ID of the run that is going on, if one is."""
    since = None
    for moment, following in zip(moments, [*moments[1:], None], strict=False):
        since = since or moment.down_since
        goes_on = moment.run == (following.run if following else running)
        if since and not (goes_on and following and following.down_since):
            end = (following.time if following else None) if goes_on else moment.time
            yield Pause(since, end, is_stop=False)
            since = None
        if following and not goes_on:
            yield Pause(moment.time, following.time, is_stop=True)
