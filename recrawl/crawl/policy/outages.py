"""Tells a server's failure from a break in our own connection.

A request that got no answer is *held*, and counts only once a later request has got one. If none
does by itself, *witnesses* are probed: origins that have answered before. If they are all silent,
the fault is ours. Then the held requests are queued again at no cost, and only probes go out until
one is answered.

DNS can fail by itself, while hosts whose addresses we know still answer. So a failed look-up counts
only after a later look-up has worked, and its witness must be a host name, not an IP address.
"""

import logging
from collections import OrderedDict, deque
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from recrawl import terminal
from recrawl.crawl.jobs import Job, Probe
from recrawl.crawl.policy.host import Host, Visit
from recrawl.web.addresses import literal_address
from recrawl.web.outcomes import Detail
from recrawl.web.responses import Response
from recrawl.web.urls import host_of, origin_of

log = logging.getLogger(__name__)

_FIRST_WITNESSES = 16
_LATEST_WITNESSES = 8
_PROBE_WAIT = (0.2, 15.0)  # Seconds. It doubles for as long as only probes bring news.
_MAX_HELD_BODY = 2**20
_OF_LOOK_UPS = (Detail.DNS_ERROR, Detail.NO_SUCH_HOST)


class Verdict(Enum):
    THEIRS = auto()
    OURS = auto()
    UNKNOWN = auto()
    """There is no witness yet that could tell."""


class Held(NamedTuple):
    visit: Visit
    response: Response
    failed_at: float
    is_first: bool
    """No other failure of its host was held, so it may be what brought the server down."""


