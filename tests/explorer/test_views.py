"""Each view shows what SQL finds in the workdir."""

import json
import re
import shlex
import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from recrawl import settings
from recrawl.analysis.stage import read_totals
from recrawl.checkpoints.locks import locked
from recrawl.cli.status_json import status_as_json
from recrawl.cli.summary import analysis_summary
from recrawl.crawl.planning.plan import plan_round
from recrawl.crawl.state import timeline
from recrawl.crawl.state.counters import Counters, CrawlProgress
from recrawl.crawl.state.timeline import Moment
from recrawl.explorer import explorer, preparing
from recrawl.explorer.access import token_for
from recrawl.explorer.views.progress import Chart, Pause, pauses
from recrawl.identity.stage import IDENTIFY_PAGES
from recrawl.inspection.why import why
from recrawl.runs import damage
from recrawl.storage import lookup
from tests.analysis.test_stage import HOSTILE, analysed
from tests.driving import Job, run_luigi
from tests.graphs import as_lines, imported
from tests.identity.sites import build
from tests.identity.test_uses import LISTED, PAGES
from tests.search.conftest import PAGES as TEXTS
from tests.search.conftest import A, B, english, index
from tests.simulated.server import Reply, Web, page, redirect

HUB = f"{A}/hub"
WEB = {
    HUB: page("/dead", "/old", "/to-dead", "/hub", f"{B}/", "http://c.example/"),
    f"{A}/old": redirect(f"{B}/"),
    f"{A}/to-dead": redirect("/dead"),
    f"{A}/dead": Reply(status=404),
    "http://a.example/": page(HUB, f"{A}/dead"),
    f"{B}/": page("/1", HUB),
    **{f"{B}/{n}": page(HUB, *["/"] * (n % 2)) for n in range(25)},
}


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    with closing(Web()) as web:
        web.pages |= WEB
        return Job(tmp_path_factory.mktemp("explored"), web).build(WEB)


def test_a_page_has_all_its_links_by_rank(crawl, explore):
    get = explore(crawl.workdir)
    sources = crawl.sql(
        """
        SELECT a.url FROM edges JOIN nodes AS a ON a.id = source JOIN nodes AS b ON b.id = target
        WHERE b.url = ? ORDER BY (SELECT count(*) FROM edges AS e WHERE e.target = a.id) DESC, a.id
        """,
        HUB,
    )
    first, second, beyond = (get("/page", url=HUB, **{"in": n}) for n in ("x", 2, 10**30))
    assert first.all("#in td a") + second.all("#in td a") == [url for (url,) in sources]
    assert beyond.all("#in td a") == second.all("#in td a")
    assert first.all("#out td a") == [f"{B}/", f"{A}/old", f"{A}/to-dead"]
    assert "recrawl analyze" in first.all(".command")[0]


def test_a_url_that_is_no_node(crawl, explore):
    get = explore(crawl.workdir)
    assert sorted(get("/page", url=f"{A}/dead").all("#from td a")) == ["http://a.example/", HUB]
    unknown = get("/page", url="http://c.example")
    assert (unknown.status, "never requested" in unknown.text) == (404, True)
    assert get("/page", url="javascript:alert(1)").status == 404


def test_a_site(crawl, explore):
    get = explore(crawl.workdir)
    domain, host = (get("/site", name=name) for name in ("a.example", "HTTP://WWW.a.example./x"))
    assert domain.all("#pages h2, #in h2, #out h2") == [
        *("4 pages", "Linked from 1 domain", "Links to 1 domain")
    ]
    assert domain.all("#in td") == ["b.example", "26"]
    assert host.all("#in td") == ["b.example", "26", "a.example", "2"]  # One is to a dead page.
    assert domain.all("#parts td a") == ["www.a.example", "a.example"]
    assert get("/site", name="a.example", level="host").all("#pages td a") == ["http://a.example/"]
    assert host.all("#fates a, #fates td.number") == [
        *("dead (not_found)", "2", "1", "alive (html)", "1", "1", "moved (other_domain)", "1", "1")
    ]
    broken = crawl.sql("SELECT target_url, count(*) FROM broken_links GROUP BY ALL ORDER BY 2 DESC")
    assert domain.all("#broken td a, #broken td.number") == [str(v) for row in broken for v in row]
    assert len(broken) == 2
    assert get("/site", name="a.example", fate="dead").all("#pages td a")[-1] == f"{A}/dead"
    assert get("/site", name="c.example").status == 404


