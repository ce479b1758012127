"""Every setting, declared once: its default, its syntax, its kind and its help."""

import difflib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from recrawl.errors import RecrawlError
from recrawl.settings import syntax
from recrawl.settings.analysis import AnalysisSettings
from recrawl.settings.declaring import Kind, Setting, declared, setting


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
    max_pages_per_host: int | None = setting(
        "none",
        syntax.optional(syntax.count(1)),
        "Most listed URLs taken of one host, shortest first",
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


@dataclass(frozen=True)
class ListSettings:
    column: str | None = setting(
        "none",
        syntax.optional(str),
        "Name or number of the column with the URLs; 0 is the whole line, and none finds it",
        Kind.LIST,
    )
    scheme: str = setting(
        "https", syntax.choice("https", "http"), "Put before entries that have none", Kind.LIST
    )
    encoding: str = setting("utf-8", syntax.encoding, "Of a list without a BOM", Kind.LIST)


@dataclass(frozen=True)
class NetworkSettings:
    nodes: str = setting(
        "reached",
        syntax.choice("reached", "list"),
        "reached, or list to keep only listed URLs, without the targets of their redirects",
        Kind.REBUILDING,
    )
    redirects: str = setting(
        "keep",
        syntax.choice("keep", "merge"),
        "keep, or merge to fold each HTTP redirect into the page where its chain ends",
        Kind.REBUILDING,
    )
    links: str = setting(
        "all",
        syntax.choice("all", "cross-site"),
        "all, or cross-site to keep only links between registered domains",
        Kind.REBUILDING,
    )


@dataclass(frozen=True)
class DatabaseSettings:
    memory_limit: int = setting(
        "4GB",
        syntax.size("256MB"),
        "Memory for the SQL stages, which spill to the workdir beyond it",
    )


GROUPS: dict[str, type] = {
    "list": ListSettings,
    "crawl": CrawlSettings,
    "network": NetworkSettings,
    "analysis": AnalysisSettings,
    "database": DatabaseSettings,
}
DECLARED: dict[str, Setting] = {
    f"{section}.{name}": declaration
    for section, group in GROUPS.items()
    for name, declaration in declared(group).items()
}
DEFAULTS = {key: known.parse(known.default) for key, known in DECLARED.items()}


@dataclass(frozen=True)
class Settings:
    list: ListSettings
    crawl: CrawlSettings
    network: NetworkSettings
    analysis: AnalysisSettings
    database: DatabaseSettings

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "Settings":
        """From values by full key, as in the manifest. A missing one has its default."""
        groups: dict[str, dict[str, Any]] = {section: {} for section in GROUPS}
        for key in DECLARED.keys() & values.keys():
            section, name = key.split(".")
            groups[section][name] = values[key]
        return cls(**{section: GROUPS[section](**given) for section, given in groups.items()})


def parse(texts: Mapping[str, str]) -> dict[str, Any]:
    """Check settings as a user typed them."""
    values = {}
    for key, text in texts.items():
        if key not in DECLARED:
            guess = difflib.get_close_matches(key, DECLARED, n=1, cutoff=0)[0]
            raise RecrawlError(f"There is no setting {key}. Did you mean {guess}?")
        try:
            values[key] = DECLARED[key].parse(text.strip())
        except ValueError as expected:
            typed = re.sub(r".*@", "...@", text) if key == "crawl.proxy" else text
            raise RecrawlError(f"{key} is {typed!r}, but must be {expected}.") from None
    return values


def flag(key: str) -> str:
    return "--" + key.replace(".", "-").replace("_", "-")


def shown(value: object) -> str:
    """A value as a user would type it."""
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)
