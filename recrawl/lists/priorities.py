"""Reads a list's optional column of priorities, and attaches each priority to its URL."""

import math
import re
from collections.abc import Sequence

from recrawl.errors import RecrawlError
from recrawl.lists import columns
from recrawl.lists.entries import Assumed, trimmed
from recrawl.schemas.tables import RejectedLine
from recrawl.terminal import log

_DECIMAL_COMMA = re.compile(r"-?(0,\d+|\d+,(?!\d{3}$)\d+)")  # 1,234 may mean thousands.
Entries = Sequence[str | RejectedLine]


class Prioritised(str):
    """A URL with the priority that its row gives it."""

    priority: float
    is_assumed: bool
    """Whether the URL was written without a scheme."""


class PriorityColumn:
    """The column that `wanted` names, or else one called `priority`, if the list has that."""

    def __init__(self, names: Sequence[str], width: int, wanted: str | None) -> None:
        self.place = columns.find(names, width, wanted or "priority")
        self._has_warned = False
        if self.place is not None:
            log.info("The priorities are in %s", columns.label(self.place, names))
        elif wanted:
            raise RecrawlError(f"it has no column {wanted!r}, which list.priority names.")

    def of_row(self, entries: Entries, row: Sequence[object]) -> Entries:
        is_absent = self.place is None or self.place >= len(row)
        return entries if is_absent else self.attach(entries, row[self.place or 0])

    def attach(self, entries: Entries, cell: object) -> Entries:
        return entries if cell is None else [self._one(entry, cell) for entry in entries]

    def _one(self, entry: str | RejectedLine, cell: object) -> str | RejectedLine:
        """Give a URL the priority in `cell`. If that is no number, the entry stays as it is."""
        text = trimmed(str(cell))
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
