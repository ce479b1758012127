"""What the sample web answers, today and in earlier years. web.toml describes its pages."""

import random
import tomllib
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

TODAY = 9999

_SUBJECTS = "The new street lamps|Warmer bulbs|Lights on a timer|Shielded lanterns|Old gas lamps"
_VERBS = "have changed|could improve|are blamed for|may explain|do little for|are praised for"
_OBJECTS = "the view of the stars|the walk home|the sleep of the town|the number of moths|our bills"
_PLACES = "by the river|in winter|after midnight|near the school|on the hill|in the old quarter"
_ARTICLE = """<title>{title}</title>
<nav><a href="/">Home</a></nav>
<main><article><h1>{title}</h1>{text}</article></main>
<footer><a href="http://social.example/share">Share</a> <a href="http://video.example/">Videos</a>
</footer>"""


@cache
def entries() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("web.toml").read_text(encoding="utf-8"))


def answer(url: str, year: int = TODAY) -> tuple[int, dict[str, str], bytes]:
    """The status, the headers and the body."""
    entry = entries().get(url, {})
    if url == "http://museum.example/sitemap.xml":
        own = (it for it in entries() if it.startswith(urljoin(url, "/")) and _stands(it, year))
        locations = "".join(f"<url><loc>{it}</loc></url>" for it in own)
        entry = {"type": "application/xml", "body": f"<urlset>{locations}</urlset>"}
    elif _stands(url, year):
        entry = {"body": _article(url, year)}
    body = entry.get("body", "").encode()
    headers = {"Content-Type": entry.get("type", "text/html; charset=utf-8")}
    headers |= {"Location": entry["location"]} if "location" in entry else {}
    status = entry.get("status", 200 if body else 404)
    return status, headers | {"Content-Length": str(len(body))}, body


def _stands(url: str, year: int) -> bool:
    entry = entries().get(url, {})
    return "title" in entry and entry.get("since", 0) <= year <= entry.get("until", TODAY)


def _article(url: str, year: int) -> str:
    entry = entries()[url]
    choose = random.Random(f"{entry['title']} {year >= entry.get('rewritten', 0)}").choice

    def prose() -> str:
        parts = [it.split("|") for it in (_SUBJECTS, _VERBS, _OBJECTS, _PLACES)]
        return " ".join(" ".join(map(choose, parts)) + "." for _ in range(3))

    paragraphs = [prose(), prose()]
    for link in entry.get("links", "").split():
        target = urljoin(url, link if link[0] == "/" else f"//{link}{'/' * ('/' not in link)}")
        known, text = entries().get(target, {}), prose()
        anchor = f'<a href="{target}">{known.get("title", "this page")}</a>'
        is_there = known.get("since", 0) <= year
        paragraphs.append(
            f"{text} There is more in {anchor}, for those who ask." if is_there else text
        )
    return _ARTICLE.format(title=entry["title"], text="".join(f"<p>{it}</p>" for it in paragraphs))
