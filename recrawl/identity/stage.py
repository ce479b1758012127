"""The stage between the crawl and the graph, which works out the pages behind the URLs.

Its scripts gather what is known of each URL, and follow the redirects. The rules for false pages
each add `findings`, from which each URL gets one verdict. Under `page`, the real pages are then
compared, to find each page's further URLs. Under `url`, their number is only estimated.

No aggregate here keeps text or lists, since DuckDB cannot spill those.
"""

import glob

from recrawl.identity import signs
from recrawl.identity.thresholds import THRESHOLDS
from recrawl.storage import SETTLED, Run, Step, Work, files, migrations, scripts, slices
from recrawl.terminal import log

_PAGES_IN_SLICE, _PAGES_FOR_ESTIMATE = 10_000, 1000


class IdentifyPages(Step):
    name = part = "identity"
    logic = 3
    reads = (*SETTLED, "urls", "skipped", "previous_checks")
    writes = ("suspects", "aliases", "link_aliases", "tallies")

    def applies(self, run: Run) -> bool:
        return migrations.knows_identity(run)

    def inputs(self, run: Run) -> object:
        return {"signs": files.digest(signs.BUNDLED)}

    def make(self, work: Work) -> None:
        log.info("Looking for copies and false pages")
        workdir, db, settings = work.run.workdir, work.db, work.run.settings.for_stage(self.name)
        [(pages,)] = db.execute("SELECT count(*) FROM stored.pages").fetchall()
        count = int(min(pages // _PAGES_IN_SLICE + 1, slices.most(workdir)))
        slices.define(db, workdir, 0, count)
        answers = str(work.scratch / "answers.parquet")
        scripts.make(
            db,
            __package__,
            *(f"new_{table}" for table in self.writes),
            **signs.patterns(settings.pop("signs")),
            **settings,
            **THRESHOLDS,
            one_in=pages // count // _PAGES_FOR_ESTIMATE + 1,
            slices=count,
            answers_file=answers,
            answers_pattern=glob.escape(answers),
        )
        for table in self.writes:
            work.write(table, f"FROM new_{table} ORDER BY 1")


IDENTIFY_PAGES = IdentifyPages()
