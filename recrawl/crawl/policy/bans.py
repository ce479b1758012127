"""Tells the servers' own answers from those of a ban on our address, or of a captive portal.

The proof is that two later requests have brought two different pages. So nothing that a ban has
answered is ever stored, even if the crawl is killed before it has noticed. Doubt arises if no proof
comes and the held answers look alike. The witnesses are pages that have been served. Those may all
have expired since, so pending pages of their sites are asked for too, and any healthy one passes.
"""

import math
from collections import Counter
from collections.abc import Callable

from recrawl.crawl.fetches import Fetch, Probe, Served
from recrawl.crawl.policy.first_answers import FirstAnswers
from recrawl.crawl.policy.prober import FIRST_WAIT, Doubt, Event, Prober, Resolve, State, Verdict
from recrawl.crawl.policy.witnesses import Witnesses
from recrawl.crawl.state.rounds import Round
from recrawl.web.domains import domain_of
from recrawl.web.looks import FINAL, GONE, REFUSING, Kind, Look

RUN = 3
"""So many answers of one look, with no proof after them, raise doubt."""
_LONG_RUN = 25  # An old list has long runs of dead pages, and many sites have no robots.txt.
_LONGEST_RECHECK = 15.0  # Seconds for which it may hold up all other answers.
_PATIENCE = 5.0  # Seconds that an answer waits for proof, beyond three of its host's delays.


