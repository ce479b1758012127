"""Scrapy with LinkExtractor: obeys robots.txt, fetches the list and writes each page's links."""

from collections.abc import Iterator
from itertools import chain, groupby, zip_longest
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from scrapy import Spider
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

    def parse(self, response: Any) -> Iterator[dict[str, object]]:
        links = [link.url for link in self.extractor.extract_links(response)]
        yield {"url": response.url, "links": links}


if __name__ == "__main__":
    urls = Path("urls.txt").read_text().split()
    # Hosts take turns, or Scrapy would wait on one at a time.
    queues = [list(group) for _, group in groupby(urls, key=lambda url: urlsplit(url).netloc)]
    process = CrawlerProcess(SETTINGS)
    process.crawl(Links, start_urls=list(filter(None, chain(*zip_longest(*queues)))))
    process.start()
