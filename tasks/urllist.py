from recrawl.crawl import urllist
from tasks.base import Stage


class ReadList(Stage):
    receipt = urllist.receipt

    def run(self) -> None:
        urllist.read_list(self.place)
