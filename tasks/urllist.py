from recrawl.lists import stage
from tasks.base import Stage


class ReadList(Stage):
    receipt = stage.receipt
    make = stage.read_list
