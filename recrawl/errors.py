"""Errors that are a message for the user. Anything else is a bug, and keeps its traceback."""

import errno

from checkpoints.errors import CheckpointError


class RecrawlError(Exception):
    """Says what is wrong, where, and what to do next."""


class NetworkFileError(RecrawlError):
    """A network file is cut short, damaged, too new, or no network file at all."""


class TryAgain(RecrawlError):
    """The cause may pass, and the same command will then go on."""


EXPECTED = (RecrawlError, CheckpointError, OSError)
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
