import luigi

from recrawl.runs.from_edges import EdgeSource
from recrawl.runs.request import Request
from recrawl.tasks.public import RecrawlNetworkTask
from recrawl.tasks.runtime import flags


class ImportNetwork(RecrawlNetworkTask):
    """Take the network from an edge list or a network file."""

    edges = luigi.OptionalPathParameter(
        default=None,
        description="Edge list as text, Parquet or Matrix Market, or a network.rcg",
    )
    nodes = luigi.OptionalPathParameter(
        default=None, description="File with the ID and the URL or name of each node"
    )
    source = luigi.OptionalParameter(
        default=None,
        positional=False,
        description="Column of the edges' sources, by name or number",
    )
    target = luigi.OptionalParameter(
        default=None,
        positional=False,
        description="Column of the edges' targets, by name or number",
    )
    undirected = flags.OptionalBoolParameter(  # type: ignore[call-arg]
        default=None,
        positional=False,
        parsing=luigi.BoolParameter.EXPLICIT_PARSING,
        description="Let each edge lead both ways; with false, none does, whatever the file says",
    )

    def request(self) -> Request:
        given = {"source": self.source, "target": self.target, "undirected": self.undirected}
        layout = {name: value for name, value in given.items() if value is not None}
        return Request(self.folder, EdgeSource(self.edges, self.nodes, layout), self.given())
