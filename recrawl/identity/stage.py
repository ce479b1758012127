"""The stage between the crawl and the graph, which works out the pages behind the URLs.

It is a chain of SQL scripts, each of which reads the temporary tables of those before it:

1. The first three define macros and the tables of results.
2. answers.sql gathers what is known of each URL, and chains.sql follows the redirects.
3. The rules for false pages each add findings, and suspects.sql gives each URL one verdict.
4. Under `page`, copies.sql compares the real pages, and aliases.sql and link_aliases.sql find each
   page's further URLs. Under `url`, estimate.sql only guesses how many there would be.

No aggregate here keeps text or lists, since DuckDB cannot spill those.
"""

import glob
import logging

from msgspec import structs

from recrawl.checkpoints.receipts import Basis
from recrawl.identity import signs
from recrawl.storage import database, files, slices, tables, views
from recrawl.storage.run import Run
from recrawl.storage.stages import Stage

log = logging.getLogger(__name__)

# A script is skipped if the query beside it has no rows, since planning it takes time.
_SUSPECTING = {
    "spellings": None,
    "likeness": None,
    "results": None,
    "answers": None,
    "chains": None,
    "screening": None,
    "parked": "FROM parking_signs UNION ALL SELECT url, NULL FROM made_up WHERE outcome = 'ok'",
    "walls": "FROM jumps",
    "jumps": "FROM jumps",
    "templates": "FROM made_up WHERE outcome = 'ok'",
    "crowds": "FROM crowds",
    "suspects": "FROM findings",
    "tallies": None,
}
_FOLDING = {"candidates": None, "copies": "FROM memberships", "aliases": None, "link_aliases": None}
_SCRIPTS = {"url": _SUSPECTING | {"estimate": None}, "page": _SUSPECTING | _FOLDING}
_TABLES = ("suspects", "aliases", "link_aliases", "tallies")
_PART = "identity"
_TALLIES_LOGIC = 2
"""Raise this instead of `logic` if only the counts change. A network of pages then stays."""
_PAGES_IN_SLICE, _PAGES_FOR_ESTIMATE = 10_000, 1000


def _identify(run: Run) -> None:
    IDENTIFY_PAGES.receipt(run).revoke()
    settings = run.settings.for_stage("identity")
    log.info("Looking for copies and false pages")
    with run.workdir.scratch("identity") as scratch, views.connect(run, scratch) as db:
        [(pages,)] = db.execute("SELECT count(*) FROM stored.pages").fetchall()
        count = int(min(pages // _PAGES_IN_SLICE + 1, slices.most(run.workdir)))
        slices.define(db, run.workdir, 0, count)
        one_in = pages // count // _PAGES_FOR_ESTIMATE + 1
        patterns = signs.patterns(settings.pop("signs"))
        database.set_variables(db, **settings, **patterns, one_in=one_in, slices=count)
        answers = str(scratch / "answers.parquet")
        database.set_variables(db, answers_file=answers, answers_pattern=glob.escape(answers))
        for script, subjects in _SCRIPTS[settings["identity"]].items():
            if not subjects or db.execute(f"{subjects} LIMIT 1").fetchall():
                database.run_script(db, __package__, f"{script}.sql")
        for table in _TABLES:
            tables.write_part(db, run.workdir, table, _PART, f"FROM new_{table}")
    IDENTIFY_PAGES.receipt(run).issue()


def _inputs(run: Run) -> dict[str, object]:
    return {"pages": run.workdir.results_fingerprint(), "signs": files.digest(signs.BUNDLED)}


def basis_of_pages(run: Run) -> Basis:
    """What the aliases and the suspects depend on, and with them a network of pages."""
    return structs.replace(IDENTIFY_PAGES.receipt(run).basis, inputs=_inputs(run))


def basis_of_tallies(run: Run) -> Basis | None:
    """What the counts depend on, if the workdir has any, and with them the report."""
    has_tallies = run.kind.has_pages and IDENTIFY_PAGES.applies(run)
    return IDENTIFY_PAGES.receipt(run).basis if has_tallies else None


IDENTIFY_PAGES = Stage(
    name="identity",
    task="IdentifyPages",
    logic=1,
    make=_identify,
    inputs=lambda run: _inputs(run) | {"tallies": _TALLIES_LOGIC},
    outputs=lambda run: [run.workdir.part(table, _PART) for table in _TABLES],
    # A finished workdir of a release without this stage stays finished.
    applies=lambda run: "network.identity" in run.record.settings,
)
