"""The pages that a lane may ask for again, to see whether they are still served."""

from collections import OrderedDict
from itertools import chain

from recrawl.crawl.jobs import Served
from recrawl.web.domains import domain_of
from recrawl.web.looks import Look
from recrawl.web.urls import host_of

_EACH = 8
_LEAST_PREVIOUS = 3  # A site or two may well have closed or moved since the previous crawl.


class Witnesses:
    """One page for each of the first and of the latest domains to serve one."""

    def __init__(self, planned: list[Served]) -> None:
        own = [page for page in planned if not page.is_previous]
        known = own or (planned if len(planned) >= _LEAST_PREVIOUS else [])
        self._first = {domain_of(host_of(page.url)): page for page in known}
        self._latest: OrderedDict[str, Served] = OrderedDict()
        self._are_previous = not own
        self._asked = 0

    def __len__(self) -> int:
        return len(self._first) + len(self._latest)

    def add(self, domain: str, page: Served) -> None:
        if self._are_previous:
            self._first, self._are_previous = {}, False
        if domain in self._first or domain in self._latest:
            return
        (self._first if len(self._first) < _EACH else self._latest)[domain] = page
        if len(self._latest) > _EACH:
            self._latest.popitem(last=False)

    def pages(self) -> list[Served]:
        return [*self._first.values(), *self._latest.values()]

    def next_page(self) -> Served:
        """Each in turn, so that no site bears all the probes."""
        self._asked += 1
        return self.pages()[self._asked % len(self)]

    def all_have(self, look: Look) -> bool:
        return all(page.look == look for page in chain(self._first.values(), self._latest.values()))

    def are_all_of(self, domain: str) -> bool:
        return len(self) == 1 and domain in self._first
