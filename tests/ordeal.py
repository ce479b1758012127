"""Crawls of one generated web, under seeded faults of every kind that must change nothing."""

import gzip
import os
import random
import shutil
import signal
import subprocess
import time
from collections import Counter
from contextlib import closing, suppress

import duckdb

from tests.driving import Job, children, finish, start_luigi
from tests.simulated.generated import GeneratedWeb
from tests.simulated.server import Web
from tests.simulated.troubles import Ban, Clock, Overload

DELAY = 0.05
# By the start of the message that begins it. The log has every process's.
_STAGES = {
    "Reading": "list",
    "Round": "crawl",
    "Looking": "suspects",
    "Numbering": "nodes",
    "Turning": "edges",
    "Writing": "file",
}


class Ordeal:
    def __init__(self, folder, seed, size):
        self._folder = folder
        self._random = random.Random(seed)
        self._model = GeneratedWeb(seed, size)
        self._clock = Clock(folder)
        self._ban = Ban()
        self._overload = Overload()
        self._outage = (0, 0)
        self._wanted = 0
        self._published = {}
        self.faults = Counter()
        self.counts = Counter()
        self.failures = Counter()

    def run(self, faults):
        """Crawl after crawl, until there have been that many faults."""
        self._wanted = faults
        with closing(Web()) as web:
            self._model.serve_on(web)
            unbroken = Job(self._folder / "unbroken", web).build(self._model.listed)
            assert unbroken.network() == self._model.truth()[:2]
            web.is_away = lambda _: self._outage[0] < time.time() < self._outage[1]
            web.stand_in = lambda asked: self._ban.answer(asked) or self._overload.answer(asked)
            while self._goes_on:
                web.log.clear()
                web.missed.clear()
                job = Job(self._folder / f"crawl-{self.counts['crawls']}", web)
                self._crawl(job.write_list(self._model.listed))
                self.counts["crawls"] += 1
                self._check_network(job, unbroken)
                self._check_results(job, unbroken.results(), {lost.url for lost in web.missed})
                self.failures["gaps under the delay"] += web.shortest_gap() < DELAY
                self._check_records(job)
                self.counts["requests lost to outages"] += len(web.missed)
            self.counts["requests that met a ban or a portal"] = self._ban.requests
            self.counts["requests that an overloaded server refused"] = self._overload.requests
        return self

    @property
    def _goes_on(self):
        return self.faults.total() < self._wanted

    def _crawl(self, job):
        self._published = {}
        for _ in range(self._wanted + 10):
            logged = len(self._messages(job))
            workers = self._random.randint(1, 3)
            command = job.command("--workers", workers, delay=DELAY, warc="true")
            process = start_luigi(*command, cwd=job.folder, variables=self._clock.variables)
            try:
                while self._goes_on and self._await_moment(job, process, logged):
                    self._kill(job, process, logged)
            finally:
                result = finish(process)
            assert result.returncode in (0, 75, -signal.SIGKILL), result.stderr
            assert "Traceback" not in result.stderr, result.stderr
            self._check_files(job)
            if result.returncode == 0 or self._random.random() < 0.5:
                self._ban.end()
            if result.returncode != 0:
                self._tear_journals(job)
            has_copied = self._goes_on and self._random.random() < 0.3 and self._copy(job)
            if result.returncode == 0 and not has_copied:
                return
            self._maybe_step_clock(0.2)
        raise AssertionError("The crawl does not end")

    def _await_moment(self, job, process, logged):
        """A little into a random stage, or into the start-up. False if the run ends first."""
        # Unless some runs are let end, all faults go to the last stages of the first crawl.
        order = [None, *_STAGES.values(), "end"]
        wanted = self._random.choice([*order, *["crawl"] * 3])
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
        longest = self._trouble(job) if is_crawling else 0.02 if wanted else 0.8
        self._maybe_step_clock(0.1)
        with suppress(subprocess.TimeoutExpired):
            process.wait(self._random.uniform(0, longest))
        return process.poll() is None

    def _trouble(self, job):
        """May begin an outage, a ban or an overload. Returns the most seconds until a kill."""
        luck = self._random.random()
        if self._ban.is_on or time.time() < self._outage[1]:
            return 2
        if luck < 0.25:
            start = time.time() + self._random.uniform(0, 0.3)
            self._outage = start, start + self._random.uniform(0.2, 2)
            self.faults["outages"] += 1
        elif luck < 0.5:
            kind = self._random.choice(Overload.KINDS)
            self._overload.begin(kind, self._random.uniform(1, 4))
            self.faults[f"overloaded servers: {kind}"] += 1
            return 3
        elif luck < 0.85 and self._has_witnesses(job):
            time.sleep(self._random.uniform(0, 0.5))
            self._ban.begin(kind := self._random.choice(list(Ban.REPLIES)))
            self.faults[f"bans and portals: {kind}"] += 1
            return 5
        return 0.8

    def _has_witnesses(self, job):
        """A ban from the very start cannot be told from the servers' own answers."""
        parts = list(map(str, job.workdir.parts("pages")))
        query = "SELECT count(DISTINCT domain) > 1 FROM read_parquet(?) WHERE detail = 'html'"
        return bool(parts) and duckdb.execute(query, [parts]).fetchall()[0][0]

    def _maybe_step_clock(self, chance):
        if self._goes_on and self._random.random() < chance:
            seconds = self._random.choice([-1, 1]) * self._random.choice([90, 86400, 400 * 86400])
            self._clock.set_off_by(self._random.choice([0, seconds, seconds]))
            self.faults["clock steps"] += 1

    def _copy(self, job):
        """Copies one way or the other without deleting, as `cp -r` does. Returns whether it has
        laid an older copy over the workdir."""
        root, backup = job.workdir.root, job.folder / "backup"
        if not root.exists():
            return False
        how = self._random.choice(["to a backup", "to go on there", "from a backup"])
        source, target = (backup, root) if how == "from a backup" else (root, backup)
        if not source.exists():
            return False
        shutil.copytree(source, target, dirs_exist_ok=True, copy_function=shutil.copyfile)
        if how == "to go on there":
            aside = root.rename(job.folder / "aside")
            backup.rename(root)
            aside.rename(backup)
        self.faults[f"copies {how}"] += 1
        return how != "to a backup"

    def _check_network(self, job, unbroken):
        differs = len({j.workdir.network_file.read_bytes() for j in (job, unbroken)}) > 1
        self.failures["crawls with another network"] += differs
        if differs:
            found, true = (set(j.sql("FROM links")) for j in (job, unbroken))
            print(sorted(found ^ true), *self._log(job), sep="\n")

    def _check_results(self, job, true, missed):
        found = job.results()
        # A break that is over before a probe fails counts against the requests that it met. That
        # shows in the detail of a page which fails anyway, if the break met its last attempt.
        for url in missed & true.keys() & found.keys():
            if (true[url][1], found[url][1]) == ("server_error", "connection_lost"):
                self.counts["failing pages whose last attempt met a short break"] += 1
                found[url] = true[url]
        self.failures["crawls with other results"] += found != true
        if wrong := found.items() ^ true.items():
            print(sorted(wrong), *self._log(job), sep="\n")

    def _check_files(self, job):
        """No WARC file that has been published may ever have less."""
        now = {path.name: path.read_bytes() for path in job.workdir.warcs.glob("*.gz")}
        self.failures["WARC files that lost records"] += sum(
            not now.get(name, b"").startswith(then) for name, then in self._published.items()
        )
        self._published = now

    def _check_records(self, job):
        query = "SELECT url, warc_file, warc_offset, warc_length FROM pages WHERE status NOT NULL"
        for url, name, start, size in job.sql(query):
            record = gzip.decompress(self._published.get(name, b"")[start:][:size])
            self.counts["WARC records"] += 1
            self.failures["missing WARC records"] += f"URI: {url}\r\n".encode() not in record

    def _kill(self, job, process, logged):
        family = children(process.pid)
        whom = self._random.choice(["parent", "group", *(["child"] * bool(family))])
        self.faults[f"kills of the {whom}"] += 1
        self.counts[f"kills in the stage {self._stage(job, logged) or 'start-up'}"] += 1
        pid = self._random.choice(family) if whom == "child" else process.pid
        with suppress(ProcessLookupError):
            (os.killpg if whom == "group" else os.kill)(pid, signal.SIGKILL)

    def _tear_journals(self, job):
        """As a power cut might."""
        for path in job.workdir.journals():
            if self._goes_on and self._random.random() < 0.3:
                kept = path.read_bytes()[: -self._random.randrange(1, 600)]
                path.write_bytes(kept + self._random.choice([b"", b"\0" * 512, b'{"crc":"\n']))
                self.faults["torn journals"] += 1

    def _stage(self, job, logged):
        begun = [_STAGES[word] for word in self._messages(job)[logged:] if word in _STAGES]
        return begun[-1] if begun else None

    def _messages(self, job):
        return [words[4] for words in map(str.split, self._log(job)) if len(words) > 4]

    def _log(self, job):
        with suppress(FileNotFoundError):
            return job.workdir.log_file.read_text().splitlines()
        return []
