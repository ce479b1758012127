"""The view `listed`: every entry with its fate and the user's columns."""

import codecs
import csv
import datetime
import json
import random
from collections import Counter

import duckdb
import pandas
import pytest

import recrawl
from recrawl import terminal
from recrawl.cli.summary import summary
from recrawl.exchange.exports import export_step
from recrawl.inspection.why import why
from tests.analysis.test_stage import analysed
from tests.archives import writing
from tests.changes.texts import story, themed
from tests.driving import carry_out
from tests.explorer.conftest import explore  # noqa: F401
from tests.lists.test_lists import workbook
from tests.simulated.server import Reply, page, redirect, text

A, B = "http://a.example", "http://b.example"
OURS = "line, entry, url, fate, reason, final_url, final_status, node, similarity"


def own_columns(job):
    names = [name for name, *_ in job.sql("DESCRIBE listed")]
    assert ", ".join(names[:9]) == OURS
    return names[9:]


def cases(n):
    """For each entry as typed: what is served, its fate, its reason, and where it ends."""
    real = Reply(themed(story(n), title=f"Page {n}"))
    missing = Reply(f"<title>Page not found</title><h1>Page not found</h1><p>Sorry {n}")
    a, b, secure = f"{A}/{n}", f"{B}/{n}", f"https://a.example/{n}"
    return [
        (a, {a: real}, "alive", None, a),
        (f" HTTP://A.example/{n}#top", {a: real}, "alive", None, a),
        (a, {a: redirect(secure), secure: real}, "moved", "respelled", secure),
        (a, {a: redirect(f"{a}x"), f"{a}x": real}, "moved", "same_domain", f"{a}x"),
        (a, {a: redirect(b), b: real}, "moved", "other_domain", b),
        (f"{a}.html).", {f"{a}.html": real}, "moved", "punctuation", f"{a}.html"),
        (f"{a}_(x),", {f"{a}_(x)": real}, "moved", "punctuation", f"{a}_(x)"),
        (
            f"{a};",
            {f"{a};": redirect(f"{secure};"), secure: real},
            *("moved", "punctuation", secure),
        ),
        (f"{a}_Inc.", {f"{a}_Inc.": real}, "alive", None, f"{a}_Inc."),
        (f"{a}).", {}, "dead", "not_found", f"{a})."),
        (
            f"doi:10.1000/{n}",
            {f"https://doi.org/10.1000/{n}": redirect(b), b: real},
            *("moved", "other_domain", b),
        ),
        (a, {}, "dead", "not_found", a),
        (a, {a: redirect(b)}, "dead", "not_found", b),
        (a, {a: missing}, "dead", "soft_404", a),
        (a, {a: redirect(b), b: Reply(status=403)}, "unknown", "http_error", b),
        (a, {a: redirect(a)}, "unknown", "redirect_loop", a),
        (f"{A}/private/{n}", {}, "unknown", "robots_ban", f"{A}/private/{n}"),
        (f"{A}/skip/{n}", {}, "unknown", "excluded", f"{A}/skip/{n}"),
        (f"ftp://a.example/{n}", {}, "rejected", "not_http", None),
        ("n/a", {}, "rejected", "invalid_url", None),
        ("#N/A", {}, "rejected", "no_url", None),
        ("", {}, "rejected", "no_url", None),
    ]


