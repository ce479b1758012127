"""Turns the URLs that a program holds into a list file, since a crawl resumes from a file."""

import hashlib
import json
import re
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from recrawl.checkpoints.publish import publish
from recrawl.errors import RecrawlError
from recrawl.storage import Workdir

_NAME = re.compile(r"urls-[0-9a-f]{16}\.jsonl")


@contextmanager
def as_file(urls: Iterable[str], workdir: Workdir) -> Iterator[Path]:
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


def _write(urls: Iterable[str], folder: Path) -> Path:
    """Writes JSON Lines, in which no part of a URL is taken for a cell or a remark."""
    digest = hashlib.sha256()
    draft = folder / f"{uuid.uuid4().hex}.draft"
    try:
        with draft.open("wb") as file:
            for number, url in enumerate(urls, 1):
                if not isinstance(url, str):
                    raise RecrawlError(f"Item {number:,} of urls is {url!r:.80}, and not a str.")
                line = f'{{"url": {json.dumps(url)}}}\n'.encode()
                digest.update(line)
                file.write(line)
        path = folder / f"urls-{digest.hexdigest()[:16]}.jsonl"
        if not path.exists():
            publish(draft, path)
        return path
    finally:
        draft.unlink(missing_ok=True)
