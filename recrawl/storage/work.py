"""What a step has at hand while it works: a database, a scratch folder and its drafts."""

from collections.abc import Collection, Sequence
from contextlib import ExitStack
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path

from recrawl.schemas.tables import TABLES
from recrawl.storage import tables, views
from recrawl.storage.database import Connection
from recrawl.storage.run import Run


class Work:
    def __init__(
        self,
        run: Run,
        scratch: Path,
        stack: ExitStack,
        reads: Sequence[str],
        writes: Sequence[str],
        replaced: Collection[Path],
    ) -> None:
        self.run, self.scratch = run, scratch
        self.memory_limit = run.settings.database.memory_limit
        self.other_files: Sequence[Path] = ()
        """A step names here what DuckDB is to read besides its tables, such as a user's file."""
        self.is_unfinished = False
        """A step sets this if it must be called again. It then gets no receipt."""
        self._stack, self._writes, self._replaced = stack, writes, replaced
        self._tables = [name for name in reads if name in TABLES]
        self._root = scratch / "drafts"

    @cached_property
    def db(self) -> Connection:
        """It has all views, but only the step's tables, with its drafts in place of its files."""
        parts = self._parts(self._tables)
        opening = views.connect(self.scratch, self.memory_limit, parts, self.other_files)
        return self._stack.enter_context(opening)

    def close(self) -> None:
        """Frees the database's memory. The next use of `db` opens a new one."""
        self._stack.close()
        vars(self).pop("db", None)

    def renew(self, *names: str) -> None:
        """Lets `db` see the changes to these tables, or to all that the step reads."""
        views.point_to(self.db, self._parts([t for t in self._tables if t in names or not names]))

    def draft(self, path: Path) -> Path:
        """Where to write the file, or the folder of files, that is to be published at `path`."""
        name = path.relative_to(self.run.workdir.root)
        starts = ("/".join(pattern.split("/")[: len(name.parts)]) for pattern in self._writes)
        is_declared = str(name) in self._writes or any(fnmatch(str(name), it) for it in starts)
        assert is_declared, f"{name} is not declared"
        (self._root / name).parent.mkdir(parents=True, exist_ok=True)
        return self._root / name

    def part(self, table: str) -> Path:
        """The draft of the step's part of a table."""
        name = next(name for name in self._writes if name.startswith(f"tables/{table}/"))
        return self.draft(self.run.workdir.root / name)

    def write(self, table: str, query: str) -> None:
        """Drafts the step's part of a table, with a query's rows in their order."""
        tables.write_rows(self.db, table, query, self.part(table))
        self.renew(table)

    def drafts(self) -> dict[Path, Path]:
        """Each draft by its path in the workdir. The most visible come last."""
        ranks = {Path(name): -number for number, name in enumerate(self._writes)}
        names = (path.relative_to(self._root) for path in self._root.rglob("*") if path.is_file())
        root = self.run.workdir.root
        ordered = sorted(names, key=lambda name: ranks.get(name, -len(self._writes)))
        return {root / name: self._root / name for name in ordered}

    def _parts(self, names: Sequence[str]) -> dict[str, list[Path]]:
        return {
            table: [part for part in self.run.workdir.parts(table) if part not in self._replaced]
            + sorted(self._root.glob(f"tables/{table}/*.parquet"))
            for table in names
        }
