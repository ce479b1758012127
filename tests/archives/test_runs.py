"""A workdir of archives over time, and with everything else that a workdir can do."""

import json
import os
import shutil
import signal
import tarfile

import pytest

import recrawl
from recrawl import RecrawlError
from recrawl.archives import files, readings, steps
from recrawl.archives.choosing import CHOOSE_CAPTURES
from recrawl.archives.reader import Reader
from recrawl.archives.steps import ReadArchives
from recrawl.cli.status_json import status_as_json
from recrawl.cli.summary import summary
from recrawl.inspection.status import status
from recrawl.parsing.parser import Parser
from recrawl.runs.kinds import last_request
from recrawl.storage.workdir import Workdir
from tests.archives.writing import (
    A,
    build,
    choose,
    edges,
    fates,
    gzipped,
    http,
    page,
    record,
    request_of,
    save,
    wat,
)
from tests.driving import Job, finish, new_worker, run_luigi, run_recrawl, start_luigi, wait_until
from tests.graphs import imported
from tests.parsing.test_extractor import define, fields  # noqa: F401
from tests.parsing.test_parser import _FAULTY_PARSER
from tests.simulated import server
from tests.simulated.generated import GeneratedWeb
from tests.simulated.old_web import OldWeb
from tests.tasks.test_kills import _KILL_BEFORE, kill_at_request


@pytest.fixture
def reads(monkeypatch):
    """Returns the names of the files that were read since the last call."""
    names, read = [], Reader.read
    monkeypatch.setattr(
        Reader, "read", lambda self, f, step: names.append(f.path) or read(self, f, step)
    )
    return lambda: sorted(names.pop().rpartition("/")[2] for _ in [*names])


def ring(job, size):
    return [
        save(job, f"{n}.warc.gz", [page(f"{A}/{n}", f"/{(n + 1) % size}")]) for n in range(size)
    ]


def test_each_file_is_read_once_and_counts_from_then_on(job, reads):
    first, second, third = ring(job, 3)
    later = third.rename(job.folder / "later")
    (first.parent / "notes.txt").write_text("x")
    (first.parent / "._0.warc.gz").write_text("x")
    assert (len(edges(build(job))), reads()) == (1, ["0.warc.gz", "1.warc.gz"])
    assert request_of(job).is_fulfilled()

    first.unlink()
    shutil.copyfile(second, second.with_name("copy.warc.gz"))
    later.rename(third)
    assert not request_of(job, None).is_current()
    assert (len(edges(build(job, None))), reads()) == (3, ["2.warc.gz"])
    assert fates(job) == {"kept": 3}

    shutil.move(first.parent, job.folder / "moved [1]")
    save(job, "../moved [1]/2.warc.gz", [page(f"{A}/2")])
    build(job, "moved [1]")
    assert reads() == ["2.warc.gz"]
    save(job, "../moved [1]/2.warc.gz", [page(f"{A}/2", "/1", year=2021)])
    assert (f"{A}/2", f"{A}/1") in edges(build(job, "moved*/[0-9].*"))
    assert reads() == ["2.warc.gz"]
    assert "5 of 5 files read" in status(job.workdir)
    shown = json.loads(status_as_json(job.workdir))
    assert (shown["done"], shown["pending"], shown["archives"]) == (3, 0, {"files": 5, "read": 5})

    with pytest.raises(RecrawlError, match=r"read again, but .*0.warc.gz is gone"):
        build(job, None, store_text=True)
    assert request_of(job, None).is_fulfilled()


def test_only_a_file_that_begins_with_the_old_bytes_is_the_same_file(job, reads, monkeypatch):
    first, second, third, fourth, fifth = (page(f"{A}/{n}") for n in range(5))
    save(job, "batch.warc.gz", [first])
    save(job, "growing.warc", [second])
    choose(job)
    save(job, "batch.warc.gz", [third])
    save(job, "growing.warc", [second, fourth])
    assert fates(build(job)) == {"kept": 4}
    assert request_of(job).is_fulfilled()

    # An upgrade must not read another file in its place, even if that is not named.
    monkeypatch.setattr(readings.ReadFile, "logic", readings.ReadFile.logic + 1)
    save(job, "batch.warc.gz", [page(f"{A}/0", year=2021)])
    reads()
    assert fates(build(job, save(job, "other.warc", [fifth]))) == {"kept": 5}
    assert reads() == ["growing.warc", "other.warc"]


