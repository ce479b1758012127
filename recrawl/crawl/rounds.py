"""A round and its files.

    queue       `URL HOPS ATTEMPTS FAILED_AT MARKS` for each URL dealt, a host's lines together
    hosts       `HOST JSON`, sorted: where the host's lines start, and what earlier rounds learned
    known       sorted short hashes of the URLs that are pending or settled
    lane-N      `HOST URLS` for the hosts dealt to lane N, longest queue first. It becomes
                lane-N.taken while the lane runs, and lane-N.lost if that ended badly
    counters-N  what lane N has done so far
    parsing-N   the URL whose page lane N is parsing

They serve one round of one run. After any stop, the next run plans a round of its own.
"""

from contextlib import suppress
from pathlib import Path

import msgspec

from recrawl.workdir import Workdir


class Load(msgspec.Struct):
    """What a host or an address still has to serve, and the seconds that politeness makes of it."""

    name: str
    urls: int
    seconds: float


class Round(msgspec.Struct, kw_only=True):
    version: int = 1
    number: int
    run: str
    planned_at: float
    lanes: int
    """0 if nothing is left for this run to fetch."""
    seconds: float = 0.0
    """After which the lanes stop."""
    settled: dict[str, int]
    """By outcome."""
    pending: int
    """All that a full crawl still has to settle."""
    dealt: int = 0
    parked: int = 0
    is_last_call: bool = False
    largest: list[Load] = []
    witnesses: list[list[str]] = []
    """For each lane, origins that it may ask and that have answered before."""
    excluded: list[str] = []
    fruitless: int = 0
    """Rounds in a row that lost a lane and settled nothing."""

    @property
    def quiet_since(self) -> float:
        """Every earlier request had ended by then, also those that a kill left unrecorded."""
        return self.planned_at if self.number > 1 else 0.0

    @staticmethod
    def file(workdir: Workdir) -> Path:
        return workdir.checkpoints / "round.json"

    @classmethod
    def latest(cls, workdir: Workdir) -> "Round | None":
        path = cls.file(workdir)
        return msgspec.json.decode(path.read_bytes(), type=cls) if path.exists() else None


def directory(workdir: Workdir, number: int) -> Path:
    return workdir.checkpoints / "rounds" / f"{number:05}"


class LaneFiles:
    def __init__(self, workdir: Workdir, number: int, lane: int) -> None:
        self.folder = directory(workdir, number)
        self.dealt = self.folder / f"lane-{lane}"
        self.taken = self.dealt.with_suffix(".taken")
        self.counters = self.folder / f"counters-{lane}"
        self.parsing = self.folder / f"parsing-{lane}"

    def is_over(self) -> bool:
        return not (self.dealt.exists() or self.taken.exists())

    def claim(self) -> bool:
        """A lane that has run before is lost, and the next plan has what it left."""
        try:
            self.dealt.rename(self.taken)
        except FileNotFoundError:
            self.give_up()
            return False
        return True

    def give_up(self) -> None:
        """The other lanes then stop too, so that the next round comes soon."""
        for path in (self.dealt, self.taken):
            with suppress(FileNotFoundError):
                path.rename(path.with_suffix(".lost"))


def has_lost_lane(folder: Path) -> bool:
    return any(folder.glob("lane-*.lost"))
