"""A random web with a bit of everything, and the network that it must give.

The truth comes from the model by plain Python, and shares no code with recrawl.
"""

import gzip
import posixpath
import random
from collections import Counter
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import brotli

from tests.simulated.server import Reply, page, redirect, text

ROBOTS = "User-agent: *\nDisallow: /private/\n"
_DOMAINS = ("alpha.example", "beta.example", "alpha-b.example", "gamma.example", "z.example")
_KINDS = {"page": 70, "redirect": 14, "refresh": 4, "pdf": 3, "gone": 4, "error": 2, "banned": 3}
_DEAD = {"gone": "gone", "error": "unreachable", "banned": "blocked"}


@dataclass
class Spot:
    kind: str
    domain: str
    target: str | None = None
    links: list = field(default_factory=list)


class GeneratedWeb:
    def __init__(self, seed, size=300):
        self._random = rng = random.Random(seed)
        origins = {
            f"{scheme}://{label}{domain}{port}": domain
            for domain in _DOMAINS
            for scheme, label, port in [
                ("http", "", ""),
                ("https", "", ""),
                ("http", "www.", ""),
                ("http", "www.", ":81"),
                ("https", "docs.", ":8443"),
            ]
        }
        self.origins = list(origins)
        self.spots = {}
        while len(self.spots) < size:
            origin = rng.choice(self.origins)
            [kind] = rng.choices(list(_KINDS), list(_KINDS.values()))
            folder = "/private/" if kind == "banned" else rng.choice(["/", "/a/", "/a/b/", "/~u/"])
            name = rng.choice(["", "p{}", "P{}.html", "q?n={}&m=1", "caf%C3%A9{}", "x,'{}"])
            url = origin + folder + name.format(rng.randrange(size // 10))
            self.spots[url] = Spot(kind, origins[origin])
        urls = list(self.spots)
        moved = [url for url in urls if self.spots[url].kind == "redirect"]
        for url, spot in self.spots.items():
            nearby = [other for other in urls if self.spots[other].domain == spot.domain]
            if spot.kind in ("redirect", "refresh"):
                choices = rng.choice([nearby, urls, moved])
                spot.target = rng.choice([other for other in choices if other != url] or urls)
            if spot.kind in ("page", "refresh"):
                spot.links = rng.choices(nearby, k=rng.randrange(9)) + rng.choices(urls, k=2)
                spot.links += [f"http://elsewhere.example/{rng.randrange(9)}", url][
                    : rng.randrange(3)
                ]
        self.spots[moved[0]].target, self.spots[moved[1]].target = moved[1], moved[0]
        self.listed = sorted({*rng.sample(urls, size * 7 // 10), moved[0]})

    def serve_on(self, web):
        web.pages |= {f"{origin}/robots.txt": text(ROBOTS) for origin in self.origins}
        web.pages |= {url: self._reply(url, spot) for url, spot in self.spots.items()}

    def _reply(self, url, spot):
        if spot.kind == "redirect":
            return redirect(self._spell(spot.target, url), self._random.choice([301, 302, 308]))
        if spot.kind in ("gone", "error"):
            return Reply("<a href='/'>", status=404 if spot.kind == "gone" else 500)
        if spot.kind == "pdf":
            return Reply("<a href='/'>", headers={"Content-Type": "application/pdf"})
        base, head = url, ""
        if self._random.random() < 0.2:
            base = self._random.choice(list(self.spots))
            head = f'<base href="{base}">'
        if spot.kind == "refresh":
            head += f'<meta http-equiv=refresh content="3; url={self._spell(spot.target, base)}">'
        reply = page(*(self._spell(link, base) for link in spot.links), head=head)
        coding, compress = self._random.choice(
            [(None, bytes), ("gzip", gzip.compress), ("br", brotli.compress)]
        )
        return Reply(compress(reply.body.encode()), headers={"Content-Encoding": coding})

    def _spell(self, url, base):
        """One of the ways in which a page at `base` may refer to the URL."""
        to, at = urlsplit(url), urlsplit(base)
        query = f"?{to.query}" if to.query else ""
        ways = [url, f"{to.scheme.upper()}://guest@{to.netloc.upper()}/x/..{to.path}{query}"]
        if to.scheme == at.scheme:
            ways.append(f"//{to.netloc}{to.path}{query}")
        if to[:2] == at[:2]:
            folder, name = posixpath.split(to.path)
            relative = f"{posixpath.relpath(folder, posixpath.dirname(at.path))}/{name}"
            ways += [to.path + query, relative + query] * 2
        way = self._random.choice(ways)
        if self._random.random() < 0.3:
            way = way.replace("~", "%7e").replace("%C3%A9", "%c3%a9") + "#part"
        return way

    def wanted(self, max_redirects=10):
        """The URLs that get an outcome."""
        found, level = set(self.listed), set(self.listed)
        for _ in range(max_redirects):
            level = {self.spots[url].target for url in level} - found - {None}
            found |= level
        return found

    def discover(self, depth, scope):
        """Each URL that gets an outcome, with its depth."""

        def site(url):
            host = urlsplit(url).hostname
            return {"host": host, "domain": host.split(".")[-2], "any": None}[scope]

        depths, level, sites = {}, set(self.listed), None
        for distance in range(len(self.spots) if depth == "unlimited" else depth + 1):
            new = set()
            while level := level - depths.keys() - {None}:
                depths |= dict.fromkeys(level, distance)
                new |= level & self.spots.keys()
                level = {self.spots[url].target for url in level & new}
            sites = sites or set(map(site, depths))
            level = {link for url in new for link in self.spots[url].links if site(link) in sites}
        return depths

    def outcomes(self):
        names = _DEAD | {"redirect": "redirect"}
        return {url: names.get(self.spots[url].kind, "ok") for url in self.wanted()}

    def truth(self, nodes="reached", redirects="keep", links="all", max_redirects=10, wanted=None):
        """The URLs by ID, the sorted edges, and the count of each kind of link."""
        wanted = self.spots.keys() & (wanted or self.wanted(max_redirects))
        alive = {url for url in wanted if self.spots[url].kind not in _DEAD}
        stands_for = {url: url if redirects == "keep" else self._end(url, alive) for url in alive}
        kept = {url for url in alive if stands_for[url] == url}
        urls = sorted(kept & set(self.listed) if nodes == "list" else kept, key=_key)
        ids = {url: number for number, url in enumerate(urls)}
        edges, counts = set(), Counter()
        for url in urls:
            spot = self.spots[url]
            for link in {*spot.links, spot.target} - {None}:
                target = stands_for.get(link)
                if target not in ids:
                    counts["external"] += 1
                elif target == url:
                    counts["self_link"] += 1
                elif links == "cross-site" and self.spots[target].domain == spot.domain:
                    counts["same_site"] += 1
                else:
                    edges.add((ids[url], ids[target]))
        return urls, sorted(edges), counts + Counter(edge=len(edges))

    def references(self, max_redirects=10):
        spots = [self.spots[url] for url in self.wanted(max_redirects)]
        return sum(len(spot.links) + (spot.target is not None) for spot in spots)

    def _end(self, url, alive):
        seen = set()
        while url in alive and self.spots[url].kind == "redirect" and url not in seen:
            seen.add(url)
            url = self.spots[url].target
        return url if url in alive and url not in seen else None


def _key(url):
    parts = urlsplit(url)
    path = parts.path + (f"?{parts.query}" if parts.query else "")
    port = parts.port or {"http": 80, "https": 443}[parts.scheme]
    return ".".join(parts.hostname.split(".")[::-1]), path, parts.scheme, port
