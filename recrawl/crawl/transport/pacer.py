"""Spaces out the requests to one address, which may serve thousands of hosts."""

from collections import OrderedDict
from dataclasses import dataclass

_SLACK = 0.25  # Seconds by which a request may be late for its turn without pushing others back.


@dataclass(slots=True)
class _Turns:
    booked_until: float
    used_until: float


class Pacer:
    """A host books a turn, waits for it, and then takes it.

    Booking spreads the hosts out. Taking is checked too, because after a pause the turns of many
    hosts have passed, and they would all come at once.
    """

    def __init__(self, gap: float) -> None:
        self._gap = gap
        self._turns: OrderedDict[str, _Turns] = OrderedDict()

    def book(self, address: str, now: float) -> float:
        """Returns the time of the address's next free turn."""
        if not self._gap:
            return now
        turns = self._of(address, now)
        turn = max(now, turns.booked_until, turns.used_until - _SLACK)
        turns.booked_until = turn + self._gap
        return turn

    def take(self, address: str, now: float) -> bool:
        """Whether a request may start now. If not, its host must book again."""
        if not self._gap:
            return True
        turns = self._of(address, now)
        if turns.used_until - _SLACK > now:
            return False
        turns.used_until = max(turns.used_until, now) + self._gap
        return True

    def _of(self, address: str, now: float) -> _Turns:
        turns = self._turns.pop(address, None) or _Turns(now, now)
        # Each call may add an address, so looking at two for removal keeps the table small.
        for _ in range(min(2, len(self._turns))):
            other, its = self._turns.popitem(last=False)
            if max(its.booked_until, its.used_until) > now:
                self._turns[other] = its
        self._turns[address] = turns
        return turns
