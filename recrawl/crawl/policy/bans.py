"""Tells the servers' own answers from those of a ban on our address, or of a captive portal.

An answer is *held* until it is proved to be the server's own. The proof is that two later requests
have brought two different pages, which a healthy crawl gives within moments. So nothing that a ban
has answered is ever stored, even if the crawl is killed before it has noticed.

If no proof comes, and the held answers look alike, a page that has been served before is asked for
again. If that is as it was, the answers count. If the pages of all these *witnesses* have changed
too, it is an outage: the held jobs are queued again, and only probes go out until a page is back.
"""

import logging
import math
from collections import Counter, OrderedDict, deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from recrawl import terminal
from recrawl.crawl.jobs import Job, Probe, Served
from recrawl.crawl.policy.host import Host, Visit
from recrawl.crawl.policy.outages import Verdict
from recrawl.crawl.policy.witnesses import Witnesses
from recrawl.web.domains import domain_of
from recrawl.web.looks import REFUSING, Kind, Look

log = logging.getLogger(__name__)

RUN = 3
"""So many answers of one look, with no proof after them, raise the alarm."""
_LONG_RUN = 25  # An old list has long runs of dead pages, and any list of robots.txt files.
_OFTEN_ALIKE = (Kind.GONE, Kind.RULES)
_NOT_REPEATED = (*_OFTEN_ALIKE, Kind.BUSY)
_PROBE_WAIT = (0.5, 15.0)  # Seconds. It doubles for as long as only probes bring news.
_PATIENCE = 5.0  # Seconds that an answer waits for proof, beyond three of its host's delays.
_MAX_HELD = 2000
_MAX_USUAL = 1000


class Doubt(NamedTuple):
    visit: Visit
    look: Look
    ended: float
    is_suspicious: bool
    """A ban or a portal could have sent it, so it never counts without proof."""
    accept: Callable[[], None] | None
    """Makes it count. None if it has counted already, and is held only to be seen in a run."""

    @property
    def domain(self) -> str:
        return domain_of(self.visit.host.name)

    @property
    def deadline(self) -> float:
        return self.ended + _PATIENCE + 3 * self.visit.host.delay


