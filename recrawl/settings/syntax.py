"""How settings are written. Each parser's ValueError says what it expected."""

import ipaddress
import math
import os
import re
import ssl
from calendar import isleap, monthrange
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

import webencodings

T = TypeVar("T")

_DATE = re.compile(
    r"(\d{4})(?:-?(\d\d)(?:-?(\d\d)(?:[T ]?(\d\d)(?::?(\d\d)(?::?(\d\d))?)?"
    r"(?:\.\d+)?(Z|[+-]\d\d:?\d\d)?)?)?)?",
    re.ASCII,
)
_HEADER = re.compile(r"([\w!#$%&'*+.^`~-]+): *([!-~][ -~]{0,4095})", re.ASCII)
_SECRET_HEADER = re.compile(
    r"auth(?!or(?!i[sz]))|cookie|credential|key|passw|secret|session|signature|token", re.I
)
_SECRET_IN_QUERY = re.compile(rf"\?.*(?:{_SECRET_HEADER.pattern}|\bsig=)", re.I)
_LIKE_A_FILE = re.compile(r"(?:~|\.{0,2})/.*|[^,:]*\.(?:txt|[ct]sv|xlsx?|ods|gz)")
_OWN_HEADER = re.compile(
    r"accept-encoding|connection|content-length|expect|host|if-.*|keep-alive|proxy-.*|range|te"
    r"|transfer-encoding|upgrade",
    re.I,
)


def _number(
    kind: Callable[[str], float], least: float, what: str, most: float = 1_000_000
) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            value = kind(text)
        except ValueError:
            value = math.nan
        if not least <= value <= most:
            raise ValueError(f"{what} from {least} to {most}")
        return value

    return parse


def number(least: float, most: float) -> Callable[[str], float]:
    return _number(float, least, "a number", most)


def seconds(least: float = 0) -> Callable[[str], float]:
    return _number(float, least, "a number of seconds")


def count(least: int = 0, most: int = 1_000_000) -> Callable[[str], Any]:
    return _number(int, least, "a whole number", most)


def count_or(word: str) -> Callable[[str], Any]:
    parse = _number(int, 0, f"{word}, or a whole number")
    return lambda text: word if text.lower() == word else parse(text)


def age(text: str) -> float:
    if not (match := re.fullmatch(r"(\d{1,12}(?:\.\d+)?) *([smhd]?)", text.lower())):
        raise ValueError("a time such as 90s, 30m, 12h or 7d")
    return float(match[1]) * {"m": 60, "h": 3600, "d": 86400}.get(match[2], 1)


def date(text: str) -> str:
    period(text)
    return text


def period(text: str) -> tuple[float, float]:
    """The first second of a year, a day or the like, and the first one after it. UTC is assumed."""
    try:
        if not (match := _DATE.fullmatch(text)):
            raise ValueError
        *numbers, zone = match.groups()
        given = [int(number) for number in numbers if number]
        start = datetime.fromisoformat(
            "{:04}-{:02}-{:02}T{:02}:{:02}:{:02}".format(*given, *(0, 1, 1, 0, 0, 0)[len(given) :])
            + (zone or "Z")
        )
    except ValueError:
        raise ValueError("a date such as 2019, 2019-05, 2019-05-17 or 2019-05-17T08:30") from None
    days = 365 + isleap(start.year), monthrange(start.year, start.month)[1], 1
    seconds = (*(86400 * count for count in days), 3600, 60, 1)[len(given) - 1]
    return start.timestamp(), start.timestamp() + seconds


def size(least: str) -> Callable[[str], int]:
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


