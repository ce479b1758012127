from checkpoints.receipts import Receipt
from recrawl.graph import build
from tasks.base import Stage


class BuildGraph(Stage):
    def receipt(self) -> Receipt:
        return build.receipt(self.place)

    def make(self) -> None:
        build.build_graph(self.place)
