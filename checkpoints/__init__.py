"""Crash safety: journals, atomic publishing, receipts, the manifest and locks."""

from recrawl.checkpoints.errors import CheckpointError

__all__ = ["CheckpointError"]
