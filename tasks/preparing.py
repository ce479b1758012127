"""The stages that only some crawls have."""

from checkpoints.receipts import Receipt
from recrawl import previous
from recrawl.focus import training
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
