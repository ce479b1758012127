"""What a lane does with its answers while it has no witness, because no page has been served.

Most count at once. If another lane could judge them better, they are left to a probe round. And if
many domains give one answer and no other page is seen, that answer is not theirs.
"""

from collections import defaultdict
from collections.abc import Hashable

from recrawl.crawl.policy.prober import Doubt
from recrawl.crawl.state.rounds import Round
from recrawl.web.domains import domain_of
from recrawl.web.looks import FINAL, GONE, PRIVATE, REFUSING, Kind, Look

MANY = 10
_PATIENCE = 60.0  # Seconds for which the first answers wait for so many domains.


class FirstAnswers:
    def __init__(self, planned: Round) -> None:
        self.has_deferred = False
        self._is_only_lane = planned.lanes == 1
        self._has_better_lane = any(planned.witness_pages) and not self._is_only_lane
        self._is_wide = planned.domains >= MANY
        self._domains: defaultdict[tuple[Look, Hashable], set[str]] = defaultdict(set)
        self._pages: set[Hashable] = set()

    @property
    def patience(self) -> float:
        return _PATIENCE if self._is_wide else 0.0

    @property
    def only_answer(self) -> Look | None:
        """One of several lanes sees only some of the domains, and so needs fewer."""
        least = MANY if self._is_only_lane else 2
        shared = (key for key, domains in self._domains.items() if len(domains) >= least)
        return next((key[0] for key in shared if self._pages <= {key}), None)

    def needs_proof(self, doubt: Doubt) -> bool:
        (host, fetch, _), look = doubt.visit, doubt.look
        # Unless a robots.txt counts, no page of its host can be seen.
        is_result = not fetch.robots_for or look.kind is Kind.OBSTACLE
        if self._is_wide and is_result and look.kind in FINAL and look.text and look is not PRIVATE:
            if len(domains := self._domains[look, doubt.likeness]) < MANY:
                domains.add(domain_of(host.name))
            if look.kind is Kind.PAGE:
                self._pages.add((look, doubt.likeness))
                self._is_wide = len(self._pages) < 2
            return True
        if is_result and look is GONE:  # Whatever answers for every URL has no such page.
            self._pages.add(GONE)
        return self._is_for_others(look) and look is not GONE

    def defers(self, doubt: Doubt, is_doubted: bool) -> bool:
        """Whether an answer that has waited for proof in vain is left to a later round."""
        defers = bool(self.only_answer) or (is_doubted and self._is_for_others(doubt.look))
        self.has_deferred |= defers
        return defers

    def _is_for_others(self, look: Look) -> bool:
        return self._has_better_lane or (look.kind in REFUSING and not self._is_only_lane)
