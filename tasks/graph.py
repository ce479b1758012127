from recrawl.graph import build
from tasks.base import Stage


class BuildGraph(Stage):
    receipt = build.receipt

    def run(self) -> None:
        build.build_graph(self.place)
