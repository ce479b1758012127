"""`recrawl serve` as a process, seen through Chromium."""

import itertools
import os
import signal
import threading
import time
from datetime import datetime

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin

from tests.analysis.test_stage import analysed
from tests.driving import finish, start_python
from tests.graphs import as_lines, imported
from tests.search.conftest import HOSTILE, A, B, english
from tests.search.test_shards import in_shards
from tests.simulated.server import Reply, page
from tests.simulated.topical import TopicalWeb

pytestmark = pytest.mark.slow


def boxes(browser, selector):
    script = (
        "return [...document.querySelectorAll(arguments[0])].map(e => e.getBoundingClientRect())"
    )
    return browser.execute_script(script, selector)


def assert_labels_are_apart(browser):
    labels = [box for box in boxes(browser, ".labels text") if box["width"]]
    assert len(labels) > 5
    for a, b in itertools.combinations(labels, 2):
        across = min(a["right"], b["right"]) - max(a["left"], b["left"])
        down = min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])
        assert min(across, down) <= 1


def test_a_crawl_without_text_that_is_analysed_meanwhile(job, web, serve, browser):
    model = TopicalWeb(300, largest=4)
    web.pages |= model.pages
    site = serve(job.build(model.listed).workdir)
    domain = next(iter(model.topic_of))
    browser.get(f"{site}map")
    assert "recrawl analyze" in browser.all(".command")[0]
    browser.get(site)
    browser.until(lambda: browser.all("#sites a"))
    assert "--crawl-store-text true" in browser.all("#more .command")[1]
    browser.search(domain.upper())
    browser.follow("#sites a")
    assert browser.all("h1") == [domain]
    browser.follow("#fates a[href*=not_found]")
    browser.follow("#pages a")
    assert "gone (not_found)" in browser.all("#story")[0]

    analysed(job.workdir)
    browser.get(f"{site}map")
    assert len(browser.all("#map circle")) == 300
    assert_labels_are_apart(browser)
    circle = f"[data-site='{domain}']"
    [before] = boxes(browser, circle)
    ActionChains(browser).scroll_from_origin(
        ScrollOrigin.from_element(browser.one(circle)), 0, -400
    ).perform()
    browser.until(lambda: boxes(browser, circle)[0]["width"] > 1.5 * before["width"])
    assert_labels_are_apart(browser)
    [before] = boxes(browser, circle)
    ActionChains(browser).drag_and_drop_by_offset(browser.one(circle), 40, 0).perform()
    assert boxes(browser, circle)[0]["left"] == pytest.approx(before["left"] + 40, abs=2)
    least = browser.execute_script("return sites.at(-1).name")
    browser.one("#find").send_keys(f"http://www.{least}/x")
    assert least in browser.all(".labels text")
    browser.follow(".found")
    assert browser.all("h1") == [least]
    browser.follow(".community a")
    assert browser.all("#found") == [least]

    browser.follow("[href='/report.html']")
    assert_labels_are_apart(browser)
    browser.follow("#way-back a")
    browser.set_width(360)
    views = ("", "?q=news", f"site?name={domain}", f"page?url=www.{domain}", "map", "status")
    for view in (*views, "report.html"):
        browser.get(site + view)
        assert browser.fits(), view
    for width in (360, 390, 600, 800):
        browser.set_width(width)
        assert_labels_are_apart(browser)
        assert min(filter(None, (it["height"] for it in boxes(browser, ".labels text")))) >= 10


def test_the_map_of_one_site(job, web, serve, browser):
    names = ["K%C3%B6ln", "%E6%9D%B1%E4%BA%AC", "wal.html", "runtime-config-wal.html"]
    web.pages |= {f"{A}/{name}": page(names[-1], "K%C3%B6ln") for name in names}
    analysed(job.build([*web.pages, *(f"{B}/{n}" for n in range(9))], sample=12).workdir)
    assert "The network is partial" in job.workdir.map_file.read_text()
    analysed(job.build().workdir)
    browser.get(map_view := f"{serve(job.workdir)}map")
    assert sorted(browser.all(".labels text")) == ["Köln", *sorted(names[2:]), "東京"]
    assert "partial" not in browser.all("main")[0]
    for typed in ("wal.html", "köln"):
        browser.get(map_view)
        browser.one("#find").send_keys(typed, Keys.ENTER)
        browser.until(lambda: browser.all("h1"))
        assert browser.all("h1")[0].lower() == f"{A}/{typed}"

    browser.get(map_view)
    browser.one("#zoom-out").click()
    zoomed = browser.one("#map svg").get_dom_attribute("viewBox")
    browser.execute_script("addEventListener('unload', () => {})")  # Or the page is kept whole.
    name = browser.all(".labels text")[-1]
    browser.follow(".labels a:last-child text")
    assert browser.all("h1") == [f"{A}/{name}"]
    browser.back()
    browser.until(lambda: browser.all("#map.live"))
    assert browser.one("#map svg").get_dom_attribute("viewBox") == zoomed


