"""A web that exists only as a script, with a clock that jumps. simulation.py crawls it.

Unless the script says otherwise, every page answers 200 and every robots.txt 404, in a quarter of
a second. The times in the script and in the log are seconds since the simulation began.
"""

import math
import time
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from recrawl.web.outcomes import Detail
from recrawl.web.urls import host_of

MINUTE, HOUR, DAY = 60, 3600, 86400


@dataclass(frozen=True)
class Reply:
    status: int | None = 200
    body: str = ""
    headers: dict = field(default_factory=dict)
    """The names are in lower case."""
    error: Detail | None = None
    seconds: float = 0.25
    connects: bool = True


OK = Reply()
SILENCE = Reply(None, error=Detail.TIMEOUT, seconds=math.inf)
HANG_UP = Reply(None, error=Detail.CONNECTION_LOST)
REFUSAL = Reply(None, error=Detail.CONNECT_FAILED, connects=False)
BLACK_HOLE = Reply(None, error=Detail.TIMEOUT, seconds=10, connects=False)


def redirect(location):
    return Reply(301, headers={"location": location})


def busy(retry_after, status=429):
    return Reply(status, headers={"retry-after": str(retry_after)})


def rules(*lines):
    return Reply(body="\n".join(["User-agent: *", *lines]), headers={"content-type": "text/plain"})


def in_turn(*replies):
    """Each reply once, and then the last one for good."""
    waiting = list(replies)
    return lambda: waiting.pop(0) if len(waiting) > 1 else waiting[0]


class Fault(NamedTuple):
    host: str | None
    """None if it is our own connection that is broken."""
    start: float
    end: float
    reply: Reply


class Request(NamedTuple):
    url: str
    host: str
    address: str
    started: float
    ended: float
    reply: Reply
    fault: Fault | None
    is_probe: bool

    @property
    def is_page(self):
        return not (self.url.endswith("/robots.txt") or self.is_probe)


class ScriptedWeb:
    connect_to = "none"

    def __init__(self):
        # Ahead of the real start of any run in the test. Whole seconds round alike on every day.
        self.epoch = self.now = float(int(time.time()) + HOUR)
        self.pages = {}
        """By URL, a reply or a function that returns one."""
        self.addresses = {}
        """By host, an address or the `Detail` of a failed look-up. Others get one each."""
        self.faults = []
        self.limit = lambda now, reply: reply
        """What all hosts share, such as one of the servers in capacity.py."""
        self.log = []
        self.look_up_times = []
        self.look_up_seconds = 0

    def clock(self):
        return self.now

    def step_clock(self, seconds):
        """Sets the time of day forward or back, between runs. No time passes."""
        self.epoch, self.now = self.epoch + seconds, self.now + seconds

    @property
    def elapsed(self):
        return self.now - self.epoch

    def site(self, origin, size, reply=OK, crawl_delay=None):
        """Adds that many pages, and returns their URLs."""
        urls = [f"{origin}/{n}" for n in range(size)]
        self.pages |= dict.fromkeys(urls, reply)
        if crawl_delay is not None:
            self.pages[f"{origin}/robots.txt"] = rules(f"Crawl-delay: {crawl_delay}")
        return urls

    def away(self, origin, start=0, seconds=math.inf, reply=SILENCE):
        """For that time, the host gives this reply to every request."""
        self.faults.append(Fault(host_of(f"{origin}/"), start, start + seconds, reply))

    def outage(self, start=0, seconds=math.inf, reply=SILENCE):
        """For that time, no request and no look-up of ours gets through."""
        self.faults.insert(0, Fault(None, start, start + seconds, reply))

    def ban(self, start, seconds, reply):
        """For that time, look-ups work, and every request gets this reply."""
        self.faults.insert(0, Fault("*", start, start + seconds, reply))

    def look_up(self, host):
        self.look_up_times.append(self.elapsed)
        if (fault := self._fault(None)) and not fault.host:
            return Detail.DNS_ERROR
        number = len(self.addresses)
        found = self.addresses.setdefault(host, f"127.1.{number // 256}.{number % 256}")
        return found if isinstance(found, Detail) else [found]

    def request(self, url, address, timeout, is_probe):
        host = host_of(url)
        fault = self._fault(host)
        usual = Reply(404) if url.endswith("/robots.txt") else OK
        reply = fault.reply if fault else self.pages.get(url, usual)
        reply = reply() if callable(reply) else reply
        reply = reply if fault else self.limit(self.elapsed, reply)
        reply = SILENCE if reply.seconds > timeout else reply
        ended = self.elapsed + min(reply.seconds, timeout)
        self.log.append(Request(url, host, address, self.elapsed, ended, reply, fault, is_probe))
        return self.log[-1]

    def _fault(self, host):
        now = self.elapsed
        return next(
            (f for f in self.faults if f.host in (None, "*", host) and f.start <= now < f.end), None
        )

    def requested(self):
        """The URLs of pages, in order."""
        return [request.url for request in self.log if request.is_page]

    def by_host(self):
        requests = defaultdict(list)
        for request in sorted(self.log, key=lambda request: request.started):
            requests[request.host].append(request)
        return requests

    def gaps(self, origin):
        """The seconds from the end of each request to that host to the start of the next."""
        return _gaps(self.by_host()[host_of(f"{origin}/")])

    def waits(self, url):
        """The same for the requests for one URL."""
        return _gaps(request for request in self.log if request.url == url)


def _gaps(requests):
    return [round(b.started - a.ended, 3) for a, b in pairwise(requests)]
