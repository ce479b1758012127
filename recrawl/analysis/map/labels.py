"""Chooses which sites of the map get a label, and where, so that no two labels overlap."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from matplotlib.font_manager import findfont
from matplotlib.ft2font import FT2Font, LoadFlags

from recrawl.analysis.map.layout import SIZE
from recrawl.analysis.matrices import Floats
from recrawl.web import display

_CANDIDATES = 250  # At a crowded map's edge, there would be room for the least of sites.
_LENGTH = 34
_FONT_SIZES = (11.0, 19.0)
_HEIGHT = 1.25  # A line's height. This and the next two are in font sizes.
_BELOW_MIDDLE = 0.35
_UNKNOWN_WIDTH = 1.2
_PADDING = 2.0


class Label(NamedTuple):
    text: str
    x: float
    """Its middle."""
    y: float
    """Its baseline."""
    size: float


def short_name(site: str, shared: str = "") -> str:
    """A long name keeps its end, where those of folders and pages differ."""
    name = display.readable(site).removeprefix(display.readable(shared))
    name = display.label(name or "/", 10_000) or "?"
    return name if len(name) <= _LENGTH else f"…{name[1 - _LENGTH :]}"


def labels(sites: Sequence[dict[str, Any]], least_size: float = 0) -> Iterator[Label]:
    """`sites` come by falling PageRank. A label hides no circle that has a label itself."""
    circles = np.array([(site["x"], site["y"], site["radius"]) for site in sites[:_CANDIDATES]])
    centres, reach = circles[:, :2], 0.7 * circles[:, 2:]
    squares = np.hstack([centres - reach, centres + reach])
    written = labelled = np.zeros((0, 4))
    for number, (site, square) in enumerate(zip(sites, squares, strict=False)):
        size = round(min(_FONT_SIZES[0] + site["radius"] / 5, _FONT_SIZES[1]), 1)
        size = max(size, least_size)
        taken = np.vstack([written, labelled])
        free = [box for box in _boxes(site, size) if not _overlaps(box, taken)]
        # On another site's circle, the label would seem to be that site's name.
        others = np.delete(squares, number, axis=0)
        box = next((box for box in free if not _overlaps(box, others)), next(iter(free), None))
        if box is not None and not _overlaps(square, written):
            written, labelled = np.vstack([written, box]), np.vstack([labelled, square])
            x, y = (box[:2] + box[2:]) / 2
            yield Label(site["label"], round(x, 1), round(y + _BELOW_MIDDLE * size, 1), size)


def _boxes(site: dict[str, Any], size: float) -> Iterator[Floats]:
    """Where on the map a site's label could stand: on its circle, or on any side of it."""
    half = np.array([width(site["label"]), _HEIGHT]) * size / 2 + _PADDING
    beside, below = site["radius"] + half - 1
    sides = [(0, below), (0, -below), (beside, 0), (-beside, 0)]
    for offset in [(0, 0), *sides] if site["radius"] > 0.7 * size else sides:
        middle = np.add((site["x"], site["y"]), offset, dtype=float)
        middle[0] = middle[0] if offset[0] else np.clip(middle[0], half[0], SIZE[0] - half[0])
        if (middle >= half).all() and (middle + half <= SIZE).all():
            yield np.concatenate([middle - half, middle + half])


def width(text: str) -> float:
    """A text's width in DejaVu Sans, in font sizes. The other usual fonts are narrower."""
    return sum(map(_character_width, text))


@cache
def _character_width(character: str) -> float:
    font = _font()
    if not font.get_char_index(ord(character)):
        return 10 if character == "\ufdfd" else _UNKNOWN_WIDTH  # That one is a whole sentence.
    return font.load_char(ord(character), LoadFlags.NO_HINTING).linearHoriAdvance / 2**16 / 100


@cache
def _font() -> FT2Font:
    font = FT2Font(findfont("DejaVu Sans"))
    font.set_size(100, 72)
    return font


def _overlaps(box: Floats, others: Floats) -> bool:
    return bool(((box[:2] < others[:, 2:]) & (box[2:] > others[:, :2])).all(axis=1).any())
