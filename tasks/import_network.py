import luigi

from recrawl.runs.import_request import ImportRequest
from tasks.command import NetworkCommand


class ImportNetwork(NetworkCommand):
    """Take the network from an edge list."""

    edges = luigi.OptionalPathParameter(
        default=None, description="File with an edge on each line, as two integers or two URLs"
    )
    nodes = luigi.OptionalPathParameter(
        default=None, description="File with the ID and the URL of a node on each line"
    )

    def request(self) -> ImportRequest:
        return ImportRequest.of(self.workdir, self.edges, self.nodes, self.given())
