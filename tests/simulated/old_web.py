"""An old list of http URLs, the web that it meets today, and the network of pages that it means.

Each site has a way of serving its pages, a way of answering for dead ones, and some odd pages.
old_web.toml has the templates. The truth comes from the model, and shares no code with recrawl.
"""

import base64
import random
import time
import tomllib
from collections import Counter
from dataclasses import dataclass, field
from html import escape
from itertools import count, cycle
from pathlib import Path
from string import Template
from typing import NamedTuple
from urllib.parse import quote, urlsplit, urlunsplit

from tests.simulated.server import Reply, hang_up, redirect

TEMPLATES = Path(__file__).with_suffix(".toml")
_SERVING = ("redirect", "copies", "plain", "moved", "stubs", "no_http", "cookie_loop", "split_www")
_DYING = ("hard", "template", "home", "error_page", "hard", "template", "login")
_CANONICAL = ("none", "self", "home", "dead", "foreign")
_ODD = ("print", "slash", "folders", "late", "article", "shell", "login", "consent", "syndicated")
_PATHS = ("/{word}/{n}.html", "/{word}-{n}/", "/show.php?id={n}", "/list/?page={n}", "/{word}{n}")
_TRACKERS = (
    "utm_source=news&utm_medium=mail",
    "fbclid=IwAR0x",
    "gclid=Cj0",
    "PHPSESSID=9f3c2a7b",
)


@dataclass(eq=False)
class Page:
    site: "Site"
    path: str
    case: str
    title: str
    text: str
    head: str = ""
    listed: list = field(default_factory=list)
    """Those of its URLs that are on the list."""
    is_ambiguous: bool = False
    """Another page has nearly its URL, so links must spell it exactly."""
    links: list = field(default_factory=list)
    """Pairs of a reference and the page that it means, if any."""
    html: str | None = None
    """Its whole template, if it does not use its site's frame."""

    @property
    def url(self):
        return self.site.origin + self.path


@dataclass(eq=False)
class Site:
    host: str
    origin: str
    old_origin: str
    language: dict
    frame: str
    bulk: str
    serving: str = "plain"
    dying: str = "hard"
    canonical: str = "none"
    has_one_title: bool = False
    pages: dict = field(default_factory=dict)
    menu: list = field(default_factory=list)
    answers: dict = field(default_factory=dict)
    """Replies for further paths, without their queries if they end in `?`."""
    otherwise: object = None


class Score(NamedTuple):
    pages: int
    found_pages: int
    nodes: int
    false_nodes: list
    edges: int
    found_edges: int
    false_edges: int
    lost: list
    """The true pages that are no nodes, as pairs of their case and URL."""


