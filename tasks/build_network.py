import luigi

from recrawl.errors import RecrawlError
from recrawl.runs.crawl_request import CrawlRequest
from recrawl.runs.history import FetchOptions
from recrawl.storage.run import Run
from tasks.command import NetworkCommand


class BuildNetwork(NetworkCommand):
    """Fetch a list's pages, and build the link network between them."""

    urls = luigi.OptionalPathParameter(
        default=None, description="File of URLs: text, CSV, JSON Lines, Parquet or a sitemap"
    )
    previous = luigi.OptionalPathParameter(
        default=None, description="Workdir of an earlier crawl; only what has changed is downloaded"
    )
    sample = luigi.OptionalIntParameter(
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

    def request(self) -> CrawlRequest:
        if self.sample is not None and self.sample < 1:
            raise RecrawlError(f"--sample is {self.sample}, but must be at least 1.")
        options = FetchOptions(self.sample, self.partial, self.retry_unreachable, self.refetch)
        return CrawlRequest.of(self.workdir, self.urls, self.given(), options, self.previous)

    def subject(self, run: Run) -> str:
        return "network of the sample web" if run.source.is_sample_web else "network"