def test_damage_to_the_workdir_is_made_good(job, reads):
    ring(job, 2)
    network = build(job).workdir.network_file.read_bytes()
    [pages], _ = job.workdir.parts("pages"), reads()
    shutil.copyfile(pages, pages.with_name(pages.name.replace("00000", "00001")))
    assert not request_of(job).is_fulfilled()
    assert (len(build(job).results()), reads()) == (2, [])

    [pages] = job.workdir.parts("pages")  # Its name has its checksum, and its rows have no order.
    for path in (pages, min(job.workdir.readings.glob("*/*.parquet"))):
        path.write_bytes(path.read_bytes()[:-9])
    assert build(job).workdir.network_file.read_bytes() == network
    assert len(reads()) == 1


def test_a_reading_of_older_logic_is_made_again_or_else_kept(job, reads, monkeypatch):
    gone, _, third = ring(job, 3)
    later = third.rename(job.folder / "later")
    with monkeypatch.context() as older:
        older.setattr(readings.ReadFile, "logic", 1)
        build(job)
    for part in [*job.workdir.readings.glob("*/*.parquet")]:  # Its names had no size.
        receipt = part.with_name("receipt.json")
        receipt.write_text(receipt.read_text().replace(part.name, "00000.parquet"))
        part.rename(part.with_name("00000.parquet"))
    next(request_of(job).carry_out(new_worker(), claim=lambda *_: None))  # This run is stopped.
    gone.unlink()
    later.rename(third)
    reads()
    assert (len(edges(build(job))), reads()) == (3, ["1.warc.gz", "2.warc.gz"])


def test_a_damaged_file_is_named_with_the_offset(job, capsys):
    good, bad = gzipped([page(f"{A}/0", "/2")]), gzipped([page(f"{A}/1")])
    path = save(job, "a.warc", [good, bad[:99], gzipped([page(f"{A}/2")])])
    save(job, "b.warc", [b"<h1>403</h1>"])
    assert edges(build(job)) == {(f"{A}/0", f"{A}/2")}
    said = capsys.readouterr().err
    assert f"warning: {path} is damaged at offset {len(good)}" in said
    assert "b.warc gives nothing, as it holds no whole WARC or ARC record" in said
    assert "2 of 2 files are damaged" in summary(job.run)


def test_a_sound_copy_of_a_damaged_file_is_read(job, monkeypatch):
    monkeypatch.setattr(files, "_SAMPLE", 99)
    good = gzipped(page(f"{A}/{n}") for n in range(5))
    bad = good[:400] + bytes(99) + good[499:]
    for name, content in {"both/1": bad, "both/2": good, "bad/1": bad, "good/1": good}.items():
        save(job, f"{name}.warc", [content])
    assert len(build(job, "archives/both", into="both").results()) == 5
    assert len(build(job, "archives/bad", into="mended").results()) < 5
    (job.folder / "archives/bad/1.warc").unlink()
    assert len(build(job, "archives/good").results()) == 5


def test_a_folder_s_archives_are_found_and_its_other_files_are_named(job):
    names = ["a.WARC.gz.open", "b.warc.gz.1", "c.warc(1).gz", "../elsewhere/d.arc", "e.warc.cdx"]
    for name in names:
        save(job, name, [])
    folder = job.folder / "archives"
    (folder / "link").symlink_to(job.folder / "elsewhere")
    (folder / "loop").symlink_to(folder)
    found = files.find(str(folder))
    assert ([path.name[0] for path in found.archives], found.others) == (
        [*"abcd"],
        [folder / names[4]],
    )


