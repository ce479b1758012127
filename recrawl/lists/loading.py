"""Brings a list's records into DuckDB, with the user's own columns."""

from collections import Counter
from pathlib import Path

import msgspec
import zstandard

from recrawl.errors import RecrawlError
from recrawl.lists import formats
from recrawl.lists.entries import IGNORED, Assumed, Header, Record, as_typed
from recrawl.lists.priorities import Prioritised
from recrawl.schemas.tables import RejectedLine
from recrawl.settings import ListSettings
from recrawl.storage import Connection, database, own_columns
from recrawl.terminal import counted, log

_PROGRESS_LINES = 2_000_000
_BATCH = 1000
_LOADED = """
    line: BIGINT, entry: VARCHAR, urls: 'VARCHAR[]', cells: 'VARCHAR[]', priority: DOUBLE,
    flaws: 'STRUCT(line BIGINT, text VARCHAR, reason VARCHAR)[]'
"""


class _Row(msgspec.Struct, gc=False, omit_defaults=True):
    line: int
    entry: str | None
    """It is None if it is just the URL."""
    urls: list[str]
    cells: object = ()
    priority: float | None = None
    flaws: tuple[RejectedLine, ...] = ()


class LoadedList:
    """Makes the view `records`, with a row for each `_Row`, and `lines`, with one for each URL."""

    def __init__(self, db: Connection, path: Path, settings: ListSettings, scratch: Path) -> None:
        self.counts: Counter[str] = Counter()
        """The lines by their fate. Each usable one counts as `duplicate`."""
        self._db, self._header = db, Header({})
        self._usable = self._assumed = 0
        self._first_rejected: RejectedLine | None = None
        self._write(path, settings, scratch, text := scratch / "records.jsonl.zst")
        self._report(path, settings)
        places = () if self._header.table else self._header.names
        cells = "".join(f", nullif(trim(cells[{n + 1}]), '') AS cell_{n}" for n in places)
        db.execute(
            f"""
            COPY (
                SELECT * EXCLUDE (cells){cells} FROM read_ndjson(
                    {database.input_file(text)}, columns = {{{_LOADED}}}, hive_partitioning = false
                )
            ) TO {database.literal(file := scratch / "records.parquet")} (COMPRESSION lz4);
            CREATE TEMP VIEW records AS FROM {database.input_table(file)};
            CREATE TEMP VIEW lines AS SELECT unnest(urls) AS url, priority FROM records
            """
        )
        text.unlink()

    def entries(self) -> str:
        """A query for the table of that name."""
        db, (headings, table, has_decimal_commas) = self._db, self._header
        cells = {f"cell_{n}": name or f"column{n + 1}" for n, name in headings.items()}
        rows = "records"
        if table and cells:
            selected = ", ".join(f"#{n + 1} AS cell_{n}" for n in headings)
            rows += f" POSITIONAL JOIN (SELECT {selected} FROM {table})"
        for place in (n for n, name in headings.items() if not name):
            if not database.has_rows(db, f"FROM {rows} WHERE cell_{place} IS NOT NULL"):
                del cells[f"cell_{place}"]
        named = dict(zip(own_columns.free_names(cells.values()), cells, strict=True))
        own = [f"{cell} AS {database.identifier(name)}" for name, cell in named.items()]
        if cells and not table:
            own = own_columns.typed(db, rows, named, has_decimal_commas)
            if database.has_rows(db, f"FROM {rows} WHERE '\ufffd' IN concat({', '.join(cells)})"):
                log.warning("Some letters in the list need a --list-encoding, such as cp1252.")
        return f"""
            SELECT
                line,
                nullif(entry, '') AS entry,
                unnest(urls) AS url,
                unnest(list_concat([NULL FOR it IN urls], [it.reason FOR it IN flaws])) AS reason,
                {", ".join(own)}
            FROM {rows}
        """

    def _write(self, path: Path, settings: ListSettings, scratch: Path, to: Path) -> None:
        encoder, rows = msgspec.json.Encoder(), []
        with zstandard.open(to, "wb", zstandard.ZstdCompressor(1)) as file:
            for number, record in enumerate(formats.records(path, settings, self._db, scratch), 1):
                if isinstance(record, Header):
                    self._header = record
                    continue
                rows.append(self._row(record))
                if len(rows) == _BATCH:
                    file.write(encoder.encode_lines(rows))
                    rows.clear()
                if number % _PROGRESS_LINES == 0:
                    log.info("%s lines read", f"{number:,}")
            file.write(encoder.encode_lines(rows))
        self.counts["duplicate"] = self._usable

    def _row(self, record: Record) -> _Row:
        if (found := record.found)[0] is record.text:  # It is one URL, and canonical already.
            self._usable += 1
            return _Row(record.line, None, [record.text], record.cells)
        row = _Row(record.line, as_typed(record), [], record.cells)
        for entry in found:
            if isinstance(entry, RejectedLine):
                self.counts[entry.reason] += 1
                if entry.reason not in IGNORED:
                    row.flaws += (entry,)
                    self._first_rejected = self._first_rejected or entry
                continue
            self._usable += 1
            row.urls.append(str(entry))
            if isinstance(entry, Prioritised):
                row.priority = entry.priority
                self._assumed += entry.is_assumed
            else:
                self._assumed += isinstance(entry, Assumed)
        return row

    def _report(self, path: Path, settings: ListSettings) -> None:
        counts, first = self.counts, self._first_rejected
        example = f"line {first.line} is {first.text[:80]!r} ({first.reason})" if first else ""
        if counts["not_unicode"]:
            example += f". Some are not {settings.encoding}: --list-encoding names another encoding"
        if not counts["duplicate"]:
            raise RecrawlError(f"The list {path} has no usable URL: {example or 'it is empty'}.")
        if self._assumed:
            log.info(
                "%s:// is assumed for %s without a scheme. --list-scheme changes that.",
                settings.scheme,
                counted(self._assumed, "URL"),
            )
        if first:
            unusable = sum(n for why, n in counts.items() if why not in (*IGNORED, "duplicate"))
            log.warning("%s went to the view `rejected`: %s.", counted(unusable, "line"), example)
