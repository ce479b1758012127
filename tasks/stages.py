"""The stages before and after the crawl."""

from checkpoints.receipts import Receipt
from recrawl.focus import training
from recrawl.graph import build
from recrawl.lists import stage
from recrawl.runs import previous
from tasks.base import Stage


class TrainClassifier(Stage):
    def receipt(self) -> Receipt:
        return training.receipt(self.place)

    def make(self) -> None:
        training.train(self.place)


class ReadPrevious(Stage):
    def receipt(self) -> Receipt:
        return previous.receipt(self.place)

    def make(self) -> None:
        previous.copy(self.place)


class ReadList(Stage):
    def receipt(self) -> Receipt:
        return stage.receipt(self.place)

    def make(self) -> None:
        stage.read_list(self.place)


class BuildGraph(Stage):
    def receipt(self) -> Receipt:
        return build.receipt(self.place)

    def make(self) -> None:
        build.build_graph(self.place)
