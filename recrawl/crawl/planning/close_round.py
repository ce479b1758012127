"""Closes the last round before the next is planned, and finds out how its lanes ended."""

import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from recrawl.checkpoints.journal import Journal
from recrawl.crawl.state import rounds, sealing, timeline
from recrawl.crawl.state.counters import Counters, CrawlProgress
from recrawl.crawl.state.rounds import Round, Slowed
from recrawl.schemas.tables import Setback
from recrawl.storage import Run
from recrawl.web.domains import domain_of
from recrawl.web.outcomes import Detail
from recrawl.web.urls import canonical, host_of

# How long a lane that is alive after all may take to notice that its round is closed: its lease,
# a second of NFS's cache, and one to spare.
_UNTIL_NOTICED = rounds.LEASE + 2


class RoundEnd(NamedTuple):
    has_lost_lane: bool = False
    cut_off: frozenset[str] = frozenset()
    """The workers with a lane that was offline, or lacked a witness."""
    slowed: Sequence[Slowed] = ()
    down_since: float | None = None


def close(run: Run, last: Round | None) -> RoundEnd:
    """Close the round, seal its journals, and note the pages that its lanes died parsing."""
    if last is None:
        sealing.recover(run)
        return RoundEnd()
    folder = rounds.close(run.workdir, last.number)
    if run.record.shared and last.run == run.record.id and any(folder.glob("lane-*.taken")):
        time.sleep(_UNTIL_NOTICED)
    for marker in folder.glob("parsing-*"):
        if canonical(url := rounds.interrupted_url(marker)) == url:
            _note_crash(folder, url, last.number)
        marker.unlink()
    sealing.recover(run)
    progress = CrawlProgress.read(run.workdir, last)
    slowed = progress.slowed
    if last.run != run.record.id:
        if progress.lanes:  # If they were killed, only their counters say when.
            timeline.note(run.workdir, progress.moment)
        return RoundEnd(slowed=slowed)
    read = (Counters.read(folder / f"counters-{lane}") for lane in range(last.lanes))
    lanes = [(worker, lane) for worker, lane in zip(last.holders, read, strict=False) if lane]
    return RoundEnd(
        has_lost_lane=rounds.has_lost_lane(folder),
        slowed=slowed,
        down_since=progress.down_since,
        cut_off=frozenset(who for who, lane in lanes if lane.lacks_witness or lane.down_since),
    )


def _note_crash(folder: Path, url: str, number: int) -> None:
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
                round_number=number,
            )
        )
