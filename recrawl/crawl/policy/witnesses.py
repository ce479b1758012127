"""What a lane knows to have been well, and so may ask for again to see whether all still is."""

from collections import deque
from collections.abc import Iterator
from itertools import chain
from typing import TypeVar

from recrawl.crawl.fetches import Served
from recrawl.web.domains import domain_of
from recrawl.web.looks import GONE, Look
from recrawl.web.urls import host_of

T = TypeVar("T")

EACH = 8
_SPARE = 4


class FirstAndLatest(dict[str, T]):
    """A few of the names that were put first, as those have the most pages, and of the latest."""

    def put(self, name: str, value: T) -> T | None:
        """Returns the value that it replaces."""
        replaced, self[name] = self.get(name), value
        if len(self) > 2 * EACH:
            del self[list(self)[EACH]]
        return replaced


class Witnesses:
    """The latest page of each of some domains, and a few before those, since pages expire."""

    def __init__(self, planned: list[Served]) -> None:
        self._by_domain = FirstAndLatest[Served]()
        self._spare: deque[Served] = deque(maxlen=_SPARE)
        for page in planned:
            self.add(page)

    def __bool__(self) -> bool:
        return bool(self._by_domain)

    def __iter__(self) -> Iterator[Served]:
        """The latest domains come last."""
        return chain(self._spare, self._by_domain.values())

    @property
    def only_domain(self) -> str | None:
        return next(iter(self._by_domain)) if len(self._by_domain) == 1 else None

    def add(self, page: Served) -> None:
        if replaced := self._by_domain.put(domain_of(host_of(page.url)), page):
            self._spare.append(replaced)

    def has_expired(self, page: Served, look: Look, is_only_lane: bool) -> bool:
        """An old page may be gone, and so may the only site of a crawl.

        An old page that several domains gave may have been a portal's.
        """
        if look is GONE:
            return page.is_old or (is_only_lane and bool(self.only_domain))
        return page.is_old and not self.only_domain and self.all_have(page.look)

    def all_have(self, look: Look) -> bool:
        return all(page.look == look for page in self)