def test_an_imported_graph(tmp_path, serve, browser):
    workdir = imported(tmp_path, as_lines((n, 0) for n in range(1, 31)) + "0,7\n")
    browser.get(site := serve(workdir))
    browser.search("0")
    browser.follow("#exact a")
    assert browser.all("#in h2, #out a") == ["30 in-links", "Node 7"]
    shown = browser.all("#in td a")
    browser.follow("#in [rel=next]")
    assert sorted(shown + browser.all("#in td a")) == sorted(f"Node {n}" for n in range(1, 31))
    analysed(workdir)
    browser.get(f"{site}map")
    browser.follow("[data-site='7']")
    assert browser.all("h1") == ["Node 7"]
    assert "place 2 of 31" in browser.all("#ranks")[0]


def test_a_link_in_an_open_tab_survives_a_rebuild(job, web, serve, browser):
    web.pages |= {f"{B}/": page("/x", "/y"), f"{B}/x": english("X"), f"{B}/y": english("Y")}
    web.pages[f"{A}/"] = page(f"{B}/y")
    site = serve(job.build(web.pages, network_exclude="www").workdir)
    browser.get(f"{site}page/0")
    assert browser.current_url == f"{site}page?url={B}/"
    job.build(network_exclude="none")  # Every ID moves by one.
    browser.follow("#out a[href$='/y']")
    assert browser.all("h1, #in h2") == ["Y", "2 in-links"]
    browser.back()
    browser.until(lambda: len(browser.all("#out td a")) == 2)
    job.build(network_exclude="/x$")
    browser.follow("#out a[href$='/x']")
    assert browser.all("h1") == ["X"]
    assert "network.exclude leaves it out" in browser.all("#story")[0]


def test_a_live_crawl(job, web, serve, browser):
    web.pages |= {f"http://h{host}.example/{n}": page() for host in range(6) for n in range(40)}
    seen = threading.Event()
    web.stand_in = lambda _: None if seen.is_set() else Reply(wait=1.5)
    crawl = job.write_list(web.pages).start(delay=0.01)
    try:
        browser.until(lambda: web.log)
        browser.get(f"{serve(job.workdir)}status")
        assert browser.all("#state")[0].startswith("Running")
        browser.until(lambda: browser.all("#rates") and browser.all("#outcomes"))
        assert len(browser.all("#hosts a")) == 5
        web.is_away = lambda _: True
        seen.set()
        browser.until(lambda: "paused" in browser.all("#state")[0] and browser.all("#pauses"))
        assert browser.all("#pauses td")[1:] == ["an outage, a ban or a portal", "going on"]
        web.is_away = lambda _: False
        browser.until(lambda: browser.all("#state")[0].startswith("Finished"))
    except BaseException:
        crawl.kill()
        raise
    assert finish(crawl).returncode == 0
    assert browser.all("#done b") == ["240 URLs (100.0%)"]
    assert browser.all("#pauses td")[2].endswith("s")
    browser.search("h3")
    assert browser.all("#sites a") == ["h3.example"]


# With a short doubt, the outage outlasts the lanes' round as a long one would.
_COMMAND = """
    import sys
    from recrawl import cli
    from recrawl.crawl.lane import loop
    loop.DOUBT, sys.argv = 1, {}
    cli.main()
"""


def test_the_status_agrees_with_the_server_s_log(job, web, serve, browser):
    def started():
        words = ["recrawl", "build", *map(str, job.command("--workers", 2, delay=0.2))]
        return start_python(_COMMAND.format(words), job.folder)

    def served(since=0):
        pages = (it for it in web.log if it.url in web.pages and not it.is_probe)
        return [it.started for it in pages if it.started > since]

    def pauses():
        cells = browser.all("#pauses td")
        starts = (datetime.fromisoformat(f"{it}Z").timestamp() for it in cells[::3])
        return [*zip(starts, cells[1::3], cells[2::3], strict=True)][::-1]

    def assert_rate_is_true(since):
        browser.until(lambda: served(since) and served(since)[-1] > served(since)[0] + 5)
        times = served(since)
        shown = float(browser.all("#rate b")[0].split()[0])
        assert shown == pytest.approx(len(times) / (times[-1] - times[0]), rel=0.3)
        return shown

    web.pages |= {f"http://h{host}.example/{n}": page() for host in range(4) for n in range(3000)}
    job.write_list(web.pages)
    crawl = started()
    try:
        browser.until(served)
        browser.get(f"{serve(job.workdir)}status")
        browser.until(lambda: browser.all("#rates") and browser.all("#hosts"))
        browser.execute_script("getSelection().selectAllChildren(document.querySelector('dd'))")
        rate = assert_rate_is_true(0)
        assert "2 lanes" in browser.all("#state")[0]
        assert browser.execute_script("return String(getSelection())") == str(job.list)

        web.is_away = lambda _: True
        browser.until(lambda: "paused" in browser.all("#state")[0])
        browser.until(lambda: job.workdir.log_file.read_text().count("Pausing") >= 3)
        assert (browser.all("#rate b"), pauses()[0][2]) == (["0.0 pages/s"], "going on")
        last_before, back = served()[-1], time.time()
        web.is_away = lambda _: False
        assert_rate_is_true(back)
        first_after = served(back)[0]

        os.killpg(crawl.pid, signal.SIGKILL)
        finish(crawl)
        browser.until(lambda: browser.all("#state")[0].startswith("Stopped"))
        killed, before_resuming, again = served()[-1], pauses(), time.time()
        crawl = started()
        browser.until(lambda: served(again) and pauses()[-1][2] != "going on")
        outage, stop = pauses()
        assert float(browser.all("#peak")[0]) == pytest.approx(rate, rel=0.35)
    finally:
        os.killpg(crawl.pid, signal.SIGKILL)
        finish(crawl)
    assert before_resuming == [outage, (*stop[:2], "going on")]
    for (start, cause, length), words, true_start, true_end in (
        (outage, "an outage", last_before, first_after),
        (stop, "no run", killed, served(again)[0]),
    ):
        assert cause.startswith(words)
        assert start == pytest.approx(true_start, abs=2)
        assert int(length.removesuffix("s")) == pytest.approx(true_end - true_start, abs=2)


