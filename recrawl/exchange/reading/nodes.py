"""A node file, which gives each ID its URL or its name."""

import re

from recrawl.exchange.reading.layout import NO_NODES
from recrawl.exchange.reading.table import Table, kind_of, plain
from recrawl.lists import columns
from recrawl.lists.delimited import Row
from recrawl.lists.entries import trimmed
from recrawl.storage import database, own_columns
from recrawl.storage.database import literal
from recrawl.terminal import log
from recrawl.web.domains import has_known_suffix

_MADE = (
    ({"host", "domain"}, set[str]()),
    ({"pagerank", "in_degree", "out_degree", "bowtie"}, {"community"}),
)
"""The columns by which an export is known, each with those that it may have besides."""
_NAME = "url|label|name|host|domain|site|node"
_SPARE = 30  # Further cells, as a URL in the last column may hold the delimiter unquoted.


def is_header(row: Row) -> bool:
    is_named = "id" in map(plain, row) or any(re.fullmatch(_NAME, plain(it)) for it in row[:1])
    return is_named and all(kind_of(cell) == "text" for cell in row)


def load(table: Table) -> tuple[str, bool, list[str]]:
    """A query for each node's `id`, its `name` as written, and its other `cells`.

    Also returns whether the names are reversed, and the headings of those cells.
    """
    width = len(table.header) or min(map(len, table.rows), default=2)
    others = table.named(f"{NO_NODES}|pagerank|indegree|outdegree|bowtie|community")
    usable = [number for number in range(min(width, columns.MAX_COLUMNS)) if number not in others]
    numbers = [number for number in usable if table.kind(number) == "number"]
    ids = [*table.named("id|nodeid"), *(n for n in table.named("node|.*id") if n in numbers)]
    key = [*ids, *numbers, 0][0]
    urls = [number for number in usable if table.kind(number) == "url"]
    names = [*table.named("url"), *urls, *table.named("label|name|host|domain"), *usable]
    name = next((number for number in names if number != key), None)
    # As for igraph or Gephi, the nodes may have only the names by which the edges call them.
    first = [*ids, 0][0]
    has_ids = (
        not table.header
        or table.kind(first) == "number"
        or bool(width == 2 and numbers and not ids)
    )
    key, name = (key, name) if has_ids or not table.rows else (first, first)
    text, problem = "NULL::TEXT" if name is None else f"c{name}", "NULL"
    if name == width - 1:
        rest = ", ".join(f"c{number}" for number in range(name, width + _SPARE))
        text = f"if(c{width} <> '', concat_ws({literal(table.delimiter)}, {rest}), {text})"
    else:
        problem = f"if(c{width} <> '', 'it has too many cells. Put quotes around the URL', NULL)"
    if width > 2 and name not in (None, key):
        labels = (columns.label(number or 0, table.header) for number in (key, name))
        log.info("The IDs are in %s, and the URLs or names in %s.", *labels)
    label = f"as_label({text})" if table.delimiter else f"as_name({text})"
    if is_gephi := name in table.named("label"):  # Gephi reads two backslashes as one.
        label = rf"replace({label}, '\\', '\')"
    kept = _further(table, key, name)
    form = "as_text(c{})" if table.delimiter else "c{}"
    form = rf"replace({form}, '\\', '\')" if is_gephi else form
    cells = ", ".join(f"nullif(trim({form.format(n)}), '')" for n in kept.values())
    number = "'0'" if key == name else f"c{key}"
    rows = table.load(
        f"as_id({number}) AS id, nullif({label}, '') AS name, [{cells}]::TEXT[] AS cells",
        f"coalesce({problem}, id_problem({number}), name_problem({text}))",
        _SPARE,
    )
    if key == name:
        rows = f"(SELECT * REPLACE ((row_number() OVER () - 1)::INTEGER AS id) FROM {rows})"
    # Where a graph has no names, an export for Gephi labels each node with its ID.
    if is_gephi and not database.has_rows(table.db, f"FROM {rows} WHERE name <> id::TEXT"):
        return f"SELECT id, NULL::TEXT AS name, cells FROM {rows}", False, [*kept]
    is_reversed = name is not None and _are_reversed(table, table.column(name))
    return f"SELECT id, name, cells FROM {rows}", is_reversed, [*kept]


def _further(table: Table, *taken: int | None) -> dict[str, int]:
    """The columns to keep by their names, without those that an export has worked out."""
    names = {number: trimmed(name) for number, name in enumerate(table.header)}
    made = {it for group, extra in _MADE if group <= {*names.values()} for it in group | extra}
    skipped = {*taken, *table.named("|index|indexlevel0|unnamed0")}
    is_export = {"pages", "internal_edges"} <= {*names.values()}
    ours = ("site", "title", *("pages", "internal_edges") * is_export)
    return {
        name if name in ours else own_columns.free_name(name): number
        for number, name in names.items()
        if number not in skipped and name not in made and (name != "fetched" or not is_export)
    }


def _are_reversed(table: Table, names: list[str]) -> bool:
    """Whether the names are like `org.example.www`, as in Common Crawl's vertices."""
    if not names or any(re.search(r"[/\s]", name) for name in names):
        return False
    hosts = [name.lower().split(".") for name in names if re.match(r"[a-zA-Z].*\.", name)]
    starts, ends = (sum(has_known_suffix(host[end]) for host in hosts) for end in (0, -1))
    # Many names are top-level domains too, so the file must also look like theirs.
    is_named_so = "vertices" in table.path.name or table.path.parent.name == "vertices"
    is_laid_out_so = table.delimiter == "\t" and not table.header and names == sorted(names)
    is_likely = (is_named_so and starts >= ends) or (is_laid_out_so and starts > ends)
    return is_likely and starts >= 0.9 * len(hosts)
