"""Tells a server's silence from a break in our own connection.

The proof is an answer to any later request, and the witnesses are the robots.txt files of origins
that have answered. DNS can fail by itself, while hosts whose addresses we know still answer. So a
failed look-up needs a later look-up as its proof, and a witness that has a name.
"""

from recrawl.crawl.fetches import Fetch, Probe
from recrawl.crawl.policy.host import Visit
from recrawl.crawl.policy.prober import FIRST_WAIT, Event, Prober, Resolve, State, Verdict
from recrawl.crawl.policy.witnesses import FirstAndLatest
from recrawl.web.addresses import literal_address
from recrawl.web.looks import NO_NAME, Kind, Look
from recrawl.web.urls import host_of, origin_of


class Outages(Prober):
    def __init__(self, origins: list[str], wait_without_witness: float, resolve: Resolve) -> None:
        super().__init__(resolve)
        self._origins = FirstAndLatest[tuple[str, float]]()
        """By host, a URL that has answered and the host's delay."""
        for origin in origins:
            self._origins.put(host_of(f"{origin}/"), (f"{origin}/", 0.0))
        self._wait_without_witness = wait_without_witness
        self._look_up_proof = 0.0
        self._needs_name = False
        self._unjudged: set[bool] = set()

    @property
    def lacks_witness(self) -> bool:
        """The lane met failures, and has no witness to tell whose they were."""
        return any(not self._usable(needs_name) for needs_name in self._unjudged)

    def note_answer(self, visit: Visit) -> None:
        host, fetch, started = visit
        self._proof = max(self._proof, started)
        if host.looked_up_at > self._look_up_proof and not literal_address(host.name):
            self._look_up_proof = host.looked_up_at
        if not fetch.probe:
            self._wait = FIRST_WAIT
            may_be_another_lanes = (fetch.robots_for and fetch.hops) or fetch.issuer_for
            if not may_be_another_lanes:
                self._origins.put(host.name, (fetch.url, host.delay))

    def tick(self, now: float, is_idle: bool) -> None:
        while self.held:
            doubt = self.held[0]
            needs_name = doubt.look is NO_NAME
            if doubt.ended <= (self._look_up_proof if needs_name else self._proof):
                if self.is_asking:
                    self._on(Event.PASSED, now)
                self._resolve(Verdict.THEIRS, self._pop(), now)
            elif self.state is not State.TRUSTING or not self._is_due(now, is_idle):
                return
            elif self._usable(needs_name):
                self._needs_name = needs_name
                self._on(Event.DOUBT, now)
            elif now >= doubt.ended + self._wait_without_witness:
                self._unjudged.add(needs_name)
                self._resolve(Verdict.UNKNOWN, self._pop(), now)
            else:
                return

    def _usable(self, needs_name: bool) -> list[tuple[str, float]]:
        origins = self._origins.items()
        return [it for name, it in origins if not (needs_name and literal_address(name))]

    def _witnesses(self, due: float) -> list[Fetch]:
        return [
            Fetch(due, f"{origin_of(url)}/robots.txt", probe=Probe.CONNECTION, delay=delay)
            for url, delay in self._usable(self._needs_name)
        ]

    def _passes(self, probe: Fetch, look: Look | None) -> bool:
        return not (look and look.kind in (Kind.SILENCE, Kind.OBSTACLE))

    def _trouble(self) -> str:
        return "The hosts that were answering have all stopped"