class Bans:
    def __init__(self, planned: list[list[Served]], lane: int) -> None:
        self.down_since: float | None = None
        self.probes: list[Job] = []
        """The probes that have yet to be sent."""
        self.witnesses = Witnesses(planned[lane])
        self._is_only_lane = len(planned) == 1
        self._has_better_lane = any(planned) and not self._is_only_lane
        self._has_deferred = False

        self._held: deque[Doubt] = deque()
        self._counts = Counter[Look]()
        self._proof = self._up_since = 0.0
        self._last_page: tuple[Look | None, float] = None, 0.0
        self._usual: OrderedDict[Look, None] = OrderedDict()
        """Looks that many URLs have turned out to have for real."""

        self.is_alarmed = False
        self._doubted: set[Look] = set()
        self._repeated: set[Look] = set()
        """Looks whose answers are asked for again, as a short ban may be over by the probe."""
        self._answers: list[tuple[Look | None, Look]] = []
        """For each witness that has not vouched, its look now and when it was served."""
        self._unanswered = 0
        self._probes_sent_at = self._probes_ended_at = 0.0
        self._probe_wait = _PROBE_WAIT[0]

    @property
    def is_holding(self) -> bool:
        return bool(self._held)

    @property
    def is_paused(self) -> bool:
        return self.down_since is not None or len(self._held) >= _MAX_HELD

    @property
    def lacks_witness(self) -> bool:
        return self._has_deferred and not self.witnesses

    def hold(self, doubt: Doubt) -> bool:
        """Holds the answer if it needs proof, and returns whether it did."""
        (host, _, started), look = doubt.visit, doubt.look
        if self.down_since is None and started >= self._up_since:
            self._note_proof(look, started)
            if self._needs_no_proof(host, doubt):
                return False
            if look.kind is Kind.BUSY and not self.is_alarmed:  # It costs only an attempt.
                doubt = doubt._replace(accept=None, is_suspicious=False)
        self._held.append(doubt)
        self._counts[look] += 1
        return doubt.accept is not None

    def note_probe(self, visit: Visit, look: Look | None, is_answer: bool, now: float) -> None:
        job = visit.job
        if not self._unanswered or job.due != self._probes_sent_at:
            return
        assert job.served
        self._unanswered -= 1
        if is_answer and self._vouches(job.served, look):
            self._clear(visit.started, now)
            return
        self._answers.append((look, job.served.look))
        is_like_held = look in self._counts and look != job.served.look
        if look and is_like_held and look.kind not in _NOT_REPEATED:
            self._repeated.add(look)  # The ban may be over before the next witness answers.
        if self._unanswered:
            return
        if len(self._answers) < len(self.witnesses):
            self._send_probes(now, to_all=True)
        else:
            self._judge_changes(now)

    def verdicts(
        self, now: float, next_request: float, is_parsing: bool
    ) -> Iterator[tuple[Verdict, Doubt]]:
        """Yields the answers that can be judged by now, and queues probes for the others.

        `next_request` is when the lane will next have a request under way that could bring proof.
        While it `is_parsing` answers whose looks are not known yet, none counts without proof.
        """
        while self._held and (verdict := self._verdict(now, next_request, is_parsing)):
            yield self._release(verdict)
        if self.is_alarmed and not (self._held or self.down_since):
            self._end_alarm()
        is_idle = next_request == math.inf and self.down_since is None
        is_due = is_idle or now >= self._probes_ended_at + self._probe_wait
        if self.is_alarmed and is_due and not self._unanswered:
            self._send_probes(now, to_all=self.down_since is not None)

    def rest(self) -> Iterator[Doubt]:
        """As a round ends, yields the answers that may count without proof."""
        if not (self.is_alarmed or self._find_runs(is_last=True)):
            yield from (doubt for doubt in self._held if not doubt.is_suspicious)
        self._held.clear()

    def _note_proof(self, look: Look, started: float) -> None:
        proof = 0.0
        if look.kind is Kind.UNCHANGED:
            proof = started
        elif look.kind is Kind.PAGE:
            last_look, last_started = self._last_page
            proof = min(last_started, started) if look != last_look else 0.0
            self._last_page = look, started
        if proof > self._proof:
            self._proof, self._probe_wait = proof, _PROBE_WAIT[0]

    def _needs_no_proof(self, host: Host, doubt: Doubt) -> bool:
        look = doubt.look
        if look.kind is Kind.UNCHANGED or look in self._usual:
            return True
        if look.kind is Kind.RULES:  # One witness alone may be a site that has banned us.
            return len(self.witnesses) < 2
        if not self.witnesses:  # Nothing is known yet with which to compare it.
            return self._is_only_lane or not (self._has_better_lane or look.kind in REFUSING)
        if look.kind is Kind.PAGE:
            return bool(host.served and host.served.look == look) or self.witnesses.all_have(look)
        # The ban of a crawl's only site is no outage. See site_bans.py.
        is_refusal = look.kind in (Kind.REFUSAL, Kind.BUSY)
        return is_refusal and self._is_only_lane and self.witnesses.are_all_of(doubt.domain)

    def _verdict(self, now: float, next_request: float, is_parsing: bool) -> Verdict | None:
        doubt = self._held[0]
        if self.down_since is not None or doubt.visit.started < self._up_since:
            return Verdict.OURS
        if doubt.ended <= self._proof:
            return Verdict.THEIRS
        is_last = max(now, next_request) >= doubt.deadline
        if self.is_alarmed or not (is_last or now >= doubt.ended + _PROBE_WAIT[0]):
            return None
        runs = self._find_runs(is_last)
        if not (runs or (is_last and (doubt.is_suspicious or is_parsing))):
            return Verdict.THEIRS if is_last else None
        if not self.witnesses:
            self._has_deferred = self._has_deferred or is_last
            return Verdict.UNKNOWN if is_last else None
        self.is_alarmed = True
        self._repeated |= {look for look, is_wide in runs.items() if is_wide}
        return None

    def _find_runs(self, is_last: bool) -> dict[Look, bool]:
        """The looks that raise the alarm, each with whether several domains gave it."""
        runs = {}
        for look, count in self._counts.items():
            if count >= (_LONG_RUN if look.kind in _OFTEN_ALIKE else RUN - is_last):
                domains = {doubt.domain for doubt in self._held if doubt.look == look}
                if len(domains) > 1 or (count >= RUN and look.kind is not Kind.BUSY):
                    runs[look] = len(domains) > 1 and look.kind not in _NOT_REPEATED
        return runs

    def _release(self, verdict: Verdict) -> tuple[Verdict, Doubt]:
        doubt = self._held.popleft()
        look, (host, job, started) = doubt.look, doubt.visit
        if verdict is Verdict.THEIRS and look in self._repeated and not job.is_repeat:
            verdict = Verdict.OURS
            doubt = doubt._replace(visit=Visit(host, replace(job, is_repeat=True), started))
        elif verdict is Verdict.THEIRS and look.kind in (Kind.PAGE, Kind.MOVE):
            is_common = job.is_repeat or (self.is_alarmed and self._counts[look] >= RUN)
            if is_common:
                self._usual[look] = None
                if len(self._usual) > _MAX_USUAL:
                    self._usual.popitem(last=False)
        self._counts[look] -= 1
        if not self._counts[look]:
            del self._counts[look]
            self._repeated.discard(look)
        is_last_proved = not self._held or self._held[0].ended > self._proof
        if self.down_since is None and is_last_proved:  # What is left may raise it anew.
            self._end_alarm()
        return verdict, doubt

    def _vouches(self, served: Served, look: Look | None) -> bool:
        """Whether a witness's answer shows at once that the servers themselves are answering."""
        if look is None or look.kind is Kind.UNCHANGED:
            return True
        return look == served.look and (look not in self._doubted or self.witnesses.all_have(look))

    def _judge_changes(self, now: float) -> None:
        """No witness has vouched. Each may still have changed in its own way, or be silent."""
        changes = Counter(look for look, was in self._answers if look and look != was)
        own = [look for look, count in changes.items() if count == 1 and look not in self._doubted]
        is_unchanged = not changes and any(look for look, _ in self._answers)
        # Servers are often busy by themselves, so of those answers only the commonest counts.
        busy = [count for look, count in changes.items() if look.kind is Kind.BUSY]
        alike = changes.total() - sum(busy) + max(busy, default=0)
        if is_unchanged or any(look.kind not in REFUSING for look in own):
            self._clear(self._probes_sent_at, now)
        elif self.down_since is not None:
            self._end_probes(now)
        elif 2 * alike <= changes.total():  # Whether silence is an outage is for outages.py to say.
            self._repeated |= {doubt.look for doubt in self._held if doubt.is_suspicious}
            self._clear(self._probes_sent_at, now)
        else:
            [(look, _)] = changes.most_common(1)
            log.warning(
                "The pages that were being served have all given way to %s, as with a ban or a "
                "captive portal. Pausing until one is back.",
                "another page" if look.kind is Kind.PAGE else look.text,
            )
            self._doubted |= set(changes)
            self._end_probes(now)
            self.down_since, self._probe_wait = now, _PROBE_WAIT[0]

    def _clear(self, proof: float, now: float) -> None:
        self._end_probes(now)
        self._proof = max(self._proof, proof)
        looks = [d.look for d in self._held if d.is_suspicious and d.look.kind not in _NOT_REPEATED]
        if len(looks) < RUN:  # Too few to show a ban that ended just before the probe.
            self._repeated.update(looks)
        if self.down_since is not None:
            log.info("Pages are served again after %s", terminal.duration(now - self.down_since))
            self.down_since, self._up_since, self._probe_wait = None, now, _PROBE_WAIT[0]

    def _send_probes(self, now: float, to_all: bool) -> None:
        if self.down_since is None:
            self._doubted = set(self._counts)
        pages = self.witnesses.pages() if to_all else [self.witnesses.next_page()]
        self.probes = [Job.probing(Probe.BAN, page, now) for page in pages]
        self._answers, self._unanswered, self._probes_sent_at = [], len(pages), now

    def _end_probes(self, now: float) -> None:
        self._probe_wait = min(2 * self._probe_wait, _PROBE_WAIT[1])
        self.probes, self._unanswered, self._probes_ended_at = [], 0, now

    def _end_alarm(self) -> None:
        self.is_alarmed, self.probes, self._unanswered = False, [], 0