class Outages:
    def __init__(self, witnesses: list[str], wait_without_witness: float) -> None:
        self.down_since: float | None = None
        self.probes: list[Job] = []
        """The probes that have yet to be sent."""
        self._wait_without_witness = wait_without_witness
        # The witnesses are the first and the latest hosts to answer, each with origin and delay.
        self._first = {host_of(f"{origin}/"): (origin, 0.0) for origin in witnesses}
        self._latest: OrderedDict[str, tuple[str, float]] = OrderedDict()
        self._transfers: deque[Held] = deque()
        self._look_ups: deque[Held] = deque()
        # A proof is the latest time at which transfers, or look-ups, are known to have worked.
        self._transfer_proof = self._look_up_proof = self._up_since = 0.0

        self._unanswered = 0
        self._probes_sent_at = self._probes_ended_at = 0.0
        self._probe_wait = _PROBE_WAIT[0]
        self._probes_made = 0
        self._probes_all = self._probes_names = False
        self._unjudged: set[bool] = set()

    @property
    def lacks_witness(self) -> bool:
        """The lane met failures, and has no witness to tell whose they were."""
        return any(not self._witnesses(by_name) for by_name in self._unjudged)

    def hold(self, visit: Visit, response: Response, now: float) -> bool:
        """Holds the failure if an outage could explain it, and returns whether it did."""
        error = response.error
        if not (error and error.temporary) or len(response.body) > _MAX_HELD_BODY:
            return False
        queue = self._look_ups if error in _OF_LOOK_UPS else self._transfers
        queue.append(Held(visit, response, now, not visit.host.held))
        return True

    def note_answer(self, visit: Visit, now: float) -> None:
        host, job, started = visit
        self._transfer_proof = max(self._transfer_proof, started)
        if host.looked_up_at > self._look_up_proof and not literal_address(host.name):
            self._look_up_proof = host.looked_up_at
        if job.probe is Probe.CONNECTION:
            self._end_probes(now)
            if self.down_since is not None:
                log.info("Online again after %s", terminal.duration(now - self.down_since))
                self.down_since, self._up_since, self._probe_wait = None, now, _PROBE_WAIT[0]
        elif not (job.robots_for and job.hops):  # That host may be another lane's.
            self._add_witness(host, job)

    def note_failed_probe(self, visit: Visit, now: float) -> None:
        if not self._unanswered or visit.job.due != self._probes_sent_at:
            return
        self._unanswered -= 1
        if self._unanswered:
            return
        were_all = self._probes_all or len(self._witnesses(self._probes_names)) == 1
        self._end_probes(now)
        oldest = self._oldest_failure()
        if self.down_since is None and oldest is not None and oldest <= self._probes_sent_at:
            if not were_all:
                self._send_probes(now, to_all=True)
                return
            log.warning(
                "The hosts that were answering have all stopped. Pausing until one answers."
            )
            self.down_since, self._probe_wait = now, _PROBE_WAIT[0]

    def verdicts(self, now: float) -> Iterator[tuple[Verdict, Held]]:
        """Yields the held failures that can be judged by now, and queues probes for the others."""
        for queue, proof in (
            (self._transfers, self._transfer_proof),
            (self._look_ups, self._look_up_proof),
        ):
            while queue and (verdict := self._verdict(queue[0], proof, now)):
                yield verdict, queue.popleft()
        if self._unanswered:
            return
        since = self._oldest_failure() or self.down_since
        if since is not None and now >= max(since, self._probes_ended_at) + self._probe_wait:
            self._send_probes(now, to_all=self.down_since is not None)

    def excuse(self, now: float) -> None:
        """Every request that began before now met an outage of another kind."""
        self._up_since = now

    def prepare_probe(self, host: Host) -> None:
        """Restores the delay of a forgotten host, and makes the probe test DNS as well."""
        _, delay = self._first.get(host.name) or self._latest.get(host.name) or ("", 0.0)
        host.delay = max(host.delay, delay)
        if host.looked_up_at < self._probes_sent_at:
            host.addresses = []

    def _verdict(self, held: Held, proof: float, now: float) -> Verdict | None:
        if self.down_since is not None or held.visit.started < self._up_since:
            return Verdict.OURS
        if held.failed_at <= proof:
            if proof < self._probes_sent_at or proof > self._probes_ended_at:
                self._probe_wait = _PROBE_WAIT[0]
            return Verdict.THEIRS
        by_name = held.response.error in _OF_LOOK_UPS
        if now >= held.failed_at + self._wait_without_witness and not self._witnesses(by_name):
            self._unjudged.add(by_name)
            return Verdict.UNKNOWN
        return None

    def _witnesses(self, by_name: bool) -> list[str]:
        known = (self._first | self._latest).items()
        return [origin for name, (origin, _) in known if not (by_name and literal_address(name))]

    def _add_witness(self, host: Host, job: Job) -> None:
        is_early = host.name in self._first or len(self._first) < _FIRST_WITNESSES
        (self._first if is_early else self._latest)[host.name] = origin_of(job.url), host.delay
        if len(self._latest) > _LATEST_WITNESSES:
            self._latest.popitem(last=False)

    def _send_probes(self, now: float, to_all: bool) -> None:
        if self.down_since is None:
            self._probes_names = bool(self._look_ups and self._witnesses(by_name=True))
        if not (origins := self._witnesses(self._probes_names)):
            return
        if not to_all:
            origins = [origins[self._probes_made % len(origins)]]
        self.probes = [
            Job(now, f"{origin}/robots.txt", probe=Probe.CONNECTION) for origin in origins
        ]
        self._unanswered, self._probes_sent_at, self._probes_all = len(origins), now, to_all
        self._probes_made += 1

    def _end_probes(self, now: float) -> None:
        if self.probes or self._unanswered or self.down_since is not None:
            self._probe_wait = min(2 * self._probe_wait, _PROBE_WAIT[1])
        self.probes, self._unanswered, self._probes_ended_at = [], 0, now

    def _oldest_failure(self) -> float | None:
        """The time of the oldest held failure that a probe could decide."""
        times = [self._transfers[0].failed_at] if self._transfers else []
        if self._look_ups and self._witnesses(by_name=True):
            times.append(self._look_ups[0].failed_at)
        return min(times, default=None)
