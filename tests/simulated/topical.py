"""A web of sites on several topics. A site links mostly within its topic, and to a few giants."""

import random
from itertools import accumulate

from tests.simulated.server import Reply, redirect

TOPICS = {
    "astronomy": "comet orbit nebula lunar quasar zenith",
    "cooking": "pasta spice oven saffron broth pastry",
    "football": "goal derby keeper league pitch striker",
    "music": "chord cello opera tempo vinyl choir",
    "gardens": "tulip fern compost orchard seed hedge",
    "railways": "steam signal tram depot gauge sleeper",
    "medicine": "clinic pulse nurse vaccine remedy ward",
    "chess": "gambit rook endgame bishop blitz pawn",
    "sailing": "harbour keel regatta anchor tide mast",
}
_ENDINGS = "news club wiki forum blog shop world daily guide lab hub times journal society".split()  # noqa: SIM905
_PROSE = "This is one of the pages that we have written for our readers, and it is about"


class TopicalWeb:
    def __init__(self, sites, seed=0, largest=40):
        self._random = rng = random.Random(seed)
        self.topic_of, self.urls_of = {}, {}
        shares = [1 / (place + 2) for place in range(len(TOPICS))]
        while len(self.topic_of) < sites:
            [topic] = rng.choices([*TOPICS], shares)
            name = rng.choice(TOPICS[topic].split()) + "-" + rng.choice(_ENDINGS)
            if f"{name}.example" in self.topic_of:
                name += str(len(self.topic_of))
            self.topic_of[domain := f"{name}.example"] = topic
            size = min(int(rng.paretovariate(1.1)), largest)
            paths = ["", *(f"{rng.choice(TOPICS[topic].split())}/{n}" for n in range(1, size))]
            self.urls_of[domain] = [f"http://www.{domain}/{path}" for path in paths]
        self._peers = {t: [d for d in self.topic_of if self.topic_of[d] == t] for t in TOPICS}
        self.pages = {}
        for domain in self.topic_of:
            self._add_site(domain)

    @property
    def listed(self):
        return [*self.pages, *(f"http://www.{domain}/lost" for domain in [*self.topic_of][::3])]

    def _popular(self, domains):
        weights = accumulate(1 / (place + 1) for place in range(len(domains)))
        return self._random.choices(domains, cum_weights=[*weights])[0]

    def _add_site(self, domain):
        rng, topic, urls = self._random, self.topic_of[domain], self.urls_of[domain]
        peers, everyone = self._peers[topic], [*self.topic_of]
        footer = [f"http://www.{self._popular(everyone)}/"] if rng.random() < 0.3 else []
        self.pages[f"http://{domain}/"] = redirect(urls[0])
        for url in urls:
            outside = [self._popular(peers if rng.random() < 0.88 else everyone) for _ in range(4)]
            links = [*urls[:4], rng.choice(urls), *footer, f"http://www.{rng.choice(peers)}/lost"]
            links += [rng.choice(self.urls_of[other][:2]) for other in outside]
            words = rng.sample(TOPICS[topic].split(), 3)
            anchors = "".join(f'<a href="{link}">{topic}</a> ' for link in links)
            title = f"{words[0].title()} and {words[1]} | {domain.partition('.')[0]}"
            text = f"{_PROSE} {topic}: {', '.join(words)}."
            self.pages[url] = Reply(f"<title>{title}</title><p>{text}</p>{anchors}")
