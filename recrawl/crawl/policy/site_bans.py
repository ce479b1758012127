"""Tells a page that is forbidden from a site that has begun to refuse us.

The proof is any other answer from that host, and the witness is the last page that it has served.
While it is asked, the host gets no other request. A host that refuses it has banned us, and gets a
longer delay. It is probed with the waits of any retry, and is deferred if the ban outlasts those.
"""

from recrawl.crawl.fetches import Fetch, Probe, retry_time
from recrawl.crawl.policy.bans import RUN
from recrawl.crawl.policy.host import Host
from recrawl.crawl.policy.prober import Event, Prober, Resolve, State, Verdict
from recrawl.crawl.policy.retries import Retries
from recrawl.settings import CrawlSettings
from recrawl.terminal import log
from recrawl.web.looks import REFUSING, Kind, Look

_MAX_DOUBLINGS = 4  # On a site with many forbidden pages, each needless probe doubles the run.
_LEAST_DELAY = 0.1


class SiteBan(Prober):
    def __init__(
        self, host: Host, retries: Retries, settings: CrawlSettings, resolve: Resolve
    ) -> None:
        super().__init__(resolve)
        self._host, self._retries, self._settings = host, retries, settings
        self._failures = 0
        self._is_ban = False

    def tick(self, now: float, is_lent: bool) -> None:
        """Acts on all that has happened. Afterwards it is needed only if it still holds answers."""
        host = self._host
        if self.state is State.TRUSTING and self._failures:
            self.release(Verdict.OURS, now)
        elif self.state is State.TRUSTING and (self._proof or not self._settings.retries):
            host.needless_probes = min(host.needless_probes + 1, _MAX_DOUBLINGS)
            self.release(Verdict.THEIRS, now)
        elif self.state is State.TRUSTING:
            self.release(Verdict.THEIRS, now, until=host.served_at)
            is_last = self.held and not (host.pages_left or is_lent)
            if is_last or len(self.held) >= RUN << host.needless_probes:
                self._on(Event.DOUBT, now)
        elif self.probes and self._failures > self._settings.retries:
            self._give_up(now)
        elif self.probes:
            host.free_at = max(host.free_at, retry_time(now, self._failures, self._settings))
            self._retries.note_ban(host, self.probes[0], now)
        host.is_barred = bool(self.held) and self.state is not State.TRUSTING
        if host.is_barred and self.probes:
            host.add(self.probes.pop())

    def _give_up(self, now: float) -> None:
        if self._retries.defer_host(self._host, self.probes[0], now):
            self.release(Verdict.UNKNOWN, now)
            return
        if self._is_ban:
            log.warning(
                "%s seems to have banned us, and its refusals now count. To ask again later: "
                "--refetch \"host = '%s' AND outcome <> 'ok'\"",
                self._host.name,
                self._host.name.replace("'", "''"),
            )
        self._host.served = None
        self.release(Verdict.THEIRS, now)

    def _witnesses(self, due: float) -> list[Fetch]:
        assert self._host.served
        return [Fetch.probing(Probe.SITE, self._host.served, due)]

    def _passes(self, probe: Fetch, look: Look | None) -> bool:
        if not (look and look.kind in (*REFUSING, Kind.SILENCE)):
            return True
        self._failures += 1
        if look.kind is Kind.REFUSAL and not self._is_ban:
            self._is_ban = True
            slower = min(max(2 * self._host.delay, _LEAST_DELAY), self._settings.max_crawl_delay)
            self._host.delay = max(self._host.delay, slower)
        return False