def test_the_box_finds_pages_and_sites_without_an_index(crawl, explore):
    get = explore(crawl.workdir)
    for query in (HUB, "a.example/hub", " HTTPS://www.a.example/hub/#top "):
        assert get("/", q=query).all("#exact td a") == [HUB]
    assert get("/", q="A.EX").all("#sites td a") == ["a.example", "www.a.example", "a.example"]
    assert get("/", q="DEAD to-").all("#named td a") == [f"{A}/to-dead"]
    assert "0 pages" in get("/", q="%' OR 1=1 _").text


def test_it_only_reads_and_only_for_this_machine(crawl, explore):
    def files():
        return {path: path.stat().st_mtime_ns for path in crawl.workdir.root.rglob("*")}

    before, client = files(), explore(crawl.workdir).client
    paths = ["/", "/?q=a\0&page=x", "/map", "/status", "/site?name=b.example", f"/page?url={HUB}"]
    with ThreadPoolExecutor(4) as pool:
        answers = [*pool.map(lambda path: client.application.test_client().get(path), paths * 3)]
    assert {answer.status_code for answer in answers} == {200}
    assert files() == before
    assert "default-src 'none'" in answers[0].headers["Content-Security-Policy"]
    assert client.post("/").status_code == 405
    for path in ("/page/99999999999999999999999", "/page", "/site", "/report.html", "/map.svg"):
        assert client.get(path).status_code == 404
    for path in (*paths, "/static/map.js"):
        assert client.get(path, headers={"Host": "other.example"}).status_code == 400


def test_a_cache_that_is_kept_is_prepared_once(crawl, explore, tmp_path, monkeypatch):
    assert explore(crawl.workdir, tmp_path / "cache")("/page/0").status == 200
    monkeypatch.delattr(preparing, "prepare")
    assert explore(crawl.workdir, tmp_path / "cache")("/page/0").status == 200


def test_a_cache_that_is_damaged_or_gone_is_made_anew(job, web, explore, tmp_path):
    web.pages[f"{B}/"] = page()
    workdir, folder = job.build(web.pages).workdir, tmp_path / "cache"
    assert explore(workdir, folder)("/page/0").status == 200
    [file] = folder.glob("*.duckdb")
    file.unlink()
    file.write_bytes(b"cut")
    (killed := folder / "recrawl-serve-killed").mkdir()
    (killed / "in-use").touch()
    get = explore(workdir, folder)
    assert get("/page/0").status == 200
    assert (killed.exists(), len([*folder.glob("recrawl-serve-*")])) == (False, 2)
    shutil.rmtree(folder)
    job.build(network_links="cross-site")
    assert get("/page/0").status == 200


def test_letters_beyond_ascii_are_found_in_any_case(tmp_path, explore):
    urls = ["http://xn--mller-kva.example/", "http://a.example/%C3%9Cbersicht"]
    get = explore(imported(tmp_path, " ".join(urls)))
    assert get("/", q="Müller").all("td a") == ["müller.example", "http://müller.example/"]
    assert get("/", q="übersicht").all("td a") == ["http://a.example/Übersicht"]


def test_the_command_for_a_crawl_with_text_has_the_settings_of_this_one(crawl, explore):
    command = shlex.split(explore(crawl.workdir)("/", q="x").all(".command")[0])
    flags = dict(zip(command[4::2], command[5::2], strict=True))
    given = {key: flags[settings.flag(key)] for key in crawl.texts(store_text="")}
    assert settings.parse(given) == settings.parse(crawl.texts(store_text="true"))


@pytest.mark.slow
def test_names_that_are_numbers_and_the_lack_of_a_map(tmp_path, explore):
    files = "0 1\n1 2\n2 0", "0,2\n1,1984\n2,\n"
    analysed(workdir := imported(tmp_path, *files))
    get = explore(workdir)
    addresses = [link.attributes["href"] for link in get("/map").html.css("#communities a")]
    assert [get(address).all("h1")[0] for address in addresses][:2] == ["2", "1984"]
    analysed(imported(tmp_path, *files, analysis_sites="folder"))
    assert get("/map").all(".command")[0].endswith("--analysis-sites auto")


def test_a_browser_is_told_to_wait_for_a_slow_cache(crawl, explore, monkeypatch):
    go, prepare = threading.Event(), preparing.prepare
    monkeypatch.setattr(preparing, "prepare", lambda *given: go.wait(60) and prepare(*given))
    monkeypatch.setattr(explorer, "_PATIENCE", 0)
    client = explore(crawl.workdir).client
    waiting = client.get("/page/0", headers={"Accept": "text/html"})
    assert client.get("/status").status_code == 200
    go.set()
    assert (waiting.status_code, waiting.headers["Refresh"]) == (503, "1")
    assert client.get("/page/0").status_code == 302


