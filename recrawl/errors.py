"""Errors that are a message for the user. Anything else is a bug, and keeps its traceback."""

from checkpoints import CheckpointError


class RecrawlError(Exception):
    """Says what is wrong, where, and what to do next."""


class NetworkFileError(RecrawlError):
    """A network file is cut short, damaged, too new, or no network file at all."""


EXPECTED = (RecrawlError, CheckpointError, OSError)
