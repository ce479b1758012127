"""What must hold under any schedule of faults. A seed decides the web, the faults and the stops."""

import random
from collections import Counter
from contextlib import suppress
from itertools import pairwise

import pytest

from recrawl.crawl.policy.pace import MAX_FREE_RETRIES
from recrawl.errors import TryAgain
from recrawl.schemas.tables import Robots
from recrawl.web.responses import BUSY
from recrawl.web.urls import host_of, origin_of
from tests.simulated.scripted import (
    HANG_UP,
    HOUR,
    MINUTE,
    OK,
    REFUSAL,
    SILENCE,
    Reply,
    busy,
    redirect,
    rules,
)
from tests.simulated.simulation import DEFAULTS, Simulation

STEADY = "http://steady.example"
NO_ANSWERS = [SILENCE, HANG_UP, REFUSAL]
FAILURES = [*NO_ANSWERS, *map(Reply, (429, 500, 502, 503)), busy(20), busy(90, 503), busy(200)]
ATTEMPTS = DEFAULTS.retries + 1
# An outage is missed if it is over before the probes have failed. They take up to three timeouts,
# and may first have to wait out a Retry-After, for one witness and then for all.
TIME_TO_NOTICE = 3 * DEFAULTS.timeout + 2 * 200
EXACTLY = 1e-3


class Scenario:
    """All faults but the dead pages are over before the steady host is, and so by the last call."""

    def __init__(self, sim, seed):
        self.sim, self.web, self.random = sim, sim.web, random.Random(seed)
        self.delays = {host_of(f"{STEADY}/"): 60}
        self.expected = {}
        self.dead = set()
        self.urls = self.web.site(STEADY, 60, crawl_delay=60)
        self.expected |= dict.fromkeys(self.urls, "html")
        origins = [f"http://h{n}.example" for n in range(self.random.randint(2, 6))]
        for origin in origins:
            self._add_site(origin, origins)
        for n in range(self.random.randint(0, 2)):
            start = n * 80 * MINUTE + self.random.uniform(1, 5 * MINUTE)
            seconds = self.random.uniform(15 * MINUTE, HOUR)
            self.web.outage(start, seconds, self.random.choice(NO_ANSWERS))

    def _add_site(self, origin, origins):
        choice, web = self.random.choice, self.web
        delay = self.delays[host_of(f"{origin}/")] = choice([1, 1, 5, 20])
        web.pages[f"{origin}/robots.txt"] = rules(f"Crawl-delay: {delay}", "Disallow: /no")
        urls = web.site(origin, choice([1, 3, 8, 35]), Reply(seconds=choice([0.25, 4])))
        self.urls += [*urls, f"{origin}/no"]
        self.expected |= dict.fromkeys(urls, "html") | {f"{origin}/no": "robots_ban"}
        for url in urls:
            luck = self.random.random()
            if luck < 0.15:
                web.pages[url] = self._fails_once(choice(FAILURES))
            elif luck < 0.2:
                web.pages[url] = choice(FAILURES)
                self.dead.add(url)
            elif luck < 0.3:
                path, detail = choice([("new", "html"), ("no", "robots_ban")])
                target = f"{choice(origins)}/{path}{len(self.expected)}"
                web.pages[url] = redirect(target)
                self.expected |= {url: "http_redirect", target: detail}
        for _ in range(choice([0, 1, 1, 2])):
            start = choice([0, self.random.uniform(0, 3 * MINUTE)])
            web.away(origin, start, self.random.uniform(5, 30 * MINUTE), choice(FAILURES))

    def _fails_once(self, failure):
        waiting = [failure]
        return lambda: waiting.pop() if waiting and self.web.elapsed < HOUR else OK

    def check(self):
        self._check_politeness()
        self._check_attempts()
        self._check_blame()
        assert not [url for url in self.web.requested() if "/no" in url]  # Those are banned.

    def _check_politeness(self):
        for host, requests in self.web.by_host().items():
            delay = DEFAULTS.delay
            for last, request in pairwise(requests):
                if not last.is_page and self._gave_rules(last):
                    delay = self.delays[host]
                wait = max(delay, float(last.reply.headers.get("retry-after", 0)))
                assert request.started >= last.ended + wait - EXACTLY, (last, request)

    def _gave_rules(self, request):
        """The answer to a probe is not read, and one that a stop cuts off is lost."""
        return request.reply.status == 200 and any(
            abs(row.fetched_at - self.web.epoch - request.ended) < EXACTLY
            for row in self.sim.rows
            if isinstance(row, Robots) and row.host == request.host
        )

    def _check_attempts(self):
        assert all(row.attempts <= ATTEMPTS for row in self.sim.pages + self.sim.setbacks)
        # A pause, a stop or a round's end may each forgive a failure that was the server's.
        forgiven = len(self.sim.pauses) + len(self.sim.rounds) - 1
        reached = [r for r in self.web.log if r.is_page and not (r.fault and not r.fault.host)]
        for url, count in Counter(request.url for request in reached).items():
            refused = sum(
                r.url == url and (r.reply.status in BUSY or r.reply is SILENCE) for r in reached
            )
            assert (
                count <= ATTEMPTS + min(refused, MAX_FREE_RETRIES * len(self.sim.rounds)) + forgiven
            ), url
        for row in self.sim.setbacks:
            if row.attempts and not row.robots_for and row.parks != "host":
                failed = row.failed_at - self.web.epoch
                due = failed + DEFAULTS.retry_delay * 2 ** (row.attempts - 1) - EXACTLY
                assert not [r for r in reached if r.url == row.url and failed <= r.started < due]

    def _check_blame(self):
        outages = [fault for fault in self.web.faults if fault.host is None]
        for row in self.sim.setbacks:
            if row.status is None and row.parks != "host":
                failed = row.failed_at - self.web.epoch
                # A request that failed just after the start may have been sent before it.
                assert not any(
                    outage.start + DEFAULTS.timeout < failed < outage.end - TIME_TO_NOTICE
                    for outage in outages
                ), row
                own = [r for r in self.web.log if r.url == row.url]
                for request in (r for r in own if abs(r.ended - failed) < EXACTLY):
                    is_ours = request.fault in outages
                    assert not is_ours or failed > request.fault.end - TIME_TO_NOTICE, row

    def wanted(self):
        """The listed URLs, and the targets of the redirects that were settled."""
        return {*self.urls, *(page.redirect_url for page in self.sim.pages if page.redirect_url)}

    def wrongly_lost(self):
        """A 500 blames the page and not the server, so the attempt after it is not deferred."""
        blamed = {request.url for request in self.web.log if request.reply.status == 500}
        results = self.sim.results().items()
        return {url for url, detail in results if detail != self.expected[url]} - blamed - self.dead

    def is_deferred(self, url):
        places = {"page": url, "origin": origin_of(url), "host": host_of(url)}
        return any(
            row.parks and places[row.parks] in (row.url, row.robots_for, row.host)
            for row in self.sim.setbacks
        )


