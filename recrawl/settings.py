"""Every setting, declared once: its default, its syntax, its kind and its help."""

import difflib
import ipaddress
import math
import re
import ssl
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from enum import Enum
from pathlib import Path
from typing import Any, TypeVar

from recrawl.errors import RecrawlError

T = TypeVar("T")


class Kind(Enum):
    FROZEN = "frozen"  # Changes what is stored for a page, so a workdir refuses another value.
    REBUILDING = "rebuilding"  # Redoes the stages after the crawl.
    FREE = "free"  # Governs further requests only.


# Each parser's ValueError says what it expected.


def _number(kind: Callable[[str], float], least: float, what: str) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            value = kind(text)
        except ValueError:
            value = math.nan
        if not least <= value <= 1_000_000:
            raise ValueError(f"{what} from {least} to 1000000")
        return value

    return parse


def _seconds(least: float = 0) -> Callable[[str], float]:
    return _number(float, least, "a number of seconds")


def _count(least: int = 0) -> Callable[[str], Any]:
    return _number(int, least, "a whole number")


def _size(least: str) -> Callable[[str], int]:
    def to_bytes(text: str) -> int:
        match = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) *(?:([kmgt])(i?))?b?", text.lower())
        if not match:
            return 0
        power = " kmgt".index(match[2] or " ")
        return int(float(match[1]) * (1024 if match[3] else 1000) ** power)

    def parse(text: str) -> int:
        if to_bytes(text) < to_bytes(least):
            raise ValueError(f"a size such as 500kB, 10MiB or 4GB, of at least {least}")
        return to_bytes(text)

    return parse


def _choice(*words: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text.lower() not in words:
            raise ValueError(" or ".join(words))
        return text.lower()

    return parse


def _boolean(text: str) -> bool:
    return _choice("true", "false")(text) == "true"


def _optional(parse: Callable[[str], T]) -> Callable[[str], T | None]:
    return lambda text: None if text.lower() in ("", "none") else parse(text)


def _header_text(text: str) -> str:
    if not (text.isascii() and text.isprintable()):
        raise ValueError("a URL or mail address in printable ASCII")
    return text


def _socket_address(text: str) -> str:
    address, _, port = text.rpartition(":")
    try:
        ip = ipaddress.ip_address("127.0.0.1" if address == "localhost" else address.strip("[]"))
        if 0 < int(port) < 65536:
            return f"[{ip}]:{int(port)}" if ip.version == 6 else f"{ip}:{int(port)}"
    except ValueError:
        pass
    raise ValueError("an IP address and a port, such as 127.0.0.1:8080")


def _file(text: str) -> str:
    path = Path(text).expanduser().absolute()
    if not path.is_file():
        raise ValueError("the path of an existing file")
    return str(path)


def _certificates(text: str) -> str:
    try:
        ssl.create_default_context(cafile=_file(text))
    except OSError:
        raise ValueError("a file of certificates in PEM format") from None
    return _file(text)


@dataclass(frozen=True)
class Setting:
    default: str
    parse: Callable[[str], Any]
    help: str
    kind: Kind


def _setting(default: str, parse: Callable[[str], T], help: str, kind: Kind = Kind.FREE) -> T:
    return field(default=parse(default), metadata={"is": Setting(default, parse, help, kind)})


@dataclass(frozen=True)
class CrawlSettings:
    contact: str | None = _setting(
        "none", _optional(_header_text), "Your URL or mail address, put in the User-Agent"
    )
    delay: float = _setting(
        "1.0", _seconds(), "Seconds from the end of one request to the start of the next on a host"
    )
    ip_delay: float = _setting(
        "0.1", _seconds(), "Mean seconds between requests to one address; 0 is off"
    )
    max_crawl_delay: float = _setting(
        "60", _seconds(), "A site whose robots.txt asks for more seconds than this is skipped"
    )
    max_retry_after: float = _setting(
        "600", _seconds(), "Most seconds that a Retry-After header makes its host wait"
    )
    lanes: int | None = _setting(
        "none", _optional(_count(1)), "Parallel crawl tasks; none means as many as --workers"
    )
    connections: int = _setting("256", _count(1), "Transfers at a time, per lane")
    round_time: float = _setting(
        "14400", _seconds(), "Seconds after which a lane stops, so that a new round is planned"
    )
    timeout: float = _setting("30", _seconds(0.001), "Seconds for a whole transfer")
    max_bytes: int = _setting(
        "10MiB", _size("1B"), "Decoded bytes read per page; links before the cut stay", Kind.FROZEN
    )
    retries: int = _setting("2", _count(), "Further attempts after a temporary failure")
    retry_delay: float = _setting(
        "60", _seconds(), "Seconds before the first retry; each further one waits twice as long"
    )
    max_redirects: int = _setting(
        "10", _count(), "Hops followed off the list; with 0 only listed URLs are requested"
    )
    allow_private: bool = _setting(
        "false", _boolean, "Permit loopback, private and link-local addresses"
    )
    connect_to: str | None = _setting(
        "none",
        _optional(_socket_address),
        "ADDRESS:PORT that takes every connection, with no DNS look-up; for mirrors and tests",
    )
    ca_file: str | None = _setting(
        "none",
        _optional(_certificates),
        "PEM file of certificates to trust, in place of the system's",
    )


@dataclass(frozen=True)
class NetworkSettings:
    nodes: str = _setting(
        "reached",
        _choice("reached", "list"),
        "reached, or list to keep only listed URLs, without the targets of their redirects",
        Kind.REBUILDING,
    )
    redirects: str = _setting(
        "keep",
        _choice("keep", "merge"),
        "keep, or merge to fold each HTTP redirect into the page where its chain ends",
        Kind.REBUILDING,
    )
    links: str = _setting(
        "all",
        _choice("all", "cross-site"),
        "all, or cross-site to keep only links between registered domains",
        Kind.REBUILDING,
    )


@dataclass(frozen=True)
class DatabaseSettings:
    memory_limit: int = _setting(
        "4GB", _size("256MB"), "Memory for the SQL stages, which spill to the workdir beyond it"
    )


GROUPS: dict[str, type] = {
    "crawl": CrawlSettings,
    "network": NetworkSettings,
    "database": DatabaseSettings,
}
DECLARED: dict[str, Setting] = {
    f"{section}.{member.name}": member.metadata["is"]
    for section, group in GROUPS.items()
    for member in fields(group)
}
DEFAULTS = {key: setting.parse(setting.default) for key, setting in DECLARED.items()}


@dataclass(frozen=True)
class Settings:
    crawl: CrawlSettings
    network: NetworkSettings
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
            raise RecrawlError(f"{key} is {text!r}, but must be {expected}.") from None
    return values


def flag(key: str) -> str:
    return "--" + key.replace(".", "-").replace("_", "-")


def shown(value: object) -> str:
    """A value as a user would type it."""
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)
