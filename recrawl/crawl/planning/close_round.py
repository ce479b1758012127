"""What the lanes of the previous round left behind."""

import time
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from checkpoints.journal import Journal
from recrawl.crawl.state import rounds, sealing
from recrawl.crawl.state.counters import Counters
from recrawl.crawl.state.rounds import Round
from recrawl.storage.workdir import Workdir
from recrawl.web.domains import domain_of
from recrawl.web.outcomes import Detail
from recrawl.web.urls import canonical, host_of
from schemas.tables import Setback

# By a lane that is alive after all: its lease, a second of NFS's cache, and one to spare.
_UNTIL_NOTICED = rounds.LEASE + 2


class Aftermath(NamedTuple):
    has_lost_lane: bool = False
    has_failed_blindly: bool = False
    cut_off: frozenset[str] = frozenset()
    """The workers with a lane that was offline, or lacked a witness."""


def gather(workdir: Workdir, previous: Round | None) -> Aftermath:
    """Close the round, seal its journals, and note the pages that its lanes died parsing."""
    if previous is None:
        sealing.recover(workdir)
        return Aftermath()
    folder = rounds.close(workdir, previous.number)
    run = workdir.manifest().runs[-1]
    if run.shared and previous.run == run.id and any(folder.glob("lane-*.taken")):
        time.sleep(_UNTIL_NOTICED)
    for marker in folder.glob("parsing-*"):
        if canonical(url := rounds.interrupted_url(marker)) == url:
            _note_suspect(folder, url)
        marker.unlink()
    sealing.recover(workdir)
    if previous.run != run.id:
        return Aftermath()
    read = (Counters.read(folder / f"counters-{lane}") for lane in range(previous.lanes))
    lanes = [(worker, lane) for worker, lane in zip(previous.holders, read, strict=False) if lane]
    return Aftermath(
        has_lost_lane=rounds.has_lost_lane(folder),
        has_failed_blindly=any(lane.has_failed_blindly for _, lane in lanes),
        cut_off=frozenset(who for who, lane in lanes if lane.has_failed_blindly or lane.down_since),
    )


def _note_suspect(folder: Path, url: str) -> None:
    path = sealing.journal_path(folder, "setbacks", f"suspect-{time.time_ns()}")
    with closing(Journal(path)) as journal:
        journal.append(
            Setback(
                url=url,
                host=host_of(url),
                domain=domain_of(host_of(url)),
                robots_for=None,
                detail=Detail.PARSER_FAILURE.label,
                status=None,
                attempts=0,
                failed_at=time.time(),
                host_free_at=0.0,
            )
        )
