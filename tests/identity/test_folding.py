"""Which URLs are one page, and which are not."""

import random
import string
from urllib.parse import quote

import pytest

from tests.identity.sites import BULK, aliases, article, build, edges, nodes, prose, suspects
from tests.simulated.server import Reply, hang_up, page, redirect, text

A, B = "https://a.example", "https://b.example"


def test_redirects_of_every_sort_lead_to_their_page(job, web):
    pages = {f"{A}/{name}": article(name) for name in ("http", "refresh", "script", "header")} | {
        "http://a.example/1": redirect(f"{A}/2"),
        f"{A}/2": redirect("/http", 302),
        f"{A}/3": page("/refresh", head=f'<meta http-equiv=refresh content="2; /refresh">{BULK}'),
        f"{A}/4": Reply('<script>location.href = "/5"</script>'),
        f"{A}/5": redirect("/script"),
        f"{A}/6": Reply(headers={"Refresh": "0; url=/header"}),
        "http://b.example/robots.txt": hang_up,
        f"{B}/": article("twin", "http://a.example/1", f"{A}/4", "http://b.example/"),
        "http://c.example/robots.txt": hang_up,
        f"{A}/loop": redirect("/loop"),
        f"{A}/to-dead": Reply('<script>location.replace("/dead")</script>'),
        f"{A}/late": article("late", head='<meta http-equiv=refresh content="60; url=/http">'),
        f"{A}/full": article("full", head='<meta http-equiv=refresh content="1; url=/http">'),
        f"{A}/click": Reply("<button onclick=\"location = '/http'\">Go</button>"),
    }
    listed = ["http://a.example/1", "http://b.example/", "http://c.example/"]
    listed += [
        f"{A}/{name}" for name in ["3", "4", "6", "loop", "to-dead", "late", "full", "click"]
    ]
    build(job, web, pages, listed)

    assert aliases(job) == {
        "http://a.example/1": (f"{A}/http", "HTTP redirect"),
        f"{A}/2": (f"{A}/http", "HTTP redirect"),
        f"{A}/3": (f"{A}/refresh", "timed refresh"),
        f"{A}/4": (f"{A}/script", "script"),
        f"{A}/5": (f"{A}/script", "HTTP redirect"),
        f"{A}/6": (f"{A}/header", "timed refresh"),
        "http://b.example/": (f"{B}/", "https twin"),
    }
    names = "http refresh script header late full click"
    assert nodes(job) == {f"{B}/", *(f"{A}/{name}" for name in names.split())}
    assert edges(job) == {
        (f"{B}/", f"{A}/http"),
        (f"{B}/", f"{A}/script"),
        (f"{A}/late", f"{A}/http"),
        (f"{A}/full", f"{A}/http"),
    }
    assert job.sql("SELECT bool_and(on_list) FROM nodes") == [(True,)]
    assert not suspects(job)


def test_copies_fold_into_the_best_url(job, web):
    spellings = ["http://a.example/d/", "http://www.a.example/d/index.html", f"{A}/d/index.html"]
    spellings += ["https://www.a.example/d/", f"{A}/d/?utm_source=x", f"{A}/d/;jsessionid=A1"]
    pdf = Reply(b"%PDF" * 50_000, headers={"Content-Type": "application/pdf", "ETag": '"7"'})
    copies = {
        f"{A}/d/": dict.fromkeys([f"{A}/d/", *spellings], article("d", "/x", head=BULK)),
        "http://www.a.example/named/": dict.fromkeys(
            ["http://www.a.example/named/", f"{A}/named"],
            article("named", canonical="http://www.a.example/named/"),
        ),
        f"{A}/p": {
            f"{A}/p": article("p", "/menu", "/more"),
            f"{A}/p?print=1": article("p", canonical="/p", text=prose("p", 40)),
            f"{A}/p/amp": article("p", canonical="http://a.example/p", text="Less"),
            f"{A}/old.php?story=7": article("p", "/menu", "/more", canonical="/p"),
            f"{B}/wire": article("p", f"{A}/menu", "/more", canonical=f"{A}/p"),
        },
        f"{A}/f.pdf": dict.fromkeys([f"{A}/f.pdf", "http://a.example/f.pdf"], pdf),
        f"{A}/t": {
            f"{A}/t": text("Plain"),
            f"{A}/t.txt": Reply(
                "Plain", headers={"Content-Type": "text/plain", "Link": "</t>; rel=canonical"}
            ),
        },
    }
    pages = {url: reply for group in copies.values() for url, reply in group.items()}
    build(job, web, pages, list(pages))

    assert nodes(job) == set(copies)
    assert {url: page for url, (page, _) in aliases(job).items()} == {
        url: best for best, group in copies.items() for url in group if url != best
    }
    assert aliases(job)[f"{B}/wire"][1] == "canonical link"
    assert aliases(job)["http://a.example/d/"][1] == "same content"


