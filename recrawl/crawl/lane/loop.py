"""The loop of a lane, which joins its decisions to the network and the clock.

Each step asks the crawler for requests that may start and hands them to the client. It then waits
for answers, and gives each back to the crawler. The loop also decides when its round is over.
All that it needs of the disk is in `Surroundings`, so that a simulation can run it as it is.
"""

import math
from collections.abc import Callable, Iterable
from typing import Protocol

from recrawl import terminal
from recrawl.crawl.policy.crawler import Crawler
from recrawl.crawl.policy.host import Visit
from recrawl.crawl.policy.prober import WAY_OUT
from recrawl.crawl.state.rounds import Round, Slowed
from recrawl.crawl.transport.client import Client
from recrawl.errors import TryAgain
from recrawl.settings import CrawlSettings
from recrawl.web.responses import Response

DOUBT = 30.0
"""Seconds offline, after which one of several lanes leaves it to a probe round."""
_SHARE_EVERY = 1.0
_MOST_OPENED = 32  # Hosts in one step, after which the client tells whether the lane keeps up.


class Surroundings(Protocol):
    @property
    def longest_wait(self) -> float:
        """The most seconds between two steps."""

    @property
    def is_called_off(self) -> bool:
        """Something outside the lane has ended its round."""

    @property
    def has_settled(self) -> bool:
        """Whether the lane has stored any page."""

    def slowed_by_others(self) -> Iterable[Slowed]: ...

    def note_answer(self, visit: Visit, response: Response, now: float) -> None: ...

    def keep_up(self, now: float) -> None:
        """Called after each answer and each step."""


class Loop:
    def __init__(
        self,
        crawler: Crawler,
        client: Client,
        planned: Round,
        settings: CrawlSettings,
        clock: Callable[[], float],
        surroundings: Surroundings,
    ) -> None:
        self._crawler = crawler
        self._client = client
        self._planned = planned
        self._patience = settings.outage_patience
        self._now = clock
        self._surroundings = surroundings
        self._started = self._shared_at = clock()
        self._is_over = False

    def step(self) -> bool:
        """Returns False once the round is over for this lane, and nothing is under way."""
        crawler, client, until = self._crawler, self._client, math.inf
        self._is_over = self._is_over or self._should_end(self._now())
        if self._is_over and not (client.active or crawler.results.parser.pending):
            return False
        if not self._is_over:
            # Bounded, since visits that are put back take no room.
            for started in range(client.room):
                has_time = started < _MOST_OPENED and client.has_time
                if not (visit := crawler.next_visit(self._now(), client.may_open, has_time)):
                    break
                client.start(visit)
            until = crawler.next_time(client.may_open and client.has_time) if client.room else until
            until = 0.0 if crawler.is_done else until
        seconds = min(until - self._now(), self._surroundings.longest_wait)
        for visit, response in client.wait(seconds, crawler.pacer.land):
            now = self._now()
            if response is None:
                crawler.put_back(visit, now)
            else:
                self._surroundings.note_answer(visit, response, now)
                crawler.finish(visit, response, now)
            self._surroundings.keep_up(now)
        crawler.tick(now := self._now())
        if self._planned.lanes > 1 and now >= self._shared_at + _SHARE_EVERY:
            crawler.pacer.share(
                self._surroundings.slowed_by_others(), self._shared_at - _SHARE_EVERY
            )
            self._shared_at = now
        self._surroundings.keep_up(now)
        return True

    def _should_end(self, now: float) -> bool:
        blame, has_settled = self._crawler.blame, self._surroundings.has_settled
        is_only_lane, age = self._planned.lanes == 1, now - self._started
        if self._surroundings.is_called_off:
            return True
        if blame.down_since:
            if not is_only_lane:  # The others may have witnesses that still answer.
                return now - blame.down_since >= min(self._patience, DOUBT)
            if now - blame.down_since >= self._patience:
                raise self._try_again(
                    f"has answered as before for {terminal.duration(now - blame.down_since)}"
                )
            return False
        if (self._crawler.is_done or age > self._patience) and blame.lacks_witness:
            if is_only_lane and (self._crawler.is_done or not has_settled):
                raise self._try_again("with a name has answered" if has_settled else "has answered")
            return True
        # A round settles something however short it is, or the crawl might never end.
        return self._crawler.is_done or (age >= self._planned.seconds and has_settled)

    def _try_again(self, what: str) -> TryAgain:
        blame, cause = self._crawler.blame, f"No host {what}"
        if self._client.is_refused_by_proxy:
            return TryAgain(
                "The proxy refuses us with status 407. Put its USER:PASSWORD in the variable "
                "RECRAWL_PROXY_AUTH. Nothing is lost: the same command resumes."
            )
        if not blame.bans.witnesses and (look := blame.bans.first.only_answer):
            cause = f"Many domains all answer with {look.in_words}, and no other page has been seen"
        return TryAgain(
            f"{cause}, so the fault seems to be ours. Nothing is lost: check the connection, and "
            f"the same command resumes. {WAY_OUT}"
        )
