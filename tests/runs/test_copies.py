"""People copy workdirs, lay one copy over another, move them and write into them."""

import os
import shutil
import subprocess
from collections import Counter

import duckdb
import pytest

from recrawl import RecrawlError
from recrawl.runs.kinds import last_request
from recrawl.storage.workdir import Workdir
from tests.analysis.test_stage import analysed
from tests.archives import writing
from tests.crawl.lane.test_content import archived
from tests.driving import Job, run_luigi, run_recrawl, slow, wait_until
from tests.simulated.server import page, text
from tests.tasks.test_kills import kill_at_request

A = "http://a.example"
_DRAFTS = shutil.ignore_patterns("*.draft")  # They come and go as it is copied.


def chain(web, size):
    pages = {f"{A}/{n}": page(f"/{n + 1}") for n in range(size)}
    web.pages |= pages
    return list(pages)


def copy(source, target):
    target.workdir.root.mkdir(exist_ok=True)
    subprocess.run(["cp", "-r", f"{source.workdir.root}/.", target.workdir.root], check=True)
    return target


def archived_pages(job):
    return Counter(url for url, status, *_ in archived(job.workdir) if status == "200")


@pytest.mark.slow
@pytest.mark.parametrize("is_early_on_top", [False, True])
def test_an_early_and_a_late_copy_in_one_folder_lose_nothing(job, web, is_early_on_top):
    urls = chain(web, 60)
    early, both = (Job(job.folder / name, web).write_list(urls) for name in ("early", "both"))

    def copy_in_mid_crawl(_request):
        if len(web.log) == 15:
            wait_until(lambda: any(p.stat().st_size for p in job.workdir.rounds.glob("*/*.gz")))
            shutil.copytree(job.workdir.root, early.workdir.root, ignore=_DRAFTS)

    web.stand_in = copy_in_mid_crawl
    job.build(urls, warc="true")
    for source in (job, early) if is_early_on_top else (early, job):
        copy(source, both)
    web.log.clear()
    result = both.luigi("--workers", 2, delay=0.01)
    assert result.returncode == 0, result.stderr
    assert both.network() == job.network()
    assert both.results() == job.results()
    assert archived_pages(both) == archived_pages(job)
    assert not web.requested()


@pytest.mark.slow
def test_two_copies_that_each_went_on_crawling_can_meet(job, web):
    urls = chain(web, 40)
    kill_at_request(job.write_list(urls), web, 15, warc="true")
    other = copy(job, Job(job.folder / "other", web).write_list(urls))
    network, records = job.build().network(), archived_pages(job)
    copy(other.build(), job).build()
    assert job.network() == network
    assert job.results() == dict.fromkeys(urls, ("ok", "html"))
    assert archived_pages(job) > records


@pytest.mark.slow
def test_an_old_copy_s_ranks_never_meet_a_new_network(job, web):
    chain(web, 4)
    old = Job(job.folder / "old", web).build([f"{A}/0"], depth=1)
    analysed(old.workdir)
    copy(copy(old, job).write_list([f"{A}/0"]).build(depth=3), old)
    assert old.luigi().returncode == 0
    assert old.sql("SELECT count(*), (SELECT count(*) FROM ranks) FROM nodes") == [(4, 0)]


@pytest.mark.parametrize("other", ["list", "crawl of the list", "archives"])
def test_another_crawl_that_is_copied_over_one_is_refused(job, web, other):
    urls = chain(web, 4)
    source = Job(job.folder / "other", web)
    if other == "archives":
        writing.save(source, "a.warc", [writing.page(urls[0])])
        writing.build(source)
    else:
        source.build(urls[2:] if other == "list" else urls[:2])
    copy(source, job.build(urls[:2]))
    files = {path: path.stat().st_mtime_ns for path in job.workdir.root.rglob("*")}
    with pytest.raises(RecrawlError, match=r"two different crawls.*copied over another"):
        last_request(job.workdir, {})
    with pytest.raises(RecrawlError, match="two different crawls"):
        Job(job.folder / "new", web).build(urls, previous=job.workdir.root)
    assert {path: path.stat().st_mtime_ns for path in job.workdir.root.rglob("*")} == files


@pytest.mark.slow
def test_warc_names_never_repeat(job, web):
    urls = chain(web, 4)
    job.build(urls[:1], warc="true", depth=1)
    (job.workdir.checkpoints / "round.json").unlink()
    assert archived_pages(job.build(depth=3)) == Counter(urls)
    other = Job(job.folder / "other", web).build(urls[:1], warc="true", depth=3)
    assert not [path for path in job.workdir.warcs.iterdir() if any(other.folder.rglob(path.name))]


