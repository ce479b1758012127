"""How a crawl stands, from its latest plan and the counters that the lanes publish."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from heapq import nlargest
from pathlib import Path

import msgspec
from msgspec.structs import replace

from recrawl.crawl.state.rounds import LaneFiles, Load, Round, Slowed, directory
from recrawl.crawl.state.timeline import Moment
from recrawl.storage import Workdir
from recrawl.terminal import counted
from recrawl.web.outcomes import OUTCOMES

LOADS_SHOWN = 5
MAX_SLOWED = 1000
_LATELY = 120.0
CHECKS = "checks"
"""Counted beside the outcomes, since a check is not one of the crawl's URLs."""


class Counters(msgspec.Struct, kw_only=True):
    outcomes: dict[str, int]
    followed: int
    """URLs that the lane took on beyond the plan."""
    retrying: int
    rate: float
    synced_at: float
    hosts: list[Load]
    addresses: list[Load]
    down_since: float | None
    lacks_witness: bool = msgspec.field(name="has_failed_blindly")
    """Whether the lane met failures, and had no witness to tell whether they were an outage."""
    slowed: list[Slowed] = []
    gained_at: float | None = None
    """When the lane last had a result."""

    @classmethod
    def read(cls, path: Path) -> "Counters | None":
        try:
            return msgspec.json.decode(path.read_bytes(), type=cls)
        except (OSError, msgspec.DecodeError):  # They are not synced, and come and go.
            return None


def heaviest(loads: Iterable[Load]) -> list[Load]:
    return nlargest(LOADS_SHOWN, loads, key=lambda load: (load.seconds, load.urls))


def busiest(slowed: Iterable[Slowed]) -> list[Slowed]:
    return nlargest(MAX_SLOWED, slowed, key=lambda server: (server.waiting, server.used_at))


@dataclass(frozen=True)
class CrawlProgress:
    planned: Round
    lanes: list[Counters]

    @classmethod
    def read(cls, workdir: Workdir, planned: Round) -> "CrawlProgress":
        files = workdir.rounds.glob(f"{directory(workdir, planned.number).name}*/counters-*[0-9]")
        return cls(planned, list(filter(None, map(Counters.read, files))))

    @property
    def outcomes(self) -> Counter[str]:
        return sum((Counter(lane.outcomes) for lane in self.lanes), Counter(self.planned.settled))

    @property
    def done(self) -> int:
        return self.outcomes.total()

    @property
    def urls_done(self) -> int:
        return self.done - self.outcomes[CHECKS]

    @property
    def pending(self) -> int:
        change = sum(lane.followed - sum(lane.outcomes.values()) for lane in self.lanes)
        return self.planned.pending + change

    @property
    def pending_in_run(self) -> int:
        """What this run has left to do, which is less than `pending` while it crawls a sample."""
        planned = self.planned
        return self.pending - (planned.pending - planned.dealt - planned.deferred)

    @property
    def rate(self) -> float:
        return sum(lane.rate for lane in self.lanes)

    @property
    def retrying(self) -> int:
        return sum(lane.retrying for lane in self.lanes)

    @property
    def synced_at(self) -> float:
        return max((lane.synced_at for lane in self.lanes), default=self.planned.planned_at)

    @property
    def down_since(self) -> float | None:
        """When the results stopped, if the crawl is paused. A pause may outlast its round."""
        last = max((lane.gained_at for lane in self.lanes if lane.gained_at), default=None)
        noticed = min((lane.down_since for lane in self.lanes if lane.down_since), default=None)
        if not last:
            return self.planned.down_since or noticed
        return last if noticed and not self.rate else None

    @property
    def moment(self) -> Moment:
        """The counts include the results since the last checkpoint."""
        time = max([self.synced_at, *(lane.gained_at or 0 for lane in self.lanes)])
        return Moment(time, self.planned.run, self.done, self.down_since)

    @property
    def hosts(self) -> list[Load]:
        if not self.lanes:
            return self.planned.largest
        return heaviest(load for lane in self.lanes for load in lane.hosts)

    @property
    def addresses(self) -> list[Load]:
        merged: dict[str, Load] = {}
        for load in (load for lane in self.lanes for load in lane.addresses):
            total = merged.setdefault(load.name, Load(load.name, 0, 0.0))
            total.urls += load.urls
            total.seconds = max(total.seconds, load.seconds)
        return heaviest(merged.values())

    @property
    def slowed(self) -> list[Slowed]:
        """The sum of the lanes' shares, or the plan's value for a server that none has asked."""
        merged: dict[str, Slowed] = {}
        for its in (server for lane in self.lanes for server in lane.slowed):
            if (total := merged.setdefault(its.name, its)) is not its:
                merged[its.name] = Slowed(
                    its.name,
                    total.cause or its.cause,
                    total.gap * its.gap / (total.gap + its.gap or 1),
                    total.window and its.window and total.window + its.window,
                    total.waiting + its.waiting,
                    max(total.used_at, its.used_at),
                )
        earlier = {server.name: replace(server, waiting=0) for server in self.planned.slowed}
        return busiest(server for server in (earlier | merged).values() if server.cause)

    @property
    def slowed_now(self) -> list[Slowed]:
        """The few that hold back the most hosts."""
        lately = self.synced_at - _LATELY
        return [server for server in self.slowed if server.used_at > lately][:LOADS_SHOWN]

    @property
    def seconds_left(self) -> float | None:
        """An estimate from the rate, or from the largest host or address if that takes longer."""
        if not self.rate:
            return None
        bounds = (load.seconds for load in (*self.hosts, *self.addresses))
        return max([self.pending_in_run / self.rate, *bounds])

    def outcomes_in_words(self) -> str:
        outcomes = self.outcomes
        words = [f"{outcomes[name]:,} {name}" for name in OUTCOMES if outcomes[name]]
        return ", ".join(words + [counted(outcomes[CHECKS], "check")] * bool(outcomes[CHECKS]))

    def rate_in_words(self) -> str:
        return f"{self.rate:,.{0 if self.rate >= 10 else 1}f} pages/s"


def lane_progress(workdir: Workdir, number: int, lane: int) -> tuple[float, str]:
    """The share of its work that a lane has done, and the same in words."""
    planned = Round.latest(workdir)
    counters = Counters.read(LaneFiles(workdir, number, lane).counters)
    if not (planned and planned.number == number and counters):
        return 0.0, "Not crawling"
    alone = CrawlProgress(replace(planned, settled={}), [counters])
    total = planned.shares[lane] + counters.followed
    parts = [f"{alone.done:,}/{total:,} URLs", alone.rate_in_words(), alone.outcomes_in_words()]
    return alone.done / total, "; ".join(filter(None, parts))
