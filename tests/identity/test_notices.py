"""False pages that one URL gives away, and the living pages that look like them."""

import tomllib

from recrawl.identity import signs
from recrawl.web.markup import notices
from tests.identity.sites import BULK, aliases, article, build, edges, nodes, prose, suspects
from tests.simulated.server import Reply, redirect

MENU = "".join(f"<li><a href=/{n}>Section {n}</a>" for n in range(40))
SCRIPT = "<script src=/app.js></script>"


def framed(title, main, head=""):
    return Reply(f"<meta charset=utf-8><title>{title}</title>{head}{BULK}<ul>{MENU}</ul>{main}")


def on_own_hosts(name, replies, path="/news/7"):
    return {f"http://{name}{n}.example{path}": reply for n, reply in enumerate(replies)}


def test_a_page_that_says_that_it_is_missing(job, web):
    dead = on_own_hosts(
        "dead",
        [
            framed("Page not found - Town of Elm", "<p>Try the search."),
            framed("Elm | 404", "<h2>404</h2>"),
            framed("Town of Elm", "<h1>Elm</h1><h2>Oops! That page can’t be found.</h2>"),  # noqa: RUF001
            framed("Town of Elm", "<div><span>404. The requested URL wasn't found.</span></div>"),
            framed("Stadt Ulm", "<h1>Seite nicht gefunden</h1>"),
            Reply("<title>Shop</title><p>Welcome. Sorry, this page was not found."),
            framed("Elm", "<h1>Sorry, we couldn't find that page</h1>"),
            Reply(
                "<title>404 - File or directory not found.</title><h1>Server Error</h1>"
                "<h2>404 - File or directory not found.</h2>"
            ),
        ],
    ) | {"http://php.example/index.php?id=14045": framed("Error 404", "")}
    sent = {
        "http://sent.example/a": redirect("/404.html", 302),
        "http://sent.example/404.html": article("Hups"),
        "http://asp.example/a": redirect("/NotFound.aspx?aspxerrorpath=/a", 302),
        "http://asp.example/NotFound.aspx?aspxerrorpath=/a": Reply(SCRIPT),
    }
    real = on_own_hosts(
        "real",
        [
            framed("Page not found", f"<p>{prose(1, 500)}"),
            framed("404 Not Found: what it means", "<p>A status."),
            framed("404 Not Found - Why It Happens", "<h1>404 Not Found - Why It Happens</h1>"),
            framed("Command not found - Forum", "<h1>Command not found</h1>"),
            framed("Peugeot 404", "<h2>404</h2><p>404 Main Street</p>"),
            framed("Get a user", "<h1>Get a user</h1><div>200 OK</div><div>404 Not Found</div>"),
            framed("Kettle", "<h1>Kettle</h1><h2>Reviews</h2><h2>Nothing found</h2>"),
            framed("Prices", "<h1>Prices</h1><div hidden><h2>Page not found</h2></div>"),
            framed("404 | The band", "<h1>Tour dates</h1>"),
            Reply("<h1>ENOENT</h1><p>Error 2. File not found. A part of the path is missing."),
            framed("Shop", "<script>show('<h1>Page not found</h1>')</script>"),
            framed("Error 404 - Forum", "<p>Help!", "<link rel=canonical href=/news/7>"),
        ],
    ) | {"http://docs.example/status/404": framed("404 Not Found - HTTP", "")}
    real["http://news.example/article/404"] = article("Mayor")
    moved = {"http://docs.example/http/404": redirect("/status/404")}
    moved["http://news.example/mayor"] = redirect("/article/404")
    listed = [*dead, *real, *moved, "http://sent.example/a", "http://asp.example/a"]
    build(job, web, dead | sent | real | moved, listed)
    assert suspects(job) == dict.fromkeys(dead | sent, "soft_404")
    assert nodes(job) == set(real)


def test_each_bundled_phrase_for_a_missing_page_has_a_hint():
    phrases = tomllib.loads(signs.BUNDLED.read_text("utf-8"))["not_found"]
    assert [it for it in phrases if not notices.is_likely(it, b"")] == []


def test_placeholders(job, web):
    post = (
        "<h2>Hello world!</h2><p>Welcome to WordPress. This is your first post. Edit or delete it."
    )
    stock = f"<title>Tervetuloa</title><p>{prose('host', 30)} <a href=//host.example/>Host</a>"
    dead = on_own_hosts(
        "dead",
        [
            Reply("<title>Welcome to nginx!</title>The nginx web server is successfully installed"),
            Reply(f"<title>My blog</title>{BULK}{post}<ul>{MENU}</ul>"),
            Reply("<h1>Elm &amp; Sons</h1><p>Coming soon."),
            redirect("/cgi-sys/suspended.cgi", 302),
            *[Reply(stock)] * 3,
        ],
        "/",
    )
    end = {"http://dead3.example/cgi-sys/suspended.cgi": Reply("<title>Account Suspended</title>")}
    firm = Reply(f"<title>Elm</title><p>Elm {prose('elm', 30)}")
    real = {f"http://{name}.example/": firm for name in ("elm", "elm-group", "theelm")}
    for names, body in {
        ("millerandsons", "plumbing", "leeds"): f"<title>Miller</title>{prose(2, 30)}",
        ("one", "two", "three"): f"<title>Home</title>{prose(3, 30)}<a href=/about>About</a>",
    }.items():
        real |= {f"http://{name}.example/": Reply(body) for name in names}
    real |= {
        "http://jane.example/": Reply(f"<title>Jane</title>{prose(1, 20)} A new book coming soon."),
        "http://wood.example/": Reply(
            "<title>Expert en construction bois</title>Depuis 1980 <a href=/a>"
        ),
        "http://bob.example/": article("IIS Windows Server tips"),
        "http://cook.example/": Reply(f"<title>Anna</title>{post}<p>{prose(1, 150)}"),
        "http://names.example/": Reply("<h1>Check whether your domain is available</h1>"),
        "http://cinema.example/": article("Coming soon", "/1", "/2"),
        "https://band.example/tour": Reply("<title>Tour</title><p>Coming soon."),
        "http://shop.example/": Reply("<title>Coming soon</title>"),
        "http://shop.example/about": article("about"),
    }
    moved = {"http://band.example/tour": redirect("https://band.example/tour")}
    build(
        job,
        web,
        dead | end | real | moved,
        [*dead, *real.keys() - {"https://band.example/tour"}, *moved],
    )
    assert suspects(job) == dict.fromkeys(dead | end, "placeholder")
    assert nodes(job) == set(real)


