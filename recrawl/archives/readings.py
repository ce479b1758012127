"""The stored readings. Each is a folder of Parquet files with a summary and a receipt."""

import math
import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import msgspec

from recrawl.checkpoints import journal
from recrawl.schemas.tables import Reading, sql_type
from recrawl.storage import Connection, Run, Step, Workdir, database, tables

PART_BYTES = 32 * 2**20  # Bytes of JSON. Making Parquet of them takes several times as many.
MEMORY = 2**30
PARTS_IN_QUERY = 1000

_OF_REVISITS = "revisits-"


class Summary(msgspec.Struct):
    records: int = 0
    left_out: dict[str, int] = {}
    """The records that have no row, by the funnel's reason."""
    damage: list[str] = []
    """The first damaged places, each as "at offset N: CAUSE"."""
    refused: int = 0
    """The captures that their archive has not replayed."""

    @property
    def why_empty(self) -> str:
        found = f" ({self.damage[0]})" if self.damage else ""
        return f"it holds no whole WARC or ARC record{found}"


class ReadFile(Step):
    """Its name is the key of the file. A `Reader` does its work."""

    logic = 5

    def __init__(self, name: str, whole: Step | None = None) -> None:
        self.name, self.whole, self.folder = name, whole, f"checkpoints/readings/{name}"
        self.writes = (f"{self.folder}/summary.json", f"{self.folder}/{'[0-9]' * 5}*.parquet")

    @classmethod
    def new_of_revisits(cls) -> "ReadFile":
        return cls(f"{_OF_REVISITS}{uuid.uuid4().hex}")

    @classmethod
    def of_revisits(cls, run: Run) -> list["ReadFile"]:
        return [cls(it.name) for it in sorted(run.workdir.readings.glob(f"{_OF_REVISITS}*/"))]

    def receipt_file(self, workdir: Workdir) -> Path:
        return workdir.root / self.folder / "receipt.json"

    def family(self) -> str:
        return "reading"

    def setting_names(self) -> Sequence[str]:
        """An index has chosen the records of an extract, so that serves any slice that has them."""
        return ("reading",) if self.name.startswith("extract-") else ("reading", "slice")

    def inputs(self, run: Run) -> object:
        return self.name

    def is_sound(self, run: Run, *, any_logic: bool = False) -> bool:
        with suppress(FileNotFoundError):
            return self.holds(run, any_logic=any_logic) and not self.damaged(run)
        return False

    def tables(self, run: Run) -> list[Path]:
        return [path for path in self.outputs(run) if path.suffix == ".parquet"]

    def summary(self, run: Run) -> Summary:
        content = (run.workdir.root / self.writes[0]).read_bytes()
        return msgspec.json.decode(content, type=Summary)

    def discard(self, run: Run) -> None:
        self.revoke(run)
        shutil.rmtree(run.workdir.root / self.folder, ignore_errors=True)

    @contextmanager
    def writer(self, run: Run, db: Connection) -> Iterator["Writer"]:
        with self.working(run) as work:
            summary = work.draft(run.workdir.root / self.writes[0])
            with (work.scratch / "rows.jsonl").open("wb", buffering=2**18) as rows:
                yield (writer := Writer(db, summary.parent, rows))
                writer.seal()
            summary.write_bytes(msgspec.json.encode(writer.summary))


class Writer:
    def __init__(self, db: Connection, folder: Path, rows: IO[bytes]) -> None:
        self.summary = Summary()
        self._db = db
        self._folder = folder
        self._rows = rows
        self._size = self._parts = 0

    def add(self, row: Reading) -> None:
        if page := row.page:
            row.joined_links, page.links = " ".join(page.links), []
        self._size += self._rows.write(msgspec.json.encode(row) + b"\n")
        if self._size >= PART_BYTES:
            self.seal()

    def leave_out(self, reason: str) -> None:
        self.summary.left_out[reason] = self.summary.left_out.get(reason, 0) + 1

    def seal(self) -> None:
        if not self._size:
            return
        self._rows.truncate()
        kinds = ", ".join(
            f"{database.literal(field.name)}: {database.literal(sql_type(field.type))}"
            for field in msgspec.structs.fields(Reading)
        )
        part = self._folder / f"{self._parts:05}-{self._size}.parquet"
        self._db.execute(
            f"""
            COPY (
                SELECT * EXCLUDE (page), {tables.with_defaults("pages", "page.")}
                FROM read_ndjson(
                    {database.input_file(Path(self._rows.name))}, columns = {{{kinds}}},
                    records = true, maximum_object_size = {journal.MAX_LINE},
                    hive_partitioning = false
                )
            ) TO {database.literal(part)} (FORMAT parquet, COMPRESSION zstd, ROW_GROUP_SIZE 8192)
            """
        )
        self._rows.seek(0)
        self._size, self._parts = 0, self._parts + 1


def select_from(parts: Sequence[Path], first: int = 0) -> str:
    """A query for the rows of some parts, each with a `place` that counts the parts from `first`.

    A row has the columns of `Reading`, with those of its page in place of `page`.
    """
    own = [field for field in msgspec.structs.fields(Reading) if field.name != "page"]
    nulls = ", ".join(f'NULL::{sql_type(field.type)} AS "{field.name}"' for field in own)
    rows = f"SELECT 0::BIGINT AS place, {nulls}, * FROM ({tables.no_rows('pages')})"
    if parts:
        rows += f"""
            UNION ALL BY NAME
            SELECT *, ((file_index::BIGINT + {first}) << 32) + file_row_number AS place
            FROM {database.input_table(*parts, options="union_by_name = true")}
        """
    columns = ", ".join(f'"{field.name}"' for field in own)
    return f"""
        SELECT * REPLACE (if(joined_links IS NULL, [], string_split(joined_links, ' ')) AS links)
        FROM (SELECT place, {columns}, {tables.with_defaults("pages")} FROM ({rows}))
    """


def groups(parts: Sequence[Path], most_bytes: float = math.inf) -> Iterator[range]:
    """Divides the parts among queries, as DuckDB holds the footers of all a query's files.

    The bytes are those of the rows as JSON, which a part has in its name. One of logic 1 has not,
    and counts as full.
    """
    first = size = 0
    for number, part in enumerate(parts):
        own = int(part.stem.partition("-")[2] or PART_BYTES)
        if number > first and (size + own > most_bytes or number == first + PARTS_IN_QUERY):
            yield range(first, number)
            first, size = number, 0
        size += own
    if parts:
        yield range(first, len(parts))


def names(workdir: Workdir) -> set[str]:
    """The names of the readings that are in place, whether sound or not."""
    with suppress(FileNotFoundError):
        return set(os.listdir(workdir.readings))  # noqa: PTH208  There may be 100,000.
    return set()
