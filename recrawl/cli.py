"""The `recrawl` command, which shows what the Luigi tasks have built."""

import argparse
import os
import sys
from importlib.metadata import version

from recrawl import query
from recrawl.errors import EXPECTED
from recrawl.extras import from_extra
from recrawl.status import status
from recrawl.terminal import printable
from recrawl.why import why
from recrawl.workdir import DEFAULT_WORKDIR, Workdir


def main(arguments: list[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        options.act(Workdir(options.workdir), options)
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

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=purpose, description=purpose)
        added.add_argument("--workdir", default=DEFAULT_WORKDIR, help="default: %(default)s")
        return added

    shown = command("status", "show how far the crawl is, and what bounds it")
    shown.set_defaults(act=lambda workdir, _: print(status(workdir)))

    story = command("why", "tell what became of a URL and its links")
    story.add_argument("url", metavar="URL")
    story.set_defaults(act=lambda workdir, given: print(why(workdir, given.url)))

    sql = command("sql", "run a DuckDB query over the views; try SHOW TABLES")
    sql.add_argument("query", metavar="QUERY")
    sql.add_argument("--format", choices=query.FORMATS, default="table", help="default: table")
    sql.set_defaults(
        act=lambda workdir, given: query.run_query(workdir, given.query, given.format, sys.stdout)
    )

    search = command("search", "search the pages and media that BuildIndex has indexed")
    search.add_argument("query", metavar="QUERY", nargs="+")
    search.add_argument("--json", action="store_true", help="print a list of objects")
    search.add_argument("--hits", action="store_true", help="list the topic's authorities and hubs")
    search.add_argument("--limit", type=_from_one, default=10, help="default: 10")
    search.set_defaults(act=_search)

    serve = command("serve", "search and browse the network at http://127.0.0.1:PORT")
    serve.add_argument("--port", type=int, default=8000, help="default: 8000; 0 takes a free one")
    serve.set_defaults(act=_serve)
    for searching in (search, serve):
        searching.add_argument("--thesaurus", metavar="FILE", help="in place of search.thesaurus")
    return parser


def _from_one(text: str) -> int:
    if not (text.isdecimal() and int(text)):
        raise argparse.ArgumentTypeError("must be a whole number from 1")
    return int(text)


def _search(workdir: Workdir, given: argparse.Namespace) -> None:
    listing = from_extra("search", "recrawl.search.listing")
    print(listing.search(workdir, " ".join(given.query), given))


def _serve(workdir: Workdir, given: argparse.Namespace) -> None:
    from_extra("search", "recrawl.search.server").serve(workdir, given.port, given.thesaurus)
