"""Which URLs are false pages, and which only look so."""

from urllib.parse import quote

import pytest

from recrawl.errors import RecrawlError
from tests.identity.sites import (
    BULK,
    aliases,
    article,
    build,
    echoing,
    edges,
    nodes,
    prose,
    suspects,
)
from tests.simulated.server import Reply, redirect

A, B, C = (f"http://{name}.example" for name in "abc")
PASSWORD = "<form><input name=user><input type=password></form>"
SHELL = Reply("<title>App</title><noscript>Please turn on scripts</noscript><script src=/a.js>")


def missing(title="Ei löydy", head=""):
    def make(path):
        words = f"Hups, sivua {path} ei löytynyt täältä."
        return article("", "/", title=title.format(path), text=words, head=head)

    return echoing(make)


def on_sale(domain, words):
    return article(domain, text=f"{domain} {words}")


def advertising(domain):
    def make(path):
        text = f"{domain} {prose('terms', 60)} {prose(domain + path, 7)}"
        return article("", "/?q=1", title=f"{domain} on varattu", text=text)

    return echoing(make)


def test_a_made_up_url_gives_soft_404s_away(job, web):
    real = {
        f"{A}/": article("a", "/dead", f"{B}/dead/1", title="Sama", head=BULK),
        f"{A}/real": article("real", "/", title="Sama", head=BULK),
        **{
            f"{A}/item?id={n}": article("", "/", title="Sama", head=BULK, text=prose(n, 1 + n))
            for n in range(20)
        },
        f"{A}/about-404": article("404", title="404 Not Found", text="What page not found means."),
        f"{B}/": article("b"),
        f"{B}/index.php?id=5": article("five"),
        f"{C}/": article("c"),
        "http://one.example/": article("one"),
        "http://echo.example/real": article("echo"),
        "http://strict.example/": article("strict"),
    }
    rest = {
        f"{A}/*": missing("Sama", BULK),
        f"{B}/*": redirect("/"),
        f"{B}/five": redirect("/index.php?id=5"),
        f"{C}/*": echoing(lambda path: redirect(f"/virhe?url={quote(path)}")),
        f"{C}/virhe*": missing(),
        "http://one.example/*": article("one"),
        "http://echo.example/*": missing("Ei löydy: {}"),
        "http://old.example/*": echoing(lambda path: redirect(B + path)),
        "http://strict.example/merged": redirect("/"),
    }
    dead = [f"{A}/dead", f"{A}/x/y.html?z=1", f"{B}/dead/1", f"{C}/dead", "http://one.example/x"]
    dead += ["http://echo.example/gone/away", "http://old.example/dead/1"]
    moved = [f"{B}/five", f"{B}/index.html", "http://strict.example/merged"]
    build(job, web, real | rest, [*real.keys() - {f"{B}/"}, *dead, *moved])

    assert suspects(job) == dict.fromkeys([*dead, f"{C}/virhe?url=/dead"], "soft_404")
    assert nodes(job) == set(real)
    assert set(aliases(job)) == set(moved)
    assert {target for _, target in edges(job)} == {f"{A}/"}


def test_a_template_that_changes_is_known_by_its_title(job, web):
    real = {f"{origin}/{n}": article(f"{origin}{n}") for origin in (A, B) for n in ("", "x", "y")}
    real[f"{B}/essay"] = article("essay", title="Page not found", text=prose(1, 800))
    rest = {
        f"{A}/*": echoing(lambda path: article("", title="Ei löydy", text=prose(path))),
        f"{B}/*": echoing(lambda path: article(path, *path, title="Page not found")),
    }
    build(job, web, real | rest, [*real, f"{A}/dead", f"{B}/dead"])
    assert suspects(job) == dict.fromkeys([f"{A}/dead", f"{B}/dead"], "soft_404")


@pytest.mark.parametrize("home", [None, "Welcome"])
def test_the_title_of_most_pages_is_no_sign_of_the_template(job, web, home):
    real = {f"{A}/{name}": article(name, "/") for name in ("about", "contact")}
    real |= {f"{A}/item/{n}": article("", "/", title="Shop", text=prose(n, 30)) for n in range(6)}
    real |= {f"{A}/": article(home)} if home else {}
    build(job, web, real | {f"{A}/*": missing("Shop")}, [*real, f"{A}/dead"])
    assert suspects(job) == {f"{A}/dead": "soft_404"}


@pytest.mark.parametrize("identity", ["url", "page"])
def test_without_checks_their_number_gives_soft_404s_away(job, web, identity):
    real = {f"{origin}/": article(origin) for origin in (A, B, C)}
    real |= {f"{A}/photo/{n}": article("photo", text=f"Photo {n}") for n in range(6)}
    rest = {
        f"{B}/*": redirect("/"),
        f"{C}/*": missing("Shop item not found"),
        "http://few.example/*": redirect(f"{A}/"),
    }
    # One page in several folders, in words that say nothing to us, may well be a real one.
    real |= {f"{A}/{folder}/guide": Reply(f"<title>Opas</title>{prose(1)}") for folder in "abcdef"}
    dead = [f"{origin}/dead{n}" for origin in (B, C) for n in range(3)]
    listed = [*real, *dead, "http://few.example/1"]
    build(job, web, real | rest, listed, checks="off", network_identity=identity)

    assert suspects(job) == dict.fromkeys(dead, "soft_404")
    assert nodes(job) == set(real if identity == "page" else listed)
    assert job.sql("SELECT DISTINCT dropped FROM suspects") == [(identity == "page",)]
    assert set(web.requested()) == set(listed)


