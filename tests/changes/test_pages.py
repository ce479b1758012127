"""A page stays the same page when its URL changes, and along a chain of workdirs."""

import pytest

import recrawl
from recrawl.archives.reader import Reader
from recrawl.cli import main
from recrawl.cli.summary import summary
from recrawl.storage import querying
from tests.analysis.test_stage import analysed
from tests.archives import writing
from tests.changes.texts import story, themed
from tests.driving import Job
from tests.simulated.server import Reply, redirect

A, B, SECURE = "http://a.example", "http://b.example", "https://www.a.example"
CHANGES = "SELECT url, change, previous_url, similarity FROM page_changes"
identities = pytest.mark.parametrize("identity", ["page", "url"])


def body(name, *hrefs, **options):
    return themed(story(name), *hrefs, **{"title": name} | options)


def archived(job, year, pages, previous=None, **given):
    records = [writing.answer(url, body=text, year=year) for url, text in pages.items()]
    writing.save(job, f"{year}/a.warc", records)
    old = previous and job.folder / str(previous)
    return writing.build(job, f"archives/{year}", previous=old, into=str(year), **given)


def refreshed(job, web, urls, **given):
    return Job(job.folder / "new", web).build(urls, previous=job.workdir.root, retries=0, **given)


def ids(job):
    return dict(job.sql("SELECT url, stable_id FROM nodes"))


@identities
def test_the_pages_at_the_end_of_the_redirects_are_compared(job, web, identity):
    then = {f"{A}/{name}": body(name, "same") for name in ("same", "theme", "text", "gone")}
    archived(job, 2016, then, network_identity=identity)
    web.pages |= {url: redirect(url.replace(A, SECURE)) for url in then} | {
        f"{SECURE}/same": Reply(then[f"{A}/same"]),
        f"{SECURE}/theme": Reply(body("theme", "same", theme=1)),
        f"{SECURE}/text": Reply(body("other", "same")),
    }
    now = refreshed(job, web, list(then), network_identity=identity)
    assert now.sql(CHANGES) == [
        (f"{A}/gone", "removed", f"{A}/gone", None),
        (f"{SECURE}/same", "unchanged", f"{A}/same", 1),
        (f"{SECURE}/text", "changed", f"{A}/text", pytest.approx(0, abs=0.1)),
        (f"{SECURE}/theme", "changed", f"{A}/theme", 1),
    ]
    assert [round(it or 0) for (it,) in now.sql("SELECT similarity FROM listed")] == [1, 1, 0, 0]
    assert ids(now)[f"{SECURE}/same"] == ids(job)[f"{A}/same"]
    assert len({*ids(now).values()}) == len(ids(now))
    assert "texts: 2 the same, 0 edited, 0 mostly new, 1 replaced" in summary(now.run)
    if identity == "page":
        assert now.sql("FROM edge_changes") == [(f"{A}/gone", f"{A}/same", "removed")]


@identities
def test_two_archives_without_redirects_match_page_for_page(job, identity):
    def edition(origin, names, **links):
        return {
            f"{origin}/{path}": body(name, *links.get(name, ())) for path, name in names.items()
        }

    old = {"": "home", "a/index.html": "a", "v1/b.html": "b", "?p=7": "c", "d": "d", "v1/x": "x"}
    new = {"": "home", "a/": "a", "v2/b.html": "b", "2016/title": "c", "e": "e", "v2/x": "y"}
    then = edition(A, old, home=["a/index.html", "v1/b.html", "d"], a=["/", "/?p=7"])
    now = edition(SECURE, new, home=["a/", "v2/b.html", "e"], a=["/2016/title"])
    archived(job, 2016, then | {f"{B}/": body("elsewhere")}, network_identity=identity)
    archived(job, 2019, now, previous=2016)
    pairs = job.sql("SELECT previous_url, url FROM page_changes WHERE similarity = 1")
    assert sorted(pairs) == sorted([*zip(then, now, strict=True)][:4])
    assert job.sql("SELECT url, change FROM page_changes WHERE similarity IS NULL") == [
        *((f"{A}/d", "removed"), (f"{A}/v1/x", "removed"), (f"{B}/", "not_asked")),
        *((f"{SECURE}/e", "added"), (f"{SECURE}/v2/x", "added")),
    ]
    assert sorted(job.sql("FROM edge_changes")) == [
        (f"{A}/", f"{A}/d", "removed"),
        (f"{A}/a/index.html", f"{A}/", "removed"),
        (f"{SECURE}/", f"{SECURE}/e", "added"),
    ]