def test_a_stopped_run_s_files_count_only_if_they_were_read(job):
    ring(job, 3)
    next(request_of(job).carry_out(new_worker(), claim=lambda *_: None))
    next(CHOOSE_CAPTURES.parts(job.run))[0].carry_out(job.workdir)
    save(job, "../other.warc", [page(f"{A}/other")])
    assert len(build(job, "other.warc").results()) == 2


def test_bad_requests_are_refused_by_their_cause(job):
    with tarfile.open(job.folder / "a.tar.gz", "w:gz") as tar:
        tar.add(job.folder / "ca.pem")
    refusals = {
        "none/*.warc": "names no file",
        "ca.pem": "no web archive",
        "a.tar.gz": "a tar file",
    }
    for archives, message in refusals.items():
        with pytest.raises(RecrawlError, match=message):
            build(job, archives)
        assert not job.workdir.root.exists()
    with pytest.raises(RecrawlError, match="must be one path"):
        recrawl.build(archives=["a.warc"])
    with pytest.raises(RecrawlError, match="holds no whole WARC"):
        build(job, save(job, "../empty.warc", []))
    [path] = ring(job, 1)
    assert fates(build(job)) == {"kept": 1}
    with pytest.raises(RecrawlError, match="holds a network from web archives"):
        imported(job.folder, "0 1")
    with pytest.raises(RecrawlError, match=r"it is a web archive.*Give it to --archives"):
        build(job, urls=path)
    job.workdir = Workdir(job.folder / "crawl")
    with pytest.raises(RecrawlError, match="holds a crawl"):
        build(job.write_list([A]).begin())


def test_an_extractor_that_is_mended_reads_the_files_again(job, define):  # noqa: F811
    ring(job, 2)
    with pytest.raises(RecrawlError, match="has failed on every page"):
        build(job, extractor=define("1 / 0"))
    build(job, extractor=define("return {'bytes': len(page.body)}"))
    assert fields(job) == {f"{A}/{n}": {"bytes": 18} for n in range(2)}


def test_an_edited_extractor_reads_the_files_again(job, define):  # noqa: F811
    original = page(f"{A}/0", Record_ID="<a>")
    path = save(job, "a.warc", [original, record("revisit", f"{A}/1", Refers_To="<a>")])
    build(job, extractor=define("return {'n': 1}"))
    define("return {'n': 1}  # A comment is no edit.")
    assert request_of(job).is_current()
    define("return {'n': 2}")
    assert last_request(job.workdir, {}).is_current()
    assert not request_of(job).is_current()
    assert fields(build(job)) == {f"{A}/{n}": {"n": 2} for n in range(2)}

    path.unlink()
    define("return {'n': 3}")
    with pytest.raises(RecrawlError, match=r"has been edited.*a.warc is gone"):
        build(job)
    define("return {'n': 2}")
    assert request_of(job).is_fulfilled()


def test_a_page_without_a_fingerprint_is_unchanged_only_on_evidence(job):
    def cut(url, text, **more):
        return record("response", url, http(text, Content_Length=None), Truncated="length", **more)

    def entry(digest=None, **headers):
        return lambda url: wat(url, digest=digest, headers=headers)

    cases = [
        (entry("sha1:A"), entry("sha1:B"), "changed"),
        (entry("sha1:A", ETag="1"), entry("SHA1:a", ETag="2"), "unchanged"),
        (entry("sha1:A"), entry("sha256:B"), "unknown"),
        (entry(), entry(), "unknown"),
        (entry(ETag="1"), entry(ETag="1"), "unchanged"),
        (entry(ETag="1"), entry(ETag="2"), "changed"),
        (lambda url: page(url, "/x", Payload_Digest="sha1:A"), entry("sha1:A"), "unchanged"),
        (lambda url: cut(url, "a</html>"), lambda url: cut(url, "b</html>"), "changed"),
        (lambda url: cut(url, "a"), lambda url: cut(url, "b"), "unknown"),
        (page, page, "unchanged"),
    ]
    for side in (0, 1):
        save(job, f"{side}/a.warc", [case[side](f"{A}/{n}") for n, case in enumerate(cases)])
    build(job, "archives/1", previous=build(job, "archives/0").workdir.root, into="later")
    assert job.sql("SELECT change FROM page_changes ORDER BY url") == [case[2:] for case in cases]
    assert "3 changed, 4 unchanged, 3 unknown" in summary(job.run)


