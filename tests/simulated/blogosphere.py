"""Two camps of blogs that mostly cite their own. Some share a host, some have two domains, and some
have moved. Every page also has a blogroll, share buttons, and a plug within its text."""

import random
from collections import Counter

from tests.simulated.server import Reply, redirect

_TEXT = "The committee met on Tuesday to discuss the budget, and agreed on little. "
_POSTS = 12
PAPERS = ["times.example", "post.example", "rare.example"]
"""These are never fetched. One blog alone cites the last."""


class Blogosphere:
    def __init__(self, seed, blogs=12):
        self._rng, self.pages, self.listed = random.Random(seed), {}, []
        self.camp = {f"Blog {n}": ("left", "right")[n % 2] for n in range(blogs)}
        self.prefixes, self.homes = {}, {}
        for number, name in enumerate(self.camp):
            self.prefixes[name], self.homes[name] = [
                ([f"host.example/@b{number}"],) * 2,
                ([f"b{number}.example", f"www.b{number}.test"],) * 2,
                ([f"old{number}.example"], [f"new{number}.example"]),
            ][number % 3]
        self.cited = {"content": Counter(), "all": Counter()}
        """The number of links for each page, with its site and the target's."""
        for name in self.camp:
            for post in range(_POSTS):
                for prefix, home in zip(self.prefixes[name], self.homes[name], strict=True):
                    self._write(name, f"http://{prefix}/{post}", f"http://{home}/{post}")

    def table(self):
        rows = [f"{p},{name},{self.camp[name]}" for name in self.camp for p in self.prefixes[name]]
        return "\n".join(["prefix,site,leaning", *rows, ""])

    def truth(self, position, cited_by=None):
        """The links and the pages for each pair of sites."""
        pairs = {}
        for (_, source, target), links in self.cited[position].items():
            before = pairs.get((source, target), (0, 0))
            pairs[source, target] = before[0] + links, before[1] + 1
        citing = Counter(target for _, target in pairs)
        kept = {*self.camp, *(site for site in citing if cited_by and citing[site] >= cited_by)}
        return {pair: counts for pair, counts in pairs.items() if pair[1] in kept}

    def _write(self, name, listed, url):
        self.listed.append(listed)
        self.pages[listed] = redirect(url)
        rng, others = self._rng, [other for other in self.camp if other != name]
        weights = [6 if self.camp[other] == self.camp[name] else 1 for other in others]
        # Half of these posts are on no list, and some links have another scheme or a subdomain.
        cited = {
            f"{rng.choice(['http', 'https'])}://{rng.choice(self.prefixes[other])}/{n}": other
            for other, n in zip(
                rng.choices(others, weights, k=3), rng.sample(range(2 * _POSTS), 3), strict=True
            )
        }
        paper = PAPERS[2] if name == "Blog 0" else rng.choice(PAPERS[:2])
        cited[f"http://{rng.choice(['', 'www.', 'world.'])}{paper}/{rng.random()}"] = paper
        plug = {f"http://{self.prefixes[others[0]][0]}/donate": others[0]}
        roll = {f"http://{self.prefixes[other][0]}/": other for other in others[-3:]}
        share = {f"http://social.example/sharer?u={len(self.listed)}": "social.example"}
        for position, links in (("content", cited), ("all", cited | plug | roll | share)):
            self.cited[position].update((url, name, site) for site in links.values())

        def each(form, links):
            return "".join(form.format(f'<a href="{link}">this one</a>') for link in links)

        self.pages[url] = Reply(
            f"<title>{url}</title><nav>{each('{} ', ['0', '1', 'about'])}</nav>"
            f"<article><h1>{url}</h1>{each(f'<p>{_TEXT}{{}} {_TEXT}</p>', cited | plug)}"
            f"<div class=share>{each('{}', share)}</div></article>"
            f"<aside><ul>{each('<li>{}', roll)}</ul></aside>"
        )