def test_link_rot_by_year_is_one_query_and_equals_the_truth(job, web, explore):  # noqa: F811
    rng, kinds = random.Random(1), len(cases(0))
    entries = [cases(n)[n % kinds] for n in range(3 * kinds)]
    entries = rng.sample(entries + rng.choices(entries, k=30), len(entries) + 30)
    years = [rng.randint(2001, 2005) for _ in entries]
    web.pages[f"{A}/robots.txt"] = text("User-agent: *\nDisallow: /private")
    with (path := job.folder / "cited.csv").open("w", newline="") as file:
        (writer := csv.writer(file)).writerow(["Paper", "URL", "year"])
        for number, ((typed, served, *_), year) in enumerate(zip(entries, years, strict=True)):
            writer.writerow([f"#{number}", typed, year])
            web.pages |= served
    job.list = path
    job.build(network_identity="page", exclude_urls="/skip/", retries=0, accept_failures="true")

    rot = "SELECT year, fate, count(*) FROM listed GROUP BY ALL"
    truth = Counter((year, entry[2]) for entry, year in zip(entries, years, strict=True))
    assert {(year, fate): count for year, fate, count in job.sql(rot)} == truth
    assert job.sql("SELECT line, paper, entry, fate, reason, final_url FROM listed") == [
        (number + 2, f"#{number}", typed.strip() or None, *result)
        for number, (typed, _, *result) in enumerate(entries)
    ]
    nodes = "SELECT DISTINCT fate, final_url = nodes.url FROM listed LEFT JOIN nodes ON id = node"
    assert dict(job.sql(nodes)) == {"alive": True, "moved": True} | dict.fromkeys(
        ("dead", "unknown", "rejected")
    )

    analysed(job.workdir)
    get, report = explore(job.workdir), job.workdir.report_file.read_text()
    assert report.index("<h2") == report.index('<h2 id="fates"')
    for fate, count in Counter(entry[2] for entry in entries).items():
        assert f" {count}  {fate}" in summary(job.run)
        assert f"{count} are {fate}" in get("/").text
    for typed, _, fate, reason, _ in entries[:12]:
        if fate != "rejected":
            assert f"Fate {fate}{f' ({reason})' * bool(reason)}" in " ".join(
                why(job.workdir, typed).split()
            )


@pytest.mark.parametrize("identity", ["page", "url"])
def test_a_url_that_redirects_to_a_404_is_dead_everywhere(job, web, explore, identity):  # noqa: F811
    web.pages |= {f"{A}/": page(f"{B}/old"), f"{B}/old": redirect("/gone")}
    job.build(list(web.pages), network_identity=identity, network_redirects="merge")
    assert f"1 external, dead: {B}/old" in why(job.workdir, f"{A}/")
    get = explore(job.workdir)
    assert get("/site", name="b.example").all("#fates a") == ["dead (not_found)"]
    assert "1 external, dead" in get("/page", url=f"{A}/").text


ROWS = [[f"{A}/1", 2001, "007", "Müller, A."], [f"{A}/2", None, "1.10", 'a "b"']]
NAMES = ["url", "year", "code", "author"]


def as_csv(delimiter=",", encoding="utf-8"):
    frame = pandas.DataFrame(ROWS, columns=NAMES, dtype=object)
    return frame.to_csv(sep=delimiter, index=False, lineterminator="\r\n").encode(encoding)


@pytest.mark.parametrize(
    ("name", "content", "first_line"),
    [
        ("a.csv", as_csv(), 2),
        ("a.csv", as_csv(";", "utf-8-sig"), 2),
        ("a.txt", as_csv("\t", "utf-16"), 2),
        ("a.csv", b"Cited links\n\n" + as_csv().replace(b"\r\n", b",,\n"), 4),
        ("a.xlsx", workbook(cited=[NAMES, *ROWS]), 2),
        ("a.json", json.dumps([dict(zip(NAMES, row, strict=True)) for row in ROWS]).encode(), 1),
    ],
    ids=range(6),
)
def test_a_table_gives_its_columns_however_it_was_saved(job, web, name, content, first_line):
    web.pages[f"{A}/1"] = page()
    (job.folder / name).write_bytes(content)
    job.list = job.folder / name
    assert own_columns(job.build()) == NAMES[1:]
    found = job.sql(f"SELECT line - {first_line}, {', '.join(NAMES)} FROM listed")
    assert found == [(number, *row) for number, row in enumerate(ROWS)]


def entries_of(job, name, content):
    (job.folder / name).write_text(content)
    job.list = job.folder / name
    return job.begin().sql("SELECT * REPLACE (coalesce(entry, url) AS entry) FROM stored.entries")