def assert_tells_what_why_tells(get, job, urls):
    for url in urls:
        lines = why(job.workdir, url).split("\n")[1:]
        told = [line[11:] for line in lines if not line.endswith("Add --full to count them.")]
        assert get("/page", url=url).all("#story dd") == [" ".join(line.split()) for line in told]


@pytest.mark.slow
@pytest.mark.parametrize("is_large", [False, True])
def test_the_story_and_the_aliases(job, web, explore, monkeypatch, is_large):
    if is_large:
        monkeypatch.setattr(sys.modules[why.__module__], "SMALL", 0)
        monkeypatch.setattr(lookup, "FEW_PARTS", 1)
    build(job, web, PAGES, LISTED)
    get = explore(job.workdir)
    known = "SELECT url FROM pages UNION SELECT url FROM link_aliases ORDER BY url"
    assert_tells_what_why_tells(
        get, job, [url for (url,) in job.sql(known)][:: 1 if is_large else 5]
    )
    aliases = (
        "SELECT page_url, list(url) FROM stored.all_aliases GROUP BY ALL ORDER BY count(*) DESC"
    )
    url, others = job.sql(aliases)[0]
    assert sorted(get("/page", url=url).all("#aliases a")) == sorted(others)
    assert "This URL stands for" in get("/page", url=others[0]).text
    assert "dead (soft_404)" in get("/site", name="a.example").all("#fates a")

    other = Job(job.folder / "other", web)
    web.pages |= WEB
    other.build(WEB, network_redirects="merge", network_links="cross-site")
    assert_tells_what_why_tells(explore(other.workdir), other, [HUB, f"{A}/old", f"{B}/"])


def test_a_crawl_without_a_network_yet(job, web, explore):
    web.pages |= WEB
    get = explore(job.write_list(WEB).begin().workdir)
    assert get("/site", name="b.example").all("#fates a") == ["pending"]
    assert "do not show here yet" in get("/site", name="b.example").text
    job.crawl()
    assert get("/site", name="b.example").all("#fates a") == ["ok (html)"]
    for path in ("/", "/map", f"/page?url={HUB}"):
        assert "There is no network yet" in get(path).text


@pytest.mark.slow
def test_the_folders_of_one_site(job, web, explore):
    web.pages |= {f"{B}/{p}/{n}": page("/x/0", head=p * (n + 1)) for p in "xyz" for n in range(2)}
    analysed(job.build([*web.pages, f"{B}/y/lost"]).workdir)
    folder = explore(job.workdir)("/site", name="b.example/y/", level="folder")
    assert folder.all("#pages td a, #out td") == [f"{B}/y/0", f"{B}/y/1", "b.example/x/", "2"]
    assert folder.all("#fates a") == ["alive (html)", "dead (not_found)"]


def test_the_names_of_an_imported_graph(tmp_path, explore):
    names = [f"x{HOSTILE}", "javascript:alert(1)", "Twin", "Twin", "www.a.example", "\u2060"]
    nodes = "".join(f"{node}\t{name}\n" for node, name in enumerate(names))
    get = explore(imported(tmp_path, as_lines((n, 0) for n in range(1, 6)), nodes))
    view = get("/page/0")
    assert view.all("h1, #in td a") == [*names[:5], r"\u2060"]
    assert not view.html.css("main script, main img")
    assert not get("/page/1").html.css("[href^=javascript]")
    addresses = [link.attributes["href"] for link in view.html.css("#in td a")]
    assert addresses[1:3] == ["/page?url=Twin", "/page/3"]
    assert get("/page/3").all("h1") == ["Twin"]
    assert get("/site", name="a.example").all("#pages td a") == ["www.a.example"]
    assert get("/status").status == 200


@pytest.mark.parametrize(
    ("query", "words"),
    [
        (f"{A}/french", "in a language that is not indexed.* --search-languages de,en,fr$"),
        ("lang:fr", "leaves out the 1 page in the language fr.* --search-languages de,en,fr$"),
        ("maisons", "leaves out 1 fr"),
        (f"{A}/hidden", "says noindex"),
        (f"{B}/copy", f"a duplicate, and {A}/copy stands"),
        (f"{B}/lost.mp3", r"no text to index.*gone \(not_found\)"),
        ("moon site:c.example", "Nothing in the index has site:c.example"),
    ],
)
def test_a_search_says_what_the_index_leaves_out(indexed, explore, query, words):
    [remark] = explore(indexed)("/", q=query).all(".advice")
    assert re.search(words, remark)


