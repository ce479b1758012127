"""The stage between the crawl and the graph, which works out the pages behind the URLs.

Its scripts gather what is known of each URL, and follow the redirects. The rules for false pages
each add `findings`, from which each URL gets one verdict. Under `page`, the real pages are then
compared, to find each page's further URLs.

No aggregate here keeps text or lists, since DuckDB cannot spill those.
"""

import glob

from recrawl.identity import signs
from recrawl.identity.thresholds import THRESHOLDS
from recrawl.storage import (
    SETTLED,
    Connection,
    Run,
    Step,
    Work,
    database,
    files,
    migrations,
    scripts,
)
from recrawl.terminal import log


class IdentifyPages(Step):
    name = part = "identity"
    logic = 6
    reads = (*SETTLED, "skipped", "previous_checks")
    writes = ("suspects", "aliases", "link_aliases", "tallies", "fates")

    def applies(self, run: Run) -> bool:
        return migrations.knows_identity(run)

    def inputs(self, run: Run) -> object:
        return {"signs": files.digest(signs.BUNDLED)}

    def make(self, work: Work) -> None:
        log.info("Looking for copies and false pages")
        _make(work, work.db, *(f"new_{table}" for table in self.writes))
        for table in self.writes:  # Every URL has a fate, and sorting them all would be slow.
            work.write(table, f"FROM new_{table}" + " ORDER BY 1" * (table != "fates"))


def define_false_pages(work: Work) -> None:
    """For a crawl that goes on, makes the view `false_pages` and the macros of spellings.sql."""
    file = work.scratch / "false-pages.parquet"
    with work.db.cursor() as db:  # The tables of the rules then meet none of the caller's.
        _make(work, db, "verdicts")
        db.execute(f"COPY (FROM verdicts WHERE is_false) TO {database.literal(file)}")
    work.db.execute(f"CREATE OR REPLACE TEMP VIEW false_pages AS FROM {database.input_table(file)}")
    scripts.run(
        work.db, __package__, "spellings", **signs.patterns(work.run.settings.network.signs)
    )


def _make(work: Work, db: Connection, *tables: str) -> None:
    settings = work.run.settings.for_stage(IdentifyPages.name)
    answers = str(work.scratch / "answers.parquet")
    values = signs.patterns(settings.pop("signs")) | settings | THRESHOLDS
    scripts.make(
        db,
        __package__,
        *tables,
        **values,
        is_archive=bool(work.run.manifest.archives),
        is_small=work.db in database.notes,
        answers_file=answers,
        answers_pattern=glob.escape(answers),
    )


IDENTIFY_PAGES = IdentifyPages()
