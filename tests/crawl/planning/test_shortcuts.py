import re
import time
from collections import ChainMap, Counter
from itertools import pairwise

import pytest

from recrawl.cli.summary import summary
from recrawl.crawl.lane.process import LaneHooks, crawl_lane
from recrawl.crawl.planning.plan import plan_round
from recrawl.crawl.policy import shortcuts
from recrawl.crawl.policy.shortcuts import ENOUGH, SAMPLE
from recrawl.crawl.state.queue import short_hash
from recrawl.inspection.why import why
from tests.driving import Job
from tests.identity.sites import Sites, aliases, echoing, nodes
from tests.simulated.server import Reply, page, redirect, text

HSTS = {"Strict-Transport-Security": "max-age=600"}
WELCOME = Reply("<title>Welcome</title><p>Have a look around.")
SIZE = 40
PAGE = {"network_identity": "page", "checks": "off", "retries": 0}


def in_order(origin):
    return sorted((f"{origin}/{n}" for n in range(SIZE)), key=short_hash)


def is_sampled(url):
    return int(short_hash(url), 16) % SAMPLE == 0


def tried(origin, lead=ENOUGH):
    urls = in_order(origin)
    return {*urls[:lead], *filter(is_sampled, urls)}


def untried(origin):
    return [url for url in in_order(origin) if url not in tried(origin)]


def moved(*origins, headers=None):
    """Each origin sends every path on to the next, and the last has the pages."""
    old, *_, new = origins
    pages = {
        f"{new}/{n}": page(
            f"/{(n + 1) % SIZE}",
            f"{old}/{n // 2}",
            head=f"<title>{n}</title>",
            headers=headers or {},
        )
        for n in range(SIZE)
    }
    for origin, onward in pairwise(origins):
        pages[f"{origin}/*"] = echoing(lambda path, onward=onward: redirect(onward + path))
    return pages


def at(url, origin):
    return origin + url[url.index("/", 8) :]


def requested_at(web, origin):
    return {url for url in web.requested() if url.startswith(f"{origin}/")}


def bytes_of(job):
    return job.workdir.network_file.read_bytes()


A, B, C, D = (f"http://{name}.example" for name in "abcd")
SECURE_A, SECURE_D = "https://a.example", "https://d.example"
REGULAR = {
    **moved(A, SECURE_A),
    **moved(B, "https://www.b.example"),
    **moved(C, "https://c.example", "https://www.c.example"),
    **moved(D, SECURE_D, headers=HSTS),
}
LISTED = [url for origin in (A, B, C, D) for url in in_order(origin)]


def test_it_gives_the_same_network_with_few_requests_and_url_then_makes_the_others(job, web):
    web.pages = Sites(REGULAR)
    short = bytes_of(job.build(LISTED, **PAGE, delay=0.002, lanes=2))
    for origin in (A, B, C):
        assert requested_at(web, origin) == tried(origin)
    assert requested_at(web, D) == tried(D, lead=1)
    assert len(requested_at(web, "https://c.example")) == len(tried(C))
    assert len(nodes(job)) == len(LISTED)
    assert web.shortest_gap() >= 0.002

    passed = untried(A)[0]
    assert job.results()[passed] == ("redirect", "presumed_redirect")
    assert aliases(job)[passed] == (at(passed, SECURE_A), "presumed redirect")
    assert job.sql("SELECT DISTINCT fate, reason FROM listed") == [("moved", "respelled")]
    story = why(job.workdir, passed)
    assert f"{A} has sent each URL that was tried to the same path at {SECURE_A}" in story
    assert f"and {len(tried(A)) - 3} more" in story
    assert "HSTS" in why(job.workdir, untried(D)[0])

    job.build(network_identity="url")
    assert set(Counter(web.requested()).values()) == {1}
    assert set(LISTED) < set(web.requested())
    assert len(nodes(job)) == len(LISTED) * 2 + SIZE
    assert bytes_of(job.build(network_identity="page", shortcuts=False)) == short


def with_exception(name):
    """A site that has gone over to https, but for one URL."""
    old, new = f"http://{name}.example", f"https://{name}.example"
    url, sampled = untried(old)[0], [*filter(is_sampled, in_order(old)[ENOUGH:])][-1:]
    twin = at(url, new)
    exception = {
        "dead": {twin: Reply(status=404)},
        "banned": {f"{old}/robots.txt": text(f"User-agent: *\nDisallow: {at(url, '')}$")},
        "plain": {url: page("/1"), twin: Reply(status=404)},
        "soft": {url: page("/1"), twin: Reply("<title>Page not found</title>")},
        "welcoming": {url: redirect(f"{new}/other"), twin: WELCOME, f"{new}/*": WELCOME},
        "away": {url: page("/1"), twin: redirect("/other")},
        "sampled": dict.fromkeys(sampled, redirect(f"{new}/other")),
    }[name]
    return moved(old, new) | {f"{new}/other": page("/2")} | exception