@pytest.mark.parametrize(
    ("name", "content", "rows"),
    [
        (
            "a.txt",
            f"# Notes\n\nSee {A}/1 and {A}/2.\nnothing\nhttp://ann:secret@a.example/3\n"
            f"http:ann:secret@a.example/4\n{A}:81/@5\n",
            [
                (3, f"See {A}/1 and {A}/2.", f"{A}/1", None),
                (3, f"See {A}/1 and {A}/2.", f"{A}/2", None),
                (4, "nothing", None, "invalid_url"),
                (5, f"{A}/3", f"{A}/3", None),
                (6, "a.example/4", f"{A}/4", None),
                (7, f"{A}:81/@5", f"{A}:81/@5", None),
            ],
        ),
        (
            "a.txt",
            "10.1000/a#1\nDOI: 10.1000/(b)<c>\nAnn (2001). doi:10.1000/d.\n",
            [
                (1, "10.1000/a#1", "https://doi.org/10.1000/a%231", None),
                (2, "DOI: 10.1000/(b)<c>", "https://doi.org/10.1000/(b)%3Cc%3E", None),
                (3, "Ann (2001). doi:10.1000/d.", "https://doi.org/10.1000/d", None),
            ],
        ),
        ("a.csv", f"paper,cites\n10.1000/a,{A}/\n", [(2, f"{A}/", f"{A}/", None, "10.1000/a")]),
        (
            "a.csv",
            f"url,p,n,section\n{A}/,-0.50,NA,1.1\n{A}/,10.25,3,1.10\n",
            [
                (2, f"{A}/", f"{A}/", None, -0.5, None, "1.1"),
                (3, f"{A}/", f"{A}/", None, 10.25, 3, "1.10"),
            ],
        ),
        ("a.csv", f"url;p\n{A}/;-1,50\n", [(2, f"{A}/", f"{A}/", None, -1.5)]),
        ("a.txt", f'"url" "year"\n"1" "{A}/" 2001\n', [(2, f"{A}/", f"{A}/", None, 1, 2001)]),
        ("a.tsv", f"url\tyear\n{A}/\t2001\tx\n", [(2, f"{A}/", f"{A}/", None, 2001, "x")]),
        ("a.tsv", f"x\t{A}/\t1.5\n", [(1, f"{A}/", f"{A}/", None, "x", 1.5)]),
        (
            "a.jsonl",
            f'{{"url": "{A}/"}}\n' * 1001 + '{"url": null, "late": [1]}\n',
            [(n, f"{A}/", f"{A}/", None, None) for n in range(1, 1002)]
            + [(1002, None, None, "no_url", "[1]")],
        ),
        (
            "a.xml",
            f"<urlset><url><loc>{A}/2</loc></url><url><loc>{A}/1</loc></url></urlset>",
            [(1, f"{A}/2", f"{A}/2", None), (1, f"{A}/1", f"{A}/1", None)],
        ),
    ],
    ids=range(10),
)
def test_each_entry_has_its_line_and_its_text(job, name, content, rows):
    assert entries_of(job, name, content) == rows


def test_a_name_that_is_taken_gets_a_prefix_and_an_export_is_safe(job, web):
    header = 'address,Fate,line,title,title,,"=cmd","a""b",workdir,url'
    entries_of(job, "a.csv", f'{header}\n{A}/,x,1,=1+1,-2,@me,+1 555,"two\nlines",w,none\n')
    web.pages[f"{A}/"] = page()
    names = ["user_Fate", "user_line", "title", "title_2", "column6", "user_=cmd", 'a"b']
    names += ["user_workdir", "user_url"]
    assert own_columns(job.proceed()) == names

    exports = [export_step(None, "list"), export_step("parquet", "list")]
    as_text, typed = (export.files(carry_out([export], job.workdir))[0] for export in exports)
    with as_text.open(newline="", encoding="utf-8-sig") as file:
        header, row = csv.reader(file)
    assert (header[0], header[9:], as_text.read_bytes()[:3]) == ("line", names, codecs.BOM_UTF8)
    assert row[9:] == ["x", "1", "'=1+1", "-2", "'@me", "'+1 555", "two\nlines", "w", "none"]
    assert duckdb.read_parquet(str(typed)).fetchall() == job.sql("FROM listed")
    with duckdb.connect(job.with_database().workdir.database_file, read_only=True) as db:
        assert db.sql("FROM listed").fetchall() == job.sql("FROM listed")
    with pytest.raises(recrawl.RecrawlError, match="csv, parquet"):
        export_step("gexf", "list")


