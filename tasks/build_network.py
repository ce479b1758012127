from dataclasses import replace

import luigi

from recrawl.errors import RecrawlError
from recrawl.runs.archive_request import ArchiveRequest, holds_archives
from recrawl.runs.crawl_request import CrawlRequest, workdir_for
from recrawl.runs.history import FetchOptions, has_read
from recrawl.storage.run import Run
from recrawl.storage.workdir import Workdir
from recrawl.tasks.makers import maker_of
from recrawl.tasks.public import RecrawlNetworkTask, RecrawlTask


class BuildNetwork(RecrawlNetworkTask):
    """Fetch a list's pages, or read them from archives, and build the link network between them."""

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
    archives = luigi.OptionalPathParameter(
        default=None,
        positional=False,
        description="File, folder or quoted pattern of WARC, ARC, WACZ or WAT files to read",
    )

    @property
    def place(self) -> Workdir:
        return workdir_for(self.workdir, self.urls or self.previous or self.archives)

    def upstream(self) -> list[RecrawlTask]:
        maker = self.previous and maker_of(Workdir(self.previous))
        return [maker] if maker and maker is not self else []

    def is_current(self, run: Run) -> bool:
        urls = None if has_read(run.source, self.urls) else self.urls
        request = self._request(urls)
        if isinstance(request, ArchiveRequest) and self.urls:
            request = replace(request, drops_list=False)
        return request.is_current(self.run_id)

    def request(self) -> CrawlRequest | ArchiveRequest:
        return self._request(self.urls)

    def _request(self, urls: str | None) -> CrawlRequest | ArchiveRequest:
        if self.sample is not None and self.sample < 1:
            raise RecrawlError(f"--sample is {self.sample}, but must be at least 1.")
        options = FetchOptions(self.sample, self.partial, self.retry_unreachable, self.refetch)
        if self.archives or holds_archives(self.place):
            given = self.given()
            return ArchiveRequest.of(self.place, self.archives, urls, given, options, self.previous)
        return CrawlRequest.of(self.workdir, urls, self.given(), options, self.previous)

    def subject(self, run: Run) -> str:
        return "network of the sample web" if run.source.is_sample_web else "network"
