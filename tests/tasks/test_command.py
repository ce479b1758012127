"""`luigi --module pipeline BuildNetwork`, as a user meets it."""

import json
import re
import resource
import shutil
import signal
from functools import partial
from pathlib import Path

import pytest

from recrawl import Network
from tests.driving import ROOT, finish, run_luigi, run_recrawl, start_luigi, stderr_of, wait_until
from tests.simulated.generated import GeneratedWeb
from tests.simulated.server import page, redirect

A, B = "http://a.example/", "http://b.example/"


def the_error(result):
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    [line] = [line for line in result.stderr.splitlines() if line.startswith("error: ")]
    return line


def test_two_workers_build_the_true_network_politely(job, web):
    model = GeneratedWeb(seed=7)
    model.serve_on(web)
    web.answer_time = 0.01
    result = job.write_list(model.listed).luigi("--workers", 2, delay=0.05)

    assert result.returncode == 0, result.stderr
    urls, edges, _ = model.truth()
    assert job.network() == (urls, edges)
    assert f"run/network.rcg  ({len(urls)} nodes, {len(edges):,} edges" in result.stdout
    assert "in 2 lanes" in result.stderr
    assert "Round 2" in result.stderr
    assert not re.search("DEBUG|INFO|WARNING|\x1b", result.stdout + result.stderr)

    assert any("/private/" in url for url in model.wanted())
    assert not any("/private/" in url for url in web.requested())
    assert web.shortest_gap() >= 0.05
    [agent] = {request.headers["User-Agent"] for request in web.log}
    assert re.fullmatch(r"recrawl/[\d.]+ \(\+tests@recrawl\.example\)", agent)

    [run] = json.loads(job.workdir.manifest_file.read_text())["runs"]
    assert run["started"] < run["finished"]
    assert run["settings"]["crawl.delay"] == 0.05
    assert {"recrawl", "curl", "duckdb", "public_suffix_list"} <= run["versions"].keys()


@pytest.mark.slow
def test_the_sample_web_runs_and_stays_out_of_a_real_list_s_way(job, web):
    shutil.copy(ROOT / "luigi.cfg", job.folder)
    result = run_luigi(cwd=job.folder)
    assert result.returncode == 0, result.stderr
    assert "sample web" in result.stderr
    with Network.open(job.folder / "sample-work/network.rcg") as network:
        assert (network.num_nodes, network.num_edges) == (10, 21)
        home = network.id("http://observatory.example/")
        assert network.id("http://observatory.example/visit/") in network.successors(home)
    for reason in ("blocked", "gone", "external"):
        assert reason in result.stdout

    web.pages[A] = page()
    job.write_list([A])
    flags = ["--crawl-connect-to", web.connect_to]
    result = run_luigi("--urls", job.list, *flags, cwd=job.folder)
    assert "work/network.rcg  (1 node, 0 edges" in result.stdout
    assert "sample" not in result.stdout
    assert "Set --crawl-contact" in result.stderr
    assert web.shortest_gap() >= 1.0


@pytest.mark.slow
def test_a_network_setting_rebuilds_without_fetching(job, web):
    web.pages |= {A: redirect("https://a.example/"), "https://a.example/": page(B), B: page(A)}
    first = job.write_list([A, B]).luigi()
    assert "3 nodes, 3 edges" in first.stdout
    assert "--network-identity page" in first.stdout
    requests = len(web.log)

    again = job.luigi()
    assert "Nothing to do" in again.stderr
    assert (again.returncode, again.stdout) == (0, first.stdout)

    merged = run_luigi("--workdir", "run", "--network-redirects", "merge", cwd=job.folder)
    assert "network.redirects changes from keep to merge" in merged.stderr
    assert job.network() == (["https://a.example/", B], [(0, 1), (1, 0)])

    job.workdir.network_file.unlink()
    assert run_luigi("--workdir", "run", cwd=job.folder).stdout == merged.stdout
    assert len(web.log) == requests


@pytest.mark.slow
def test_flags_beat_luigi_cfg_which_may_name_the_list(job, web):
    job.write_list([A])
    (job.folder / "luigi.cfg").write_text(
        "[BuildNetwork]\nurls = urls.txt\nworkdir = run\n"
        f"[crawl]\nconnect_to = {web.connect_to}\ndelay = 0\nretries = 7\nallow_private = true\n"
    )
    assert run_luigi("--crawl-allow-private", "false", cwd=job.folder).returncode == 0
    crawl = job.run.settings.crawl
    assert (crawl.retries, crawl.allow_private) == (7, False)