def test_browsing_during_a_crawl(job, web, serve, browser):
    web.pages |= {f"{A}/{n}": english(f"Page {n}", "<a href=/0>") for n in range(30)}
    held = threading.Event()
    web.pages[f"{B}/"] = lambda request: held.wait() and page(f"{A}/7")(request)
    crawl = job.write_list(web.pages).start("--workers", 2, timeout=300)
    try:
        browser.until(lambda: job.workdir.parts("pages"))  # The other lane has ended.
        browser.get(site := serve(job.workdir))
        assert browser.all(".soft a")[0].startswith("Running")
        browser.search('"page 7"')
        browser.follow("#named td a")
        assert browser.all("h1") == ["Page 7"]
        assert "the network is not built yet" in browser.all("#story")[0]
        browser.follow("#sites a")
        assert browser.all("#pages h2") == ["30 URLs"]
        browser.get(f"{site}site?name=b.example")
        assert browser.all("#fates a") == ["pending"]
        browser.get(f"{site}map")
        assert "The run that is going on will build it" in browser.all("main")[0]
    finally:
        held.set()
        assert finish(crawl).returncode == 0
    browser.get(f"{site}page?url={A}/7")
    assert browser.all("#in td a") == [f"{B}/"]


def test_an_index_of_several_shards(indexed, tmp_path, serve, browser):
    engine = in_shards(indexed, tmp_path, pages=20)
    assert engine.catalog.shards == 3
    browser.get(site := serve(engine.workdir))
    browser.search("title:comet")
    titles = browser.all("li h2")
    browser.follow("[rel=next]")
    last = browser.all("li h2")
    assert sorted(titles + last) == sorted(f"Comet {n}" for n in range(12))
    browser.get(f"{site}?q=title:comet&page=7")
    assert (browser.all("li h2"), browser.all("[rel=next]")) == (last, [])

    browser.search('"><script>x')
    assert "never closed" in browser.all("[role=alert]")[0]
    browser.back()
    browser.until(lambda: browser.one("[name=q]").get_property("value") == "title:comet")
    browser.search("villains")
    assert browser.all("mark") == ["villain"]
    assert browser.all("li h2")[0].startswith(HOSTILE.partition("\x1b")[0])
    assert not browser.all("main script, main img")
    browser.follow("li h2 a")
    assert (browser.all("#in .url"), browser.all("#out .url")) == ([], [f"{B}/music"])
    assert not browser.all("main script, main img")


def test_odd_titles_keep_to_their_place(job, web, serve, browser):
    titles = ["long " * 200, "\ufdfd" * 300, "\u200b" * 9, "a\u202eb", "Z" + "\u0301\u0352" * 80]
    web.pages |= {f"{A}/{n}": english(title, "<a href=/0>") for n, title in enumerate(titles)}
    web.pages[f"{A}/K%C3%B6ln"] = page(*map(str, range(5)))
    site = serve(job.build(web.pages).workdir)
    browser.set_width(360)
    browser.get(f"{site}page?url={A}/Köln")
    assert browser.all("h1") == [f"{A}/Köln"]
    assert "\u202e" not in browser.page_source
    links = boxes(browser, "#out td bdi")
    assert len(links) == 5
    assert min(box["width"] for box in links) > 5
    assert max(box["height"] for box in boxes(browser, "#out tr")) < 100
    for number in (0, 1):
        browser.get(f"{site}page?url={A}/{number}")
        assert boxes(browser, "h1")[0]["height"] < 100
        assert browser.fits()
