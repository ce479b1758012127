"""How a crawl has gone: a line of JSON now and then, which `recrawl serve` plots.

Nothing depends on it, so it is not synced, and a line that cannot be read is passed over.
"""

from contextlib import suppress
from pathlib import Path

import msgspec

from recrawl.storage import Workdir


class Moment(msgspec.Struct, array_like=True):
    time: float
    run: str
    done: int
    down_since: float | None
    """When the pause began, if the crawl is paused."""


def file(workdir: Workdir) -> Path:
    return workdir.checkpoints / "timeline.v1.jsonl"


def note(workdir: Workdir, moment: Moment) -> None:
    with file(workdir).open("ab") as lines:
        lines.write(b"\n" + msgspec.json.encode(moment))  # A torn line then spoils no other.


def read(workdir: Workdir) -> list[Moment]:
    moments, decoder = [], msgspec.json.Decoder(Moment)
    with suppress(FileNotFoundError), file(workdir).open("rb") as lines:
        for line in lines:
            with suppress(ValueError):
                moments.append(decoder.decode(line))
    return moments
