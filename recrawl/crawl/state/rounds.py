"""A round is one pass of the lanes over the pending URLs. Its folder has these files:

    queue       `URL HOPS DEPTH ATTEMPTS FAILED_AT MARKS [fFORMER_WAY] [pPRIORITY] [kCHECK]
                [wNOT_BEFORE] [eETAG] [mMODIFIED]` for each URL dealt, a host's lines together
    hosts       `HOST JSON`, sorted: where the host's lines start, and what earlier rounds learned
    known       sorted short hashes of the URLs that are pending or settled
    lane-N      `HOST URLS [PRIORITY]` for the hosts dealt to lane N, in the order of opening.
                It becomes lane-N.taken while the lane runs, and lane-N.lost if that ended badly
    counters-N  what lane N has done so far
    parsing-N   the URL whose page lane N is parsing
    scratch-N/  its temporary files
    *.jsonl     the journals that are not sealed yet
    *.warc.gz   the archives that are not closed yet

They serve one round of one run. After any stop, the next run plans a round of its own.

A lane writes nowhere else, and even its sealed files come from here, by a rename. So the next plan
shuts out a lane that is merely frozen by renaming the folder to NUMBER.closed.
"""

import re
import secrets
import shutil
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from recrawl.checkpoints.publish import publish_json
from recrawl.checkpoints.versions import read_json_if_sound
from recrawl.crawl.fetches import Served
from recrawl.storage import Workdir

VERSION = 1
LEASE = 1.0
"""Seconds for which a lane may go on requesting without checking that its round is open."""
_OF_LANES = ("pages", "robots", "setbacks", "sitemaps")
_NUMBERED = re.compile(r"[0-9]{5,9}(?![0-9])")


class Load(msgspec.Struct):
    """What a host or an address still has to serve, and the seconds that politeness makes of it."""

    name: str
    urls: int
    seconds: float


class Slowed(msgspec.Struct):
    """An address or a domain that has shown strain, and the pace that it gets."""

    name: str
    cause: str
    """The strain in words. It is empty once the server has recovered."""
    gap: float
    window: float | None
    """The most requests in flight, if there is a limit."""
    waiting: int
    """The hosts that wait for a turn."""
    used_at: float

    def in_words(self) -> str:
        limits = [f"{1 / self.gap:,.{0 if self.gap < 0.1 else 2}f} requests/s"] if self.gap else []
        limits += [f"{int(self.window)} at a time"] if self.window else []
        return f"{self.cause}, so at most {' and '.join(limits)}"


class Round(msgspec.Struct, kw_only=True):
    version: int = VERSION
    number: int
    run: str
    first_of_run: int = 0
    """The number of that run's first round."""
    planned_at: float
    holders: list[str] = []
    """For each lane, the ID of the worker that is to run it, and then any spare workers."""
    shares: list[int] = []
    """For each lane, the number of URLs dealt to it."""
    seconds: float = 0.0
    """The time after which the lanes stop."""
    settled: dict[str, int]
    """The number of URLs that were settled before this round, by outcome."""
    pending: int
    """All that a full crawl still has to settle."""
    dealt: int = 0
    deferred: int = msgspec.field(default=0, name="parked")
    is_last_call: bool = False
    takes_shortcuts: bool = False
    retry_delay: float | None = None
    """It takes the place of the setting."""
    largest: list[Load] = []
    domains: int = 0
    slowed: list[Slowed] = []
    """What earlier rounds have learnt, for all lanes together."""
    witnesses: list[list[str]] = []
    """For each lane, origins that it may ask and that have answered before."""
    witness_pages: list[list[Served]] = []
    """For each lane, pages that it may ask for and that have been served before."""
    excluded: list[str] = []
    down_since: float | None = None
    """When the pause began in which the last round ended."""
    fruitless: int = 0
    """Rounds in a row that lost a lane and settled nothing."""

    @property
    def lanes(self) -> int:
        """The number of lanes, which is 0 if nothing is left for this run to fetch."""
        return len(self.shares)

    @staticmethod
    def file(workdir: Workdir) -> Path:
        return workdir.checkpoints / "round.json"

    @classmethod
    def latest(cls, workdir: Workdir) -> "Round | None":
        """The latest plan. A damaged one counts as none, since the next needs nothing of it."""
        return read_json_if_sound(cls.file(workdir), cls, VERSION)


def last_stored(workdir: Workdir) -> int:
    """The number of the last round that has left rows or a folder, or else 0."""
    parts = (part for table in _OF_LANES for part in workdir.parts(table))
    names = (_NUMBERED.match(path.name) for path in (*parts, *workdir.round_folders()))
    return max((int(name[0]) for name in names if name), default=0)


def lane_name(number: int, lane: int) -> str:
    """A name for a lane's files. Chance keeps it apart from those in any copy of the workdir."""
    return f"{number:05}-{lane:03}-{secrets.token_hex(6)}"


def directory(workdir: Workdir, number: int) -> Path:
    return workdir.rounds / f"{number:05}"


def publish(workdir: Workdir, planned: Round) -> None:
    publish_json(Round.file(workdir), planned)
    for folder in workdir.rounds.glob("*"):
        if not planned.lanes or folder != directory(workdir, planned.number):
            shutil.rmtree(folder, ignore_errors=True)


def close(workdir: Workdir, number: int) -> Path:
    """Returns where the round's folder is from now on."""
    folder = directory(workdir, number)
    # Both exist if one copy of the workdir was laid over another, and then no lane is running.
    if not folder.with_suffix(".closed").exists():
        with suppress(FileNotFoundError):
            folder.rename(folder.with_suffix(".closed"))
    return folder.with_suffix(".closed")


class LaneFiles:
    def __init__(self, workdir: Workdir, number: int, lane: int) -> None:
        self.folder = directory(workdir, number)
        self.dealt = self.folder / f"lane-{lane}"
        self.taken = self.dealt.with_suffix(".taken")
        self.counters = self.folder / f"counters-{lane}"
        self.parsing = self.folder / f"parsing-{lane}"
        self.scratch = self.folder / f"scratch-{lane}"
        self._held_at = 0.0

    def confirm(self) -> None:
        """Raises FileNotFoundError if the round was closed more than LEASE seconds ago."""
        # This uses the time of day, since the monotonic clock stops while a machine sleeps.
        if not 0 <= (now := time.time()) - self._held_at < LEASE:
            self.taken.stat()
            self._held_at = now

    def is_over(self) -> bool:
        return not (self.dealt.exists() or self.taken.exists())

    def claim(self) -> bool:
        """Whether the lane may run. A second attempt marks it as lost, for the next plan."""
        try:
            self.dealt.rename(self.taken)
        except FileNotFoundError:
            self.give_up()
            return False
        return True

    def give_up(self) -> None:
        """Marks the lane as lost. The others then stop too, so that the next round comes soon."""
        for path in (self.dealt, self.taken):
            with suppress(FileNotFoundError):
                path.rename(path.with_suffix(".lost"))


def has_lost_lane(folder: Path) -> bool:
    return any(folder.glob("lane-*.lost"))


def interrupted_url(marker: Path) -> str:
    """The URL of the page that a lane was parsing when it died, or an empty string."""
    return marker.read_bytes().partition(b"\n")[0].strip(b"\0").decode(errors="ignore")
