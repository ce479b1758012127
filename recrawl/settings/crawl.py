"""How to crawl, how far, and what to keep."""

from dataclasses import dataclass

from recrawl.settings import syntax
from recrawl.settings.declaring import Kind, setting


@dataclass(frozen=True)
class CrawlSettings:
    contact: str | None = setting(
        "none",
        syntax.optional(syntax.header_text),
        "Your URL or mail address, put in the User-Agent",
    )
    delay: float = setting(
        "1.0",
        syntax.seconds(),
        "Seconds from the end of one request to the start of the next on a host",
    )
    ip_delay: float = setting(
        "0.1", syntax.seconds(), "Mean seconds between requests to one address; 0 is off"
    )
    max_crawl_delay: float = setting(
        "60", syntax.seconds(), "A site whose robots.txt asks for more seconds than this is skipped"
    )
    max_retry_after: float = setting(
        "600", syntax.seconds(), "Most seconds that a Retry-After header makes its host wait"
    )
    lanes: int | None = setting(
        "none",
        syntax.optional(syntax.count(1)),
        "Parallel crawl tasks, over all machines; none means as many as their --workers",
    )
    connections: int = setting("256", syntax.count(1), "Transfers at a time, per lane")
    round_time: float = setting(
        "14400",
        syntax.seconds(),
        "Seconds after which a lane stops, so that a new round is planned",
    )
    timeout: float = setting("30", syntax.seconds(0.001), "Seconds for a whole transfer")
    max_bytes: int = setting(
        "10MiB",
        syntax.size("1B"),
        "Decoded bytes read per page; links before the cut stay",
        Kind.FROZEN,
    )
    retries: int = setting("2", syntax.count(), "Further attempts after a temporary failure")
    retry_delay: float = setting(
        "60",
        syntax.seconds(),
        "Seconds before the first retry; each further one waits twice as long",
    )
    max_redirects: int = setting(
        "10", syntax.count(), "Hops followed off the list; with 0 only listed URLs are requested"
    )
    max_pages: int | None = setting(
        "none",
        syntax.optional(syntax.count(1, 10**12)),
        "Most URLs taken in all, listed or discovered",
    )
    max_pages_per_host: int | None = setting(
        "none",
        syntax.optional(syntax.count(1, 10**12)),
        "Most URLs taken of one host, listed or discovered",
    )
    exclude: str | None = setting(
        "none",
        syntax.optional(syntax.file),
        "File of domains never to request; may be edited mid-crawl",
    )
    seed: int = setting("0", syntax.count(), "Chooses the URLs of --sample")
    outage_patience: float = setting(
        "3600",
        syntax.seconds(),
        "Seconds to wait out a break in our own connection, before exit 75",
    )
    accept_failures: bool = setting(
        "false",
        syntax.boolean,
        "Blame the servers even when none answers, so never pause for an outage",
    )
    stall_time: float = setting(
        "120", syntax.seconds(1), "Seconds after which a lane that hangs is killed and run again"
    )
    takeover_time: float = setting(
        "20",
        syntax.seconds(2),
        "Seconds of silence after which other machines take a worker's lanes",
    )
    allow_private: bool = setting(
        "false", syntax.boolean, "Permit loopback, private and link-local addresses"
    )
    connect_to: str | None = setting(
        "none",
        syntax.optional(syntax.socket_address),
        "ADDRESS:PORT that takes every connection, with no DNS look-up; for mirrors and tests",
    )
    ca_file: str | None = setting(
        "none",
        syntax.optional(syntax.certificates),
        "PEM file of certificates to trust, in place of the system's",
    )
    insecure_tls: bool = setting(
        "false", syntax.boolean, "Accept any certificate, and TLS as old as 1.0"
    )
    proxy: str | None = setting(
        "none",
        syntax.optional(syntax.proxy),
        "URL of a proxy for all requests; no other is ever used",
    )

    depth: int | str = setting(
        "0", syntax.count_or("unlimited"), "Levels of links followed beyond the list, or unlimited"
    )
    scope: str = setting(
        "domain",
        syntax.choice("host", "domain", "any"),
        "Links are followed to the list's hosts (host), its domains (domain), or any",
    )
    include_urls: str | None = setting(
        "none", syntax.optional(str), "Regular expression that a discovered URL must contain"
    )
    exclude_urls: str | None = setting(
        "none", syntax.optional(str), "Regular expression for URLs never to request, listed or not"
    )
    sitemaps: bool = setting(
        "false", syntax.boolean, "Also discover the pages of the sitemaps that robots.txt names"
    )
    max_sitemaps: int = setting("100", syntax.count(1), "Most sitemaps read for one origin")
    max_repeats: int = setting(
        "3", syntax.count(1), "Most times that one part may occur in a discovered URL's path"
    )
    max_series: int = setting(
        "100",
        syntax.count(1),
        "Most levels at which a host's URLs that differ only in numbers are discovered",
    )
    max_calendar_pages: int = setting(
        "50", syntax.count(), "Most dated URLs of a host that only other dated URLs lead to"
    )
    priority: str = setting(
        "auto",
        syntax.choice("auto", "list", "pagerank", "off"),
        "What goes first: by the list's column, the previous pagerank, auto for either, or off",
    )
    max_age: float | None = setting(
        "none",
        syntax.optional(syntax.age),
        "With --previous, keep results younger than this, such as 12h or 7d, without asking",
    )
    store_text: bool = setting(
        "false",
        syntax.boolean,
        "Keep each page's text, anchor texts and embedded media, for search",
        Kind.FROZEN,
    )
    warc: bool = setting("false", syntax.boolean, "Write all answers to WARC files", Kind.FROZEN)