def test_it_serves_as_the_previous_crawl_of_the_web_and_of_other_dates(job, web):
    records = [page(f"{A}/same", "/changed"), page(f"{A}/changed", "/same"), page(f"{A}/gone")]
    save(job, "a.warc", [*records, page(f"{A}/new", "/same", year=2025)])
    then = build(job, archive_until=2020).workdir.root
    web.pages |= {f"{A}/same": server.page("/changed"), f"{A}/changed": server.page()}
    now = Job(job.folder / "now", web)
    now.list = None
    assert dict(now.build(previous=then).sql("SELECT url, change FROM page_changes")) == {
        f"{A}/same": "unchanged",
        f"{A}/changed": "changed",
        f"{A}/gone": "removed",
    }
    build(job, previous=then, into="later")
    assert job.sql("FROM edge_changes") == [(f"{A}/new", f"{A}/same", "added")]


def assert_same_from_own_files(job, **given):
    crawled, expected = job.workdir, edges(job)
    given = {"network_identity": job.run.settings.network.identity} | given
    build(job, crawled.root, job.list, into="copy", **given)
    assert edges(job) == expected
    assert job.workdir.network_file.read_bytes() == crawled.network_file.read_bytes()


def test_a_crawl_s_own_files_give_its_network(job, web):
    (model := GeneratedWeb(seed=3, size=200)).serve_on(web)
    flaky, cookie = "http://flaky.example/", "http://cookie.example/"
    web.pages[flaky] = server.in_turn(server.Reply(status=503), server.page(cookie))
    web.pages[cookie] = lambda request: (
        server.page(flaky) if "Cookie" in request.headers else server.redirect("/set")
    )(request)
    web.pages[f"{cookie}set"] = server.redirect("/", **{"Set-Cookie": "a=b"})
    job.build([*model.listed, flaky, cookie], warc=True, retries=1)
    assert {(flaky, cookie), (cookie, flaky)} <= edges(job)
    assert_same_from_own_files(job)


def test_they_also_give_its_network_of_pages(job, web):
    (old := OldWeb(1)).serve_on(web)
    job.build(old.listed, warc=True, network_identity="page", retries=0)
    assert_same_from_own_files(job, network_identity="page")


def start(job, *flags, **options):
    flags = ("--archives", "archives", "--workdir", job.workdir.root, *flags)
    return start_luigi(*flags, cwd=job.folder, **options)


@pytest.mark.parametrize("name", ["a.warc", "a.warc.gz"])
def test_each_page_is_a_sign_of_life_although_many_are_read_at_once(job, monkeypatch, name):
    events, read_page = [], Parser.read
    monkeypatch.setattr(steps, "_BEAT_EVERY", 0)
    monkeypatch.setattr(Parser, "read", lambda *given: events.append("p") or read_page(*given))
    monkeypatch.setattr(ReadArchives.perform, "__defaults__", (lambda: events.append("."),))
    save(job, name, [page(f"{A}/{n}") for n in range(5)])
    build(job)
    assert "p.p.p.p.p." in "".join(events)


KILLS = [
    "os.rename /run/checkpoints/readings/",
    "os.rename /run/tables/pages/",
    "os.rename /run/checkpoints/captures.json",
]


