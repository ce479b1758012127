"""Spaces out the requests to one address, which may serve thousands of hosts."""

from collections import OrderedDict


class Pacer:
    def __init__(self, gap: float) -> None:
        self._gap = gap
        self._free_at: OrderedDict[str, float] = OrderedDict()

    def reserve(self, address: str, now: float) -> float:
        """Book the address's next turn, and return its time."""
        if not self._gap:
            return now
        turn = max(now, self._free_at.pop(address, now))
        # Each call may add an address, so looking at two for removal keeps the table small.
        for _ in range(min(2, len(self._free_at))):
            other, free_at = self._free_at.popitem(last=False)
            if free_at > now:
                self._free_at[other] = free_at
        self._free_at[address] = turn + self._gap
        return turn
