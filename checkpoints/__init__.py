"""Crash safety: journals, atomic publishing, receipts, the manifest and locks."""

from checkpoints.errors import CheckpointError

__all__ = ["CheckpointError"]
