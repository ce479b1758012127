import luigi

from recrawl.errors import RecrawlError
from recrawl.history import Extent
from recrawl.imports import Import
from recrawl.runs import Order
from recrawl.summary import summary
from recrawl.workdir import Workdir
from tasks.command import Command


class _NetworkCommand(Command):
    def output(self) -> luigi.LocalTarget:
        return luigi.LocalTarget(self.order().workdir.network_file)

    def summary(self, workdir: Workdir) -> str:
        return summary(workdir)


class BuildNetwork(_NetworkCommand):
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
    partial = luigi.BoolParameter(description="Build from what is settled, and fetch nothing")
    retry_unreachable = luigi.BoolParameter(description="Ask again for the unreachable URLs")

    def order(self) -> Order:
        if self.sample is not None and self.sample < 1:
            raise RecrawlError(f"--sample is {self.sample}, but must be at least 1.")
        extent = Extent(self.sample, self.partial, self.retry_unreachable)
        return Order.of(self.workdir, self.urls, self.given(), extent, self.previous)

    def subject(self, workdir: Workdir) -> str:
        return "network of the sample web" if workdir.manifest().source.is_sample_web else "network"


class ImportNetwork(_NetworkCommand):
    """Take the network from an edge list."""

    edges = luigi.OptionalPathParameter(
        default=None, description="File with an edge on each line, as two integers or two URLs"
    )
    nodes = luigi.OptionalPathParameter(default=None, description="File of id,url")

    def order(self) -> Import:
        return Import.of(self.workdir, self.edges, self.nodes, self.given())
