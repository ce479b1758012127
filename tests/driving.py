"""Two ways to run a job against the simulated web: the real command, or the library alone."""

import os
import pty
import socket
import subprocess
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain
from pathlib import Path
from textwrap import dedent

import pytest

from recrawl import Network, settings
from recrawl.crawl.lane.process import LaneHooks, crawl_lane
from recrawl.crawl.planning.plan import CRAWL, plan_round
from recrawl.identity.stage import IDENTIFY_PAGES
from recrawl.runs import from_list
from recrawl.runs.history import FetchOptions, Worker
from recrawl.storage import public_database, views
from recrawl.storage.run import Run
from recrawl.storage.workdir import Workdir
from tests.prefork import start_if_usual
from tests.simulated.server import AUTHORITY

BIN = Path(sys.executable).parent
ROOT = Path(__file__).parents[1]
_MAX_ROUNDS = 50


class Job:
    """A list and a workdir. Settings are keywords, such as `delay` or `network_links`.

    Most tests know their web's URLs exactly, so a new workdir gets `url` unless it `is_usual`.
    """

    is_usual = False

    def __init__(self, folder, web):
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self.list = folder / "urls.txt"
        self.workdir = Workdir(folder / "run")
        AUTHORITY.cert_pem.write_to_path(folder / "ca.pem")
        self.defaults = {
            "connect_to": web.connect_to,
            "ca_file": folder / "ca.pem",
            "contact": "tests@recrawl.example",
            "delay": 0,
            "retry_delay": 0.01,
        }

    def write_list(self, urls):
        self.list.write_text("".join(f"{url}\n" for url in urls), encoding="utf-8")
        return self

    def texts(self, **given):
        keys = {key.replace(".", "_").removeprefix("crawl_"): key for key in settings.DECLARED}
        return {keys[name]: str(value) for name, value in (self.defaults | given).items()}

    def _by_url(self, given):
        is_new = not (self.is_usual or self.workdir.manifest_file.exists())
        return {"network_identity": "url"} | given if is_new else given

    def configure(self, more="", **given):
        """Writes the settings into luigi.cfg, for a program that is given no flags."""
        lines = [f"{key[6:]} = {text}" for key, text in self.texts(checks="off", **given).items()]
        (self.folder / "luigi.cfg").write_text("\n".join(["[crawl]", *lines, more]))
        return self

    @property
    def run(self):
        return Run.load(self.workdir)

    def begin(self, worker=None, **given):
        """Records a run, and carries out the stages that come before the crawl."""
        options = {name: given.pop(name) for name in FetchOptions._fields if name in given}
        old = given.pop("previous", None)
        values = settings.parse(self.texts(**self._by_url(given)))
        self.request = from_list.request(
            self.workdir.root, self.list, values, FetchOptions(**options), old
        )
        self._stages = self.request.carry_out(worker or new_worker(), claim=lambda *_: None)
        return self.proceed(until=CRAWL)

    def crawl(self, urls=None, look_up=None, **given):
        if urls is not None:
            self.write_list(urls)
        return self.begin(**given).proceed(until=IDENTIFY_PAGES, look_up=look_up)

    def build(self, urls=None, **given):
        return self.crawl(urls, **given).proceed()

    def proceed(self, until=None, look_up=None):
        """Carries out the request's next stages in this process, and stops before `until`."""
        for stage in self._stages:
            if stage is until:
                self._stages = chain([stage], self._stages)
                break
            if stage is CRAWL:
                _crawl(self.run, LaneHooks(look_up) if look_up else LaneHooks())
            else:
                stage.carry_out(self.workdir)
        return self

    def command(self, *arguments, **given):
        texts = self.texts(**self._by_url(given))
        flags = [word for key, text in texts.items() for word in (settings.flag(key), text)]
        return ["--urls", self.list, "--workdir", self.workdir.root, *flags, *arguments]

    def luigi(self, *arguments, **given):
        return run_luigi(*self.command(*arguments, **given), cwd=self.folder)

    def start(self, *arguments, **given):
        """In a process group of its own."""
        return start_luigi(*self.command(*arguments, **given), cwd=self.folder)

    def sql(self, sql, *parameters):
        with views.session(self.run) as db:
            return db.execute(sql, parameters).fetchall()

    def with_database(self):
        """Writes crawl.duckdb, as the command does."""
        public_database.update(self.run)
        return self

    def results(self):
        rows = self.sql("SELECT url, outcome, detail FROM pages")
        assert len(rows) == len({url for url, *_ in rows}), "A URL was settled twice"
        return {url: (outcome, detail) for url, outcome, detail in rows}

    def links(self, source):
        rows = self.sql("SELECT target_url FROM links WHERE source_url = ?", source)
        return sorted(url for (url,) in rows)

    def network(self):
        with Network.open(self.workdir.network_file) as network:
            return list(network.urls()), list(network.edges())


