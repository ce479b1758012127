from checkpoints.receipts import Receipt
from recrawl.lists import stage
from tasks.base import Stage


class ReadList(Stage):
    def receipt(self) -> Receipt:
        return stage.receipt(self.place)

    def make(self) -> None:
        stage.read_list(self.place)