def test_a_new_column_reaches_the_view_without_a_request(job, web):
    web.pages[f"{A}/"] = page()
    job.build([f"{A}/"]).with_database()
    web.log.clear()
    job.list.write_text(f"url,year\n{A}/,2001\n")
    job.build().with_database()
    with duckdb.connect(job.workdir.database_file, read_only=True) as db:
        assert (db.sql("SELECT year FROM listed").fetchall(), web.log) == ([(2001,)], [])


def test_a_data_frame_keeps_its_rows_its_types_and_its_index(job, web, monkeypatch):
    monkeypatch.chdir(job.configure().folder)
    web.pages[f"{A}/1"] = page()
    day = datetime.datetime(2001, 2, 3)  # noqa: DTZ001
    columns = {"link": [f"{A}/1", None, f"{A}/2 {A}/1"], "seen": [day] * 3, "zip": ["1", "2", "3"]}
    columns["era"] = pandas.cut([1, 2, 3], [0, 5])
    recrawl.build(pandas.DataFrame(columns, pandas.Index([7, 8, 9], name="key")), "run")
    assert recrawl.sql("SELECT line, key, fate, seen, zip FROM listed", "run").fetchall() == [
        (1, 7, "alive", day, "1"),
        (2, 8, "rejected", day, "2"),
        (3, 9, "dead", day, "3"),
        (3, 9, "alive", day, "3"),
    ]
    assert recrawl.sql("SELECT DISTINCT era FROM listed", "run").fetchall() == [("(0, 5]",)]


def test_archives_with_and_without_a_list(job):
    records = [writing.page(f"{A}/1"), writing.answer(f"{A}/2", 301, Location="/3")]
    writing.save(job, "a.warc", [*records, writing.answer(f"{A}/3", 404)])
    query = "SELECT line, url, fate, reason, node FROM listed"
    assert writing.build(job, urls=[f"{A}/{n}" for n in (4, 2, 1)]).sql(query) == [
        (1, f"{A}/4", "unknown", "not_archived", None),
        (2, f"{A}/2", "dead", "not_found", None),
        (3, f"{A}/1", "alive", None, 0),
    ]
    assert writing.build(job).sql(query) == [
        (None, f"{A}/1", "alive", None, 0),
        (None, f"{A}/2", "dead", "not_found", None),
        (None, f"{A}/3", "dead", "not_found", None),
    ]


def test_a_sample_leaves_the_rest_unknown_and_an_unfinished_crawl_says_so(job, web, capsys):
    web.pages |= {f"{A}/{n}": page() for n in range(5)}
    job.write_list(list(web.pages)).begin(sample=2)
    terminal.show_messages()
    assert recrawl.sql("FROM listed", job.workdir.root).fetchall() == []
    assert "is empty until `recrawl build`" in capsys.readouterr().err
    found = job.proceed().sql("SELECT reason, count(*) FROM listed GROUP BY ALL")
    assert dict(found) == {None: 2, "not_fetched": 3}


def test_a_few_dois_among_the_urls_do_not_change_the_column(job):
    rows = "".join(f"{cited},{B}/\n" for cited in (f"{A}/1", "10.1000/x", f"{A}/2"))
    found = entries_of(job, "a.csv", f"url,archived\n{rows}")
    assert [url for _, _, url, *_ in found] == [f"{A}/1", "https://doi.org/10.1000/x", f"{A}/2"]


@pytest.mark.slow
def test_a_long_list_keeps_its_order_in_the_view_and_the_export(job):
    """Its table has several groups of rows, which DuckDB's threads read side by side."""
    numbers = [*range(150_000)]
    job.list = job.folder / "list.csv"
    job.list.write_text("url,n\n" + "".join(f"{A}/{n},{n}\n" for n in numbers))
    job.begin(partial=True).proceed()
    assert [n for (n,) in job.sql("SELECT n FROM listed")] == numbers
    carry_out([export_step("csv", "list")], job.workdir)
    [file] = job.workdir.export_files("list", "csv")
    assert pandas.read_csv(file)["n"].tolist() == numbers