def test_pages_that_are_alike_or_are_sent_to_one_place_stay_apart(job, web):
    def item(number):
        return Reply(themed(story("terms") + story(number, paragraphs=[0]), title="Shop"))

    web.pages |= {f"{A}/item/{n}": item(n) for n in (1, 2)}
    web.pages |= {f"{A}/{name}": Reply(body(name)) for name in ("x", "y")}
    job.build(urls := list(web.pages), network_identity="page")
    del web.pages[f"{A}/item/1"]
    web.pages |= {f"{A}/item/3": item(3), f"{B}/blog": Reply(body("blog"))}
    web.pages |= {f"{A}/{name}": redirect(f"{B}/blog") for name in ("x", "y")}
    now = refreshed(job, web, [*urls, f"{A}/item/3"], network_identity="page")
    assert now.sql("SELECT url FROM page_changes WHERE url <> previous_url") == []
    assert now.sql("SELECT similarity < 0.1 FROM listed WHERE fate = 'moved'") == [(True,)] * 2


@identities
def test_what_was_not_asked_or_not_answered_is_not_removed(job, web, identity):
    names = ("stays", "edits", "unlisted", "refuses", "dead")
    stays, edits, unlisted, refuses, dead = urls = [f"{A}/{name}" for name in names]
    away = f"{B}/away"
    web.pages |= {url: Reply(body(url, unlisted, refuses)) for url in urls}
    web.pages |= {away: Reply(body("away")), f"{B}/on": redirect(stays)}
    job.build(list(web.pages), network_identity=identity)
    web.pages |= {refuses: Reply(status=403), dead: Reply(status=404)}
    web.pages[edits] = Reply(body(edits, refuses))
    web.is_away = lambda host: host == "b.example"
    now = refreshed(
        job, web, [url for url in web.pages if url != unlisted], network_identity=identity
    )
    changes = dict(now.sql("SELECT url, change FROM page_changes WHERE url NOT LIKE '%/on'"))
    assert [changes[url] for url in (*urls, away)] == [
        *("unchanged", "changed", "not_asked", "unknown", "removed", "unknown")
    ]
    assert set(now.sql("FROM edge_changes")) == {
        *((stays, unlisted, "not_asked"), (edits, unlisted, "removed")),
        *((stays, refuses, "unknown"), (edits, refuses, "unknown")),
        *((unlisted, refuses, "not_asked"), (refuses, unlisted, "unknown")),
        *((dead, unlisted, "removed"), (dead, refuses, "removed")),
    }
    # Neither a stale page nor what a stale redirect led to is still there.
    stale = now.sql("SELECT fate, similarity FROM listed WHERE url LIKE '%b.example%'")
    assert stale == [("unknown", None)] * 2


def test_a_stable_id_follows_its_page_and_no_other(job, capsys, monkeypatch):
    first = ids(archived(job, 2010, {f"{A}/": body("home"), f"{A}/old": body("one")}))
    moved = {f"{SECURE}/": body("home", "new"), f"{SECURE}/new": body("one")}
    assert [*ids(archived(job, 2011, moved, 2010)).values()] == [*first.values()]
    other = ids(archived(job, 2012, {f"{A}/": body("home"), f"{A}/old": body("two")}, 2011))
    assert other[f"{A}/old"] not in first.values()
    back = {f"{A}/": body("home"), f"{A}/new": body("one"), f"{A}/old": body("two")}
    assert ids(archived(job, 2013, back, 2012)) == other | {f"{A}/new": first[f"{A}/old"]}
    assert ids(writing.build(job, None, into="2010", network_exclude="example/$")) == {
        f"{A}/old": first[f"{A}/old"]
    }

    monkeypatch.chdir(job.folder)
    query = f"SELECT workdir, url FROM nodes WHERE stable_id = {first[f'{A}/old']} ORDER BY 1"
    assert recrawl.sql(query, ["2010", "2011", "2012"]).fetchall() == [
        *(("2010", f"{A}/old"), ("2011", f"{SECURE}/new"))
    ]
    capsys.readouterr()
    assert main(["sql", "--workdir", "2011/", "--workdir", "2013", "--format", "csv", query]) == 0
    assert capsys.readouterr().out.split() == ["workdir,url", f"2011,{SECURE}/new", f"2013,{A}/new"]
    *each, both = (querying.opened(years, "") for years in (["2010"], ["2013"], ["2010", "2013"]))
    for (view,) in recrawl.sql("SHOW TABLES", "2013").fetchall():
        apart = [len(db.execute(f"FROM {view}").fetchall()) for db in each]
        counts = f"SELECT count_if(workdir = '2010'), count_if(workdir = '2013') FROM {view}"
        assert [n or 0 for n in both.execute(counts).fetchone()] == apart, view


