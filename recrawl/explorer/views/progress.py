"""`/status`: what `recrawl status` tells, with the crawl's rate over time and its pauses."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import flask
import numpy as np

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


class Chart:
    """Its clock stands still between two runs, so that a long stop does not flatten the rest."""

    def __init__(self, moments: list[Moment]) -> None:
        """Asking again for URLs lowers the count of those done, and a clock may be set back."""
        points: list[Moment] = []
        for it in moments:
            if it.down_since and points and it.down_since > points[-1].time:  # It was noticed late.
                points.append(Moment(it.down_since, it.run, it.done, None))
            points.append(it)
        self.times = np.maximum.accumulate([point.time for point in points] or [0])
        goes_on = [a.run == b.run for a, b in pairwise(points)]
        self._clock = np.cumsum([0, *np.diff(self.times) * goes_on])
        self.seconds = float(self._clock[-1])
        gains = np.diff([point.done for point in points]).clip(0) * goes_on
        count = int(np.clip(self.seconds / _SHORTEST_STEP, 1, _STEPS))
        done = np.interp(
            np.linspace(0, self.seconds, count + 1), self._clock, np.cumsum([0, *gains])
        )
        self.rates: list[float] = (np.diff(done) * count / (self.seconds or 1)).tolist()
        """URLs a second, in steps of equal length."""

    def place(self, time: float | None) -> float:
        """From 0 at the left to 1 at the right."""
        return float(np.interp(time or np.inf, self.times, self._clock)) / self.seconds


def show(explorer: Explorer) -> str:
    run, progress = explorer.run, progress_of(explorer.workdir)
    moments = timeline.read(run.workdir)
    if progress and progress.lanes and moments:
        moments.append(progress.moment)
    archives = run.manifest.archives
    counts = progress.outcomes if progress else archives.outcomes if archives else {}
    running = run.running()
    found = [*pauses(moments, running)]
    # A stop lasts until the next run reaches its crawl, which may take minutes.
    is_unfinished = progress and progress.pending and not run.record.finished
    if is_unfinished and moments and moments[-1].run != running:
        found.append(Pause(moments[-1].time, None, is_stop=True))
    return flask.render_template(
        "status.html",
        rows=status_rows(run, progress),
        progress=progress,
        is_running=running is not None,
        outcomes={name: counts[name] for name in OUTCOMES if counts.get(name)},
        chart=Chart(moments),
        pauses=found[-_PAUSES_SHOWN:],
        all_pauses=found,
    )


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
