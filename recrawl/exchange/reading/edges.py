"""Checks and loads the rows of one edge list, which may be in the format of Matrix Market."""

import re

from recrawl.exchange.reading.layout import Layout
from recrawl.exchange.reading.table import ParquetTable, Table
from recrawl.exchange.reading.text_table import TextTable
from recrawl.terminal import log

_BANNER = re.compile(r"\s*%+\s*MatrixMarket\b", re.IGNORECASE)


class EdgeList:
    def __init__(self, table: Table, flags: Layout) -> None:
        self.table = table
        banner = next(filter(_BANNER.match, table.comments), "").lower()
        self._is_matrix = bool(banner)
        self.nodes, self._declared_edges = self._sizes(banner) if banner else (0, 0)
        self.ends = (0, 1) if banner or not table.rows else flags.ends(table)
        self.kind = "number" if banner else table.kind(*self.ends).replace("host", "text")
        if banner and flags.undirected is None:
            flags = Layout(undirected=bool(re.search("symmetric|hermitian", banner)))
        self.is_undirected = flags.direction(table, self.ends)
        self.weight = self._weight_column()
        types = table.types if isinstance(table, ParquetTable) else []
        for kind in (kind for number, kind in enumerate(types) if number in self.ends):
            if kind.endswith("]") or kind.startswith(("STRUCT", "MAP")):
                raise table.refusal(f"has {kind} where one node is expected. Unnest it")

    def load(self) -> tuple[str, int, int]:
        """A table with `source`, `target` and `is_mirrored`, its rows, and the mirrored ones."""
        table, cells = self.table, [f"c{number}" for number in self.ends]
        width, form = max(table.width, 2), "id" if self.kind == "number" else "name"

        def either(test: str) -> str:
            return " OR ".join(map(test.format, cells))

        is_ragged = f"c{width} <> '' AND c{width}[1] NOT IN ('#', '{{')"
        is_ragged += f" OR c{width - 1} IS NULL" * (table.delimiter == " ")
        tests = {
            either("is_blank({})"): "an edge needs a source and a target",
            is_ragged: f"the first line has {width} cells. Write one edge on each line, and put "
            "quotes around a cell that holds the delimiter",
        }
        if self.kind == "url":
            tests[either(r"NOT regexp_matches({}, '(?i)^\W*https?://')")] = (
                "a cell is no http or https URL, though the others are"
            )
        if self._is_matrix:
            tests[either(f"as_id({{}}) NOT BETWEEN 1 AND {self.nodes}")] = (
                f"the rows of this matrix go from 1 to {self.nodes:,}"
            )
        cases = " ".join(f"WHEN {test} THEN '{words}'" for test, words in tests.items())
        is_plain = " AND ".join(f"is_plain_{self.kind}({cell})" for cell in cells)
        is_plain += f" AND c{width} IS NULL AND c{width - 1} NOT NULL AND NOT {self._is_matrix}"
        value = "as_id({0})" if form == "id" else "if(is_plain, {0}, as_name({0}))"
        source, target = (value.format(cell) + " - 1" * self._is_matrix for cell in cells)
        weight = "NULL" if self.weight is None else f"as_weight(c{self.weight})"
        rows = table.load(
            f"{source} AS source, {target} AS target, {weight} AS weight, "
            f"CASE WHEN {self.is_undirected} THEN {source} <> {target} END AS is_mirrored",
            f"coalesce(CASE {cases} END, {form}_problem({cells[0]}), {form}_problem({cells[1]}))",
            spare=1,
            is_plain=is_plain,
        )
        counts = table.db.execute(f"SELECT count(*), count(*) FILTER (is_mirrored) FROM {rows}")
        [(count, mirrored)] = counts.fetchall()
        if self._is_matrix and self._declared_edges != count:
            raise table.refusal(
                f"declares {self._declared_edges:,} entries, and has {count:,}. It may be cut short"
            )
        if count and self.kind == "text" and table.has_inner_comments:
            log.warning(
                "Among the edges of %s are lines that start with #, %% or //, and they are skipped "
                "as comments. If those are names, put another column first, or save it as Parquet.",
                table.path,
            )
        return rows, count, mirrored

    def _weight_column(self) -> int | None:
        """Without a header, a third number is by custom a weight, unless it is a time."""
        table = self.table
        if table.header:
            return next((n for n in table.named("weight", "links") if n not in self.ends), None)
        is_third = table.width == 3 and 2 not in self.ends and table.kind(2) == "number"
        is_time = any(re.fullmatch(r"[0-9]{8,}", cell) for cell in table.column(2))
        return 2 if is_third and (self._is_matrix or not is_time) else None

    def _sizes(self, banner: str) -> tuple[int, int]:
        table, row = self.table, self.table.rows[0] if self.table.rows else []
        assert isinstance(table, TextTable)
        if "array" in banner.split():
            raise table.refusal("is a dense Matrix Market file. Save it in the coordinate form")
        if not (len(row) == 3 and re.fullmatch(r"([0-9]{1,9}) \1 [0-9]{1,18}", " ".join(row))):
            raise table.refusal(
                "is no graph's matrix, which gives its nodes, twice, and its entries"
            )
        table.pass_over(1)
        return int(row[0]), int(row[2])