@pytest.mark.parametrize(
    ("arguments", "config", "message"),
    [
        (["--urls", "missing.txt"], "", "missing.txt does not exist"),
        (["--workdir", "new"], "", "has no list yet"),
        (["--urls", "urls.txt", "--crawl-delay", "soon"], "", "crawl.delay is 'soon'"),
        (["--urls", "urls.txt"], "[crawl]\ndealy = 2", "Did you mean crawl.delay?"),
        (["--urls", "urls.txt"], "[crawl]\ndelay = 2 # slow", "crawl.delay is '2 # slow'"),
        (["--urls", "urls.txt"], "[crawl]\ncontact = a%20b", "cannot be read"),
        (["--urls", "urls.txt"], "[Crawl]\ndelay = 2", "Did you mean [crawl]?"),
        (["--urls", "urls.txt", "--workdir", "urls.txt/run"], "", "urls.txt is a file"),
        (["--urls", ""], "", "--urls is empty"),
        (["--urls", "urls.txt", "--workers", "0"], "", "--workers is '0'"),
        ([], "[BuildNetwork]\nurl = urls.txt", "has no key url"),
    ],
)
@pytest.mark.slow
def test_a_mistake_gets_one_message_and_changes_nothing(job, web, arguments, config, message):
    job.write_list([A])
    (job.folder / "luigi.cfg").write_text(config)
    before = set(job.folder.iterdir())
    result = run_luigi(*arguments, "--crawl-connect-to", web.connect_to, cwd=job.folder)
    assert message in the_error(result)
    assert set(job.folder.iterdir()) == before
    assert not web.log


@pytest.mark.slow
def test_an_unusable_list_fails_and_does_not_bind_the_workdir(job):
    assert "line 1 is 'hello world'" in the_error(
        job.write_list(["hello world"]).luigi("--workers", 2)
    )
    assert job.write_list([A]).luigi().returncode == 0


@pytest.mark.slow
def test_a_moved_workdir_resumes_and_answers_queries(job, web):
    web.pages[A] = page()
    job.build([A, B])
    refused = job.workdir.root.rename(job.folder / "why?")
    assert "has a question mark" in run_luigi("--workdir", refused, cwd="/").stderr
    assert "has a question mark" in run_recrawl("sql", "FROM nodes", "--workdir", refused).stderr
    moved = refused.rename(job.folder / "it's [1] a=b")
    assert "1 node," in run_luigi("--workdir", moved, cwd="/").stdout
    assert run_recrawl("sql", "FROM nodes SELECT url", "--workdir", moved).stdout.split()[-1] == A


@pytest.mark.parametrize("on_terminal", [True, False])
@pytest.mark.slow
def test_progress_is_a_bar_on_a_terminal_and_lines_elsewhere(job, on_terminal, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    job.write_list(f"{A}{n}" for n in range(30))
    shown = stderr_of(partial(start_luigi, *job.command(delay=0.1), cwd=job.folder), on_terminal)
    assert re.search(rb"\d+/30  [\d.]+ pages/s  \d+s left  \d+ gone", shown)
    assert (b"\r" in shown) == (b"[#" in shown) == on_terminal


@pytest.mark.slow
def test_the_limit_on_open_files_is_raised_or_named(job, web):
    urls = [f"http://{n}.example/" for n in range(150)]
    web.pages |= dict.fromkeys(urls, page())
    web.answer_time = 0.3
    job.write_list(urls)

    def run(soft, hard):
        limit = partial(resource.setrlimit, resource.RLIMIT_NOFILE, (soft, hard))
        return finish(start_luigi(*job.command(retries=0), cwd=job.folder, preexec_fn=limit))

    assert "raise the limit (ulimit -Hn)" in the_error(run(64, 64))
    assert run(64, 1024).returncode == 0
    assert job.results() == dict.fromkeys(urls, ("ok", "html"))


@pytest.mark.slow
def test_each_exit_code_of_the_manual_comes_about(job, web):
    def stopped_by(number):
        web.log.clear()
        process = job.write_list(f"{A}{n}" for n in range(900)).start(delay=0.1)
        wait_until(lambda: web.log)
        process.send_signal(number)
        return 128 - finish(process).returncode

    codes = {
        "done": job.write_list([A]).luigi("--workdir", "small").returncode,
        "slip": job.luigi("--settings", "crawl.delay=2").returncode,
        "no such task": run_luigi(cwd=job.folder, task="BuildNetwrok").returncode,
        "no such flag": job.luigi("--nonsense").returncode,
        "offline": job.luigi(
            "--workdir", "offline", connect_to="127.0.0.1:1", outage_patience=1, retries=0
        ).returncode,
        "terminated": stopped_by(signal.SIGTERM),
        "killed": stopped_by(signal.SIGKILL),
    }
    (job.folder / "luigi.cfg").write_text("[BuildNetwork]\npartial = maybe\n")
    codes["unreadable"] = job.luigi().returncode
    assert list(codes.values()) == [0, 1, 1, 2, 75, 130, 137, 4]
    table = (ROOT / "docs/reference/commands.md").read_text()
    assert set(map(int, re.findall(r"^\| (\d+) \|", table, re.M))) == {*codes.values()} - {137}
    assert "137 for SIGKILL" in table


@pytest.mark.slow
def test_a_failure_with_nothing_else_to_do_is_a_failure(job, web):
    job.build([A])
    with Path("/dev/full").open("w") as full:
        result = finish(start_luigi(*job.command(), cwd=job.folder, stdout=full))
    assert "Nothing to do" in result.stderr
    assert result.returncode != 0


def test_settings_in_json_beat_flags(job):
    job.write_list([A])
    assert job.luigi("--settings", '{"crawl.retries": 7}', retries=1).returncode == 0
    assert job.run.settings.crawl.retries == 7