class OldWeb:
    def __init__(self, seed, sites=16, templates=TEMPLATES, frames=None):
        self._seed = seed
        self._random = rng = random.Random(seed)
        self._forms = tomllib.loads(Path(templates).read_text(encoding="utf-8"))
        self._frames = frames or self._forms["frames"]
        self._numbers = count(100)
        self._origins = {}
        self.listed, self.pages, self.dead, self._owners = [], [], [], {}
        self.kinds = {}
        """The kind of suspect that each false URL of the list is."""
        languages = list(self._forms["languages"].values())
        ways = [_SERVING, _DYING, _CANONICAL, _ODD, languages]
        # Each way comes up in turn, so that even a small web has them all.
        serving, dying, canonical, odd, language = (cycle(rng.sample(w, len(w))) for w in ways)
        self._sites = []
        for _ in range(sites):
            site = self._site(next(language), next(serving), next(dying), next(canonical))
            self._fill(site, rng.randint(4, 12))
            for name in (next(odd), next(odd)):
                getattr(self, f"_add_{name}")(site)
        for spoken in languages * (1 + sites // 60):
            self._add_parked(spoken)
            self._add_one_page_site(spoken)
        self._short = {}
        self._origins["https://bit.ly"] = lambda path: self._short.get(path, Reply(status=404))
        self._link()

    def serve_on(self, web):
        web.pages = self

    def get(self, url, default):
        parts = urlsplit(url)
        origin = f"{parts.scheme}://{parts.netloc}"
        answer = self._origins.get(origin)
        if parts.path == "/robots.txt" and answer is not _no_answer:
            return default
        return answer(url.removeprefix(origin)) if answer else default

    def score(self, urls, edges):
        owners = [self._owners.get(url) for url in urls]
        nodes = Counter(filter(None, owners))
        firsts = {page: url for url, page in reversed([*zip(urls, owners, strict=True)])}
        false = sorted(set(urls) - {url for page, url in firsts.items() if page})
        true = {(p, q) for p in self.pages for _, q in self._links_of(p) if q and q is not p}
        found = {(owners[a], owners[b]) for a, b in edges} & true
        lost = [(page.case, page.url) for page in self.pages if page not in nodes]
        return Score(
            len(self.pages),
            len(nodes),
            len(urls),
            false,
            len(true),
            len(found),
            len(edges) - len(found),
            lost,
        )

    # The sites

    def _name(self):
        return f"{self._random.choice(['elm', 'oak', 'fir', 'yew'])}{next(self._numbers)}.example"

    def _site(self, language, serving="plain", dying="hard", canonical="none", host=None):
        rng, name = self._random, host or self._name()
        host = name if host or serving == "copies" else rng.choice([name, f"www.{name}"])
        host = f"www.{name}" if serving in ("cookie_loop", "split_www") else host
        scheme = "http" if serving in ("plain", "split_www") else "https"
        old = {"moved": self._name(), "stubs": self._name(), "redirect": name}.get(serving, host)
        size = rng.choice([0, 0, 3_000, 200_000])
        bulk = f"<style>{'.a { color: red; margin: 0 auto } ' * (size // 34)}</style>"
        site = Site(host, f"{scheme}://{host}", f"http://{old}", language, "", bulk)
        site.frame, site.has_one_title = rng.choice(self._frames), rng.random() < 0.25
        site.serving, site.dying, site.canonical = serving, dying, canonical
        site.otherwise = self._way_of_dying(site)
        self._sites.append(site)

        def serve(path):
            return self._answer(site, path)

        self._origins[site.origin] = serve
        if serving == "copies":
            self._origins |= dict.fromkeys(_origins_of(name), serve)
        elif serving == "no_http":
            self._origins[site.old_origin] = _no_answer
        elif serving == "stubs":
            stub = rng.choice(self._forms["stubs"])
            self._origins[site.old_origin] = lambda path: self._whole(
                site, stub, path, target=site.origin + path
            )
        elif scheme == "https":
            step = f"https://{old}"
            self._origins[site.old_origin] = lambda path: redirect(step + path)
            self._origins.setdefault(step, lambda path: redirect(site.origin + path, 302))
        if serving == "cookie_loop":
            self._add_cookie_gate(site, name)
        return site

    def _add_cookie_gate(self, site, name):
        def gate(path):
            away = redirect(f"https://id.{name}/seen{path}", 302)
            if path not in site.pages:
                return self._answer(site, path)
            return lambda r: (self._answer(site, path) if r.headers["Cookie"] else away)(r)

        cookie = {"Set-Cookie": f"seen=1; Domain={name}; Path=/"}
        self._origins[site.origin] = gate
        self._origins[f"https://id.{name}"] = lambda path: (
            redirect(site.origin + path[5:], 302, **cookie)
            if path.startswith("/seen")
            else Reply(status=404)
        )

    def _way_of_dying(self, site):
        missing = self._random.choice(site.language["missing"])

        def template(path):
            title = site.host if site.has_one_title else missing["title"]
            return self._framed(site, path, title, missing["main"])

        if site.dying == "error_page":
            site.answers["/oops.html?"] = template
            query = self._random.choice(["", "?from="])
            return lambda path: redirect(f"/oops.html{query}{quote(path) if query else ''}", 302)
        if site.dying == "login":
            return self._login_wall(site)
        return {
            "hard": lambda _: Reply(status=404),
            "home": lambda _: redirect("/", 301),
            "template": template,
        }[site.dying]

    def _fill(self, site, size):
        rng, style = self._random, self._random.choice(_PATHS)

        def path():
            return style.format(word=rng.choice(["news", "shop", "docs"]), n=next(self._numbers))

        pages = [self._page(site, at, site.serving) for at in ["/", *(path() for _ in range(size))]]
        site.menu = pages[: rng.choice([1, 3, 150])]
        if site.serving == "copies":
            for page in pages:
                spellings = _origins_of(site.host)
                ends = [page.path] + [page.path + "index.html"] * page.path.endswith("/")
                for url in rng.sample([origin + end for origin in spellings for end in ends], 2):
                    self._list(page, url)
        if site.serving == "split_www":
            other = self._site(site.language, host=site.host.removeprefix("www."))
            other.has_one_title, other.frame, other.bulk = site.has_one_title, site.frame, site.bulk
            for page in pages:
                page.is_ambiguous = True
                self._page(other, page.path, "split_www", title=page.title).is_ambiguous = True
        kind = {"hard": None, "login": "login_wall"}.get(site.dying, "soft_404")
        for _ in range(rng.randint(1, size // 2 + 1)):
            self._add_dead(site.old_origin + path(), kind)

    def _page(self, site, path, case, title=None, text=None):
        words = site.language["words"].split()
        heading = " ".join(self._random.sample(words, 3))
        title = title or (site.host if site.has_one_title else f"{heading} | {site.host}")
        page = Page(site, path, case, title, text or self._prose(site))
        site.pages[path] = page
        self.pages.append(page)
        self._owners[page.url] = page
        self._list(page, site.old_origin + path)
        return page

    def _prose(self, site):
        rng, words = self._random, site.language["words"].split()
        lengths = [rng.randint(20, 80) for _ in range(rng.choice([1, 1, 3, 12]))]
        return "".join(f"<p>{' '.join(rng.choices(words, k=k))}.</p>" for k in lengths)

    def _list(self, page, url):
        page.listed.append(url)
        self.listed.append(url)
        self._owners[url] = page

    def _add_dead(self, url, kind):
        self.listed.append(url)
        self.dead.append(url)
        if kind:
            self.kinds[url] = kind

    # The odd pages

    def _add_print(self, site):
        page = self._page(site, f"/story{next(self._numbers)}", "print")
        page.head = f'<link rel="canonical" href="{page.url}">'
        site.answers[f"{page.path}?print=1"] = lambda path: self._show(page, path)
        self._list(page, f"{site.old_origin}{page.path}?print=1")
        self._owners[f"{page.url}?print=1"] = page

    def _add_slash(self, site):
        path = f"/both{next(self._numbers)}"
        first = self._page(site, path, "slash")
        second = self._page(site, f"{path}/", "slash", title=first.title)
        first.is_ambiguous = second.is_ambiguous = True

    def _add_folders(self, site):
        text, number = self._prose(site), next(self._numbers)
        for folder in "abcdef":
            page = self._page(site, f"/{folder}{number}/", "folders")
            page.html = f'<title>Index</title>{text}<a href="next.html">next</a>'
            page.links = [(None, self._page(site, f"{page.path}next.html", "folders"))]

    def _add_late(self, site):
        page, move = (
            self._page(site, f"/late{next(self._numbers)}", "late"),
            self._pick("late_moves"),
        )
        page.text += self._prose(site) + self._prose(site) + self._prose(site)
        page.text += Template(move).safe_substitute(target=f"{site.origin}/")

    def _add_article(self, site):
        for article in site.language["articles"]:
            text = f"<p>{article['text']}</p>{self._prose(site)}"
            title = None if site.has_one_title else article["title"]
            self._page(site, f"/blog/{next(self._numbers)}", "article", title, text)

    def _add_shell(self, site):
        page = self._page(site, f"/app{next(self._numbers)}", "shell")
        page.html = self._pick("shells")

    def _add_login(self, site):
        self._add_walled(site, self._login_wall(site), "login_wall")

    def _login_wall(self, site):
        form = self._random.choice(site.language["logins"])
        place = form["path"].partition("?")[0]
        site.answers[f"{place}?"] = lambda path: self._framed(
            site, path, form["title"], form["main"]
        )
        if self._random.random() < 0.5 and place not in site.pages:
            self._page(site, place, "listed_login", form["title"], form["main"])
        return lambda path: redirect(self._filled(form["path"], back=quote(path, "")), 302)

    def _add_consent(self, site):
        form = self._random.choice(site.language["consents"])
        address = self._filled(form["url"], domain=site.host).replace(
            f"https://{site.host}", site.origin
        )
        self._serve_at(site, address, form["page"])

        def wall(path):
            return redirect(self._filled(address, back=quote(site.origin + path, "")), 302)

        self._add_walled(site, wall, "consent_wall")

    def _add_walled(self, site, wall, kind):
        for _ in range(self._random.choice([1, 2, 4])):
            site.answers[path := f"/members/{next(self._numbers)}"] = wall
            self._add_dead(site.old_origin + path, kind)

    def _add_syndicated(self, site):
        """Another domain shows the page too, and names it as canonical."""
        page, origin = (
            self._page(site, f"/wire{next(self._numbers)}", "syndicated"),
            f"http://{self._name()}",
        )
        page.head = f'<link rel=canonical href="{page.url}">'
        self._origins[origin] = lambda path: (
            self._show(page, page.path) if path == "/copy" else Reply(status=404)
        )
        self._list(page, f"{origin}/copy")

    def _add_parked(self, language):
        rng = self._random
        for form in [*language["parked"], *language["sellers"]]:
            for _ in range(3):
                name = self._name()
                site = Site(name, f"http://{name}", f"http://{name}", language, "", "")
                self._park(site, form)
                for path in ["/", *rng.sample(["/a.html", "/b/", "/c?d=1"], rng.randint(0, 3))]:
                    self._add_dead(site.origin + path, "parked")

    def _park(self, site, form):
        if isinstance(form, str):
            self._origins[site.origin] = lambda path: self._whole(site, form, path)
        else:
            address = self._filled(form["url"], domain=site.host)
            self._serve_at(site, address, form["page"], exactly=True)
            self._origins[site.origin] = lambda _: redirect(address, 302)

    def _serve_at(self, site, address, html, exactly=False):
        parts = urlsplit(address)
        origin = f"{parts.scheme}://{parts.netloc}"
        key = address.removeprefix(origin) if exactly else f"{parts.path}?"
        if origin not in self._origins:
            other = Site(parts.netloc, origin, origin, site.language, "", "")
            other.otherwise = lambda _: Reply(status=404)
            self._origins[origin] = lambda path: self._answer(other, path)
            self._sites.append(other)
        [owner] = [known for known in self._sites if known.origin == origin]
        owner.answers[key] = lambda path: self._whole(site, html, path)

    def _add_one_page_site(self, language):
        site = self._site(language)
        page = self._page(site, "/", "one_page")
        site.otherwise = lambda path: self._show(page, path)

    # The links

    def _link(self):
        rng = self._random
        for page in self.pages:
            if page.html:
                continue
            near = list(page.site.pages.values())
            targets = rng.choices(near, k=3) + rng.choices(self.pages, k=3)
            page.links = [(self._spell(target), target) for target in targets]
            page.links += [(rng.choice(self.dead), None), (f"http://{self._name()}/", None)]
            if "refresh" in page.text and "http-equiv" in page.text:
                page.links.append((None, page.site.pages["/"]))

    def _links_of(self, page):
        return page.links + ([] if page.html else [(None, other) for other in page.site.menu])

    def _spell(self, page):
        rng = self._random
        url = rng.choice([page.url, *page.listed])
        if url == page.url and page.site.serving == "copies":
            url = page.listed[0]  # Its own spelling may never be requested.
        way = rng.choice(["exact", "exact", "tracked", "respelled", "respelled", "short"])
        if way == "tracked":
            return url + ("&" if "?" in url else "?") + rng.choice(_TRACKERS)
        if way == "short":
            self._short[path := f"/{next(self._numbers):x}"] = redirect(url)
            return f"https://bit.ly{path}"
        if way == "exact" or page.is_ambiguous:
            return url
        scheme, host, path, query, _ = urlsplit(url)
        host = rng.choice(
            [host.removeprefix("www."), f"www.{host.removeprefix('www.')}", f"{host}."]
        )
        if path.endswith("/"):
            path = rng.choice([path, path[:-1], f"{path}index.php"])
        return urlunsplit((rng.choice([scheme, "http", "https"]), host, path, query, ""))

    # The answers

    def _answer(self, site, path):
        copy = path.removesuffix("index.html") if site.serving == "copies" else path
        if page := site.pages.get(path) or site.pages.get(copy):
            self._owners.setdefault(site.origin + path, page)
            return self._show(page, path)
        answer = site.answers.get(path) or site.answers.get(path.partition("?")[0] + "?")
        return (answer or site.otherwise)(path)

    def _show(self, page, path):
        site = page.site
        if page.html:
            return self._whole(site, page.html, path)
        named = {
            "self": page.url,
            "home": f"{site.origin}/",
            "dead": f"{site.origin}/canonical{page.path}",
            "foreign": self.pages[0].url,
        }.get(site.canonical)
        head = page.head or (f'<link rel="canonical" href="{escape(named)}">' if named else "")
        links = "".join(f'<a href="{escape(href)}">more</a> ' for href, _ in page.links if href)
        return self._framed(site, path, page.title, page.text + links, head)

    def _framed(self, site, path, title, main, head=""):
        menu = "".join(
            f'<li><a href="{escape(page.url if page.case == "syndicated" else page.path)}">'
            f"{page.title}</a></li>"
            for page in site.menu
        )
        html = self._filled(site.frame, title=title, head=head, menu=menu, main=main)
        return self._whole(site, html, path)

    def _whole(self, site, html, path, **values):
        return lambda request: self._varied(site, html, path, request.url, **values)(request)

    def _varied(self, site, html, path, url, **values):
        """Tokens, times and random words differ from URL to URL, and are the same on each run."""
        words, rng = site.language["words"].split(), random.Random(f"{self._seed} {url}")
        while "$word" in html:
            html = html.replace("$word", rng.choice(words), 1)
        html = self._filled(
            html,
            domain=site.host.removeprefix("www."),
            path=escape(path),
            url=escape(site.origin + path),
            token=base64.urlsafe_b64encode(rng.randbytes(18)).decode(),
            time=time.asctime(time.gmtime(rng.randrange(10**9))),
            bulk=site.bulk,
            **values,
        )
        return Reply(html, headers={"Content-Type": "text/html; charset=utf-8"})

    def _filled(self, template, **values):
        return Template(template).safe_substitute(values)

    def _pick(self, name):
        return self._random.choice(self._forms[name])


def _origins_of(name):
    return [f"{scheme}://{www}{name}" for scheme in ("http", "https") for www in ("", "www.")]


def _no_answer(_):
    return hang_up
