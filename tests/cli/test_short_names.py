"""`recrawl build` and its like are the Luigi tasks under other names."""

import re
import shlex
import signal

import pytest

from recrawl.cli.screens import SCREENS
from tests.driving import BIN, finish, run_luigi, run_recrawl, start, wait_until
from tests.simulated.server import page

A, B = "http://a.example/", "http://b.example/"


@pytest.mark.parametrize("name", SCREENS)
def test_the_help_fits_on_a_screen_and_names_only_true_flags(name):
    short, whole = (run_recrawl(name, flag).stdout for flag in ("--help", "--help-all"))
    assert len(short.splitlines()) < 24
    assert max(map(len, short.splitlines())) < 80
    assert short.splitlines()[-1].startswith(f"  recrawl {name} ")
    flags, all_flags = (set(re.findall(r"--[a-z-]+", text)) for text in (short, whole))
    assert flags | {"--database-memory-limit", "--scheduler-url"} <= all_flags


def test_both_names_make_the_same_run(job, web):
    web.pages |= {A: page(B), B: page(A)}
    _, urls, _, _, *flags = job.write_list([A, B]).command("--workers", 2, network_exclude="-x$")
    flags[-4:-2] = ["=".join(flags[-4:-2])]  # Or the value would be taken for a flag.
    long = run_luigi("--urls", urls, "--workdir", "long", *flags, cwd=job.folder)
    short = run_recrawl("build", *flags, "--workdir=run", urls, cwd=job.folder)
    assert (short.returncode, short.stdout) == (0, long.stdout.replace("long", "run"))
    assert (job.run.record.workers, job.run.settings.network.exclude) == (2, "-x$")
    assert "Nothing to do" in run_recrawl("build", "--workdir", "run", cwd=job.folder).stderr
    again = run_recrawl("build", "--retry-unreachable", urls, "--workdir", "run", cwd=job.folder)
    assert (again.returncode, job.run.record.retry_unreachable) == (0, True)


@pytest.mark.parametrize(
    ("command", "code", "words"),
    [
        ("build a.txt --crawl-dealy 2", 2, "Did you mean --crawl-delay?"),
        ("build a.txt b.txt", 2, "b.txt is not expected"),
        ("build a.txt --urls b.txt", 2, "a.txt is not expected"),
        ("build --archives a.warc b.warc", 2, "Put a pattern in quotes"),
        ("analyze run", 2, "See recrawl analyze --help"),
        ("analyze .", 2, "Did you mean --workdir .?"),
        ("build a.txt", 1, "a.txt does not exist"),
        ("build a.txt --crawl-delay soon", 1, "crawl.delay is 'soon'"),
        ("import a.txt --undirected maybe", 1, "must be true or false"),
        ("export", 1, "is not a workdir"),
    ],
)
def test_a_mistake_gets_a_short_message(tmp_path, command, code, words):
    result = run_recrawl(*command.split(), cwd=tmp_path)
    assert (result.returncode, [*tmp_path.iterdir()]) == (code, [])
    assert words in result.stderr
    assert len(result.stderr.splitlines()) <= 2


@pytest.mark.slow
def test_a_stop_names_the_short_command_that_resumes(job, web):
    arguments = job.write_list(f"{A}{n}" for n in range(500)).command(delay=0.1)[1:]
    process = start(BIN / "recrawl", "build", *arguments, cwd=job.folder)
    wait_until(lambda: web.requested())
    process.send_signal(signal.SIGTERM)
    stopped = finish(process)
    assert stopped.returncode == -signal.SIGINT
    assert shlex.split(stopped.stderr.partition("To resume: ")[2]) == [
        "recrawl",
        "build",
        *map(str, arguments),
    ]
    resumed = run_recrawl("build", "--workdir", "run", "--crawl-delay", 0, cwd=job.folder)
    assert (resumed.returncode, len(job.results())) == (0, 500)