def test_what_only_looks_like_one_page_stays_apart(job, web):
    same = {"title": "One title", "head": BULK}
    folder = Reply(f"<title>Index</title>{prose('index')}<a href=next>next</a>")
    pages = {
        # These differ in their words alone, in their links alone, or in a single word.
        f"{A}/a": article("file", "/menu", **same),
        f"{A}/a/": article("folder", "/menu", **same),
        **{
            f"{A}/{n}{end}": article("", "/menu", text=prose(f"{n}{end}"), **same)
            for n in range(10)
            for end in ("", "/")
        },
        f"{A}/": article("home", "/menu", canonical="/", **same),
        f"{A}/index.php": article("forum", "/topics", canonical="/", **same),
        f"{A}/shop": article("shop", "/menu", **same),
        f"{A}/shop/print": article("prints", "/1", "/2", canonical="/shop", **same),
        f"{A}/l": article("l", "/x"),
        f"{A}/l/": article("l", "/y"),
        f"{A}/w": Reply("<title>T</title><p>apples</p>"),
        f"{A}/w/": Reply("<title>T</title><p>plums</p>"),
        f"{A}/twice": Reply(f"<title>T</title>{'one thing ' * 64}"),
        f"{A}/twice/": Reply(f"<title>T</title>{'two stuff ' * 64}"),
        f"{A}/d": folder,
        f"{A}/d/": folder,
        **{f"{A}/{name}/": folder for name in "efghijk"},
        **{f"{B}/{path}": article("b", canonical="/", **same) for path in ("", "about", "?id=2")},
        **{f"{B}/list{q}": article("list", canonical="/list") for q in ("", "?page=2", "/3")},
        f"{B}/list?by=name": article("other", canonical="/list", title="list"),
        f"{B}/dead-1": article("dead", canonical="/gone"),
        f"{B}/dead-2": article("dead", canonical="/gone"),
        f"{B}/claim": article("claim", canonical=f"{A}/a", title="One title"),
        f"{B}/ping": article("ping", canonical="/pong"),
        f"{B}/pong": article("pong", canonical="/ping"),
    }
    build(job, web, pages, [*pages, f"{B}/gone"])
    assert nodes(job) == set(pages)
    assert not suspects(job)