@pytest.mark.parametrize("seed", range(60))
def test_a_round_settles_or_defers_each_url(seed):
    scenario = Scenario(Simulation(), seed)
    connections = scenario.random.choice([2, 256])
    results = scenario.sim.one_round(scenario.urls, connections=connections, outage_patience=9999)
    scenario.check()
    assert results.keys() <= scenario.wanted()
    assert all(map(scenario.is_deferred, scenario.wanted() - results.keys()))
    assert not scenario.wrongly_lost()


@pytest.mark.parametrize("seed", range(60, 90))
def test_a_last_call_settles_each_url(seed):
    scenario = Scenario(Simulation(), seed)
    results = scenario.sim.one_round(scenario.urls, last_call=True, outage_patience=9999)
    scenario.check()
    assert results.keys() == scenario.wanted()


@pytest.mark.parametrize("seed", range(100, 103))
def test_a_crawl_with_stops_gets_each_page_that_is_well_by_the_last_call(sim, seed):
    scenario = Scenario(sim, seed)
    lanes = scenario.random.choice([1, 2])
    stops = sorted(scenario.random.uniform(5, 10 * MINUTE) for _ in range(2))
    for stop_at in [*stops, 9 * HOUR]:
        with suppress(TryAgain):
            sim.crawl(scenario.urls, stop_at, lanes=lanes, outage_patience=2 * HOUR)
    scenario.check()
    assert sim.results().keys() == scenario.wanted()
    assert not scenario.wrongly_lost()
