from recrawl.lists import stage
from tasks.base import Stage


class ReadList(Stage):
    receipt = stage.receipt

    def run(self) -> None:
        stage.read_list(self.place)