def test_a_link_in_another_spelling_is_an_edge_if_it_fits_one_page(job, web):
    d, split = "https://www.a.example/d/", "https://www.split.example"
    meant = {
        "https://www.a.example/d": d,
        "https://www.a.example/d/index.php": d,
        "https://www.a.example/d/Default.aspx": d,
        "http://www.a.example/d/": d,
        f"{A}/d/": d,
        "https://www.a.example./d/": d,
        f"{d}?utm_source=a&utm_medium=b": d,
        f"{d}?fbclid=1&gclid=2": d,
        f"{d};jsessionid=A1?PHPSESSID=2": d,
        f"{d}?sid=0123456789abcdef0123": d,
        "https://www.old.example/page/?utm_id=1": d,
        "https://bit.ly/1": d,
        "https://go.short.example/2": d,
        f"{A}/q?b=2&gclid=x&a=1": f"{A}/q?a=1&b=2",
        f"{A}/both?utm_id=1": f"{A}/both",
        f"{A}/both/?utm_id=1": f"{A}/both/",
        f"{split}/only/": f"{split}/only",
    }
    unmeant = [f"{d}?id=1", f"{d}?sid=7", "https://www.a.example/D/", "https://www.a.example:81/d/"]
    unmeant += ["http://a.example/both", f"{A}/both/index.html", "https://split.example/only"]
    unmeant += [f"{A}/d", f"{A}/d?utm_id=1", "https://bit.ly/out", "https://bit.ly/none"]
    sources = {f"{B}/{n}": href for n, href in enumerate([*meant, *unmeant])}
    targets = [d, f"{A}/q?a=1&b=2", f"{A}/both", f"{A}/both/", f"{split}/only", f"{split}/"]
    pages = {url: article(url) for url in [*targets, "https://split.example/"]}
    pages |= {url: article(url, href) for url, href in sources.items()}
    pages["http://old.example/page"] = redirect(d)
    short = {
        "https://bit.ly/1": redirect("http://a.example/d?utm_source=twitter"),
        "https://go.short.example/2": redirect("https://t.co/3"),
        "https://t.co/3": page(head=f'<meta http-equiv=refresh content="0; url={d}">'),
        "https://bit.ly/out": redirect("https://elsewhere.example/"),
    }
    (job.folder / "short.txt").write_text("short.example\n")
    build(job, web, pages | short, [*pages, f"{A}/d"], shorteners=job.folder / "short.txt")

    assert {sources[source]: target for source, target in edges(job)} == meant
    assert nodes(job) == pages.keys() - {"http://old.example/page"}
    assert "https://elsewhere.example/" not in web.requested()
    assert job.sql("SELECT evidence FROM link_aliases WHERE url = 'https://bit.ly/1'") == [
        ("short link",)
    ]


def test_a_box_of_changing_news_keeps_no_copies_apart(job, web):
    def restless(name):
        def reply(request):
            news = f"<aside>{prose(request.url, 25):<250}</aside>"
            article(name, "/", head=BULK + news)(request)

        return reply

    hosts = ("a.example", "www.a.example")
    pages = {f"https://{host}/{n}": restless(str(n)) for host in hosts for n in range(4)}
    pages |= {f"{scheme}://b.example/": restless("b") for scheme in ("http", "https")}
    apart = {f"https://{host}/": restless("c") for host in ("c.example", "www.c.example")}
    apart |= dict.fromkeys([f"{A}/x", f"{A}/x/"], restless("x"))
    build(job, web, pages | apart, [*pages, *apart], checks="off")
    assert nodes(job) == {f"{B}/", *(f"{A}/{n}" for n in range(4)), *apart}


