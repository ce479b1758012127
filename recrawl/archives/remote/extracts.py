"""An *extract* is some of the records that an index has named. It is read as if it were a file."""

from collections.abc import Iterator
from itertools import chain, takewhile
from pathlib import Path

import msgspec

from recrawl.archives import files
from recrawl.checkpoints.manifest import ArchiveFile
from recrawl.storage import Run

ORDER = 'ORDER BY extract, file, "offset", url'


class Extract(ArchiveFile, kw_only=True):
    """Its path is the name of its index."""

    round: int
    records: int
    requests: int


def folder_of(round: int) -> str:
    return f"checkpoints/extracts/{round}"


def plan_of(run: Run, round: int) -> Path:
    return run.workdir.root / folder_of(round) / "plan.parquet"


def of_round(run: Run, round: int) -> list[Extract]:
    path = run.workdir.root / folder_of(round) / "extracts.json"
    try:
        return msgspec.json.decode(path.read_bytes(), type=list[Extract])
    except (FileNotFoundError, msgspec.DecodeError):  # Its step is then done again.
        return []


def rounds(run: Run) -> range:
    """Beside those for redirects there is the first, and some for another spelling or capture."""
    return range(run.settings.crawl.max_redirects + 3 if files.indexes(run) else 0)


def before(run: Run, stop: int | None = None) -> Iterator[Extract]:
    """The first round without any is the last. Later ones are left from an older plan."""
    return chain.from_iterable(takewhile(bool, (of_round(run, it) for it in rounds(run)[:stop])))
