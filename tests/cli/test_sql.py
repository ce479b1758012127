"""`recrawl sql`, and crawl.duckdb in a stock DuckDB."""

import csv
import json
import signal
import subprocess
import time
from contextlib import closing
from functools import partial

import duckdb
import pytest

from recrawl.cli import main
from recrawl.crawl.lane import recorder
from tests.driving import BIN, Job, finish, wait_until
from tests.runs.test_previous import next_job
from tests.simulated.server import Reply, Web, page, redirect

A = "http://a.example/"
TITLE = "=1+1 \x1b[2J\x9b\"é'"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    with closing(Web()) as web:
        web.pages[A] = Reply(f"<meta charset=utf-8><title>{TITLE}</title>")
        return Job(tmp_path_factory.mktemp("job"), web).build([A])


@pytest.fixture
def sql(built, capsys):
    def run(*arguments):
        code = main(["sql", "--workdir", str(built.workdir.root), *arguments])
        return code, *capsys.readouterr()

    return run


def test_a_table_shows_control_codes_as_text(sql):
    assert sql("SELECT status, title, NULL AS x FROM pages")[1].splitlines() == [
        "status  title                x",
        "------  -------------------  ----",
        "   200  =1+1 \\x1b[2J\\x9b\"é'  NULL",
    ]


def test_csv_holds_no_formula(sql):
    out = sql("SELECT title, -1 AS n FROM pages", "--format", "csv")[1]
    assert list(csv.reader(out.split("\r\n")[:-1])) == [["title", "n"], [f"'{TITLE}", "-1"]]


def test_json_lines_are_exact(sql):
    out = sql("SELECT title, status FROM pages", "--format", "jsonl")[1]
    assert json.loads(out) == {"title": TITLE, "status": 200}
    assert out.strip().isprintable()


@pytest.mark.parametrize(
    "query", ["FROM range(5000);", "DESCRIBE edges", "SELECT 1 a, 2 a", "SHOW TABLES"]
)
def test_any_statement_prints_all_its_rows(sql, built, query):
    assert len(sql(query)[1].splitlines()) == 2 + len(built.sql(query))


@pytest.mark.parametrize(
    "query", ["SELECT nope FROM pages", "SELEKT", "SELECT title::INT FROM pages"]
)
def test_a_bad_query_is_a_message(sql, query):
    code, out, err = sql(query)
    assert (code, out, err[:7]) == (1, "", "error: ")
    assert "\x1b" not in err


def test_a_query_cannot_change_the_views(sql):
    assert sql("DROP VIEW edges")[0] == sql("FROM edges")[0] == 0


def test_a_directory_that_is_no_workdir(tmp_path, capsys):
    assert main(["sql", "FROM pages", "--workdir", str(tmp_path)]) == 1
    assert "is not a workdir" in capsys.readouterr().err


def test_an_open_reader_sees_the_crawl_grow_and_never_blocks_it(job, web, monkeypatch):
    monkeypatch.setattr(recorder, "SEAL_AFTER", (0.1, 0.1))
    job.write_list(urls := [f"{A}{n}" for n in range(8)]).begin().with_database()
    with duckdb.connect(job.workdir.database_file, read_only=True) as db:

        def counts(view):
            return db.execute(f"SELECT count(*) FROM {view}").fetchone()[0]

        def answer(request):
            if len(web.requested()) == 4:
                wait_until(lambda: counts("pages"))
                midway.extend(map(counts, ["pages", "nodes", "edges"]))
            Reply()(request)

        midway = []
        web.pages |= dict.fromkeys(urls, answer)
        job.build(timeout=100)
        assert 0 < midway[0] < 4
        assert midway[1:] == [0, 0]
        assert (counts("pages"), counts("nodes")) == (8, 8)


@pytest.mark.parametrize("table", ["pages", "previous"])
def test_a_stock_duckdb_does_not_hold_the_pages_in_memory(job, web, table):
    web.pages[A] = page("/b")
    job.build([A])
    if table == "previous":
        job = next_job(job, web).build([A], previous=job.workdir.root, max_age="1d")
    [part] = job.with_database().workdir.parts(table)
    large = "repeat('x', 1000) || range"
    rows = f"SELECT page.* REPLACE ({large} AS title, [{large}] AS links) FROM page, range(200000)"
    with duckdb.connect() as db:
        db.execute(f"CREATE TABLE page AS FROM '{part}'")
        db.execute(f"COPY ({rows}) TO '{part}' (ROW_GROUP_SIZE 2048)")
    limits = {"memory_limit": "100MB", "temp_directory": "", "threads": 1}
    with duckdb.connect(job.workdir.database_file, config=limits) as db:
        db.execute("CREATE TEMP TABLE mine AS SELECT url FROM urls")
        for rows in (
            "pages",
            "links",
            "pages JOIN mine USING (url)",
            "mine JOIN pages USING (url)",
        ):
            assert len(db.sql(f"FROM {rows} LIMIT 5").fetchall()) == 5


def test_a_stock_duckdb_gives_a_large_table_in_its_order(job, web):
    [part] = job.build([A]).with_database().workdir.parts("edges")
    with duckdb.connect(job.workdir.database_file, config={"threads": 4}) as db:
        rows = "SELECT range AS source, (hash(range) >> 1)::BIGINT AS target FROM range(3000000)"
        db.execute(f"COPY ({rows}) TO '{part}'")
        assert db.execute("FROM edges").df()["source"].is_monotonic_increasing


def test_broken_links_have_their_source_and_their_cause(job, web):
    web.pages |= {
        A: page("/closed", "/down", "/loop", "/moved", "/fine", "/unlisted"),
        f"{A}closed": Reply(status=403),
        f"{A}down": Reply(status=500),
        f"{A}loop": redirect("/loop"),
        f"{A}moved": redirect("/lost"),
        f"{A}fine": redirect("/"),
    }
    assert job.build(web.pages).sql("FROM broken_links ORDER BY target_url") == [
        (A, f"{A}closed", f"{A}closed", "failed", "http_error", 403),
        (A, f"{A}down", f"{A}down", "unreachable", "server_error", 500),
        (A, f"{A}loop", None, "failed", "redirect_loop", None),
        (A, f"{A}moved", f"{A}lost", "gone", "not_found", 404),
    ]


@pytest.mark.slow
def test_ctrl_c_stops_a_long_query(built, tmp_path):
    endless = f"""
        COPY (SELECT 1) TO '{tmp_path / "begun"}';
        SELECT sum(hash(a.range + b.range)) FROM range(10_000_000) a, range(10_000_000) b
    """
    command = [BIN / "recrawl", "sql", endless, "--workdir", built.workdir.root]
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A background job ignores it.
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed)
    wait_until((tmp_path / "begun").exists)
    time.sleep(0.5)  # So that the signal meets the query itself.
    process.send_signal(signal.SIGINT)
    result = finish(process, timeout=30)
    assert (result.returncode, result.stderr) == (130, "")