def test_a_large_template_that_changes_stands_out_by_its_length(job, web):
    def framed(words):
        return lambda request: article("", "/", title="A", head=BULK, text=words(request))(request)

    real = {f"{A}/{n or ''}": framed(lambda r, n=n: prose(r.url, 50 + n)) for n in range(5)}
    dead = [f"{A}/dead{n}" for n in range(3)]
    build(job, web, real | {f"{A}/*": framed(lambda r: prose(r.url, 9))}, [*real, *dead])
    assert suspects(job) == dict.fromkeys(dead, "soft_404")


def test_parked_domains(job, web):
    shared = [f"kauppa{n}.example" for n in range(3)]
    parked = {
        "words.example": echoing(
            lambda p: article(p, title="Ads", text="Buy this domain. " + p * 9)
        ),
        "script.example": Reply("<script src='https://www.sedoparking.com/park.js'></script>"),
        "shell.example": Reply("<script src=//cdn.example/parking-lander/main.js></script>"),
        **{
            f"link{n}.example": article("varattu", f"//whois.example/?q=link{n}.example")
            for n in range(3)
        },
        "key.example": Reply("<html data-adblockkey=x><script src=/a.js></script>"),
        "lander.example": redirect("http://names.example/l?d=lander.example"),
        **{f"ads{n}.example": advertising(f"ads{n}.example") for n in range(3)},
        "provider.example": redirect("https://sedo.com/search/?domain=provider.example"),
        "seller.example": redirect("http://names.example/offer/7"),
        "foreign.example": redirect("http://names.example/?nimi=foreign.example"),
        **{domain: on_sale(domain, "on myytävänä, tee tarjous") for domain in shared},
    }
    ends = {
        "https://sedo.com/search/?domain=provider.example": article("sedo"),
        "http://names.example/l?d=lander.example": SHELL,
        "http://names.example/offer/7": on_sale("This name", "is for sale"),
        "http://names.example/?nimi=foreign.example": on_sale("foreign.example", "myydään"),
    }
    real = {
        "http://names.example/": article("names", text="Every name here is for sale."),
        "http://names.example/help": article("help"),
        f"{A}/story": article("story", text="It said: this domain is for sale. Buy this domain!"),
        "http://boat.example/": on_sale("My boat", "is for sale. Write to me@boat.example"),
        f"{B}/?from=renamed.example": article("renamed"),
        **{f"http://one{n}.example/": article(str(n), title=f"one{n}.example") for n in range(3)},
    }
    rest = {f"http://{domain}/*": reply for domain, reply in parked.items()}
    rest |= {f"{url}*": reply for url, reply in real.items() if "//one" in url}
    rest["http://renamed.example/*"] = redirect(f"{B}/?from=renamed.example")
    dead = [f"http://{domain}/{path}" for domain in parked for path in ("", "deep/page")]
    listed = [*dead, *real.keys() - {f"{B}/?from=renamed.example"}, "http://renamed.example/"]
    build(job, web, real | ends | rest, listed)

    assert suspects(job) == dict.fromkeys([*dead, *ends], "parked")
    assert nodes(job) == set(real)


def test_a_renamed_site_is_not_parked(job, web):
    menu = [f"/{n}" for n in range(40)]
    homes = {
        "firm.example": (f"{A}/?from=firm.example", {}),
        "shop.example": (f"{B}/?utm_source=shop.example", {"head": BULK}),
        "blog.example": (f"{C}/blog.example/", {"text": prose(1, 300)}),
        "news.example": (f"{C}/news.example/", {"head": BULK}),
    }
    pages = {f"http://{old}/*": redirect(new) for old, (new, _) in homes.items()}
    for old, (new, parts) in homes.items():
        pages[new] = article(f"Formerly {old}", *menu, **parts)
    build(job, web, pages, [f"http://{old}/{path}" for old in homes for path in ("", "team")])
    assert suspects(job) == {f"http://{old}/team": "soft_404" for old in homes}
    assert nodes(job) == {new for new, _ in homes.values()}