def test_a_duplicate_is_named(indexed, explore):
    get = explore(indexed)
    assert get("/", q="ibis").all(".outside, .duplicate") == [f"{A}/copy", f"{B}/copy"]
    assert get("/", q=f"{A}/copy").all(".advice") == []


@pytest.mark.slow
def test_the_views_and_the_report_have_one_pagerank(job, web, explore):
    web.pages |= {f"{B}/": english("Home"), f"{B}/x": english("X", "<a href=/>")}
    analysed(index(job.build(web.pages, store_text="true").workdir))
    get = explore(job.workdir)

    def shown():
        view, report = get("/page", url=f"{B}/"), get("/report.html")
        [own], [first, *_] = view.all("#pagerank"), report.all("#top ~ table td.number")
        assert float(own) == float(first)
        return float(own), view.all(".advice")

    def run(task, damping, *more):
        flags = "--workdir", job.workdir.root, "--analysis-damping", damping, *more
        assert run_luigi(*flags, cwd=job.folder, task=task).returncode == 0

    assert shown() == (0.649, [])
    run("BuildIndex", 0.5)
    assert shown() == (0.6, [])
    run("BuildNetwork", 0.1)
    pagerank, [advice] = shown()
    assert (pagerank, "before analysis.damping was changed" in advice) == (0.6, True)
    run("ExportNetwork", 0, "--format", "csv")
    assert shown() == (0.5, [])
    assert ",0.5," in (job.workdir.exports / "page-csv/nodes.csv").read_text()
    assert "The index is from before analysis.damping" in get("/").text
    assert "Run `recrawl index` again" in analysis_summary(job.run, read_totals(job.workdir))


@pytest.mark.slow
def test_a_server_follows_a_new_index_and_a_new_thesaurus(job, web, explore):
    web.pages |= TEXTS
    workdir = index(job.build([f"{A}/french", f"{A}/run"], store_text="true").workdir)
    client = explore(workdir).client
    (thesaurus := job.folder / "words.txt").write_text("jog;run")
    for query, flags in (
        ("maison", ["--search-languages", "en,fr"]),
        ("jog", ["--search-thesaurus", thesaurus]),
    ):
        assert "0 results" in client.get(f"/?q={query}").text
        run_luigi("--workdir", workdir.root, *flags, cwd=job.folder, task="BuildIndex")
        assert "1 result" in client.get(f"/?q={query}").text
    thesaurus.unlink()
    view = explore(workdir)("/", q=f"{A}/run")
    assert "--search-thesaurus` its new path, or none" in view.all("[role=alert]")[0]
    assert view.all("#exact td a") == ["Sport"]


def test_a_dead_site_has_its_links_and_one_that_has_moved_its_new_place(job, web, explore):
    dead, old, new = (f"http://{name}.example/" for name in ("dead", "old", "new"))
    web.pages |= {f"{A}/{n}": page(dead, f"{dead}unlisted{n}", old) for n in range(22)}
    web.pages |= {old: redirect(new), f"{old}x": redirect(f"{new}x")}
    web.pages |= {new: english("New"), f"{new}x": english("X")}
    get = explore(job.build([*web.pages, dead], network_identity="page", checks="off").workdir)
    assert get("/site", name="dead.example").all("#in td") == ["a.example", "44"]
    assert get("/site", name="old.example").all("#moves") == [
        "It has moved. 2 URLs lead to new.example. The links to them count there."
    ]
    assert get("/site", name="new.example").all("#moves, #in td") == ["a.example", "22"]
    assert job.sql("SELECT site FROM sites ORDER BY site") == [("a.example",), ("new.example",)]
    assert get("/").all("#sites td a") == ["new.example", "a.example"]


@pytest.mark.parametrize("has_index", [False, True])
def test_the_box_finds_an_alias_a_phrase_and_many_sites(job, web, explore, has_index):
    web.pages |= {f"http://news{n}.example/": page() for n in range(60)}
    web.pages |= {f"{A}/old": redirect("/new"), f"{A}/new": english("The Full Moon")}
    web.pages[f"{A}/other"] = english("Moon, full of holes")
    job.build(web.pages, network_identity="page", checks="off", store_text=has_index)
    if has_index:
        index(job.workdir)
    get = explore(job.workdir)
    alias = get("/", q=f"{A}/old")
    assert (alias.all("#exact td a")[0], "no text to" in alias.text) == ("The Full Moon", False)
    assert get("/", q='"full  moon"').all("#named td a, li h2") == ["The Full Moon"]
    assert get("/", q="news").all("#sites p") == ["60 sites with that in their name"]
    found = {it for n in range(1, 7) for it in get("/", q="news", sites=n).all("#sites td a")}
    assert len(found) == 60