@pytest.mark.slow
def test_kills_of_the_crawl_and_of_the_reading_change_no_byte(job, web):
    model = GeneratedWeb(seed=7, size=300)
    model.serve_on(web)
    job.write_list(model.listed).workdir = crawled = Workdir(job.folder / "archives")
    for number in (80, 200):
        kill_at_request(job, web, number, "--workers", 2, warc=True, retries=0)
    job.build(warc=True, retries=0)
    web.log.clear()

    job.workdir = Workdir(job.folder / "run")
    (job.folder / "sitecustomize.py").write_text(_KILL_BEFORE)
    for step in KILLS:
        variables = {"PYTHONPATH": str(job.folder), "KILL_BEFORE": step}
        flags = ["--urls", job.list, "--workers", 2, "--network-identity", "url"]
        killed = finish(start(job, *flags, variables=variables))
        assert killed.returncode == -signal.SIGKILL, killed.stderr
    last = run_luigi("--workdir", "run", cwd=job.folder)
    assert (last.returncode, "Reading" in last.stderr) == (0, False), last.stderr
    assert job.workdir.network_file.read_bytes() == crawled.network_file.read_bytes()
    assert not web.log


@pytest.mark.slow
def test_a_page_that_kills_its_reader_fails_alone(job):
    (job.folder / "sitecustomize.py").write_text(
        _FAULTY_PARSER.format(fault="os.kill(os.getpid(), 9)", once=False)
    )
    save(job, "a.warc", [page(f"{A}/0"), page(f"{A}/bad", head="poison"), page(f"{A}/1")])
    result = finish(start(job, variables={"PYTHONPATH": str(job.folder)}))
    assert (result.returncode, result.stderr.count("died or stalled")) == (0, 1), result.stderr
    assert [url for url, (outcome, _) in job.results().items() if outcome != "ok"] == [f"{A}/bad"]
    assert len(job.network()[0]) == 2


# Each reader says that it has begun, and then waits for a word to go on.
_WAITING = """
import os, sys, time

def watch(event, arguments):
    if event == "open" and "/readings/parsing/" in str(arguments[0]):
        open(f"begun-{os.getpgid(0)}", "w").close()
        while not os.path.exists("go"):
            time.sleep(0.01)

sys.addaudithook(watch)
"""


@pytest.mark.slow
def test_machines_share_the_files_and_take_over_from_a_dead_one(job, cluster):
    ring(job, 12)
    (job.folder / "sitecustomize.py").write_text(_WAITING)
    variables = {"PYTHONPATH": str(job.folder)}
    for _ in range(2):
        cluster.processes.append(start(job, "--scheduler-url", cluster.url, variables=variables))
    wait_until(lambda: len([*job.folder.glob("begun-*")]) == 2)
    os.killpg(cluster.processes[0].pid, signal.SIGKILL)
    (job.folder / "go").touch()
    result = finish(cluster.processes[1])
    assert result.returncode == 0, result.stderr
    assert (len(edges(job)), len(job.workdir.manifest().runs)) == (12, 1)


@pytest.mark.slow
def test_the_later_tasks_work_on_it(job):
    words = "<title>Sky</title><p>The telescope on the hill looks at the stars every night."
    save(job, "a.warc.gz", [page(f"{A}/0", "/1", head=words), page(f"{A}/1", "/0")])
    given = {"crawl.store_text": True, "archive.until": 2020}
    with recrawl.build(
        archives=job.folder / "archives", workdir=job.workdir.root, settings=given
    ) as net:
        assert net.num_edges == 2
    for task in ("AnalyzeNetwork", "BuildIndex"):
        result = run_luigi("--workdir", "run", cwd=job.folder, task=task)
        assert result.returncode == 0, result.stderr
    assert "latest capture until 2020" in job.workdir.report_file.read_text()
    assert f"{A}/0" in run_recrawl("search", "--workdir", "run", "telescope", cwd=job.folder).stdout
    refused = run_luigi("--workdir", "run", "--sample", 5, cwd=job.folder)
    assert (refused.returncode, "asks no site" in refused.stderr) == (1, True)


def test_the_settings_of_a_crawl_do_not_keep_a_new_workdir_from_reading_archives(job):
    save(job.configure(), "a.warc", [page(f"{A}/")])
    result = run_luigi("--archives", "archives", "--workdir", "run", cwd=job.folder)
    assert result.returncode == 0, result.stderr
