"""Crawls of one generated web, under seeded kills, torn writes and outages."""

import os
import random
import signal
import subprocess
import time
from collections import Counter
from contextlib import closing, suppress

from tests.driving import Job, children, finish
from tests.simulated.generated import GeneratedWeb
from tests.simulated.server import Web

DELAY = 0.05
# By the start of the message that begins it. The log has every process's.
_STAGES = {
    "Reading": "list",
    "Round": "crawl",
    "Numbering": "nodes",
    "Turning": "edges",
    "Writing": "file",
}


class Ordeal:
    def __init__(self, folder, seed, size):
        self._folder = folder
        self._random = random.Random(seed)
        self._model = GeneratedWeb(seed, size)
        self._counts = Counter()
        self._kills_left = 0
        self._outage = (0, 0)

    def run(self, kills):
        """Crawl after crawl until the kills are used up. Returns the count of what happened."""
        self._kills_left = kills
        with closing(Web()) as web:
            self._model.serve_on(web)
            unbroken = Job(self._folder / "unbroken", web).build(self._model.listed)
            assert unbroken.network() == self._model.truth()[:2]
            web.is_away = lambda _: self._outage[0] < time.time() < self._outage[1]
            while self._kills_left:
                web.log.clear()
                job = Job(self._folder / f"crawl-{self._counts['crawls']}", web)
                self._crawl(job.write_list(self._model.listed))
                files = (j.workdir.network_file.read_bytes() for j in (job, unbroken))
                self._counts["crawls"] += 1
                self._counts["crawls with another network"] += len(set(files)) > 1
                self._counts["gaps under the delay"] += web.shortest_gap() < DELAY
            self._counts["requests lost to outages"] = len(web.missed)
        return self._counts

    def _crawl(self, job):
        for _ in range(self._kills_left + 10):
            logged = len(self._messages(job))
            process = job.start("--workers", self._random.randint(1, 3), delay=DELAY)
            try:
                while self._kills_left and self._await_moment(job, process, logged):
                    self._kill(job, process, logged)
            finally:
                result = finish(process)
            assert result.returncode in (0, 75, -signal.SIGKILL), result.stderr
            assert "Traceback" not in result.stderr, result.stderr
            if result.returncode == 0:
                return
            self._tear_journals(job)
        raise AssertionError("The crawl does not end")

    def _await_moment(self, job, process, logged):
        """A little into a random stage, or into the start-up. False if the run ends first."""
        wanted = self._random.choice([None, "list", *["crawl"] * 4, "nodes", "edges", "file"])
        order = [None, *_STAGES.values()]
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.2)
        deadline = time.time() + 90
        while order.index(self._stage(job, logged)) < order.index(wanted):
            assert time.time() < deadline, "The run hangs"
            if process.poll() is not None:
                return False
            if (
                self._stage(job, logged) == "crawl"
                and wanted != "crawl"
                and self._random.random() < 0.005
            ):
                break
            time.sleep(0.005)
        is_crawling = self._stage(job, logged) == "crawl"
        if is_crawling and self._random.random() < 0.3:
            start = time.time() + self._random.uniform(0, 0.3)
            self._outage = start, start + self._random.uniform(0.2, 2)
            self._counts["outages"] += 1
        time.sleep(self._random.uniform(0, 0.8 if is_crawling or not wanted else 0.02))
        return process.poll() is None

    def _kill(self, job, process, logged):
        family = children(process.pid)
        whom = self._random.choice(["parent", "group", *(["child"] * bool(family))])
        self._counts[f"kills of the {whom}"] += 1
        self._counts[f"kills in the stage {self._stage(job, logged) or 'start-up'}"] += 1
        self._kills_left -= 1
        pid = self._random.choice(family) if whom == "child" else process.pid
        with suppress(ProcessLookupError):
            (os.killpg if whom == "group" else os.kill)(pid, signal.SIGKILL)

    def _tear_journals(self, job):
        """As a power cut might."""
        for path in job.workdir.journals():
            if self._random.random() < 0.5:
                kept = path.read_bytes()[: -self._random.randrange(1, 600)]
                path.write_bytes(kept + self._random.choice([b"", b"\0" * 512, b'{"crc":"\n']))
                self._counts["torn journals"] += 1

    def _stage(self, job, logged):
        begun = [_STAGES[word] for word in self._messages(job)[logged:] if word in _STAGES]
        return begun[-1] if begun else None

    def _messages(self, job):
        with suppress(FileNotFoundError):
            lines = job.workdir.log_file.read_text().splitlines()
            return [words[4] for words in map(str.split, lines) if len(words) > 4]
        return []