class Bans(Prober):
    def __init__(
        self, planned: Round, lane: int, resolve: Resolve, untried: Callable[[str], str | None]
    ) -> None:
        """`untried` gives a pending URL with the same origin as a witness's, if there is one."""
        super().__init__(resolve)
        self.witnesses = Witnesses(planned.witness_pages[lane] if planned.witness_pages else [])
        self.first = FirstAnswers(planned)
        self.changes = Counter[Look]()
        """The new looks of the witnesses, when all were last asked."""
        self._untried = untried
        self._is_only_lane = planned.lanes == 1
        self._counts = Counter[Look]()
        self._last_page: tuple[Look | None, float] = None, 0.0
        self._usual: set[Look] = set()
        """Looks that were doubted, and have turned out to be the servers' own."""
        self._rechecked = GONE

    def hold(self, doubt: Doubt) -> bool:
        """Holds the answer if it needs proof, and returns whether it did."""
        look, started = doubt.look, doubt.visit.started
        proof = started if look.kind is Kind.UNCHANGED else 0.0
        if look.kind is Kind.PAGE:
            last_look, last_started = self._last_page
            proof = min(last_started, started) if look != last_look else 0.0
            self._last_page = look, started
        if proof > self._proof:
            self._proof, self._wait = proof, FIRST_WAIT
        if needs_proof := self._needs_proof(doubt):
            self.held.append(doubt)
            self._counts[look] += 1
        return needs_proof

    def tick(self, now: float, next_request: float, is_parsing: bool) -> None:
        """`next_request` is when the lane will next have one under way that could bring proof.

        While it `is_parsing` answers whose looks are not known yet, none counts without proof.
        """
        while self.held and self.state is not State.RECHECKING:
            doubt = self.held[0]
            if doubt.ended > self._proof:
                if self.is_asking or not self._judge(now, next_request, is_parsing):
                    return
            elif self.is_asking or self._is_in_new_run(doubt):
                self._on(Event.PASSED, now)
            else:
                self._resolve(Verdict.THEIRS, self._pop(), now)

    def end_round(self, now: float) -> None:
        """Lets the answers count that are held only for want of later ones."""
        if self.state is State.TRUSTING and not (self._runs(True) or self.first.only_answer):
            for doubt in self.held:
                if not doubt.is_suspicious:
                    self._resolve(Verdict.THEIRS, doubt, now)

    def _needs_proof(self, doubt: Doubt) -> bool:
        (host, fetch, _), look = doubt.visit, doubt.look
        if look.kind is Kind.UNCHANGED or (look in self._usual and look.kind not in REFUSING):
            return False
        if not self.witnesses:
            return self.first.needs_proof(doubt)
        if look.kind is Kind.PAGE:
            return not ((host.served and host.served.look == look) or self.witnesses.all_have(look))
        if not (site := self.witnesses.only_domain):
            return True
        # The one site may have banned us, which is no outage. See site_bans.py.
        is_own = self._is_only_lane and site == domain_of(host.name)
        is_refusal = look.kind in (Kind.REFUSAL, Kind.BUSY)
        return not ((is_refusal and is_own) or (fetch.robots_for and look is GONE))

    def _judge(self, now: float, next_request: float, is_parsing: bool) -> bool:
        """Acts on the oldest answer, which has no proof. Returns whether it has a verdict."""
        doubt = self.held[0]
        patience = _PATIENCE + 3 * doubt.visit.host.delay
        patience = patience if self.witnesses else max(patience, self.first.patience)
        is_last = max(now, next_request) >= doubt.ended + patience
        is_due = self._is_due(now, is_idle=next_request == math.inf)
        if not (is_last or is_due):
            return False
        is_doubted = bool(self._runs(is_last)) or (is_last and (doubt.is_suspicious or is_parsing))
        if is_doubted and self.witnesses:
            if is_due:
                self._on(Event.DOUBT, now)
        elif is_last:
            is_unknown = not self.witnesses and self.first.defers(doubt, is_doubted)
            self._resolve(Verdict.UNKNOWN if is_unknown else Verdict.THEIRS, self._pop(), now)
            return True
        return False

    def _runs(self, is_last: bool) -> set[Look]:
        """The looks of which so many are held that they raise doubt."""
        runs, domains = set(), dict[Look, str]()
        for doubt in self.held:
            look, count = doubt.look, self._counts[doubt.look]
            least = _LONG_RUN if look is GONE else RUN - is_last
            if count >= least and (is_last or look not in self._usual):
                domain = domain_of(doubt.visit.host.name)
                is_wide = domains.setdefault(look, domain) != domain
                if is_wide or (count >= RUN and look.kind is not Kind.BUSY):
                    runs.add(look)
        return runs

    def _is_in_new_run(self, doubt: Doubt) -> bool:
        """Such a run may be a ban's, though that was over before any doubt arose."""
        is_new = self._counts[doubt.look] >= RUN and doubt.look not in self._usual
        return is_new and doubt.is_suspicious and self._may_recheck(doubt)

    def _may_recheck(self, doubt: Doubt) -> bool:
        (host, fetch, _), look = doubt.visit, doubt.look
        is_news = look not in self._usual or host.served is not None
        is_quick = max(host.delay, host.free_at - doubt.ended) < _LONGEST_RECHECK
        is_proved = doubt.ended <= self._proof
        return is_news and is_quick and is_proved and look.kind in FINAL and not fetch.is_repeat

    def _rank(self, doubt: Doubt) -> tuple[int, bool, int]:
        """A host that has served is the likeliest to answer differently.

        One with few pages left can spare a turn without making the crawl longer.
        """
        host = doubt.visit.host
        return self._counts[doubt.look], host.served is not None, -host.pages_left

    def _pop(self) -> Doubt:
        doubt = self.held.popleft()
        self._counts[doubt.look] -= 1
        if not self._counts[doubt.look]:
            del self._counts[doubt.look]
        return doubt

    def _witnesses(self, due: float) -> list[Fetch]:
        return [Fetch.probing(Probe.BAN, page, due) for page in self.witnesses]

    def _further_probes(self, probes: list[Fetch], now: float) -> list[Fetch]:
        if self.state is State.RECHECKING:
            runs = self._runs(is_last=True)
            doubted = (d for d in self.held if d.is_suspicious or d.look in runs)
            if doubt := max(filter(self._may_recheck, doubted), key=self._rank, default=None):
                self._rechecked, fetch = doubt.look, doubt.visit.fetch
                return [Fetch(now, fetch.spelt_url, probe=Probe.BAN, conditions=fetch.conditions)]
        elif self.state is State.DOWN and (url := self._untried(probes[0].url)):
            return [Fetch(probes[0].due, url, probe=Probe.BAN)]
        return []

    def _passes(self, probe: Fetch, look: Look | None) -> bool:
        if self.state is State.RECHECKING:
            if look == self._rechecked:
                self._usual.add(look)
            return look == self._rechecked
        if look is None or look.kind is Kind.UNCHANGED:
            return True
        if probe.served and look == probe.served.look:
            return not self._is_doubted(probe, look) or self.witnesses.all_have(look)
        # Another look shows nothing until those of all witnesses are known.
        return self.state is State.DOWN and self._takes_as_healthy(probe, look)

    def _is_ours(self) -> bool:
        """Each witness may have changed in its own way, be silent, or have expired long ago."""
        changed = [
            (probe, look)
            for probe, look in self._failed
            if look and probe.served and look != probe.served.look
            if look.kind is not Kind.SILENCE
            if not self.witnesses.has_expired(probe.served, look, self._is_only_lane)
        ]
        self.changes = Counter(look for _, look in changed)
        own = ((probe, look) for probe, look in changed if self.changes[look] == 1)
        return bool(changed) and not any(self._takes_as_healthy(*reply) for reply in own)

    def _is_doubted(self, probe: Fetch, look: Look) -> bool:
        if self.state is State.DOWN:
            return look in self.changes
        return any(d.look == look and d.visit.fetch.url != probe.url for d in self.held)

    def _takes_as_healthy(self, probe: Fetch, look: Look) -> bool:
        """A healthy page becomes a witness, or the same doubt would arise again."""
        if look.kind in (*REFUSING, Kind.SILENCE) or self._is_doubted(probe, look):
            return False
        if look.kind is Kind.PAGE:
            self.witnesses.add(Served(probe.url, None, look.text))
        return True

    def _trouble(self) -> str:
        now = self.changes.most_common(1)[0][0].in_words
        return f"The pages that were served have all given way to {now}, as with a ban or a portal"
