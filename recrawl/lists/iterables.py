"""Turns a program's URLs or data frame into a list file, since a crawl resumes from a file."""

import json
import re
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from recrawl.checkpoints.publish import publish
from recrawl.errors import RecrawlError
from recrawl.storage import Workdir, database, files

_NAME = re.compile(r"urls-[0-9a-f]{16}\.(jsonl|parquet)")
_MEMORY = 2**30
_UNKNOWN = ("interval", "period", "complex")
"""The types of pandas that DuckDB lacks."""


@contextmanager
def as_file(urls: Iterable[Any], workdir: Workdir) -> Iterator[Path]:
    """The file stays if the workdir has taken it as its list by the end of the block."""
    if not workdir.manifest_file.exists():
        workdir.create()
    workdir.lists.mkdir(exist_ok=True)
    made = None
    try:
        yield (made := _write(urls, workdir.lists))
    finally:
        manifest = workdir.manifest_if_any()
        if made and not (manifest and Path(manifest.source.path).name == made.name):
            made.unlink(missing_ok=True)
        elif made:  # It takes the place of those with the same URLs in another order.
            for file in workdir.lists.iterdir():
                if file != made and _NAME.fullmatch(file.name):
                    file.unlink()
        with suppress(OSError):
            workdir.lists.rmdir()


def _write(urls: Iterable[Any], folder: Path) -> Path:
    draft, is_frame = folder / f"{uuid.uuid4().hex}.draft", hasattr(urls, "columns")
    try:
        (_write_frame if is_frame else _write_lines)(urls, draft)
        path = folder / f"urls-{files.digest(draft)[:16]}.{'parquet' if is_frame else 'jsonl'}"
        if not path.exists():
            publish(draft, path)
        return path
    finally:
        draft.unlink(missing_ok=True)


def _write_lines(urls: Iterable[Any], path: Path) -> None:
    """Writes JSON Lines, in which no part of a URL is taken for a cell or a remark."""
    with path.open("w") as file:
        for number, url in enumerate(urls, 1):
            if not isinstance(url, str):
                raise RecrawlError(f"Item {number:,} of urls is {url!r:.80}, and not a str.")
            file.write(f'{{"url": {json.dumps(url)}}}\n')


def _write_frame(frame: Any, path: Path) -> None:
    if any(getattr(getattr(frame, "index", None), "names", ())):  # DuckDB would leave it out.
        frame = frame.reset_index(allow_duplicates=True)
    for name, kind in getattr(getattr(frame, "dtypes", None), "items", tuple)():
        if str(getattr(getattr(kind, "categories", None), "dtype", kind)).startswith(_UNKNOWN):
            frame = frame.astype({name: "string"})
    with database.connect(path.with_suffix(".spill"), _MEMORY) as db:
        try:
            db.register("frame", frame)
            db.execute(f"COPY frame TO {database.literal(path)} (FORMAT parquet)")
        except (database.SqlError, ImportError) as error:
            raise RecrawlError(f"urls cannot be read as a table: {error}") from None
