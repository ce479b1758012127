import luigi

from recrawl.runs.history import has_read
from recrawl.runs.import_request import ImportRequest
from recrawl.storage.run import Run
from recrawl.tasks.public import RecrawlNetworkTask


class ImportNetwork(RecrawlNetworkTask):
    """Take the network from an edge list or a network file."""

    edges = luigi.OptionalPathParameter(
        default=None,
        description="Edge list as text, Parquet or Matrix Market, or a network.rcg",
    )
    nodes = luigi.OptionalPathParameter(
        default=None, description="File with the ID and the URL or name of each node"
    )

    def is_current(self, run: Run) -> bool:
        if has_read(run.source, self.edges, self.nodes):
            return ImportRequest.of(self.workdir, None, None, self.given()).is_current()
        return self.request().is_current()

    def request(self) -> ImportRequest:
        return ImportRequest.of(self.workdir, self.edges, self.nodes, self.given())
