"""Tells a page that is forbidden from a site that has begun to refuse us.

A refusal from a host that was serving counts only once that host has answered in another way. After
a run of refusals, or when it has nothing else to be asked for, the host is asked for a page that it
has served. If it refuses that too, it has banned us. It then gets a longer delay, and nothing but
that probe, with the waits of any retry. If the ban outlasts them, the host is parked.
"""

import logging
from collections.abc import Callable

from recrawl.crawl.jobs import Job, Probe, retry_time
from recrawl.crawl.policy.bans import RUN
from recrawl.crawl.policy.frontier import Frontier
from recrawl.crawl.policy.host import Host, Refusals
from recrawl.crawl.policy.retries import Retries
from recrawl.settings import CrawlSettings
from recrawl.web.looks import REFUSING, Kind, Look

log = logging.getLogger(__name__)

_LONGEST_RUN = 48  # On a site with many forbidden pages, each needless probe doubles the run.
_LEAST_DELAY = 0.1
_SWEEP_EVERY = 1.0


class SiteBans:
    def __init__(self, frontier: Frontier, retries: Retries, settings: CrawlSettings) -> None:
        self._frontier = frontier
        self._retries = retries
        self._settings = settings
        self._refusing: set[Host] = set()
        self._sweep_at = 0.0

    def hold(self, name: str, job: Job, accept: Callable[[], None], ended: float) -> bool:
        """Holds a refusal if it may be part of a ban, and returns whether it did."""
        host = self._frontier.host(name)
        is_held = bool(host.served and self._settings.retries) and host.served_at < ended
        if is_held:
            refusals = host.refusing = host.refusing or Refusals()
            refusals.held.append((job, accept))
            self._refusing.add(host)
            if len(refusals.held) >= RUN << host.needless_probes:
                self._probe(host, ended)
        self._frontier.reschedule(host, ended)
        return is_held

    def note_service(self, host: Host, started: float) -> None:
        """The host has answered a request that began then, and not with a refusal."""
        host.served_at = max(host.served_at, started)
        if host.refusing and not host.refusing.is_probing:
            self._release(host, started, count=True)

    def sweep(self, now: float, is_idle: bool) -> None:
        """Probes the hosts that have no page left which could show that they still serve."""
        if self._refusing and (is_idle or now >= self._sweep_at):
            self._sweep_at = now + _SWEEP_EVERY
            for host in self._refusing:
                if not (host.pages_left or self._frontier.is_lent(host)):
                    self._probe(host, now)
                    self._frontier.reschedule(host, now)

    def note_probe(
        self, host: Host, job: Job, look: Look | None, is_answer: bool, now: float
    ) -> None:
        refusals = host.refusing
        assert refusals
        if is_answer and not (look and look.kind in REFUSING):
            if not refusals.failed_probes and RUN << host.needless_probes < _LONGEST_RUN:
                host.needless_probes += 1
            self._release(host, now, count=not refusals.failed_probes)
            return
        refusals.failed_probes += 1
        if look and look.kind is Kind.REFUSAL and not refusals.is_ban:
            refusals.is_ban = True
            host.delay = min(max(2 * host.delay, _LEAST_DELAY), self._frontier.longest_delay)
            log.debug("%s refuses a page that it has served. Slowing down.", host.name)
        if refusals.failed_probes <= self._settings.retries:
            due = retry_time(now, refusals.failed_probes, self._settings)
            host.free_at = max(host.free_at, due)
            refusals.probe = job
            self._retries.note_ban(host, job, now)
        elif self._retries.park_host(host, job, now):
            refusals.held.clear()
            self._release(host, now, count=False)
        else:
            if refusals.is_ban:
                log.warning(
                    "%s seems to have banned us, and its refusals now count. To ask again later: "
                    "--refetch \"host = '%s' AND outcome <> 'ok'\"",
                    host.name,
                    host.name.replace("'", "''"),
                )
            host.served = None
            self._release(host, now, count=True)

    def _probe(self, host: Host, now: float) -> None:
        refusals = host.refusing
        assert refusals
        assert host.served
        if not refusals.is_probing:
            refusals.is_probing, refusals.probe = True, Job.probing(Probe.SITE, host.served, now)

    def _release(self, host: Host, now: float, *, count: bool) -> None:
        """Makes the held refusals count, or else queues their jobs again."""
        refusals, host.refusing = host.refusing, None
        assert refusals
        self._refusing.discard(host)
        for job, accept in refusals.held:
            if count:
                accept()
            else:
                host.add(job)
        self._frontier.reschedule(host, now)
