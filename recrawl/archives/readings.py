"""The stored readings. Each is a folder of Parquet files with a summary and a receipt.

A reading is built in a scratch folder of its own and renamed into place as a whole. So it needs no
lock, and no harm is done if a worker that was given up reads the same file once more.
"""

import math
import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import msgspec

from recrawl.checkpoints import journal
from recrawl.checkpoints.publish import publish_json, sync
from recrawl.checkpoints.receipts import Basis, Receipt
from recrawl.schemas.tables import Reading, sql_type
from recrawl.storage import database, tables
from recrawl.storage.database import Connection
from recrawl.storage.run import Run
from recrawl.storage.stages import settings_for
from recrawl.storage.workdir import Workdir

LOGIC = 3
"""The version of the code that reads a file. Raise it when a correction changes the result."""
PART_BYTES = 32 * 2**20  # Of JSON. Turning it into Parquet takes several times that in memory.
MEMORY = 2**30
PARTS_IN_QUERY = 1000

_OF_REVISITS = "revisits-"


class Summary(msgspec.Struct):
    records: int = 0
    left_out: dict[str, int] = {}
    """The records that have no row, by the funnel's reason."""
    damage: list[str] = []
    """The first damaged places, each as "at offset N: CAUSE"."""

    @property
    def why_empty(self) -> str:
        found = f" ({self.damage[0]})" if self.damage else ""
        return f"it holds no whole WARC or ARC record{found}"


@dataclass(frozen=True)
class Stored:
    run: Run
    name: str
    """The key of the file that it is of."""

    @classmethod
    def new_of_revisits(cls, run: Run) -> "Stored":
        return cls(run, f"{_OF_REVISITS}{uuid.uuid4().hex}")

    @classmethod
    def of_revisits(cls, run: Run) -> list["Stored"]:
        folders = sorted(run.workdir.readings.glob(f"{_OF_REVISITS}*/"))
        return [cls(run, folder.name) for folder in folders]

    @property
    def folder(self) -> Path:
        return self.run.workdir.readings / self.name

    @property
    def parts(self) -> list[Path]:
        return _parts(self.folder)

    def summary(self) -> Summary:
        return msgspec.json.decode((self.folder / "summary.json").read_bytes(), type=Summary)

    def is_sound(self, *, any_logic: bool = False) -> bool:
        with suppress(FileNotFoundError):
            receipt = self._receipt(self.folder)
            return receipt.holds(any_logic=any_logic) and not receipt.damaged()
        return False

    def is_current(self) -> bool:
        """Unlike `is_sound`, this does not look for damage."""
        return self._receipt(self.folder).holds()

    def discard(self) -> None:
        self._receipt(self.folder).revoke()
        shutil.rmtree(self.folder, ignore_errors=True)

    @contextmanager
    def writing(self, db: Connection, scratch: Path) -> Iterator["Writer"]:
        (folder := scratch / self.name).mkdir()
        with (scratch / "rows.jsonl").open("wb", buffering=2**18) as rows:
            yield (writer := Writer(db, folder, rows))
            writer.seal()
        publish_json(folder / "summary.json", writer.summary)
        self._receipt(folder).issue()
        if not self.is_sound():
            self.discard()
            self.folder.parent.mkdir(exist_ok=True)
            try:
                folder.rename(self.folder)
            except OSError:
                if not self.is_sound():  # Or another worker has been quicker.
                    raise
            sync(self.folder.parent)

    def _receipt(self, folder: Path) -> Receipt:
        outputs = [folder / "summary.json", *_parts(folder)]
        return Receipt(folder / "receipt.json", basis(self.run, self.name), outputs)


def basis(run: Run, name: str | None) -> Basis:
    return Basis(logic={"reading": LOGIC}, inputs=name, settings=settings_for(run, ["reading"]))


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
        sync(part)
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


def count_read(run: Run) -> int:
    """A quick count of the files for showing progress, which reads no receipt."""
    assert run.manifest.archives
    return len(names(run.workdir) & {file.key for file in run.manifest.archives.files})


def names(workdir: Workdir) -> set[str]:
    """Of the readings that are in place, whether sound or not."""
    with suppress(FileNotFoundError):
        return set(os.listdir(workdir.readings))  # noqa: PTH208  There may be 100,000.
    return set()


def _parts(folder: Path) -> list[Path]:
    return sorted(folder.glob("[0-9]" * 5 + "*.parquet"))
