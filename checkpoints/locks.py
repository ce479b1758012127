"""Locks between processes. The kernel frees them when the holder dies, so none goes stale."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from checkpoints import CheckpointError

PATIENCE = 3.0  # Seconds: enough for the processes of a run that was just killed to go.


@contextmanager
def locked(path: Path, *, shared: bool = False) -> Iterator[None]:
    with path.open("ab+") as file:
        deadline = time.monotonic() + PATIENCE
        while not try_lock(file, shared=shared):
            if time.monotonic() > deadline:
                raise CheckpointError(
                    f"Another run is using {path.parent}. Wait for it, or stop it first."
                )
            time.sleep(0.05)
        yield


def try_lock(file: IO[bytes], *, shared: bool = False) -> bool:
    """Take the lock if it is free. It is held until the file is closed."""
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