def choice(*words: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text.lower() not in words:
            raise ValueError(" or ".join(words))
        return text.lower()

    return parse


def some_of(*words: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        named = set(text.lower().replace(",", " ").split())
        if not named or named - set(words):
            raise ValueError(f"none, or some of {', '.join(words)}")
        return ",".join(word for word in words if word in named)

    return parse


def boolean(text: str) -> bool:
    return choice("true", "false")(text) == "true"


def optional(parse: Callable[[str], T]) -> Callable[[str], T | None]:
    return lambda text: None if text.lower() in ("", "none") else parse(text)


def languages(text: str) -> str:
    codes = text.lower().replace(",", " ").split()
    if not (codes and all(re.fullmatch("[a-z]{2,3}", code) for code in codes)):
        raise ValueError("codes of languages, such as de,en,fr")
    return ",".join(sorted(set(codes)))


def header_text(text: str) -> str:
    if not (text.isascii() and text.isprintable()):
        raise ValueError("a URL or mail address in printable ASCII")
    return text


def agent(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", text):
        raise ValueError("one word of letters, digits, - and _, such as mylab-bot")
    return text


def headers(text: str) -> str:
    """Its errors name no value, since that may be a secret."""
    lines = []
    for line in filter(None, map(str.strip, re.split(r"[\n|]", text))):
        if not (match := _HEADER.fullmatch(line)):
            raise ValueError("like `Accept-Language: de | DNT: 1`, in printable ASCII")
        name, value = match.groups()
        if _SECRET_HEADER.search(name):
            raise ValueError(f"without {name}: settings are stored, and headers go to every host")
        if name.lower() == "user-agent":
            raise ValueError(f"without {name}, which crawl.agent and crawl.contact set")
        if _OWN_HEADER.fullmatch(name):
            raise ValueError(f"without {name}, which recrawl decides on itself")
        lines.append(f"{name}: {value}")
    return " | ".join(lines)


def socket_address(text: str) -> str:
    address, _, port = text.rpartition(":")
    try:
        ip = ipaddress.ip_address("127.0.0.1" if address == "localhost" else address.strip("[]"))
        if 0 < int(port) < 65536:
            return f"[{ip}]:{int(port)}" if ip.version == 6 else f"{ip}:{int(port)}"
    except ValueError:
        pass
    raise ValueError("an IP address and a port, such as 127.0.0.1:8080")


def file(text: str) -> str:
    path = Path(text).expanduser().absolute()
    if not path.is_file():
        raise ValueError("the path of an existing file")
    return str(path)


def items_or_file(text: str) -> str:
    if os.path.isfile(Path(text).expanduser()) or _LIKE_A_FILE.fullmatch(text):  # noqa: PTH113  The text may be too long for a name.
        return file(text)
    return ",".join(sorted(set(text.replace(",", " ").split()))) or ","


def archive_url(text: str) -> str:
    """Its errors name no value, since that may be a secret."""
    if not re.match(r"(?:https?|s3)://[^/\s]", text):
        raise ValueError("a URL that begins with https://, http:// or s3://")
    if "@" in text.split("/")[2] or _SECRET_IN_QUERY.search(text):
        raise ValueError(
            "a URL without a password or token, since it is stored. "
            "Credentials go in ~/.netrc, or for S3 where the AWS tools have them"
        )
    return text


def folder(text: str) -> str:
    """The folder need not exist, since it may be deleted once the classifier is trained."""
    return str(Path(text).expanduser().absolute())


def certificates(text: str) -> str:
    try:
        ssl.create_default_context(cafile=file(text))
    except OSError:
        raise ValueError("a file of certificates in PEM format") from None
    return file(text)


def proxy(text: str) -> str:
    if not re.fullmatch(r"(https?|socks5h)://([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?/?", text, re.A):
        raise ValueError(
            "http://, https:// or socks5h:// and HOST:PORT. "
            "USER:PASSWORD goes in the variable RECRAWL_PROXY_AUTH, so that it is never stored"
        )
    return text


def encoding(text: str) -> str:
    if not (found := webencodings.lookup(text)):
        raise ValueError("an encoding such as utf-8 or windows-1252")
    return str(found.name)
