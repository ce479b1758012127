"""`recrawl.build` and `recrawl.sql`, which do the main job from a script or a notebook."""

import operator
import re
import sys
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from os import PathLike
from pathlib import Path
from typing import Any

from recrawl.checkpoints import CheckpointError
from recrawl.errors import RecrawlError
from recrawl.graph.network import Network
from recrawl.lists import iterables
from recrawl.runs import child
from recrawl.settings import as_texts, parse
from recrawl.storage import Workdir, database, querying
from recrawl.storage.workdir import DEFAULT_WORKDIR

PathName = str | PathLike[str]


def build(
    urls: PathName | Iterable[str] | None = None,
    workdir: PathName | None = None,
    *,
    workers: int | None = None,
    settings: Mapping[str, Any] | None = None,
    archives: PathName | None = None,
    previous: PathName | None = None,
    sample: int | None = None,
    partial: bool = False,
    retry_unreachable: bool = False,
    refetch: str | None = None,
) -> Network:
    """Fetch the pages, and return the link network between them. A second call resumes.

    `urls` is the path of a list, a data frame, or the URLs themselves. `settings` is like
    {"crawl.delay": 2}. The other arguments are the flags of `luigi --module pipeline BuildNetwork`.
    A failure raises `RecrawlError` with the message that this command would print.
    """
    texts = as_texts({} if settings is None else settings)
    parse(texts)  # A slip is refused before a long iterable is read.
    if not isinstance(archives, str | PathLike | None):
        raise RecrawlError(
            'archives must be one path: a file, a folder, or a pattern like "*.warc".'
        )
    arguments = {
        "workdir": workdir,
        "settings": texts,
        "archives": archives,
        "previous": previous,
        "sample": _count("sample", sample),
        "partial": bool(partial),
        "retry_unreachable": bool(retry_unreachable),
        "refetch": refetch,
    }
    workers = _count("workers", workers)
    with _list_file(urls, workdir) as path:
        job = child.Child("BuildNetwork", arguments | {"urls": path}, workers, reads_config=True)
        print(job.run(), file=sys.stderr, flush=True)
    return Network.open(Workdir.chosen(workdir, path or previous or archives).network_file)


def sql(
    query: str, workdir: PathName | Iterable[PathName] = DEFAULT_WORKDIR, *, params: object = None
) -> database.Relation:
    """Query a workdir's views. `.df()`, `.pl()` or `.arrow()` on the result gives the rows.

    `params` has the values for each `?` or `$name` in the query. Given several workdirs, each view
    has the rows of all, and the column `workdir`.
    """
    try:
        workdirs = [workdir] if isinstance(workdir, str | PathLike) else [*workdir]
        return querying.opened(workdirs, query).sql(query, params=params)
    except (database.SqlError, CheckpointError) as error:
        raise RecrawlError(str(error)) from None


def _count(name: str, value: Any) -> int | None:
    if value is None:
        return None
    if not (hasattr(value, "__index__") and value >= 1):
        raise RecrawlError(f"{name} is {value!r}, but must be a whole number from 1.")
    return operator.index(value)


def _list_file(
    urls: PathName | Iterable[str] | None, workdir: PathName | None
) -> AbstractContextManager[PathName | None]:
    if isinstance(urls, str) and not urls:
        raise RecrawlError("urls is empty.")
    if isinstance(urls, str) and re.match(r"https?://", urls, re.IGNORECASE):
        raise RecrawlError(f"urls is one URL, where a path or a list was expected. Try [{urls!r}].")
    if urls is None or isinstance(urls, str | PathLike):
        return nullcontext(urls)
    return iterables.as_file(urls, Workdir(Path(workdir or DEFAULT_WORKDIR)))
