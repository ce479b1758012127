"""A list's column of priorities."""

import logging
import math
import re
from collections.abc import Sequence

from recrawl.errors import RecrawlError
from recrawl.lists import columns
from recrawl.lists.entries import Assumed, trimmed
from schemas.tables import RejectedLine

log = logging.getLogger(__name__)

_DECIMAL_COMMA = re.compile(r"-?(0,\d+|\d+,(?!\d{3}$)\d+)")  # 1,234 could be either.


class Prioritised(str):
    """A URL."""

    priority: float
    is_assumed: bool


class PriorityColumn:
    def __init__(self, names: Sequence[str], width: int, wanted: str | None) -> None:
        self.place = columns.find(names, width, wanted or "priority")
        self._has_warned = False
        if self.place is not None:
            log.info("The priorities are in %s", columns.label(self.place, names))
        elif wanted:
            raise RecrawlError(f"it has no column {wanted!r}, which list.priority names.")

    def of_row(self, entry: str | RejectedLine, row: Sequence[object]) -> str | RejectedLine:
        if self.place is None or self.place >= len(row):
            return entry
        return self.attach(entry, row[self.place])

    def attach(self, entry: str | RejectedLine, cell: object) -> str | RejectedLine:
        text = "" if cell is None else trimmed(str(cell))
        if not (text and isinstance(entry, str)):
            return entry
        try:
            priority = float(text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text)
        except ValueError:
            priority = math.nan
        if not math.isfinite(priority):
            if not self._has_warned:
                log.warning("A priority such as %r is no plain number, and is ignored.", text[:40])
            self._has_warned = True
            return entry
        found = Prioritised(entry)
        found.priority, found.is_assumed = priority, isinstance(entry, Assumed)
        return found