@pytest.mark.parametrize("head", ["", BULK], ids=["small", "large"])
def test_a_canonical_link_to_another_site_needs_the_same_content(job, web, head):
    def letters(seed, alphabet=string.ascii_lowercase + " " * 5):
        return "".join(random.Random(seed).choices(alphabet, k=1600 // len(alphabet[0].encode())))

    def edited(seed):
        return f"{letters(1)} {prose(seed, 9)}"

    kana, branch = "あいうえおかきくけこさしすせそたちつてと", "https://york.a.example"
    # Each URL, with the path that it names on A, its own text and the text there.
    copies = {
        f"{branch}/same": ("/same", letters(1), letters(1)),
        f"{B}/wire": ("/edited", edited(1), edited(2)),
    }
    others = {
        f"{B}/story": ("/other", letters(2), letters(3)),
        f"{branch}/about": ("/about", edited(1), edited(2)),
        f"{branch}/ja": ("/ja", letters(1, kana), letters(2, kana)),
        f"{branch}/": ("/", edited(1), edited(2)),
        f"{B}/?shop=york": ("/", edited(3), edited(2)),
    }
    pages = {
        at: article("News", f"{A}/menu", head=head, canonical=A + path, text=words)
        for url, (path, own, named) in (copies | others).items()
        for at, words in ((url, own), (A + path, named))
    }
    build(job, web, pages, list(pages), checks="off")
    assert aliases(job) == {url: (A + path, "canonical link") for url, (path, *_) in copies.items()}


def test_any_number_of_session_ids_fold(job, web):
    pages = {f"{A}/p?PHPSESSID={n}": article("p", f"/q?PHPSESSID={n}") for n in range(100)}
    build(job, web, pages, list(pages), checks="off")
    assert nodes(job) == {f"{A}/p?PHPSESSID=0"}


def test_equal_pages_of_one_host_fold_if_their_links_lead_to_the_same_places(job, web):
    def listing(*files, order="A"):
        links = "".join(f'<a href="{href}">x</a> ' for href in [f"?C=N;O={order}", *files])
        return Reply(f"<title>Index of /d</title>{links}")

    def fixed(name, *hrefs):
        return page(*hrefs, head=f"<title>{name}</title>{prose(name)}")

    copies = {
        f"{A}/d/": {f"{A}/d/": listing("a", "b"), f"{A}/d/?C=M;O=A": listing("b", "a", order="D")},
        f"{A}/post": dict.fromkeys([f"{A}/post", f"{A}/post?replytocom=8"], article("post", "/")),
        f"{A}/Shop/": dict.fromkeys([f"{A}/Shop/", f"{A}/shop/"], article("shop", "/")),
        f"{A}/guide": dict.fromkeys([f"{A}/guide", f"{A}/guide.html"], article("guide", "/")),
        f"{A}/list": dict.fromkeys([f"{A}/list", f"{A}/list?from=menu"], fixed("list", "/")),
    }
    apart = dict.fromkeys([f"{A}/Docs/", f"{A}/docs/"], fixed("docs", "next"))
    apart |= {f"{A}/photo?of={n}": fixed("photo", "/") for n in "ab"}
    apart[f"{A}/photo?of=b"].body += "<img src=b>"
    apart |= {
        f"{A}/app?id={n}": Reply("<title>App</title><script src=/a.js></script>") for n in "12"
    }
    pages = {url: reply for group in copies.values() for url, reply in group.items()}
    build(job, web, pages | apart, [*pages, *apart])
    assert nodes(job) == {*copies, *apart}


@pytest.mark.parametrize("head", ["", BULK], ids=["small", "large"])
def test_a_canonical_link_folds_a_page_in_another_frame(job, web, head):
    def moon(note="", *links, host="", name="The Moon", title="The Moon - Wiki"):
        menu = [f"{host}/wiki/{n}" for n in range(8)]
        named = f"https://en.a.example/wiki/{name.replace(' ', '_')}"
        text = f"{note} {prose(name, 120)}"
        return article("", *menu, *links, title=title, head=head, canonical=named, text=text)

    best = "https://en.a.example/wiki/The_Moon"
    copies = {
        best: moon(),
        "https://en.a.example/wiki/Luna": moon("(Redirected from Luna)", "/w?title=Luna"),
        "https://en.a.example/sky/night/The_Moon": moon("Home > Sky > Night", "/sky", "/sky/night"),
        "https://en.m.a.example/wiki/The_Moon": moon("Menu", "/settings"),
        "https://en.a.example/m/wiki/The_Moon": moon("Menu", host="/m"),
        f"{best}?m=1": moon("Web version"),
    }
    apart = {
        "https://en.a.example/wiki/Start": moon(name="Start", title="Wiki"),
        "https://en.a.example/wiki/Mars": moon(
            "Mars seems rather red because iron rusts there", name="Start", title="Wiki"
        ),
    }
    build(job, web, copies | apart, [*copies, *apart], checks="off")
    assert nodes(job) == {best, *apart}


def test_a_link_with_a_new_tracker_or_in_a_wrapper_is_an_edge(job, web):
    target = f"{A}/p?id=1"
    wrapped = quote(f"{target}#top", "")
    hrefs = [f"{target}&{name}=x" for name in ("srsltid", "gad_source", "ttclid")]
    hrefs += [f"https://eur01.safelinks.protection.outlook.com/?url={wrapped}&data=05"]
    hrefs += [f"https://www.search.example/url?sa=t&q={quote('http://a.example/p?id=1', '')}"]
    linking = {f"{B}/{n}": article(str(n), href) for n, href in enumerate(hrefs)}
    sharing = {f"{B}/share": article("share", f"https://social.example/sharer?u={wrapped}")}
    pages = linking | sharing | {target: article("p")}
    build(job, web, pages, list(pages), checks="off")
    assert edges(job) == {(url, target) for url in linking}
