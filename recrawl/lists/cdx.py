"""Reads the index of a web archive as a list: CDX with or without its legend, or CDXJ.

Each line is a capture. It begins with a key, which is its URL in a lossy form, and a timestamp.
"""

import json
import re
from collections.abc import Iterator

from recrawl.errors import RecrawlError
from recrawl.lists.entries import Record, entry, skipped, trimmed
from recrawl.storage.files import MAX_LINE
from recrawl.terminal import is_unicode

_LEGEND = re.compile(r"\s*CDX(?: [A-Za-z])+\s*$")
_NOTES = ("!", "@")  # CDXJ's lines about the file itself.
_START = re.compile(
    r"(?:[!@].*\n)*\s*(?:CDX(?: [A-Za-z])+ *(?:\n|$)|\S+ [0-9]{14}\S* (?:\{|[a-z]+:\S+ \S+ [0-9-]))"
)
_USUAL_PLACE = 2


def begins(start: str) -> bool:
    return _START.match(start) is not None


def records(lines: Iterator[str], scheme: str) -> Iterator[Record]:
    place = _USUAL_PLACE
    for number, line in enumerate(lines, start=1):
        if not trimmed(line):
            yield skipped(number, "", "blank")
        elif (is_legend := _LEGEND.match(line)) or line.startswith(_NOTES):
            place = _place_of_url(line) if is_legend else place
            yield skipped(number, "", "header")
        elif len(line) > MAX_LINE:
            yield skipped(number, line, "too_long")
        elif url := _url(line, place):
            yield Record(number, [entry(number, url, scheme)], url)
        else:
            yield skipped(number, line, "no_url")


def _place_of_url(legend: str) -> int:
    if "a" not in (letters := legend.split()[1:]):
        raise RecrawlError("its legend has no field `a`, which is a capture's URL.")
    return letters.index("a")


def _url(line: str, place: int) -> str | None:
    fields = line.split(maxsplit=_USUAL_PLACE)
    if not fields[-1].startswith("{"):
        return next(iter(line.split()[place:]), None)
    try:
        capture = json.loads(fields[-1])
    except (ValueError, RecursionError):
        return None
    url = capture.get("url") or capture.get("uri")
    return url if isinstance(url, str) and is_unicode(url) else None
