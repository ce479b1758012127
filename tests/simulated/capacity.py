"""Servers that can do only so much. Each takes the time and a healthy reply, and gives its own."""

import random
from dataclasses import replace
from heapq import heapreplace

from tests.simulated.scripted import Reply


class RateLimit:
    """A token bucket, as nginx's limit_req is."""

    def __init__(self, per_second, burst=5, refusal=Reply(429, seconds=0.05)):  # noqa: B008
        self.per_second, self._burst, self._refusal = per_second, burst, refusal
        self._tokens, self._at = burst + 1, 0

    def __call__(self, now, reply):
        self._tokens = min(self._tokens + (now - self._at) * self.per_second, self._burst + 1)
        self._at = now
        if self._tokens < 1:
            return self._refusal
        self._tokens -= 1
        return reply


class Quota:
    """So many requests in each minute."""

    def __init__(self, per_minute):
        self.per_second, self._most, self._used = per_minute / 60, per_minute, {}

    def __call__(self, now, reply):
        self._used[now // 60] = used = self._used.get(now // 60, 0) + 1
        return reply if used <= self._most else Reply(429, seconds=0.05)


class ConnectionLimit:
    """As nginx's limit_conn."""

    def __init__(self, most, seconds):
        self.per_second, self._seconds, self._ends = most / seconds, seconds, [0] * most
        self._chance = random.Random(0)

    def __call__(self, now, reply):
        if self._ends[0] > now + 1e-6:
            return Reply(503, seconds=0.05)
        seconds = self._seconds + self._chance.uniform(0, 0.01)  # Or the lanes would keep in step.
        heapreplace(self._ends, now + seconds)
        return replace(reply, seconds=seconds)


class BackEnd:
    """A few workers and a queue. They finish the requests that the client has abandoned, too."""

    def __init__(self, workers, seconds):
        self.per_second, self._seconds, self._ends = workers / seconds, seconds, [0] * workers
        self.most_waiting, self._open = 0, []

    def __call__(self, now, reply):
        heapreplace(self._ends, end := max(self._ends[0], now) + self._seconds)
        self._open = [*(other for other in self._open if other > now + 1e-6), end]
        self.most_waiting = max(self.most_waiting, len(self._open))
        return replace(reply, seconds=end - now)
