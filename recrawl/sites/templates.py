"""The stage that corrects the scan's positions by what only a site's many pages can show."""

from recrawl.sites import define_prefixes
from recrawl.storage import SETTLED, Step, Work, scripts


class FindTemplates(Step):
    name = "templates"
    reads = (*SETTLED, "aliases", "suspects", "prefixes")
    writes = ("template_links",)

    def make(self, work: Work) -> None:
        define_prefixes(work.db)
        scripts.run(work.db, __package__, "templates")
        work.write("template_links", "FROM new_template_links")


FIND_TEMPLATES = FindTemplates()