def test_a_living_page_stays_on_a_host_that_gives_it_for_every_path(job, web):
    def marketing(name):
        return article("", "/top", title=f"Welcome to {name}", text=f"{name} {prose(1, 900)}")

    shell = Reply(f"<title>App</title>{SCRIPT}<p>Please wait while we load your account for you.")
    real = {f"http://firm{n}.example/": marketing(f"firm{n}.example") for n in range(4)}
    real |= {"http://lone.example/about/us": article("lone")}
    real |= {f"http://bare.example/{it}": Reply("Hello <a href=/a>a</a>") for it in ("", "a", "b")}
    shells = dict.fromkeys(["http://app.example/", "http://app.example/inbox"], shell)
    pages = {"/".join(url.split("/")[:3]) + "/*": reply for url, reply in (real | shells).items()}
    build(job, web, pages, [*real, *shells])
    assert suspects(job) == dict.fromkeys(shells, "needs_script")
    assert nodes(job) == {*real, *shells}


def test_a_domain_that_only_frames_a_site_leads_to_it(job, web):
    sites = {f"http://site{n}.example/": article(f"site{n}") for n in range(3)}
    forms = ["<frameset><frame src={}></frameset>"] * 2 + ["<iframe src={}></iframe>"]
    pages = {
        f"http://front{n}.example/*": Reply(f"<title>front{n}.example</title>{form.format(site)}")
        for n, (form, site) in enumerate(zip(forms, sites, strict=True))
    }
    fronts = [url[:-1] for url in pages]
    video = {
        "http://a.example/": Reply("<title>Film</title><iframe src=//site0.example/></iframe>"),
        "http://b.example/": Reply("Page 1<iframe src=//site0.example/></iframe>"),
    }
    build(job, web, pages | sites | video, [*fronts, *video])
    assert aliases(job) == {url: (site, "frame") for url, site in zip(fronts, sites, strict=True)}
    assert edges(job) == {(url, "http://site0.example/") for url in video}


def test_a_page_that_forwards_but_has_text_or_links_of_its_own_stays_a_node(job, web):
    refresh, script = (
        "<meta http-equiv=refresh content='0; /new'>",
        "<script>location='/new'</script>",
    )
    own = ["<a href=/archive>Archive</a>", f"<p>{prose(1, 40)}"]
    bodies = [move + part for move in (refresh, script) for part in own]
    real = {f"http://a.example/{n}": Reply(body) for n, body in enumerate(bodies)}
    real["http://a.example/new"] = article("new")
    stub = {"http://a.example/old": Reply(f"{refresh}We have moved <a href=/new>here</a>.")}
    build(job, web, real | stub, [*real, *stub])
    assert nodes(job) == set(real)


def test_a_tiny_page_with_a_bot_filter_s_script_is_a_challenge(job, web):
    script = "<script src='/_Incapsula_Resource?SWJIYLWA=1,2'></script>"
    pages = {"http://a.example/": Reply(script), "http://b.example/": article("b", head=script)}
    build(job, web, pages, list(pages))
    assert [detail for _, (_, detail) in sorted(job.results().items())] == ["bot_challenge", "html"]


def test_pages_that_only_look_like_copies_stay_apart(job, web):
    def page(text, canonical=None):
        head = f"<link rel=canonical href={canonical}>" if canonical else ""
        return Reply(f"<title>Site</title>{head}<p>{text}<footer>{prose(0, 150)}</footer>")

    shell = Reply(f"<title>Viewer</title>{SCRIPT}<header>{prose(0, 12)}</header><a href=/>Home</a>")
    pages = {
        "/": page(prose(1, 300)),
        "/print": page(prose(2, 300), "/"),
        "/terms/": page(prose(3, 300)),
        "/terms/m": page(prose(4, 900), "/terms/"),
        "/Polish": page("from Poland"),
        "/polish": page("make shiny"),
        "/view?doc=1": shell,
        "/view?doc=2": shell,
    }
    pages = {f"http://a.example{path}": reply for path, reply in pages.items()}
    build(job, web, pages, list(pages))
    assert nodes(job) == set(pages)


def test_a_wrapped_link_keeps_the_escapes_of_its_target(job, web):
    targets = [f"http://t.example/{path}" for path in ("na%C3%AFve", "a%20b", "scanned")]
    links = [f"http://search.example/url?q={url}" for url in targets[:2]]
    links.append(f"http://scanner.example/check/url?url={targets[2]}")
    pages = {url: article(url) for url in targets} | {"http://a.example/": article("a", *links)}
    build(job, web, pages, list(pages))
    assert edges(job) == {("http://a.example/", url) for url in targets[:2]}
