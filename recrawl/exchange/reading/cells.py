"""The kinds of cell that name a node: how Python reads each, and which ones DuckDB may take."""

import re
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from recrawl.lists.entries import trimmed
from recrawl.web.domains import has_known_suffix
from recrawl.web.urls import MAX_LENGTH, canonical

MAX_ID = 2**31 - 2

_NUMBER = re.compile(r"[+-]?[0-9]{1,30}(\.[0-9]*)?([eE][+-]?[0-9]{1,2})?")
_ROUNDED = re.compile(r"[1-9]\d{0,2}\.000|\d\.\d{1,5}E\+(0[6-9]|[1-9]\d)")
_NOT_IN_A_NAME = re.compile(r"[\x00-\x1f\x7f\ufffd]")
_HOST = re.compile(r"(?:[\w-]+\.)+[^\W\d][\w-]*\.?")
_NORMAL_ESCAPE = "%(?:[0189A-F][0-9A-F]|2[0-9A-CF]|3[A-F]|40|5[B-E]|60|7[B-DF])"
# Control codes, quotes, and all that `trimmed` might strip.
_NOT_PLAIN = r"""\x00-\x20"\x7f-\xa0\x{1680}\x{2000}-\x{206f}\x{3000}\x{feff}\x{fffd}"""


class Kind(NamedTuple):
    name: str
    read: Callable[[str], str]
    """Raises a ValueError that says what is wrong."""
    pattern: Callable[[str], str]
    """For DuckDB, given the delimiter. It matches only cells that `read` would leave unchanged."""
    sql: str = "{}"
    """The value of such a cell."""


def read_id(cell: str) -> str:
    if len(cell) < 10 and cell.isdigit() and cell.isascii():
        return cell
    # NumPy and spreadsheets write whole numbers as 7.0 or 7e+00.
    if not is_number(cell) or (number := Decimal(trimmed(cell))) != int(number) or number < 0:
        raise ValueError(
            f"{cell[:80]!r} is no ID. A file has integers from 0, URLs or names, unmixed"
        )
    if _ROUNDED.fullmatch(trimmed(cell)):
        raise ValueError(f"{cell!r} may have lost digits in a spreadsheet. Save it as plain digits")
    if number > MAX_ID:
        raise ValueError(f"IDs go up to {MAX_ID:,}. Number the nodes from 0")
    return str(int(number))


@lru_cache(1 << 16)
def _read_url(cell: str) -> str:
    if "\ufffd" in cell:
        raise ValueError("it needs another --list-encoding")
    if not isinstance(url := canonical(trimmed(cell)), str):
        raise ValueError(f"{cell[:80]!r} is no http or https URL ({url.value})")
    return url


def _read_label(cell: str) -> str:
    if _NOT_IN_A_NAME.search(label := trimmed(cell)):
        raise ValueError("it holds a control code, or needs another --list-encoding")
    if len(label) > MAX_LENGTH:
        raise ValueError(f"a URL or a name has at most {MAX_LENGTH:,} characters")
    return label


def _read_name(cell: str) -> str:
    if not (name := _read_label(cell)):
        raise ValueError("an edge needs a source and a target")
    return url if ":" in name and isinstance(url := canonical(name), str) else name


def canonical_url_pattern(delimiter: str = "") -> str:
    """Matches most canonical URLs, and no other text."""
    label = "[a-z0-9]+(?:-[a-z0-9]+)*"  # So it is no xn--.
    signs = "".join(sign for sign in "~!$&()*+,;=@:" if sign != delimiter)
    sign = rf"[-\w{signs}]|{_NORMAL_ESCAPE}"
    return (
        rf"https?://(?:{label}\.)+[a-z]+(?:/(?:(?:{sign})(?:{sign}|\.)*)?)+(?:\?(?:{sign}|[./?])*)?"
    )


def _text_pattern(delimiter: str, never: str) -> str:
    """Words with single spaces between them, of which the first begins like no comment."""
    never += _NOT_PLAIN + re.escape(delimiter)
    more = "" if delimiter == " " else f"(?: [^{never}]+)*"
    return f"[^{never}'<#%/{{][^{never}]*{more}"


ID = Kind("IDs", read_id, lambda _: r"[0-9]{1,9}(?:\.0)?", "split_part({}, '.', 1)::INTEGER")
URL = Kind("URLs", _read_url, canonical_url_pattern)
NAME = Kind("names", _read_name, lambda delimiter: _text_pattern(delimiter, ":"))
LABEL = Kind("labels", _read_label, lambda delimiter: _text_pattern(delimiter, r"\\"))
"""A node's URL or name in a node file, which stays as it was written."""
WORD = Kind("words", lambda cell: trimmed(cell).lower(), lambda _: "[A-Za-z0-9-]+", "lower({})")


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(trimmed(cell)) is not None


def is_url(cell: str) -> bool:
    return isinstance(canonical(trimmed(cell)), str)


def is_host(cell: str) -> bool:
    return bool(_HOST.fullmatch(name := trimmed(cell))) and has_known_suffix(name.lower())


def is_value(cell: str) -> bool:
    return is_number(cell) or is_url(cell)
