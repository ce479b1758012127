"""Small sites for the tests of page identity, and a way to read the network that they give."""

import random
import secrets
import time
from urllib.parse import urlsplit

from tests.simulated.server import Reply

_WORDS = (
    "river stone garden window market letter summer bridge forest silver yellow travel quickly "
    "morning history science kitchen painting weather village machine library journey and of with"
)
BULK = f"<style>{'.a { color: red } ' * 10_000}</style>"


def prose(seed, words=80):
    return " ".join(random.Random(seed).choices(_WORDS.split(), k=words))


def article(name, *hrefs, title=None, head="", canonical=None, text=None):
    """A page whose words follow from its name, and whose bytes differ with each request."""
    head += f'<link rel="canonical" href="{canonical}">' if canonical else ""
    text = text or prose(name, 120)
    links = "".join(f'<a href="{href}">more</a>' for href in hrefs)

    def reply(request):
        Reply(
            f'<meta charset=utf-8><title>{title or name}</title><meta name=csrf content="'
            f'{secrets.token_urlsafe()}">{head}<p>{text}</p>{links}<p>{time.time()}'
        )(request)

    return reply


class Sites(dict):
    """Replies by URL. That of a key that ends in `*` is for all other URLs with that beginning."""

    def get(self, url, default):
        if url in self or url.endswith("/robots.txt"):
            return super().get(url, default)
        starts = [key for key in self if key.endswith("*") and url.startswith(key[:-1])]
        return self[max(starts, key=len)] if starts else default


def echoing(make):
    """A reply that is made from the path of each request."""
    return lambda request: make(request.url.split(urlsplit(request.url).netloc, 1)[1])(request)


def build(job, web, pages, listed, **settings):
    web.pages = Sites(pages)
    return job.build(listed, **{"network_identity": "page", "retries": 0} | settings)


def nodes(job):
    return set(job.network()[0])


def edges(job):
    urls, pairs = job.network()
    return {(urls[source], urls[target]) for source, target in pairs}


def aliases(job):
    return {url: (page, evidence) for url, page, evidence in job.sql("FROM aliases")}


def suspects(job):
    return dict(job.sql("SELECT url, kind FROM suspects"))
