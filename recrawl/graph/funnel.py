"""Puts the funnel into words.

The funnel accounts for every line, URL and link: each is either kept, or dropped for a reason.
"""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from recrawl.storage import Connection
from recrawl.storage.sources import SourceKind

_REASONS = {
    ("line", "old_link"): "old links (c:)",
    ("record", "request"): "requests",
    ("record", "metadata"): "metadata",
    ("record", "conversion"): "conversions, such as a WET file's text, which has no links",
    ("record", "other"): "of other types",
    ("record", "damaged"): "damaged places, each of one record or more",
    ("record", "unreadable"): "without a date, or entries of a WAT file that cannot be read",
    ("record", "housekeeping"): "a crawl's robots.txt, sitemaps and probes",
    ("record", "other_site"): "of sites that archive.sites does not name",
    ("record", "not_get"): "answers to a POST, or to another request that is no GET",
    ("record", "out_of_dates"): "before archive.from or after archive.until",
    ("record", "no_original"): "revisits whose original is missing",
    ("record", "other_capture"): "further captures of a URL",
    ("record", "no_page"): "images, scripts and other files that no page links to",
    ("record", "not_listed"): "of URLs that are neither listed nor led to",
    ("record", "check"): "a crawl's checks",
    ("record", "kept"): "captures that count",
    ("url", "not_archived"): "not archived",
    ("url", "gone"): "gone: 404, 410 or no such host",
    ("url", "blocked"): "blocked: robots.txt, a private address or a bot challenge",
    ("url", "failed"): "failed for good",
    ("url", "unreachable"): "unreachable after every attempt",
    ("url", "excluded"): "excluded by crawl.exclude or crawl.exclude_urls",
    ("url", "budget"): "beyond crawl.max_pages",
    ("url", "host_cap"): "beyond crawl.max_pages_per_host",
    ("url", "pending"): "pending",
    ("url", "off_list"): "not on the list",
    ("url", "merged"): "redirects merged into their pages",
    ("url", "chain_without_page"): "redirects that end in no page",
    ("url", "chain_ends_off_list"): "redirects that end off the list",
    ("url", "chain_ends_in_no_node"): "redirects that end in no node",
    ("url", "alias"): "further URLs of a page",
    ("url", "soft_404"): "soft 404s: dead, though they answer",
    ("url", "parked"): "on parked domains",
    ("url", "placeholder"): "placeholders, such as a server's default page",
    ("url", "login_wall"): "behind a sign-in form, or such a form",
    ("url", "consent_wall"): "behind a consent form, or such a form",
    ("url", "needs_script"): "empty without scripts",
    ("url", "check"): "found only by a check",
    ("url", "filtered"): "left out by network.include or network.exclude",
    ("url", "node"): "nodes",
    ("link", "repeat"): "repeated",
    ("link", "source_not_a_node"): "from a URL that is no node",
    ("link", "no_position"): "on pages whose main content is unknown",
    ("link", "navigation"): "outside the main content",
    ("link", "external"): "external: the target is no node",
    ("link", "self_link"): "from a page to itself",
    ("link", "same_site"): "within one domain",
    ("link", "edge"): "edges",
}
_ANY_UNIT = {
    "invalid_url": "not a valid URL",
    "not_http": "not http or https",
    "not_unicode": "not UTF-8",
    "over_limit": "past a size limit",
}
_PLURAL = re.compile(r"^((?:distinct )?(?:node|edge|URL|ID|line|link|record|request|capture))s\b")
_KEPT = ("kept", "node", "edge")


class Share(NamedTuple):
    words: str
    things: int
    is_kept: bool


class Step(NamedTuple):
    title: str
    total: int
    shares: list[Share]


def counts(db: Connection) -> dict[tuple[str, str], int]:
    """The counts by unit and reason, summed over all stages."""
    found: dict[tuple[str, str], int] = {}
    for unit, reason, count in db.execute("SELECT unit, reason, count FROM funnel").fetchall():
        found[unit, reason] = found.get((unit, reason), 0) + count
    return found


def in_words(unit: str, reason: str) -> str:
    return _REASONS.get((unit, reason)) or _ANY_UNIT.get(reason, reason.replace("_", " "))


def steps(funnel: dict[tuple[str, str], int], kind: SourceKind) -> list[Step]:
    found = []
    for unit, group in groupby(funnel.items(), key=lambda item: item[0][0]):
        shares = []
        for (_, reason), count in group:
            text = kind.kept_lines if (unit, reason) == ("line", "kept") else in_words(unit, reason)
            shares.append(Share(_agreeing(text, count), count, reason in _KEPT))
        total = sum(share.things for share in shares)
        found.append(Step(_agreeing(kind.units[unit], total), total, shares))
    return found


def lines(steps: list[Step]) -> Iterator[str]:
    width = len(f"{sum(step.total for step in steps):,}") + 2
    for step in steps:
        yield f"  {step.total:>{width},}  {step.title}"
        for share in step.shares:
            yield f"{'=' if share.is_kept else '-'} {share.things:>{width},}  {share.words}"
        yield ""


def _agreeing(words: str, count: int) -> str:
    return _PLURAL.sub(r"\1", words).replace("that count", "that counts") if count == 1 else words
