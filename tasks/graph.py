from recrawl.graph import build
from tasks.base import Stage


class BuildGraph(Stage):
    receipt = build.receipt
    make = build.build_graph
