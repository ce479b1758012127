"""Scrapy with LinkExtractor: obeys robots.txt, fetches the list and writes each page's links."""

import argparse
import socket
from collections.abc import AsyncIterator, Iterator
from itertools import chain, groupby, zip_longest
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from scrapy import Request, Spider
from scrapy.crawler import CrawlerProcess
from scrapy.linkextractors import LinkExtractor

SETTINGS = {
    "ROBOTSTXT_OBEY": True,
    "CONCURRENT_REQUESTS": 256,
    "CONCURRENT_REQUESTS_PER_DOMAIN": 1,
    "DOWNLOAD_DELAY": 0,
    "COOKIES_ENABLED": False,
    "METAREFRESH_ENABLED": False,
    "TELNETCONSOLE_ENABLED": False,
    "LOG_LEVEL": "WARNING",
    "FEEDS": {"pages.jsonl": {"format": "jsonlines"}},
}


class Links(Spider):  # type: ignore[misc]
    name = "links"
    extractor = LinkExtractor()

    async def start(self) -> AsyncIterator[Request]:
        for url in self.start_urls:
            slot = self.by_address and socket.gethostbyname(urlsplit(url).hostname or "")
            yield Request(url, dont_filter=True, meta={"download_slot": slot} if slot else {})

    def parse(self, response: Any) -> Iterator[dict[str, object]]:
        links = [link.url for link in self.extractor.extract_links(response)]
        yield {"url": response.url, "links": links}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--autothrottle", choices=("host", "address"), help="what it paces")
    parser.add_argument("--delay", type=float, default=0)
    options = parser.parse_args()
    SETTINGS["DOWNLOAD_DELAY"] = options.delay
    if throttled := options.autothrottle:
        SETTINGS |= {"AUTOTHROTTLE_ENABLED": True, "DOWNLOAD_DELAY": 1}
    if throttled == "address":  # With the limits that recrawl has for one.
        SETTINGS |= {"DOWNLOAD_DELAY": 0.1, "CONCURRENT_REQUESTS_PER_DOMAIN": 8}
    urls = Path("urls.txt").read_text().split()
    # Hosts take turns, or Scrapy would wait on one at a time.
    queues = [list(group) for _, group in groupby(urls, key=lambda url: urlsplit(url).netloc)]
    process = CrawlerProcess(SETTINGS)
    in_turn = list(filter(None, chain(*zip_longest(*queues))))
    process.crawl(Links, start_urls=in_turn, by_address=throttled == "address")
    process.start()
