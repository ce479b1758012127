"""Finds where the cells of an .xlsx or .ods file link to.

calamine knows only the plain links of .xlsx. Formulas, and the links of .ods, come from the XML.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import chain, pairwise, product
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

Position = tuple[int, int]
"""A row and a column, which count from 0."""
Shown = Callable[[int, int], str]
"""Gives the text of the cell at a position."""
_OdsCell = tuple[tuple[range, range], list[str], str]

_CELL = r"\$?([A-Z]{1,3})(\$?)(\d+)"
_MAX_FORMULA = 2**16  # Excel allows an eighth of this.
_TERM = re.compile(rf'"((?>(?:[^"]|"")*))"|\[?\.?{_CELL}\]?')
_FORMULA = re.compile(rf"HYPERLINK\(((?>(?:\s*(?:{_TERM.pattern})\s*&?)+))[,;)]", re.IGNORECASE)
_MAY_LINK = re.compile(rb"HYPERLINK\(|hyperlink\(|text:a ")
_WEB = re.compile(r"https?://|www\.", re.IGNORECASE)


def is_xlsx(book: ZipFile | None) -> bool:
    return book is not None and "xl/workbook.xml" in book.namelist()


def of_sheet(book: ZipFile, sheet: "CalamineSheet", shown: Shown) -> dict[int, dict[int, str]]:
    """Map each row and column to its cell's targets on the web, with spaces between them."""
    links: dict[int, dict[int, str]] = defaultdict(dict)
    for (row, column), target in (_of_xlsx if is_xlsx(book) else _of_ods)(book, sheet, shown):
        if _WEB.match(target):
            target = "%20".join(target.split())
            links[row][column] = f"{links[row].get(column, '')} {target}".lstrip()
    return links


def _of_xlsx(book: ZipFile, sheet: "CalamineSheet", shown: Shown) -> Iterator[tuple[Position, str]]:
    for link in sheet.hyperlinks:
        (top, left), (bottom, right) = link.range
        area = product(range(top, bottom + 1), range(left, right + 1))
        yield from ((position, link.target or "") for position in area if shown(*position))
    for position, formula, rows_down in _formulas_of_xlsx(book, sheet.name):
        yield position, _target(formula, shown, rows_down)


def _of_ods(book: ZipFile, sheet: "CalamineSheet", shown: Shown) -> Iterator[tuple[Position, str]]:
    for area, targets, formula in _linked_cells_of_ods(book).get(sheet.name, ()):
        yield from product(product(*area), [*targets, _target(formula, shown)])


@cache
def _formulas_of_xlsx(book: ZipFile, sheet: str) -> list[tuple[Position, str, int]]:
    """A formula that was filled down is stored once, so each comes with its distance from there."""
    tags = fromstring(book.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    keys = {tag.get("name"): _plain(tag).get("id") for tag in tags}
    relations = fromstring(book.read("xl/_rels/workbook.xml.rels"))
    parts = {tag.get("Id"): posixpath.join("/xl", tag.get("Target", "")) for tag in relations}
    found = []
    firsts: dict[str | None, tuple[str, int]] = {}
    for name, tag in _elements(book, parts.get(keys.get(sheet), "")[1:], "row"):
        for cell in tag if name == "row" else ():
            is_formula = len(cell) and cell[0].tag.endswith("}f")
            if is_formula and (position := re.fullmatch(_CELL, cell.get("r", ""))):
                row, key = int(position[3]) - 1, cell[0].get("si")
                if cell[0].text:
                    firsts[key] = cell[0].text, row
                formula, first = firsts.get(key, ("", row))
                found.append(((row, _column(position[1])), formula, row - first))
    return found


@cache
def _linked_cells_of_ods(book: ZipFile) -> dict[str, list[_OdsCell]]:
    """All sheets are in one part. Equal rows or cells that follow each other are stored once."""
    sheets, row = {}, 0
    found: list[_OdsCell] = []
    for name, tag in _elements(book, "content.xml", "table-row"):
        if name == "table-row":
            rows = range(row, row := row + int(_plain(tag).get("number-rows-repeated", 1)))
            end = 0
            for cell in tag:
                given = _plain(cell)
                columns = range(end, end := end + int(given.get("number-columns-repeated", 1)))
                targets = [_plain(link).get("href", "") for link in cell.iterfind("{*}p//{*}a")]
                if "HYPERLINK" in (formula := given.get("formula", "")) or targets:
                    found.append(((rows, columns), targets, formula))
        elif name == "table":
            sheets[_plain(tag).get("name", "")], row, found = found, 0, []
    return sheets


def _target(formula: str, shown: Shown, rows_down: int = 0) -> str:
    """The first argument of HYPERLINK(), if it only joins texts and cells of the same sheet."""
    terms = _TERM.findall(call[1]) if (call := _FORMULA.search(formula, 0, _MAX_FORMULA)) else []
    return "".join(
        shown(int(row) - 1 + (0 if is_fixed else rows_down), _column(letters))
        if letters
        else text.replace('""', '"')
        for text, letters, is_fixed, row in terms
    )


def _elements(book: ZipFile, part: str, row: str) -> Iterator[tuple[str, Element]]:
    """Yield each element at its end. Parsing is slow, so a part without any link is skipped."""
    if part not in book.namelist():
        return
    with book.open(part) as file:
        pieces = pairwise(chain([b""], iter(partial(file.read, 2**20), b"")))
        if not any(_MAY_LINK.search(last[-16:] + piece) for last, piece in pieces):
            return
    with book.open(part) as file:
        for _, tag in iterparse(file):
            yield (name := tag.tag.rpartition("}")[2]), tag
            if name == row:
                tag.clear()


def _plain(tag: Element) -> dict[str, str]:
    """The attributes, by their names without a namespace."""
    return {name.rpartition("}")[2]: value for name, value in tag.items()}


def _column(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**n for n, letter in enumerate(letters[::-1])) - 1