def test_the_report_has_the_drift_and_the_gains_and_losses_of_rank(job):
    def edition(origin, favourite):
        return {f"{origin}/{n}": body(str(n), favourite) for n in range(6)}

    archived(job, 2016, edition(A, "1"))
    analysed(archived(job, 2019, edition(SECURE, "2"), 2016).workdir)
    report = job.workdir.report_file.read_text().partition('id="movers"')
    gains, losses = report[2].partition("<h2")[0].split("Largest losses")
    assert 'id="drift"' in report[0]
    assert (gains.count("<a "), losses.count("<a ")) == (1, 1)
    assert f"{SECURE}/2" in gains
    assert f"{SECURE}/1" in losses


def test_another_year_of_the_same_archives_reads_no_file_again(job, monkeypatch):
    for year in (2016, 2019):
        writing.save(job, f"{year}.warc", [writing.page(f"{A}/{year}", "2016", year=year)])
    then = writing.build(job, archive_until=2016, into="then").workdir.root
    read, real = [], Reader.read
    monkeypatch.setattr(Reader, "read", lambda *it: (read.append(it[1].path), real(*it)))
    assert writing.edges(writing.build(job, previous=then, into="now")) == {
        (f"{A}/2019", f"{A}/2016")
    }
    assert not read
    assert writing.build(job, previous=then, into="text", store_text="true").sql("FROM texts")
    assert len(read) == 2


def test_a_page_before_and_after_its_move_to_https_is_one_node_in_an_archive_of_both(job):
    for year, origin in ((2016, A), (2019, SECURE)):
        pages = {"x": body("x", "y"), "y": body(str(year), "x")}
        records = [writing.answer(f"{origin}/{it}", body=pages[it], year=year) for it in pages]
        writing.save(job, f"{year}.warc", records)
    then = writing.build(job, archive_until=2016, into="2016").workdir.root
    writing.build(job, previous=then, archive_until=2019, into="2019")
    assert [row[:3] for row in job.sql(CHANGES)] == [
        (f"{SECURE}/x", "unchanged", f"{A}/x"),
        (f"{SECURE}/y", "changed", f"{A}/y"),
    ]
    assert job.sql("FROM edge_changes") == []
    assert [*ids(writing.build(job, None, archive_capture="earliest"))] == [f"{A}/x", f"{A}/y"]


@identities
def test_ids_stay_apart_while_pages_become_redirects_and_come_back(job, identity):
    pages = {name: writing.answer(f"{A}/{name}", body=body(name)) for name in "abcdz"}

    def moved(name, target):
        return writing.answer(f"{A}/{name}", 301, Location=target)

    sold = [moved("d", f"{B}/"), writing.answer(f"{B}/", body=body("casino"))]
    second = [pages["a"], moved("b", "/a"), pages["z"], *sold]
    third = [*second, moved("c", "/c2"), writing.answer(f"{A}/c2", body=body("c"))]
    found, previous = [], None
    for year, records in enumerate([pages.values(), second, third, pages.values()]):
        writing.save(job, f"{year}/a.warc", records)
        given = {"previous": previous, "network_identity": identity}
        previous = writing.build(job, f"archives/{year}", into=str(year), **given).workdir.root
        found.append(ids(job))
        assert len({*found[-1].values()}) == len(found[-1]) == len(job.network()[0])
        assert found[-1][f"{A}/z"] == found[0][f"{A}/z"]
        assert job.sql("SELECT url FROM page_changes GROUP BY url HAVING count(*) > 1") == []
    assert found[1][f"{B}/"] not in found[0].values()
    assert found[2][f"{A}/c2"] == found[0][f"{A}/c"]
    assert found[3] == found[0]
