"""The `recrawl` command: short names for the Luigi tasks, and ways to see what they have built."""

import argparse
import io
import os
import pkgutil
import sys
from functools import partial
from importlib.metadata import version
from pathlib import Path

from recrawl.cli.screens import SCREENS
from recrawl.cli.sql import FORMATS, run_query
from recrawl.cli.status_json import status_as_json
from recrawl.errors import EXPECTED
from recrawl.extras import from_extra
from recrawl.inspection.status import status
from recrawl.inspection.why import why
from recrawl.storage import Workdir
from recrawl.storage.workdir import DEFAULT_WORKDIR
from recrawl.terminal import printable

_QUERY = """words, "a phrase", "a b"~5, a NEAR b, netz*, AND, OR, NOT, title:"just that title",
site:a.example, lang:de, type:audio. Put single quotes around it, or the shell removes the double
ones"""


def main(arguments: list[str] | None = None) -> int:
    name, *words = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if name in SCREENS:
        if {"-h", "--help"} & {*words}:
            print(SCREENS[name].text(name))
        else:  # The tasks lie above this package.
            pkgutil.resolve_name("recrawl.tasks.runtime.short_names:main")(name, words)
        return 0
    options = _parser().parse_args([name, *words])
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        options.workdir = options.workdir or [DEFAULT_WORKDIR]
        options.act(Workdir(options.workdir[-1]), options)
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
        description="From a list of page URLs to the link network between them.",
        epilog="Begin with: recrawl build urls.txt --workdir run",
    )
    parser.add_argument("--version", action="version", version=f"recrawl {version('recrawl')}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, screen in SCREENS.items():
        commands.add_parser(name, help=screen.purpose)

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=purpose, description=purpose)
        added.add_argument(
            "--workdir",
            action="append",
            help=f"the folder of the crawl; default: {DEFAULT_WORKDIR}"
            + ". Repeat it to query several" * (name == "sql"),
        )
        return added

    shown = command("status", "show how far the crawl is, and what will take longest")
    shown.add_argument("--json", action="store_true", help="print one JSON object, for a monitor")
    shown.set_defaults(
        act=lambda workdir, given: print((status_as_json if given.json else status)(workdir))
    )

    story = command("why", "tell what became of a URL and its links")
    story.add_argument("url", metavar="URL")
    story.add_argument(
        "--full",
        action="store_true",
        help="tell the whole story even in a large crawl, which reads all links",
    )
    story.set_defaults(act=lambda workdir, given: print(why(workdir, given.url, given.full)))

    sql = command("sql", "run a DuckDB query over the views; try SHOW TABLES")
    sql.add_argument("query", metavar="QUERY")
    sql.add_argument("--format", choices=FORMATS, default="table", help="default: table")
    sql.set_defaults(
        act=lambda _, given: run_query(given.workdir, given.query, given.format, sys.stdout)
    )

    search = command("search", "search the pages and media that have been indexed")
    search.add_argument("query", metavar="QUERY", nargs="+", help=_QUERY)
    search.add_argument("--json", action="store_true", help="print the results as a JSON list")
    from_0, from_1 = partial(_count, 0), partial(_count, 1)
    search.add_argument("--limit", type=from_1, default=10, help="results to show; default: 10")
    search.add_argument("--offset", type=from_0, default=0, help="results to skip")
    topic = search.add_argument_group("authorities and hubs")
    topic.add_argument(
        "--hits", action="store_true", help="list the authorities and hubs around the best matches"
    )
    topic.add_argument(
        "--roots",
        type=from_1,
        default=200,
        help="number of best matches to start from; default: 200",
    )
    topic.add_argument(
        "--in-links",
        type=from_0,
        help="most pages to take of those that link to one match; overrides analysis.root_in_links",
    )
    search.set_defaults(act=_search)

    serve = command("serve", "show the network, its map and the crawl in a browser")
    serve.add_argument(
        "--cache",
        metavar="DIR",
        help="keep the tables that it prepares in this folder, so that the next start is quick",
    )
    serve.add_argument("--port", type=int, default=8000, help="default: 8000; 0 takes a free one")
    serve.set_defaults(act=_serve)
    for searching in (search, serve):
        searching.add_argument(
            "--thesaurus", metavar="FILE", help="file of synonyms; overrides search.thesaurus"
        )

    purpose = "write the lists and archives that the guides use"
    sample = commands.add_parser("sample", help=purpose, description=purpose)
    sample.add_argument("folder", metavar="DIR", type=Path, help="a new folder")
    sample.set_defaults(act=_sample, workdir=None)
    return parser


def _count(least: int, text: str) -> int:
    if not (text.isdecimal() and int(text) >= least):
        raise argparse.ArgumentTypeError(f"must be a whole number from {least}")
    return int(text)


def _search(workdir: Workdir, given: argparse.Namespace) -> None:
    listing = from_extra("search", "recrawl.cli.search")
    print(listing.search(workdir, " ".join(given.query), given))


def _sample(_: Workdir, given: argparse.Namespace) -> None:
    from recrawl.sample import studies  # warcio is slow to import.

    print(printable(studies.write(given.folder)))


def _serve(workdir: Workdir, given: argparse.Namespace) -> None:
    from recrawl.explorer.server import serve  # Flask is slow to import.

    serve(workdir, given.port, given.thesaurus, given.cache)
