"""Lets the hosts that share a server take turns, at the pace that pace.py finds for it.

A request needs a turn at its address and at its domain. A host that cannot have both waits in the
queue of the one that is ready last, and the lane calls it from there when its turn has come.

With a proxy or `crawl.connect_to` no address is known, and a domain has no fixed limits. Neither
has a platform such as blogspot.com, whose sites each count as a domain of their own.
"""

import math
from collections.abc import Iterable, Iterator
from heapq import heappop, heappush
from itertools import count

from recrawl.crawl.policy.host import Host, Visit
from recrawl.crawl.policy.pace import IN_FLIGHT, Pace
from recrawl.crawl.state.rounds import Round, Slowed
from recrawl.settings import CrawlSettings
from recrawl.web.domains import domain_of, platform_of
from recrawl.web.outcomes import Detail
from recrawl.web.responses import BUSY, Response

_KEPT = (20.0, 3600.0)  # Seconds for which an idle pace is kept, and one that is slowed.
_SWEEP_EVERY = 5.0

_Entry = tuple[float, float, int, bool, int, Host]


class Pacer:
    def __init__(self, planned: Round, settings: CrawlSettings) -> None:
        self._settings = settings
        self._lanes = planned.lanes
        self._has_fixed_limits = settings.is_direct and settings.ip_delay > 0
        self._learnt = {slowed.name: slowed for slowed in planned.slowed}
        self._paces: dict[str, Pace] = {}
        self._taken: dict[Host, list[Pace]] = {}
        self._queues: dict[Pace, list[_Entry]] = {}
        # A heap entry counts only while its time is the one in `_alarms`.
        self._calls: list[tuple[float, int, Pace]] = []
        self._alarms: dict[Pace, float] = {}
        self._called: Host | None = None
        self._called_number = 0
        self._numbers = count()
        self._sweep_at = 0.0

    @property
    def next_time(self) -> float:
        """When `call` is next worth asking."""
        return self._calls[0][0] if self._calls else math.inf

    def is_free(self, host: Host, now: float) -> bool:
        return all(pace.ready_at <= now for pace in self._paces_of(host, now))

    def take(self, visit: Visit) -> bool:
        """Whether the request may start now. If not, its host waits until it is called."""
        host, fetch, now = visit
        paces = self._paces_of(host, now)
        last = max(paces, key=_ready_at, default=None)
        if last and last.ready_at > now:
            # The latest free retry goes first, since the pace learns most from its answer.
            pages = host.pages_left + (not fetch.robots_for)
            urgency = -fetch.due if fetch.free_retries else 0.0, -fetch.priority, -pages
            # One that has waited through its other queue keeps its place.
            number = self._called_number if host is self._called else next(self._numbers)
            entry = *urgency, bool(fetch.robots_for), number, host
            heappush(self._queues.setdefault(last, []), entry)
            host.awaits_turn = True
            self._set_alarm(last)
            return False
        for pace in paces:
            pace.start(visit, has_waited=host is self._called)
        self._taken[host], self._called = paces, None
        return True

    def call(self, now: float) -> Host | None:
        """A host whose turn has come. The caller must offer its request to `take` again."""
        while self._calls and (call := self._calls[0])[0] <= now:
            at, _, pace = call
            if self._alarms.get(pace) == at and pace in self._queues and pace.ready_at <= now:
                queue = self._queues[pace]
                *_, self._called_number, self._called = _pop(queue, pace.keeps_failing)
                if not queue:
                    del self._queues[pace]
                self._called.awaits_turn = False
                return self._called
            heappop(self._calls)
            if self._alarms.get(pace) == at:
                del self._alarms[pace]
                self._set_alarm(pace)
        return None

    def land(self, visit: Visit) -> None:
        """The request no longer waits on its server, though its answer is yet to be confirmed."""
        for pace in self._taken.get(visit.host, ()):
            pace.end(visit.host)
            self._set_alarm(pace)

    def finish(self, visit: Visit, response: Response | None, now: float) -> bool:
        """Ends a request's turn. Returns whether it has failed in a way that costs no attempt."""
        host, is_free = visit.host, False
        shows_strain = response and _shows_strain(response)
        for pace in self._taken.pop(host, ()):
            if response and shows_strain:
                is_free |= pace.note_failure(visit, response, self._settings.max_retry_after, now)
            elif response and response.status:
                pace.note_answer(visit, response, now)
            else:
                pace.end(host)
            self._set_alarm(pace)
        if response:
            host.strained_at = (*host.strained_at, now)[:3] if shows_strain else ()
        return is_free

    def share(self, others: Iterable[Slowed], since: float) -> None:
        """Takes what other lanes have found of the servers that they have asked since then."""
        for other in others:
            pace = self._paces.get(other.name)
            if pace and pace.sharers > 1 and other.gap and other.used_at > since:
                pace.share(other)

    def gap_of(self, name: str) -> float:
        pace = self._paces.get(name)
        return pace.gap if pace else 0.0

    def slowed(self) -> Iterator[Slowed]:
        """What the lane has learnt, also of the servers that have recovered."""
        for pace in self._paces.values():
            if pace.cause:
                cause = pace.cause if pace.is_slowed else ""
                window = pace.window if pace.window < math.inf else None
                waiting = len(self._queues.get(pace, ()))
                yield Slowed(pace.name, cause, pace.gap, window, waiting, pace.used_at)

    def _paces_of(self, host: Host, now: float) -> list[Pace]:
        if self._settings.is_direct and host.needs_look_up(now):
            return []
        if now >= self._sweep_at:
            self._sweep(now)
        # An address or a platform can serve every lane, so each keeps to its share.
        domain, paces = domain_of(host.name), []
        if host.addresses:
            paces.append(self._pace(host.addresses[0], self._lanes, self._has_fixed_limits))
        if not (paces and domain.strip("[]") == paces[0].name):
            paces.append(self._pace(domain, 1, self._has_fixed_limits))
        if platform := platform_of(domain):
            paces.append(self._pace(f"*.{platform}", self._lanes, is_limited=False))
        return paces

    def _pace(self, name: str, sharers: int, is_limited: bool) -> Pace:
        if pace := self._paces.get(name):
            return pace
        gap = self._settings.ip_delay * sharers if is_limited else 0.0
        window = max(IN_FLIGHT // sharers, 1) if is_limited else math.inf
        pace = self._paces[name] = Pace(name, sharers, gap, window)
        if learnt := self._learnt.get(name):
            pace.resume(learnt)
        return pace

    def _set_alarm(self, pace: Pace) -> None:
        if pace in self._queues and (at := pace.ready_at) < self._alarms.get(pace, math.inf):
            self._alarms[pace] = at
            heappush(self._calls, (at, next(self._numbers), pace))

    def _sweep(self, now: float) -> None:
        self._sweep_at = now + _SWEEP_EVERY
        self._paces = {
            name: pace
            for name, pace in self._paces.items()
            if pace.ready_at + _KEPT[bool(pace.cause)] > now
            or pace.is_in_use
            or pace in self._queues
        }


def _pop(queue: list[_Entry], needs_answer: bool) -> _Entry:
    """Only an answer ends a backoff, so the hosts that have just failed then let another pass."""
    popped = [heappop(queue)]
    while needs_answer and queue and popped[-1][-1].strained_at:
        popped.append(heappop(queue))
    chosen = popped.pop(0 if popped[-1][-1].strained_at else -1)
    for entry in popped:
        heappush(queue, entry)
    return chosen


def _ready_at(pace: Pace) -> float:
    return pace.ready_at


def _shows_strain(response: Response) -> bool:
    if response.status in BUSY:
        return not response.is_challenge
    return response.error is Detail.TIMEOUT and not response.status
