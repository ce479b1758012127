"""Holds answers that may not be their servers' own, and asks witnesses until that is clear.

A *witness* is a URL that has answered before, and a *probe* is a request for it. A held answer
counts once there is *proof* that all was well after it came. A healthy crawl gives that by itself
within moments, so the prober stays in its first state and sends nothing. Otherwise it moves by
`TRANSITIONS`, and sends the probes of each state that it enters.

A subclass says what proof is, who the witnesses are, and which of their answers pass. There is one
for silence in outages.py, one for all hosts' answers in bans.py, and one in site_bans.py.
"""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Hashable
from enum import Enum, auto
from typing import NamedTuple

from recrawl import terminal
from recrawl.crawl.fetches import Fetch
from recrawl.crawl.policy.host import Visit
from recrawl.crawl.policy.witnesses import EACH
from recrawl.terminal import log
from recrawl.web.looks import Look

FIRST_WAIT, LONGEST_WAIT = 0.25, 15.0
WAY_OUT = "If the hosts really are like that, resume with --crawl-accept-failures true."


class State(Enum):
    TRUSTING = auto()
    ASKING_ONE = auto()
    ASKING_ALL = auto()
    RECHECKING = auto()
    """All is well now, but a short ban may just have ended. One held URL is asked for again."""
    DOWN = auto()
    """The fault is ours. Only probes go out, to each witness in turn."""


class Event(Enum):
    DOUBT = auto()
    PASSED = auto()
    """A probe was answered as it should be, or other proof has come."""
    FAILED = auto()
    """Every probe of the state has ended, and none has passed."""


TRANSITIONS = {
    (State.TRUSTING, Event.DOUBT): State.ASKING_ONE,
    (State.TRUSTING, Event.PASSED): State.RECHECKING,
    (State.ASKING_ONE, Event.PASSED): State.RECHECKING,
    (State.ASKING_ONE, Event.FAILED): State.ASKING_ALL,
    (State.ASKING_ALL, Event.PASSED): State.RECHECKING,
    (State.ASKING_ALL, Event.FAILED): State.DOWN,
    (State.RECHECKING, Event.PASSED): State.TRUSTING,  # The held answers count.
    (State.RECHECKING, Event.FAILED): State.TRUSTING,  # They are all asked for again.
    (State.DOWN, Event.PASSED): State.TRUSTING,
    (State.DOWN, Event.FAILED): State.DOWN,
}


class Verdict(Enum):
    THEIRS = auto()
    OURS = auto()
    AGAIN = auto()
    """It may have been ours, so its fetch is made once more."""
    UNKNOWN = auto()
    """There is no witness yet that could tell."""


class Doubt(NamedTuple):
    visit: Visit
    look: Look
    ended: float
    accept: Callable[[], None] | None
    """Makes the answer count. None if it has cost nothing, and is held only to raise doubt."""
    is_suspicious: bool = False
    """It is what a ban or a portal would send, so it never counts without proof."""
    likeness: Hashable = None
    """What tells pages of one look apart."""


Resolve = Callable[[Verdict, Doubt, float], None]


class Prober(ABC):
    def __init__(self, resolve: Resolve) -> None:
        self.state = State.TRUSTING
        self.held: deque[Doubt] = deque()
        self.probes: list[Fetch] = []
        """The probes that have yet to be sent."""
        self.down_since: float | None = None
        self._resolve = resolve
        self._proof = 0.0
        """The latest time at which all is known to have been well."""
        self._awaited: set[str] = set()
        self._failed: list[tuple[Fetch, Look | None]] = []
        """The probes that have not passed since the doubt arose, each with its answer's look."""
        self._entered_at = 0.0
        self._wait = FIRST_WAIT
        """The seconds between probes. They double for as long as only probes bring news."""
        self._turn = 0

    @property
    def is_asking(self) -> bool:
        return self.state in (State.ASKING_ONE, State.ASKING_ALL)

    def note_probe(self, visit: Visit, look: Look | None, now: float) -> None:
        """A look of None stands for an answer that no ban and no portal gives."""
        if visit.fetch.due < self._entered_at or visit.fetch.url not in self._awaited:
            return  # The probe belongs to an earlier state.
        self._awaited.remove(visit.fetch.url)
        if self._passes(visit.fetch, look):
            self._proof = max(self._proof, visit.started)
            self._on(Event.PASSED, now)
        else:
            self._failed.append((visit.fetch, look))
            if not self._awaited:
                self._fail(now)

    def release(self, verdict: Verdict, now: float, until: float = math.inf) -> None:
        """Gives this verdict on the held answers that had come by then."""
        while self.held and self.held[0].ended <= until:
            self._resolve(verdict, self._pop(), now)

    @abstractmethod
    def _witnesses(self, due: float) -> list[Fetch]:
        """A probe for each, with the latest hosts' last."""

    @abstractmethod
    def _passes(self, probe: Fetch, look: Look | None) -> bool: ...

    def _trouble(self) -> str | None:
        """What to tell the user, if going down pauses the crawl."""
        return None

    def _is_ours(self) -> bool:
        """Whether the witnesses, of which none has passed, have failed by our fault."""
        return True

    def _further_probes(self, probes: list[Fetch], now: float) -> list[Fetch]:
        return []

    def _pop(self) -> Doubt:
        return self.held.popleft()

    def _is_due(self, now: float, is_idle: bool) -> bool:
        """Whether the oldest held answer has waited long enough for proof to come by itself."""
        return is_idle or now >= max(self.held[0].ended + FIRST_WAIT, self._entered_at + self._wait)

    def _fail(self, now: float) -> None:
        if self.state is State.ASKING_ALL and not self._is_ours():
            self._proof = max(self._proof, self._entered_at)
            self._on(Event.PASSED, now)
        else:
            self._on(Event.FAILED, now)

    def _on(self, event: Event, now: float) -> None:
        was, self.state = self.state, TRANSITIONS[self.state, event]
        if event is Event.DOUBT or was is State.DOWN:
            self._wait = min(2 * self._wait, LONGEST_WAIT)
        if (is_down := self.state is State.DOWN) != (was is State.DOWN):
            if is_down and self._trouble():
                log.warning("%s. Pausing until one is back. %s", self._trouble(), WAY_OUT)
            elif self.down_since and self._trouble():
                log.info("Online again after %s", terminal.duration(now - self.down_since))
            self.down_since, self._wait = now if is_down else None, FIRST_WAIT
        if was is State.RECHECKING and event is Event.FAILED:
            self.release(Verdict.AGAIN, now)

        probes = self._witnesses(now + self._wait * is_down) if is_down or self.is_asking else []
        if self.state is State.ASKING_ALL:
            probes = [fetch for fetch in probes if fetch.url != self._failed[0][0].url]
        else:
            # Most doubts are needless, and each turn of the first hosts lengthens the crawl.
            probes = probes if is_down else probes[-EACH:]
            self._failed, self._turn = [], self._turn + bool(probes)
            probes = probes and [probes[self._turn % len(probes)]]
        self.probes = probes + self._further_probes(probes, now)
        self._awaited, self._entered_at = {fetch.url for fetch in self.probes}, now
        if not self.probes and self.state is State.ASKING_ALL:
            self._fail(now)
        elif not self.probes and self.state is State.RECHECKING:
            self._on(Event.PASSED, now)