@pytest.mark.slow
def test_the_pages_of_a_cut_or_lost_warc_can_be_fetched_again(job, web):
    urls = chain(web, 10)
    [path] = job.build(urls, warc="true").workdir.warcs.iterdir()
    os.truncate(path, path.stat().st_size - 1000)
    assert archived_pages(job.build()) == Counter(urls)
    assert 10 < len(web.requested()) < 15

    path.unlink()
    condition = f"warc_file = '{path.name}'"
    assert f'--refetch "{condition}"' in job.luigi().stderr
    assert archived_pages(job.build(refetch=condition)) == Counter(urls)
    assert "archive" not in job.luigi().stderr


def test_a_warc_that_is_cut_in_a_record_of_no_page_is_made_valid(job, web, capsys):
    web.pages[f"{A}/robots.txt"] = text("User-agent: *\nDisallow: /")
    [path] = job.build([f"{A}/"], warc="true").workdir.warcs.iterdir()
    os.truncate(path, path.stat().st_size - 10)
    assert not job.request.is_fulfilled()
    assert list(archived(job.build().workdir)) == []
    assert f"{path} is cut short" in capsys.readouterr().err


@pytest.mark.parametrize("kind", ["TABLE mine AS SELECT 42", slow("VIEW mine AS SELECT 42")])
def test_what_a_user_makes_in_crawl_duckdb_is_never_lost(job, web, kind, capsys):
    job.build(chain(web, 2)).with_database()
    with duckdb.connect(job.workdir.database_file) as db:
        db.execute(f"CREATE {kind}")

    def mine(path):
        with duckdb.connect(path, read_only=True) as db:
            return db.execute("FROM mine").fetchall()

    assert mine(job.build(network_links="cross-site").with_database().workdir.database_file) == [
        (42,)
    ]
    moved = Job(job.folder / "moved", web).write_list(web.pages)
    shutil.move(job.workdir.root, moved.workdir.root)
    assert moved.build().with_database().sql("SELECT count(*) FROM nodes") == [(2,)]
    assert "It is kept as crawl-saved-1.duckdb" in capsys.readouterr().err
    assert mine(moved.workdir.root / "crawl-saved-1.duckdb") == [(42,)]


def test_plain_duckdb_does_not_show_the_original_s_data_as_a_copy_s(job, web, monkeypatch):
    other = copy(job.build(chain(web, 2)).with_database(), Job(job.folder / "other", web))

    def nodes(path):
        with duckdb.connect(path, read_only=True) as db:
            return db.execute("SELECT count(*) FROM nodes").fetchone()[0]

    with duckdb.connect(other.workdir.database_file, read_only=True) as db:
        for query in (
            *("count(*) FROM edges", "* FROM links LIMIT 1", "max(line) FROM listed"),
            *("url FROM nodes WHERE id = 1", f"title FROM pages WHERE url = '{A}/0'"),
            "url FROM edges JOIN nodes ON id = target ORDER BY url LIMIT 1",
        ):
            with pytest.raises(duckdb.Error, match="this is a copy"):
                db.sql(f"SELECT {query}").fetchall()
    (job.folder / "link").symlink_to(job.workdir.root)
    monkeypatch.chdir(job.workdir.tables)
    assert nodes("../crawl.duckdb") == nodes(job.folder / "link/crawl.duckdb") == 2
    assert run_recrawl("sql", "SELECT 1", "--workdir", other.workdir.root).returncode == 0
    assert nodes(other.workdir.database_file) == 2


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("what?", "question mark"),
        ("a\\b", "backslash"),
        (os.fsdecode(b"caf\xe9"), "not UTF-8"),
        ("s3://bucket/run", "looks like a URL"),
    ],
)
@pytest.mark.slow
def test_a_path_that_cannot_work_is_refused_before_anything_is_written(job, web, name, cause):
    before = set(job.write_list([f"{A}/"]).folder.iterdir())
    flags = ["--urls", job.list, "--crawl-connect-to", web.connect_to]
    result = run_luigi(*flags, "--workdir", name, cwd=job.folder)
    assert (result.returncode, "Traceback" in result.stderr) == (1, False)
    assert cause in result.stderr
    assert set(job.folder.iterdir()) == before


def test_any_other_path_works(job, web):
    job.workdir = Workdir(job.folder / 'it\'s "é" *[a-z]{1,2} #%20 $x k=v;' / ".run.parquet")
    assert job.build(urls := chain(web, 2)).network() == (urls, [(0, 1)])
    assert job.sql("SELECT count(*) FROM links") == [(2,)]
