"""Has DuckDB pick out the regular lines of a text file, and split them into their cells."""

import re
from collections.abc import Iterable
from pathlib import Path

import zstandard

from recrawl.exchange.reading.table import Regular
from recrawl.storage import database
from recrawl.storage.database import literal
from recrawl.web.urls import MAX_LENGTH

_NO_DELIMITER = "\x01"  # With this, DuckDB takes each line for one cell.
_ODD_CODES = ("\0", _NO_DELIMITER)
_MAX_LINE = 2**20


def copy(texts: Iterable[str], skipped: int, file: Path) -> int | None:
    """Writes all but the first lines for DuckDB. Returns how many, or None if it would fail."""
    lines = unended = 0
    with zstandard.open(file, "wb", zstandard.ZstdCompressor(-1)) as copied:
        copied.write(b"\n")  # DuckDB would drop a U+FEFF at the very start.
        for text in texts:
            if skipped:
                *whole, text = text.split("\n", skipped)
                if skipped := skipped - len(whole):
                    continue
            end = text.rfind("\n")
            unended = unended + len(text) if end < 0 else len(text) - end - 1
            if unended > _MAX_LINE // 4 or any(code in text for code in _ODD_CODES):
                return None
            lines += text.count("\n")
            copied.write(text.encode())
    return lines + bool(unended)


def query(file: Path, delimiter: str, regular: Regular, header: str | None) -> str:
    """The lines that are not empty, as `table.split` takes them."""
    lines = f"""
        read_csv(
            {database.input_file(file)}, columns = {{row: VARCHAR}},
            delim = {literal(_NO_DELIMITER)}, quote = '', escape = '', new_line = '\\n',
            header = false, auto_detect = false, hive_partitioning = false, compression = 'zstd'
        )
    """
    line = "if(ends_with(row, ' '), rtrim(row, ' '), row)"
    if delimiter == " ":
        is_padded = r"'  ' IN row OR chr(9) IN row OR starts_with(row, ' ')"
        line = rf"if({is_padded}, trim(regexp_replace(row, '[ \t]+', ' ', 'g'), ' '), {line})"
    is_plain = f"regexp_full_match(line, {literal(_pattern(delimiter, regular))})"
    is_plain += f" AND strlen(row) <= {MAX_LENGTH} AND row <> {literal(header or '')}"
    cells = (f"split_part(line, {literal(delimiter)}, {place + 1})" for place, _ in regular.cells)
    texts = ", ".join(
        f"""if(is_bare, {cell}, trim({cell}, ' "')) AS t{n}""" for n, cell in enumerate(cells)
    )
    is_bare = """NOT contains(line, '"')""" + " AND NOT contains(line, ' ')" * (delimiter != " ")
    return f"""
        SELECT {is_plain} AS is_plain, row, {texts}
        FROM (
            SELECT *, {is_bare} AS is_bare
            FROM (SELECT row, {line} AS line FROM {lines} WHERE row IS NOT NULL)
        )
    """


def closed_line(delimiter: str) -> str:
    """Matches a line that leaves no quoted cell open, for Python and for DuckDB."""
    by = r" \t" if delimiter == " " else re.escape(delimiter)
    cell = f' *(?:"(?:[^"]|"")*"(?:[^"{by}][^{by}]*)?|[^" {by}][^{by}]*)?'
    return f"[ \t]*(?:#|%|//).*|{cell}(?:[{by}]{cell})*"


def _pattern(delimiter: str, regular: Regular) -> str:
    by, kinds = re.escape(delimiter), dict(regular.cells)
    padding, some = ("", "+") if delimiter == " " else (" *", "*")
    cells = []
    for place in range(regular.width):
        if place > max(kinds):  # Nothing is looked for behind it, so it may hold the delimiter.
            cells.append(f'(?:[^"{by}]{some}|"(?:[^"]|"")*")')
            continue
        other = f'[^"{by}]{some}' if place else rf'\w[^"{by}]*'  # The first begins no comment.
        content = kinds[place].pattern(delimiter) if place in kinds else other
        cells.append(f'{padding}(?:{content}|"(?:{content})")')
    remark = f'(?:{by}[#{{][^"]*)?' if regular.allows_remark else ""
    return by.join(cells) + remark