def test_walls(job, web):
    def back_to(form):
        return echoing(lambda path: redirect(form + quote(path, ""), 302))

    cookies = Reply("<p>Käytämme cookie-tiedostoja.<form><button>Hyväksy</button></form>")
    real = {
        f"{A}/sisaan": Reply(PASSWORD),
        f"{A}/": article("a", "/private", "/sisaan"),
        f"{B}/passwords": article("passwords", head=PASSWORD),
        f"{B}/wiki/Consent": article("consent", head="<button>Menu</button>"),
        f"{B}/guide": article("guide", head=PASSWORD),
        **{f"{B}/index.php?q=/{n}": article("", title="B", text=prose(n, 9)) for n in range(3)},
        f"{B}/account/login": Reply(PASSWORD),
        **{f"{C}/new/{n}?from=/old/{n}": article(f"{n}", head=PASSWORD) for n in range(3)},
        **{f"{C}/{n}": article(f"c{n}", head=PASSWORD) for n in range(2)},
    }
    moved = {
        f"{B}/old-passwords": redirect("/passwords"),
        **{f"{B}/wiki/{n}": redirect("/wiki/Consent") for n in range(3)},
        **{f"{B}/tips/{n}": redirect("/guide") for n in range(3)},
        **{f"{B}/{n}": redirect(f"/index.php?q=/{n}") for n in range(3)},
        f"{B}/login.php": redirect("/account/login"),
        **{f"{C}/old/{n}": redirect(f"/new/{n}?from=/old/{n}") for n in range(3)},
    }
    logins = {
        f"{A}/private": back_to("/sisaan?takaisin="),
        f"{A}/sisaan?takaisin=%2Fprivate": Reply(PASSWORD + BULK),
        f"{A}/plain": redirect("/sisaan"),
        "http://old.example/private": redirect(f"{A}/private"),
        f"{C}/jasen": back_to("/tunnus?returnUrl="),
        f"{C}/tunnus?returnUrl=%2Fjasen": article("tunnus", head=PASSWORD + BULK),
        f"{C}/oma": redirect("/index.php?view=login"),
        f"{C}/index.php?view=login": Reply("<form><input name=user></form>"),
        f"{B}/mail": redirect(f"http://id.example/signin?continue={B}/mail"),
        f"http://id.example/signin?continue={B}/mail": SHELL,
    }
    consents = {
        f"{B}/news": back_to("http://portal.example/ehdot?to="),
        "http://portal.example/ehdot?to=%2Fnews": cookies,
        f"{B}/weather": back_to("/ilmoitus?u="),
        f"{B}/ilmoitus?u=%2Fweather": Reply("<p>Käytämme cookie-tiedostoja. <a href=/ok>OK</a>"),
        f"{B}/sport": redirect("http://consent.portal.example/"),
        "http://consent.portal.example/": Reply("<form><button>OK</button></form>"),
    }
    pages = real | moved | logins | consents
    listed = [url for url in pages if "?" not in url and "portal" not in url]
    build(job, web, pages, listed)

    assert suspects(job) == dict.fromkeys(logins, "login_wall") | dict.fromkeys(
        consents, "consent_wall"
    )
    assert nodes(job) == set(real)
    assert edges(job) == {(f"{A}/", f"{A}/sisaan")}


def test_network_drop_chooses_the_kinds_and_a_shell_stays_by_default(job, web):
    pages = {
        f"{A}/*": SHELL,
        f"{B}/": article("b", "/dead", head="<script src=/a.js></script>"),
        f"{B}/*": redirect("/"),
        f"{C}/": article("c", f"{B}/dead"),
    }
    shells = {f"{A}/", f"{A}/route"}
    build(job, web, pages, [*shells, f"{B}/", f"{B}/dead", f"{C}/"])
    assert suspects(job) == dict.fromkeys(shells, "needs_script") | {f"{B}/dead": "soft_404"}
    assert (nodes(job), edges(job)) == ({*shells, f"{B}/", f"{C}/"}, set())

    web.log.clear()
    job.build(network_drop="needs_script")
    assert (nodes(job), edges(job)) == ({f"{B}/", f"{C}/"}, {(f"{C}/", f"{B}/")})
    assert len(nodes(job.build(network_drop="none"))) == 4
    assert not web.log


def test_a_file_adds_signs_to_a_finished_crawl(job, web):
    build(job, web, {f"{A}/*": on_sale("a.example", "on myytävänä")}, [f"{A}/"])
    assert nodes(job) == {f"{A}/"}
    signs = job.folder / "signs.toml"
    signs.write_text('for_sale = ["ON MYYTÄVÄNÄ"]\r\n', encoding="utf-8-sig")
    assert suspects(job.build(network_signs=signs)) == {f"{A}/": "parked"}
    signs.write_text('for_sale = ["(.*a"]')
    assert nodes(job.build()) == {f"{A}/"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("for_sale = [", "is not TOML"),
        ('for-sale = ["x"]', "has 'for-sale', but may have only not_found"),
        ('for_sale = "x"', "must be a list of words"),
        ('for_sale = [" "]', "must be a list of words"),
    ],
)
def test_a_bad_file_of_signs_is_refused_at_once(job, content, cause):
    (signs := job.folder / "signs.toml").write_text(content)
    with pytest.raises(RecrawlError, match=cause):
        job.write_list([A]).begin(network_signs=signs)
    assert not job.workdir.root.exists()
