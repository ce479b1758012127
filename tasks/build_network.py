import luigi

from recrawl.errors import RecrawlError
from recrawl.runs import from_archives, from_list
from recrawl.runs.history import FetchOptions
from recrawl.runs.request import Request
from recrawl.storage import Workdir
from recrawl.tasks.makers import maker_of
from recrawl.tasks.public import RecrawlNetworkTask, RecrawlTask
from recrawl.tasks.runtime import flags


class BuildNetwork(RecrawlNetworkTask):
    """Fetch a list's pages, or read them from archives, and build the link network between them."""

    urls = luigi.OptionalPathParameter(
        default=None, description="File of URLs: text, CSV, JSON Lines, Parquet or a sitemap"
    )
    previous = luigi.OptionalPathParameter(
        default=None, description="Workdir of an earlier crawl; only what has changed is downloaded"
    )
    sample = flags.OptionalIntParameter(
        default=None, description="Crawl only this many of the URLs, and project the full run"
    )
    partial = luigi.BoolParameter(
        description="Build the network from the pages fetched so far, and fetch no more"
    )
    retry_unreachable = luigi.BoolParameter(
        description="Request the URLs again that ended as unreachable"
    )
    refetch = luigi.OptionalParameter(
        default=None,
        positional=False,
        description="Request the URLs again whose rows of the view pages meet this SQL condition",
    )
    archives = flags.OptionalPathParameter(
        default=None,
        positional=False,
        description="WARC, ARC, WACZ or WAT files, as a path, URL, quoted pattern or list of "
        "paths; or commoncrawl:CRAWL, wayback or cdx:URL",
    )

    @property
    def folder(self) -> Workdir:
        return Workdir.chosen(self.workdir, self.urls or self.previous or self.archives)

    def upstream(self) -> list[RecrawlTask]:
        maker = self.previous and maker_of(Workdir(self.previous))
        return [maker] if maker and maker is not self else []

    def request(self) -> Request:
        if self.sample is not None and self.sample < 1:
            raise RecrawlError(f"--sample is {self.sample}, but must be at least 1.")
        options = FetchOptions(self.sample, self.partial, self.retry_unreachable, self.refetch)
        common = self.urls, self.given(), options, self.previous
        if self.archives or from_archives.holds_archives(self.folder):
            return from_archives.request(self.folder, self.archives, *common)
        return from_list.request(self.workdir, *common)