def new_worker(**options):
    return Worker(uuid.uuid4().hex, **options)


def carry_out(stages, workdir):
    for stage in stages:
        stage.carry_out(workdir)
    return workdir


def _crawl(run, hooks):
    """With a thread for each lane."""
    for _ in range(_MAX_ROUNDS):
        if not (planned := plan_round(run)):
            return
        with ThreadPoolExecutor(planned.lanes) as pool:
            lanes = [
                pool.submit(crawl_lane, run, planned.number, lane, hooks)
                for lane in range(planned.lanes)
            ]
        for lane in lanes:
            lane.result()
    raise AssertionError("The crawl does not end")


def start_luigi(*arguments, cwd, task="BuildNetwork", **options):
    return start(BIN / "luigi", "--module", "pipeline", task, *arguments, cwd=cwd, **options)


def start(*words, cwd, variables=(), **options):
    command = list(map(str, words))
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    is_plain = words[0] in (BIN / "luigi", BIN / "recrawl") and not (variables or options)
    if is_plain and (forked := start_if_usual(cwd, [words[0].name, *words[1:]], **streams)):
        return forked
    environment = {key: value for key, value in os.environ.items() if "LUIGI" not in key}
    environment.update(variables)
    return subprocess.Popen(
        command, cwd=cwd, env=environment, text=True, start_new_session=True, **streams | options
    )


def run_luigi(*arguments, cwd, task="BuildNetwork"):
    return finish(start_luigi(*arguments, cwd=cwd, task=task))


def start_python(code, cwd, **options):
    (cwd / "program.py").write_text(dedent(code))
    return start(sys.executable, "program.py", cwd=cwd, **options)


def run_python(code, cwd, **options):
    """Returns what a program has printed, and fails if the program does."""
    result = finish(start_python(code, cwd, **options))
    assert result.returncode == 0, result.stderr
    return result


def stderr_of(begin, on_terminal):
    """Starts a process with a terminal or a pipe as its stderr, and returns all that it shows."""
    ours, theirs = pty.openpty() if on_terminal else os.pipe()
    process = begin(stderr=theirs)
    os.close(theirs)
    shown = b""
    with suppress(OSError):  # How a terminal says that its other end has closed.
        while chunk := os.read(ours, 4096):
            shown += chunk
    os.close(ours)
    assert finish(process).returncode == 0
    return shown


def finish(process, timeout=100):
    try:
        out, err = process.communicate(timeout=timeout)
    finally:
        process.kill()
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def run_recrawl(*arguments, cwd=None):
    return finish(start(BIN / "recrawl", *arguments, cwd=cwd))


def slow(*values):
    """Parameters that only `make test-all` runs."""
    return pytest.param(*values, marks=pytest.mark.slow)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, timeout=60, pause=0.01):
    """A condition that is costly to ask needs a longer `pause`, or it slows what it waits for."""
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, "Waited in vain"
        time.sleep(pause)


def children(pid):
    with suppress(OSError):
        return list(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))
    return []
