"""The error of this package."""


class CheckpointError(Exception):
    """Stored state cannot be used. The message says why and what to do."""
