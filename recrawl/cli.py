"""The `recrawl` command, which shows what the Luigi tasks have built."""

import argparse
import os
import sys
from importlib.metadata import version

from recrawl import query
from recrawl.errors import EXPECTED
from recrawl.terminal import printable
from recrawl.workdir import DEFAULT_WORKDIR, Workdir


def main(arguments: list[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        query.run_query(Workdir(options.workdir), options.query, options.format, sys.stdout)
        sys.stdout.flush()
    except BrokenPipeError:  # As with `| head`. Python would fail again flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except EXPECTED as error:
        print("error:", "\n".join(map(printable, str(error).split("\n"))), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="recrawl",
        description="Look into a workdir.",
        epilog="To build one: luigi --module pipeline BuildNetwork --urls FILE --workdir DIR",
    )
    parser.add_argument("--version", action="version", version=f"recrawl {version('recrawl')}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    sql = commands.add_parser(
        "sql",
        help="run a DuckDB query",
        description="Run a DuckDB query over the views urls, rejected, pages, links, redirects, "
        "nodes, edges and funnel.",
    )
    sql.add_argument("query", metavar="QUERY")
    sql.add_argument("--workdir", default=DEFAULT_WORKDIR, help="default: %(default)s")
    sql.add_argument("--format", choices=query.FORMATS, default="table", help="default: table")
    return parser
