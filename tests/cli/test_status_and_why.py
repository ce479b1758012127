"""`recrawl status` and `recrawl why`."""

import json
import re
from contextlib import closing

import pytest

from recrawl.cli import main
from recrawl.inspection.status import status
from recrawl.inspection.why import why
from tests.driving import ROOT, Job, finish, wait_until
from tests.simulated.server import Reply, Web, page, redirect, text

A = "http://a.example"


@pytest.mark.slow
def test_status_during_after_a_stop_and_at_the_end(job, web):
    job.defaults |= {"connect_to": "none", "allow_private": True, "ip_delay": 0.2, "delay": 0.1}
    process = job.write_list(f"http://{web.connect_to}/{n}" for n in range(500)).start()
    try:
        wait_until(lambda: len(web.log) > 8)
        during = status(job.workdir)
    finally:
        process.terminate()
        finish(process)
    assert "running: round 1" in during
    done, pending = (int(re.search(rf"{label} +(\d+)", during)[1]) for label in ("Done", "Pending"))
    assert done > 0
    assert done + pending == 500
    assert f"Outcomes   {done} gone" in during
    assert re.search(r"Rate +[\d.]+ pages/s\nTime left +about \dm", during)
    assert re.search(r"Checkpoint .* UTC, \ds ago", during)
    assert re.search(r"Hosts +127.0.0.1  4\d\d URLs left, at least 4\ds", during)
    assert re.search(r"Addresses +127.0.0.1  4\d\d URLs left, at least 1m", during)

    assert "stopped" in status(job.workdir)
    assert f"Done       {len(job.results())} URLs" in status(job.workdir)
    after = status(job.build(max_pages_per_host=1).workdir)
    assert re.search(r"finished.*Done +500 URLs \(100.0%\)\nPending +0\n.*0 nodes", after, re.S)


def test_status_as_json_has_the_manual_s_fields_in_every_state(job, web, capsys):
    manual = (
        (ROOT / "docs/reference/commands.md")
        .read_text()
        .partition("| Field |")[2]
        .partition("\n\n")[0]
    )
    names = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| (`.*?) \|", manual, re.M)))

    def shown():
        capsys.readouterr()
        assert main(["status", "--json", "--workdir", str(job.workdir.root)]) == 0
        fields = json.loads(capsys.readouterr().out)
        assert list(fields) == names
        assert fields["done"] == sum(fields["outcomes"].values())
        return fields

    web.pages[f"{A}/0.png"] = page()
    job.write_list(f"{A}/{n}.png" for n in range(200))
    process = job.start(delay=0.1, checks="on")
    try:
        wait_until(lambda: len(web.log) > 8)
        during = shown()
    finally:
        process.terminate()
        finish(process)
    assert (during["state"], during["network"], during["finished"]) == ("running", None, None)
    assert during["done"] + during["pending"] == 200
    assert min(during[name] for name in ("done", "pages_per_second", "seconds_left")) > 0

    stopped = shown()
    assert (stopped["state"], stopped["pages_per_second"]) == ("stopped", None)
    assert stopped["done"] == len(job.results())
    job.build(checks="on")
    after = shown()
    assert (after["state"], after["pending"]) == ("finished", 0)
    assert after["outcomes"] == {"ok": 1, "gone": 199}
    assert after["checks"] > 0
    assert after["network"]["nodes"] == 1
    assert "Done       200 URLs" in status(job.workdir)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    with closing(Web()) as web:
        web.pages |= {
            f"{A}/robots.txt": text("User-agent: *\nDisallow: /no"),
            f"{A}/": page("/old", "/no", "/unlisted", "/", "mailto:x", "/lost"),
            f"{A}/old": redirect("/older"),
            f"{A}/older": redirect("/new", 302),
            f"{A}/new": Reply(headers={"Content-Type": "image/png"}),
            f"{A}/loop": redirect("/loop"),
            f"{A}/down": Reply(status=503),
        }
        listed = [f"{A}/{path}" for path in ("", "old", "no", "loop", "down", "lost")]
        yield Job(tmp_path_factory.mktemp("job"), web).build([*listed, "gopher://x/\x1b[2J"])


@pytest.mark.parametrize(
    ("url", "phrases"),
    [
        (
            "HTTP://A.example#top",
            [
                "List       on the list",
                "Node       0",
                f"1 kept as edges: {A}/old",
                f"1 external, blocked: {A}/no",
                f"1 external, dead: {A}/lost",
                f"1 external, not on the list: {A}/unlisted",
                "1 not http or https",
                "1 to itself",
            ],
        ),
        (
            f"{A}/old",
            [
                f"301 to {A}/older which is redirect",
                f"302 to {A}/new which is ok",
                "1 link found, 1 edge",
            ],
        ),
        (f"{A}/new", ["not on the list", f"Led to by  {A}/older", "Links out  none (not_html)"]),
        (f"{A}/loop", ["a loop"]),
        (f"{A}/no", ["robots.txt forbids it; not requested", "Node       none"]),
        (f"{A}/down", ["3 attempts", "server_error (503)"]),
        (f"{A}/unlisted", ["never requested", "1 link found, 0 edges"]),
        ("www.a.example/old/", [f"Similar    {A}/old"]),
        ("gopher://x/\x1b[2J", ["line 7 was rejected: not_http"]),
        ("'; DROP \x1b", ["is no http or https URL"]),
    ],
)
def test_why(built, capsys, url, phrases):
    main(["why", url, "--workdir", str(built.workdir.root)])
    story = "".join(capsys.readouterr())
    assert [phrase for phrase in phrases if phrase not in story] == []
    assert "\x1b" not in story


def test_why_agrees_with_the_edges_when_redirects_are_merged(job, web):
    web.pages |= {f"{A}/": page("/1", "/to-1", "/2", "/to-2"), f"{A}/1": page(), f"{A}/2": page()}
    web.pages |= {f"{A}/to-{n}": redirect(f"/{n}") for n in (1, 2)}
    assert len(job.build(web.pages, network_redirects="merge").network()[1]) == 2
    assert "2 kept as edges" in why(job.workdir, f"{A}/")