def test_a_story_links_to_urls_whatever_they_end_in(job, web, explore):
    urls = [f"{A}/x{mark}" for mark in ";,:"]
    web.pages |= {f"{A}/": page(*urls), **{url: redirect(f"{url}y{url[-1]}") for url in urls}}
    get = explore(job.build(web.pages).workdir)
    assert get("/page", url=f"{A}/").all("#story a") == sorted(urls)
    for url in urls:
        assert set(get("/page", url=url).all("#story a")) == {f"{url}y{url[-1]}"}


def test_only_a_workdir_that_all_may_read_needs_no_token(job):
    with TemporaryDirectory(dir="/tmp") as name:
        root = shutil.copytree(job.build([A]).workdir.root, Path(name, "run"))
        for path in (root.parent, root, *root.rglob("*")):
            path.chmod(0o755)
        assert token_for(root) is None
        for path, mode in ((root.parent, 0o750), (root, 0o711), (next(root.glob("*/*/*")), 0o640)):
            path.chmod(mode)
            assert token_for(root) not in (None, token_for(root))
            path.chmod(0o755)


def test_a_token_is_needed_for_everything(crawl, explore, tmp_path):
    client = explore(crawl.workdir, tmp_path, token="right").client
    paths = ["/", "/status", "/static/map.js", "/nowhere", f"/page?url={HUB}"]
    for path in (*paths, "/?token=wrong", "/?token=", "/?token=ü"):
        refusal = client.get(path)
        assert (refusal.status_code, "Set-Cookie" in refusal.headers) == (403, False)
    assert "HttpOnly" in client.get("/?token=right").headers["Set-Cookie"]
    assert [client.get(path).status_code for path in paths] == [200, 200, 200, 404, 200]
    assert "right" not in client.get("/site?name=b.example&token=right").text
    assert [file.stat().st_mode & 0o77 for file in tmp_path.glob("*.duckdb")] == [0]


def test_rates_and_pauses():
    facts = [(0, "a", 0, None), (4, "a", 40, 3), (6, "a", 40, None), (8, "a", 60, 7)]
    facts += [(12, "b", 900, None), (14, "b", 10, None), (13, "b", 10, None), (16, "b", 30, 15)]
    moments = [Moment(*moment) for moment in facts]
    assert Chart(moments).rates == pytest.approx([13.33, 6.67, 0, 10, 0, 10], abs=0.01)
    past = [Pause(3, 6, False), Pause(7, 8, False), Pause(8, 12, True)]
    assert [*pauses(moments, "b")] == [*past, Pause(15, None, False)]
    assert [*pauses(moments, None)] == [*past, Pause(15, 16, False)]
    days = [Moment(0, "a", 0, None), Moment(9, "a", 90, None)]
    days += [Moment(172_800, "b", 90, None), Moment(172_809, "b", 180, None)]
    assert (Chart(days).rates, Chart(days).place(100_000)) == (pytest.approx([10] * 9), 0.5)
    assert (Chart([]).seconds, [*pauses([], None)]) == (0, [])


@pytest.mark.parametrize(("gains", "time"), [([None], 10), ([9], 10), ([10.9, None, 10.5], 10.9)])
def test_a_count_is_dated_no_earlier_than_its_last_result(job, gains, time):
    job.write_list([A]).begin()
    idle = {"followed": 0, "retrying": 0, "rate": 0, "hosts": [], "addresses": []}
    idle |= {"outcomes": {}, "down_since": None, "lacks_witness": False}
    lanes = [Counters(synced_at=10, gained_at=gain, **idle) for gain in gains]
    assert CrawlProgress(plan_round(job.run), lanes).moment.time == time


def test_a_stop_is_shown_until_the_crawl_goes_on(job, web, explore, monkeypatch):
    web.pages |= {f"{A}/{n}": page() for n in range(20)}
    job.write_list(web.pages).begin()
    planned = plan_round(job.run)
    timeline.note(job.workdir, Moment(0, planned.run, 0, None))
    get = explore(job.workdir)

    def shown():
        status = get("/status")
        assert status.all("#pauses td")[1:] == ["no run was going on", "going on"]
        assert json.loads(status_as_json(job.workdir))["retrying"] is None
        return status.all("#state")[0]

    assert shown().startswith("Stopped")
    unrecorded = []
    monkeypatch.setattr(damage, "discard", lambda *_: unrecorded.append(shown()))
    with locked(job.workdir.run_lock):
        job.begin()
        assert unrecorded == [shown()]
        job.proceed(until=IDENTIFY_PAGES)
        assert "going on" not in get("/status").all("#pauses td")
