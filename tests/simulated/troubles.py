"""A ban and an overload that come and go, and a clock that is set for the commands alone."""

import os
import threading
import time
from collections import defaultdict
from typing import ClassVar

from recrawl.web.domains import domain_of
from tests.simulated.capacity import RateLimit
from tests.simulated.server import Reply, page, redirect

_NO_STORE = {"Cache-Control": "no-store"}


class Ban:
    """It lasts until the crawl has sent nothing but probes for a second."""

    REPLIES: ClassVar = {
        "403": Reply(status=403),
        "challenge": Reply("<script>window._cf_chl_opt={}</script>", 503),
        "page": page("http://alpha.example/", head="<title>Log in</title>", headers=_NO_STORE),
        "redirect": redirect("http://portal.example/login", 302, **_NO_STORE),
    }

    def __init__(self):
        self.requests = 0
        self._reply = None
        self._busy_at = 0

    @property
    def is_on(self):
        return self._reply is not None

    def begin(self, kind):
        self._reply, self._busy_at = self.REPLIES[kind], time.time()

    def end(self):
        self._reply = None

    def answer(self, request):
        if not request.is_probe:
            self._busy_at = time.time()
        elif time.time() > self._busy_at + 1:
            self.end()
        self.requests += self.is_on
        return self._reply


class Overload:
    """For a while, each domain serves ten requests a second. The others are refused, or wait."""

    KINDS = ("429", "503", "queue")

    def __init__(self):
        self.requests = 0
        self._until, self._lock = 0, threading.Lock()

    def begin(self, kind, seconds):
        self._limits = defaultdict(lambda: RateLimit(10, burst=2, refusal=None))
        self._kind, self._until = kind, time.time() + seconds

    def answer(self, request):
        while time.time() < self._until:
            with self._lock:
                if self._limits[domain_of(request.host)](time.time(), True):
                    break
            if self._kind != "queue":
                self.requests += 1
                return Reply(status=int(self._kind))
            time.sleep(0.02)
        return None


# The interpreter runs this at its start. Threads do not survive a fork, so each process has one.
_FOLLOW_THE_FILE = """
import os, pathlib, sys, threading, time

sys.modules["pytest"] = None  # time_machine would import it.
import time_machine

def follow(offset=None):
    while True:
        if (wanted := pathlib.Path(__file__).with_name("offset").read_text()) != offset:
            offset = wanted
            clock.move_to(time_machine.escape_hatch.time.time() + int(offset))
        yield

def start():
    next(steps := follow())
    threading.Thread(target=lambda: [time.sleep(0.1) for _ in steps], daemon=True).start()

clock = time_machine.travel(time.time()).start()
start()
os.register_at_fork(after_in_child=start)
"""


class Clock:
    """With `variables`, a command sees this time of day, even if it changes as the command runs."""

    def __init__(self, folder):
        self._folder = folder / "clock"
        self._folder.mkdir()
        (self._folder / "sitecustomize.py").write_text(_FOLLOW_THE_FILE)
        self.set_off_by(0)
        paths = [str(self._folder), *filter(None, [os.environ.get("PYTHONPATH")])]
        self.variables = {"PYTHONPATH": os.pathsep.join(paths)}

    def set_off_by(self, seconds):
        (draft := self._folder / "draft").write_text(str(seconds))
        draft.rename(self._folder / "offset")
