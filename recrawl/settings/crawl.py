"""How to crawl, how far, and what to keep."""

import operator
from dataclasses import dataclass

from recrawl.settings import syntax
from recrawl.settings.declaring import Effects, setting

_RULE = Effects(redoes=("discovery",), shapes=True)
"""The effects of a setting that decides which URLs belong to the crawl."""
_UNTRUSTED = ("tls_incomplete_chain", "tls_self_signed", "tls_expired", "tls_certificate")


@dataclass(frozen=True)
class CrawlSettings:
    contact: str | None = setting(
        "none",
        syntax.optional(syntax.header_text),
        "Your URL or mail address. It goes in the User-Agent, so that site owners can reach you",
        is_private=True,
    )
    agent: str = setting(
        "recrawl",
        syntax.agent,
        "The crawler's name. It begins the User-Agent, and robots.txt is read for it",
        lifts=("robots_ban", "robots_delay"),
        shapes=True,
        refetches=operator.ne,
        redoes=("reading",),
    )
    headers: str | None = setting(
        "none",
        syntax.optional(syntax.headers),
        "Further request headers, with | between them, such as Accept-Language: de. Credentials "
        "and cookies are refused",
        has_items=True,
        is_private=True,
        shapes=True,
        refetches=operator.ne,
    )
    delay: float = setting(
        "1.0",
        syntax.seconds(),
        "Seconds from the end of one request to the start of the next on a host",
        lifts=("robots_delay",),
    )
    ip_delay: float = setting(
        "0.1",
        syntax.seconds(),
        "Least mean seconds between two requests to one IP address, or to one domain. One that "
        "shows strain gets more. 0 turns the fixed limits off",
    )
    max_crawl_delay: float = setting(
        "60",
        syntax.seconds(),
        "A site is skipped if its robots.txt asks for a delay of more seconds than this",
        lifts=("robots_delay",),
        shapes=True,
    )
    max_retry_after: float = setting(
        "600",
        syntax.seconds(),
        "Most seconds that a host is left alone when it sends a Retry-After header",
    )
    lanes: int | None = setting(
        "none",
        syntax.optional(syntax.count(1)),
        "Number of processes that crawl, on all machines together; none means one for each of "
        "their --workers",
    )
    connections: int = setting(
        "256", syntax.count(1), "Most transfers that each lane has under way at once"
    )
    round_time: float = setting(
        "14400",
        syntax.seconds(),
        "Seconds after which the lanes stop and the remaining URLs are dealt out again",
    )
    timeout: float = setting(
        "30",
        syntax.seconds(0.001),
        "Most seconds for one transfer, from connecting to the last byte",
        lifts=("timeout", "truncated"),
    )
    connect_timeout: float = setting(
        "10",
        syntax.seconds(0.001),
        "Most seconds for connecting to one address, with the TLS handshake",
        lifts=("timeout",),
    )
    max_bytes: int = setting(
        "10MiB",
        syntax.size("1B"),
        "Most bytes read of a page, after decompression. The links before the cut are kept",
        frozen=True,
        shapes=True,
        refetches=operator.ne,
        redoes=("reading",),
    )
    retries: int = setting(
        "2", syntax.count(), "Number of further attempts at a URL after a temporary failure"
    )
    retry_delay: float = setting(
        "60",
        syntax.seconds(),
        "Seconds before the first retry; each further one waits twice as long",
    )
    max_redirects: int = setting(
        "10",
        syntax.count(),
        "Most redirects followed in a row from a listed URL; with 0, only listed URLs are "
        "requested",
        redoes=("crawl", "captures"),
        shapes=True,
    )
    max_pages: int | None = setting(
        "none",
        syntax.optional(syntax.count(1, 10**12)),
        "Most URLs to take in all, whether listed or discovered",
        **_RULE,
    )
    max_pages_per_host: int | None = setting(
        "none",
        syntax.optional(syntax.count(1, 10**12)),
        "Most URLs to take from one host, whether listed or discovered",
        **_RULE,
    )
    exclude: str | None = setting(
        "none",
        syntax.optional(syntax.file),
        "File of domains that are never requested. You may edit it while the crawl runs",
        **_RULE | Effects(names_file=True),
    )
    checks: str = setting(
        "auto",
        syntax.choice("auto", "on", "off"),
        "The further requests that tell false pages and find moved ones: all (on), none (off), "
        "or under network.identity page as many as fit into a tenth of the crawl's time (auto)",
        shapes=True,
    )
    shortcuts: bool = setting(
        "true",
        syntax.boolean,
        "Under network.identity page, ask at once under https or www. if a site sends its URLs "
        "there. With false every URL is requested, also those that were passed over",
        redoes=("captures",),
    )
    shorteners: str | None = setting(
        "none",
        syntax.optional(syntax.file),
        "File of the domains of link shorteners that the checks look up, besides the best-known",
        names_file=True,
        shapes=True,
    )
    seed: int = setting(
        "0",
        syntax.count(),
        "Random seed that chooses the URLs of --sample, and the made-up URL of the checks",
        redoes=("crawl",),
    )
    outage_patience: float = setting(
        "3600",
        syntax.seconds(),
        "Seconds to wait for our own connection to come back, before stopping with exit code 75",
    )
    accept_failures: bool = setting(
        "false",
        syntax.boolean,
        "Count failures and refusals against the servers even when all hosts give them, and so "
        "never pause for an outage or a ban",
    )
    stall_time: float = setting(
        "120", syntax.seconds(1), "Seconds after which a lane that hangs is killed and run again"
    )
    takeover_time: float = setting(
        "20",
        syntax.seconds(2),
        "Seconds of silence after which a worker's lanes go to the other machines",
    )
    allow_private: bool = setting(
        "false",
        syntax.boolean,
        "Allow requests to loopback, private and link-local addresses",
        lifts=("private_address",),
        shapes=True,
    )
    connect_to: str | None = setting(
        "none",
        syntax.optional(syntax.socket_address),
        "ADDRESS:PORT to which every connection goes, without a DNS look-up. It is meant for "
        "mirrors and tests",
        is_private=True,
        lifts=("private_address",),
    )
    ca_file: str | None = setting(
        "none",
        syntax.optional(syntax.certificates),
        "PEM file of certificates to trust, in place of the system's",
        names_file=True,
        lifts=_UNTRUSTED,
    )
    insecure_tls: bool = setting(
        "false",
        syntax.boolean,
        "Accept any certificate, and TLS versions as old as 1.0",
        lifts=("tls_*",),
        shapes=True,
    )
    proxy: str | None = setting(
        "none",
        syntax.optional(syntax.proxy),
        "URL of a proxy for all requests. Proxies named in the environment are never used",
        is_private=True,
        lifts=("private_address",),
    )

    depth: int | str = setting(
        "0",
        syntax.count_or("unlimited"),
        "How many links to follow in a row beyond the list, or unlimited",
        **_RULE,
    )
    scope: str = setting(
        "domain",
        syntax.choice("host", "domain", "site", "any"),
        "Where links may lead: to the list's hosts (host), to its domains (domain), to its sites "
        "as sites.file defines them (site), or anywhere (any)",
        **_RULE,
    )
    include_urls: str | None = setting(
        "none",
        syntax.optional(str),
        "Regular expression that must match somewhere in a discovered URL",
        **_RULE,
    )
    exclude_urls: str | None = setting(
        "none",
        syntax.optional(str),
        "Regular expression for URLs that are never requested, even if they are listed",
        **_RULE,
    )
    sitemaps: bool = setting(
        "false",
        syntax.boolean,
        "Also discover the pages in the sitemaps that robots.txt names, or else in /sitemap.xml",
        **_RULE,
    )
    max_sitemaps: int = setting(
        "100",
        syntax.count(1),
        "Most sitemaps to read for one origin, which is a scheme, host and port",
        **_RULE,
    )
    max_repeats: int = setting(
        "3",
        syntax.count(1),
        "Guards against traps: the most times that one segment may occur in a discovered URL's "
        "path",
        **_RULE,
    )
    max_series: int = setting(
        "100",
        syntax.count(1),
        "Guards against traps: the most depths at which a host's URLs that differ only in "
        "numbers are discovered",
        **_RULE,
    )
    max_calendar_pages: int = setting(
        "50",
        syntax.count(),
        "Guards against calendars: the most dated URLs of a host that only other dated URLs "
        "lead to",
        **_RULE,
    )
    priority: str = setting(
        "auto",
        syntax.choice("auto", "list", "pagerank", "off"),
        "Which pages go first: by the list's priority column (list), by the previous crawl's "
        "ranks (pagerank), by whichever there is (auto), or none of these (off)",
        redoes=("discovery",),
    )
    max_age: float | None = setting(
        "none",
        syntax.optional(syntax.age),
        "With --previous, keep the results that are younger than this, such as 12h or 7d, "
        "without a request",
        redoes=("crawl",),
    )
    store_text: bool = setting(
        "false",
        syntax.boolean,
        "Keep each page's text, anchor texts and embedded media, which search needs",
        frozen=True,
        refetches=lambda then, now: now and not then,
        redoes=("reading",),
    )
    warc: bool = setting(
        "false",
        syntax.boolean,
        "Write all answers to WARC files",
        frozen=True,
        refetches=lambda _, now: now,
    )
    extractor: str | None = setting(
        "none",
        syntax.optional(str),
        "A Python function as MODULE:FUNCTION. It is given each HTML page, and the dict that it "
        "returns is stored in pages.extra",
        frozen=True,
        refetches=lambda then, now: now is not None and now != then,
        redoes=("reading",),
    )

    @property
    def is_direct(self) -> bool:
        """Whether we look up the names, and so know which address a request goes to."""
        return not (self.connect_to or self.proxy)
