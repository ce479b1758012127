import pytest

from tests.simulated.server import page, redirect, text

A = "http://a.example"


def gate(way_out, then, set_cookie=True):
    """Sends a visitor without the cookie away."""
    away = redirect(way_out, 302, **({"Set-Cookie": "seen=\xe9; Path=/"} if set_cookie else {}))
    return lambda request: (then if request.headers["Cookie"] else away)(request)


@pytest.mark.parametrize("lanes", [1, 2])
def test_a_loop_is_played_once_more_with_its_cookies(job, web, lanes):
    web.pages |= {
        f"{A}/self": gate("/self", page("/via")),
        f"{A}/via": gate("/via?c=1", page("/self")),
        f"{A}/via?c=1": redirect("/via"),
        f"{A}/later": gate("/login", page(), set_cookie=False),
        f"{A}/login": redirect("/later", **{"Set-Cookie": "seen=1"}),
        f"{A}/onward": gate("/onward", redirect("/plain")),
        f"{A}/plain": page(),
        f"{A}/never": redirect("/never", **{"Set-Cookie": "seen=1"}),
    }
    listed = [f"{A}/{name}" for name in ("self", "via", "later", "onward", "never")]
    job.build([*listed, "http://b.example/"], lanes=lanes, delay=0.01)
    assert {url.removeprefix(A): outcome for url, (outcome, _) in job.results().items()} == {
        **dict.fromkeys(["/self", "/via", "/later", "/plain"], "ok"),
        **dict.fromkeys(["/onward", "/never"], "redirect"),
        "http://b.example/": "gone",
    }
    assert job.links(f"{A}/via") == [f"{A}/self"]
    assert web.requested().count(f"{A}/never") == 3
    assert [r.headers["Cookie"] for r in web.log if r.url == f"{A}/plain"] == [None]
    assert web.shortest_gap() >= 0.01


def test_a_loop_that_has_changed_leads_into_no_banned_path(job, web):
    answers = iter([redirect("/p", **{"Set-Cookie": "a=1"}), redirect("/no")])
    web.pages[f"{A}/p"] = lambda request: next(answers)(request)
    web.pages[f"{A}/robots.txt"] = text("User-agent: *\nDisallow: /no")
    job.crawl([f"{A}/p"])
    assert web.requested() == [f"{A}/p"] * 2
    assert job.links(f"{A}/p") == [f"{A}/no"]


@pytest.mark.parametrize("lanes", [1, 2])
def test_a_loop_may_span_the_hosts_of_a_domain_but_no_other(job, web, lanes):
    www, cookie = "http://www.a.example", {"Set-Cookie": "seen=1; Domain=a.example"}
    web.pages |= {
        f"{www}/in": gate("http://id.a.example/seen", page(), set_cookie=False),
        "http://id.a.example/seen": redirect(f"{www}/in", **cookie),
        f"{www}/out": gate("http://b.example/seen", page()),
        "http://b.example/seen": redirect(f"{www}/out"),
    }
    job.build([f"{www}/in", f"{www}/out"], lanes=lanes, delay=0.01)
    assert [url for url, (outcome, _) in job.results().items() if outcome == "ok"] == [f"{www}/in"]
    assert web.requested().count("http://b.example/seen") == 1
    assert web.shortest_gap() >= 0.01
