"""Crash safety: journals, atomic publishing, receipts, the manifest and locks."""


class CheckpointError(Exception):
    """Stored state cannot be used. The message says why and what to do."""
