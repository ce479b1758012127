"""How fast one server is asked: the gap between two requests, and how many may be in flight.

A server is an address or a domain, and has many hosts. As in TCP's congestion control, its pace
falls sharply when it shows strain, and rises slowly while it does not. But a 503 or a timeout is
often one broken site's own, and must not slow down its neighbours. So:

- A request that fails in that way makes the next one wait, twice as long with each failure in a
  row. The first answer ends that *backoff*.
- The request is soon made again, at no cost. Only if it is then served was the pace to blame.
  The gap then grows, to at least the mean gap of the answers since the strain began.
- A host that fails again and again while its neighbours are served no longer counts.
- A server with a limit serves as much when it is asked more slowly. If the gap has grown far past
  that mean, the failures come at any pace, and the full pace is tried again.
- The slower the answers come, the fewer requests are in flight.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from recrawl.crawl.policy.host import Host, Visit
from recrawl.crawl.state.rounds import Slowed
from recrawl.web.responses import Response

IN_FLIGHT = 8
"""The most requests that wait on a server. Fewer do if its answers take more than `SLOW`."""
SLOW = 2.0
MAX_FREE_RETRIES = 10

_SLOWDOWN = 1.25
_SPEEDUP = 0.0004  # The gain for each answer in a row so far, so that the limit is neared slowly.
_MAX_SPEEDUP = 0.03
_SHORTEST_GAP = 0.02  # The least gap for a server that is slowed, though it has no fixed limit.
_LONGEST_GAP = 60.0
_LONGEST_UNPROVED = 1.0  # The longest gap after failures that may all be those of dead sites.
_RECENT = 10.0  # Seconds for which a request may still count against a server's limit.
_FEW = 2
_MAX_LEAP = 8
_MAX_LEAD = 1.5  # One lane's window may be this many times another's.
_CHANCE = 15  # A failure after so many answers in a row slows no server that is at full pace.
_ENOUGH_ANSWERS = 30
_WIDEST_WINDOW = 256


class _Start(NamedTuple):
    at: float
    gap: float
    """The gap that was in force."""
    others: int
    """The requests that were in flight."""
    follows_another: bool
    is_page: bool


@dataclass(slots=True, eq=False)
class Pace:
    """One lane's share of a server."""

    name: str
    sharers: int
    """The number of lanes that may ask this server."""
    least_gap: float
    widest_window: float
    gap: float = 0.0
    window: float = 0.0
    """The number of requests that may be in flight."""
    cause: str = ""
    """The strain that it has last shown, in words."""
    used_at: float = 0.0

    _turn_at: float = 0.0
    _flying: dict[Host, _Start] = field(default_factory=dict)
    _failed: dict[str, _Start] = field(default_factory=dict)
    """By URL, the requests that are to be made again for free."""
    _own_gap: float = 0.0
    """The mean gap that the hosts' own delays make. A shorter one than that would slow nothing."""
    _latency: float = 0.0
    _slowest: float = 0.0
    _has_served: bool = False
    _served_at: float = 0.0
    _is_absent: bool = False
    """It has never taken a connection, so the attempts at one are no load."""
    _backoff: float = 0.0
    _backed_off_at: float = 0.0
    _slowed_at: float = 0.0
    _failing_since: float = 0.0
    _strained_since: float = 0.0
    _answers_in_strain: int = 0
    _answers_in_a_row: int = _CHANCE

    def __post_init__(self) -> None:
        self.gap, self.window = self.least_gap, self.widest_window

    def resume(self, learnt: Slowed) -> None:
        """Takes its share of what all lanes of an earlier round have found."""
        self.cause, self._has_served, self._answers_in_a_row = learnt.cause, True, 0
        self.gap = max(self.gap, learnt.gap * self.sharers)
        self.window = min(self.window, max((learnt.window or math.inf) / self.sharers, 1))

    def share(self, other: Slowed) -> None:
        """Moves towards another lane's pace, or one lane could be left with all the refusals."""
        mine = self.gap or other.gap
        self.gap = max(1 / (0.7 / mine + 0.3 / other.gap), self.least_gap)
        self.window = min(self.window, (other.window or math.inf) + _MAX_LEAD)
        self.cause, self._has_served = self.cause or other.cause, True

    @property
    def is_slowed(self) -> bool:
        return self.gap > self.least_gap or self.window < self.widest_window

    @property
    def keeps_failing(self) -> bool:
        return self._backoff >= max(_LONGEST_UNPROVED, 4 * self.gap)

    @property
    def is_in_use(self) -> bool:
        return bool(self._flying)

    @property
    def ready_at(self) -> float:
        excess = len(self._flying) + 1 - self.window
        if excess <= 0 or self._is_absent:
            return self._turn_at
        # The requests may all hang for reasons of their own, which only one more can show.
        return max(self._turn_at, self.used_at + self._patience * 2 ** min(math.ceil(excess), 9))

    def start(self, visit: Visit, has_waited: bool) -> None:
        host, fetch, now = visit
        if self._is_broken(host):  # It takes a turn, but nothing can be learnt from it.
            self._turn_at = max(self._turn_at, now) + self.gap
            return
        idle, gap = now - self.used_at, max(self.gap, self._backoff)
        own_gap = 0.0 if has_waited else min(idle, host.delay + self._latency)
        self._own_gap += (own_gap - self._own_gap) / 2
        self._flying[host] = _Start(
            now,
            max(self.gap, self._own_gap, _SHORTEST_GAP),
            len(self._flying),
            idle < max(_RECENT, 2 * gap) or self.is_in_use,
            not fetch.robots_for,
        )
        # A turn that is taken a little late does not push back the next.
        self._turn_at = max(self._turn_at, now - has_waited * gap / 2) + gap
        self.used_at = now

    def end(self, host: Host) -> _Start | None:
        """Returns the request's start, unless it had hung for too long to count as in flight."""
        return self._flying.pop(host, None)

    def note_answer(self, visit: Visit, response: Response, now: float) -> None:
        self.end(visit.host)
        self._has_served, self._is_absent, self._served_at = True, False, visit.started
        if visit.started >= self._backed_off_at:
            self._backoff = self._failing_since = 0.0
        self._answers_in_strain += visit.started >= self._strained_since
        self._answers_in_a_row += 1
        if self.is_slowed:
            self._speed_up()
        failed = self._failed.pop(visit.fetch.url, None)
        if failed and failed.at >= self._slowed_at:  # One burst of failures counts once.
            if self._is_strained or len(self._failed) > _FEW:
                self._slow_down(failed, _LONGEST_GAP, now)
            self._answers_in_a_row = 0
        elif not (self._failed or self.is_slowed):
            self._strained_since = 0.0
        # A robots.txt is mostly a plain file, which is quick however long the pages queue.
        if is_page := response.seconds > SLOW or not visit.fetch.robots_for:
            self._note_latency(response.seconds)
        for host, start in [*self._flying.items()] if self.window < math.inf else ():
            if start.at < now - self._patience and (is_page or not start.is_page):
                del self._flying[host]

    def note_failure(self, visit: Visit, response: Response, patience: float, now: float) -> bool:
        """Takes a sign of strain, and returns whether the request is to be made again for free.

        A server that has only failed for `patience` seconds is away, and not strained.
        """
        host, fetch, _ = visit
        start = self.end(host)
        self._forget_failures(fetch.url, now)
        self._is_absent = not (response.has_connected or self._has_served)
        if self._is_absent or not start:
            return False
        self.cause = f"answers {response.status}" if response.status else "times out"
        self._failing_since = self._failing_since or now
        if not self._strained_since:
            self._strained_since, self._answers_in_strain = now, 0
        if len(self._failed) > _FEW:
            self.gap = max(self.gap, _SHORTEST_GAP)
        is_told = response.status == 429
        # Other lanes may have had all of a rate limit's answers.
        has_served = self._has_served or (is_told and self.sharers > 1)
        is_alive = has_served and now < self._failing_since + patience
        is_free = self._is_ours(start, response) and fetch.free_retries < self._free_retries(
            is_alive, is_told
        )
        is_first = not (fetch.attempts or fetch.free_retries)
        if is_first and self.is_slowed:
            self._answers_in_a_row = 0
        if start.at >= self._backed_off_at and (is_first or (is_alive and self._is_strained)):
            if self._backoff and "retry-after" in response.headers:
                self._slow_down(start, _LONGEST_UNPROVED, now)  # Its retry would tell too late.
            self._back_off(start, _LONGEST_GAP if is_alive and is_told else _LONGEST_UNPROVED, now)
        if is_free:
            self._failed[fetch.url] = start
        return is_free

    def _is_broken(self, host: Host) -> bool:
        """It fails again and again while its neighbours are served, and not for their pace."""
        times = host.strained_at
        return len(times) > 2 and self._slowed_at < times[0] < self._served_at

    def _is_ours(self, start: _Start, response: Response) -> bool:
        """Whether our pace could explain a failure. One request alone makes no server time out."""
        if start.others or self.used_at > start.at:
            return True
        return start.follows_another and (bool(response.status) or self.is_slowed)

    def _free_retries(self, is_alive: bool, is_told: bool) -> int:
        """A broken site should cost few, and a page that is merely unlucky must not run out."""
        if is_alive and (self._is_strained or (is_told and self._backoff and self._failed)):
            return MAX_FREE_RETRIES
        if is_alive and (is_told or self._failed or not self._backoff):
            return 4 if is_told else 2
        return 1

    def _forget_failures(self, url: str, now: float) -> None:
        """That of this URL, and those whose retries have been put off."""
        self._failed.pop(url, None)
        while self._failed and next(iter(self._failed.values())).at < now - 2 * _LONGEST_GAP:
            del self._failed[next(iter(self._failed))]

    def _back_off(self, failed: _Start, longest: float, now: float) -> None:
        self._backoff, self._backed_off_at = min(2 * max(failed.gap, self._backoff), longest), now
        self._turn_at = max(self._turn_at, failed.at + self._backoff)

    @property
    def _is_strained(self) -> bool:
        return self.is_slowed or self._answers_in_a_row < _CHANCE

    @property
    def _patience(self) -> float:
        """A request that has waited this long is in no queue, since later ones have passed it."""
        return max(SLOW, 3 * self._slowest)

    def _speed_up(self) -> None:
        factor = 1 + min(self._answers_in_a_row * _SPEEDUP, _MAX_SPEEDUP)
        self.gap = max(self.gap / factor if self.gap > _SHORTEST_GAP / 8 else 0.0, self.least_gap)
        window = self.window * factor if self.window < _WIDEST_WINDOW else math.inf
        self.window = min(window, self.widest_window)

    def _slow_down(self, failed: _Start, longest: float, now: float) -> None:
        """Lowers the pace below that at which that request failed."""
        mean = (now - self._strained_since) / max(self._answers_in_strain, 1)
        gap = _SLOWDOWN * failed.gap
        # The more requests have failed meanwhile, the further the pace is from the limit.
        leap = gap * min(len(self._failed), _MAX_LEAP)
        gap = max(gap, min(mean, leap))
        # A limit on connections is met with many in flight, and a limit on the rate with few.
        is_crowded = failed.others + 2 > self.window or 2 * failed.others >= self.widest_window
        has_filled_window = failed.others and is_crowded
        if not has_filled_window:
            self.gap = max(self.gap, min(gap, longest))
        self._slowed_at, self._answers_in_a_row = now, 0
        if has_filled_window or (failed.others and self.window > IN_FLIGHT):
            self.window = min(self.window, failed.others)
        if self._answers_in_strain >= _ENOUGH_ANSWERS and self.gap > 2 * mean:
            self.gap, self._strained_since = self.least_gap or _SHORTEST_GAP, 0.0
            self._failed.clear()

    def _note_latency(self, seconds: float) -> None:
        self._latency += (min(seconds, 2 * max(self._latency, SLOW)) - self._latency) / 4
        self._slowest = max(seconds, 0.9 * self._slowest)
        if self._latency > SLOW:
            window = max(IN_FLIGHT / self.sharers * SLOW / self._latency, 1)
            if window < self.window:
                self.window, self.cause = window, "answers slowly"
