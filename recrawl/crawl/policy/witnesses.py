"""What a lane knows to have been well, and so may ask for again to see whether all still is."""

from collections import OrderedDict, deque
from collections.abc import Iterator
from itertools import chain
from typing import Generic, TypeVar

from recrawl.crawl.jobs import Served
from recrawl.web.domains import domain_of
from recrawl.web.looks import GONE, Look
from recrawl.web.urls import host_of

T = TypeVar("T")

_EACH = 8
_SPARE = 4


class FirstAndLatest(Generic[T]):
    """A few of the names that were put first, as those have the most pages, and of the latest."""

    def __init__(self) -> None:
        self._first: dict[str, T] = {}
        self._latest: OrderedDict[str, T] = OrderedDict()

    def __len__(self) -> int:
        return len(self._first) + len(self._latest)

    def __iter__(self) -> Iterator[tuple[str, T]]:
        return chain(self._first.items(), self._latest.items())

    def put(self, name: str, value: T) -> T | None:
        """Returns the value that it replaces."""
        is_early = name in self._first or len(self._first) < _EACH
        values = self._first if is_early else self._latest
        replaced, values[name] = values.get(name), value
        if len(self._latest) > _EACH:
            self._latest.popitem(last=False)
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
        return chain((page for _, page in self._by_domain), self._spare)

    @property
    def only_domain(self) -> str | None:
        return next(iter(self._by_domain))[0] if len(self._by_domain) == 1 else None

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
