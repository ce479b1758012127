"""Errors that are a message for the user. Anything else is a bug, and keeps its traceback."""

import errno
import os
from pathlib import Path

from recrawl.checkpoints import CheckpointError


class RecrawlError(Exception):
    """Says what is wrong, where, and what to do next."""


class NetworkFileError(RecrawlError):
    """A network file is cut short, damaged, too new, or no network file at all."""


class QueryError(RecrawlError):
    """A search's query cannot be read, or asks for too much."""


class TryAgain(RecrawlError):
    """The cause may pass, and the same command will then go on."""


EXPECTED = (RecrawlError, CheckpointError, OSError)
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def raise_if_no_room(message: str, path: Path) -> None:
    """Raises OSError if a library has reported a full disk only in the words of its error."""
    for number in NO_ROOM:
        if os.strerror(number) in message:
            raise OSError(number, os.strerror(number), str(path)) from None