def test_exceptions_leave_the_results_as_they_are_without_shortcuts(web, tmp_path):
    kept, given_up = ["dead", "banned"], ["plain", "soft", "welcoming", "away", "sampled"]
    origins = {name: f"http://{name}.example" for name in kept + given_up}
    web.pages = Sites(ChainMap(*map(with_exception, origins)))
    listed = [url for origin in origins.values() for url in in_order(origin)]
    short = Job(tmp_path / "short", web).build(listed, **PAGE | {"checks": "on"})
    assert set(Counter(web.requested()).values()) == {1}
    asked = set(web.requested())
    assert [name for name in origins if asked >= set(in_order(origins[name]))] == given_up
    full = Job(tmp_path / "full", web).build(listed, **PAGE | {"checks": "on"}, shortcuts=False)
    assert bytes_of(short) == bytes_of(full)
    fates = "FROM listed ORDER BY line"
    assert short.sql(fates) == full.sql(fates)
    assert short.results().keys() == full.results().keys()


@pytest.mark.parametrize("steps", [3, 11])
def test_stops_do_not_change_which_urls_are_requested(job, web, steps):
    web.pages = Sites(REGULAR)
    job.write_list(LISTED).begin(**PAGE)
    for number in (1, 2, 3):
        until = len(web.log) + steps * number
        hooks = LaneHooks(is_stopped=lambda until=until: len(web.log) >= until)
        if planned := plan_round(job.run):
            crawl_lane(job.run, planned.number, 0, hooks)
    job.crawl(**PAGE)
    expected = tried(A) | tried(B) | tried(C) | tried(D, lead=1)
    assert set(web.requested()) & set(LISTED) == expected
    assert len(requested_at(web, "https://c.example")) == len(tried(C))


def test_a_refresh_goes_straight_to_the_pages_unless_a_site_has_changed_its_way(web, tmp_path):
    web.pages = Sites(REGULAR)
    web.pages.update(moved("http://e.example", "https://e.example"))
    listed = [*LISTED, *untried("http://e.example")[:3]]
    old = Job(tmp_path / "old", web).build(listed, **PAGE)
    web.pages.update(moved(A, "https://www.a.example") | moved("http://e.example", SECURE_D))
    web.log.clear()
    new = Job(tmp_path / "new", web).build(listed, **PAGE, previous=old.workdir.root)
    assert requested_at(web, A) == set(in_order(A))
    for origin in (B, C, D):
        assert requested_at(web, origin) == tried(origin, lead=1)
    assert "the previous crawl had this page" in why(new.workdir, untried(C)[0])
    assert new.network() == Job(tmp_path / "fresh", web).build(listed, **PAGE).network()


def test_two_hosts_that_send_to_each_other_do_not_wait_for_ever(job, web, monkeypatch):
    monkeypatch.setattr(shortcuts, "_LOOK_EVERY", 0.001)
    ways = {A: "https://www.a.example", "http://www.a.example": SECURE_A}
    web.pages = Sites(ChainMap(*(moved(old, new) for old, new in ways.items())))
    web.pages.update(
        {f"{new}/robots.txt": text("User-agent: *\nDisallow: /") for new in ways.values()}
    )
    listed = [url for origin in ways for url in in_order(origin)]
    job.crawl(listed, **PAGE)
    assert sorted(web.requested()) == sorted(listed)


@pytest.mark.parametrize("slow_one", ["robots.txt", "*"])
def test_a_slow_host_in_between_is_waited_for(job, web, monkeypatch, slow_one):
    monkeypatch.setattr(shortcuts, "_LOOK_EVERY", 0.001)
    between, waits = "http://www.c.example", [0.5]
    pages = moved(C, between, "https://www.c.example") | {f"{between}/robots.txt": text("")}
    answer = pages[f"{between}/{slow_one}"]

    def late(request):
        time.sleep(waits.pop() if waits else 0)
        return answer(request)

    pages[f"{between}/{slow_one}"] = late
    web.pages = Sites(pages)
    job.crawl(in_order(C), **PAGE)
    assert not waits
    assert requested_at(web, between) == {at(url, between) for url in tried(C)}


def test_a_ban_at_the_origin_in_between_holds(job, web):
    path = at(untried(C)[0], "")
    rules = {"https://c.example/robots.txt": text(f"User-agent: *\nDisallow: {path}$")}
    web.pages = Sites(REGULAR | rules)
    assert job.crawl(in_order(C), **PAGE).results()[f"https://c.example{path}"][1] == "robots_ban"
    assert f"https://www.c.example{path}" not in web.requested()


@pytest.mark.parametrize("takes_shortcuts", [True, False])
def test_a_sample_projects_the_requests(job, web, takes_shortcuts):
    web.pages = Sites(REGULAR | moved("http://e.example", "https://e.example"))
    web.pages |= {url: page() for url in in_order("http://e.example")[::2]}
    listed = LISTED + in_order("http://e.example")
    job.build(listed, **PAGE, shortcuts=takes_shortcuts, sample=30)
    projected = re.search(r"Requests +(\d+)", summary(job.with_database().run))[1]
    job.build()
    assert int(projected) == pytest.approx(len(web.log), rel=0.12)


def test_a_warc_file_gets_every_answer(job, web):
    web.pages = Sites(moved(A, SECURE_A))
    job.crawl(in_order(A), **PAGE, warc=True)
    assert requested_at(web, A) == set(in_order(A))
