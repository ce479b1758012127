"""Locks between processes. The kernel frees them when the holder dies, so none goes stale."""

import errno
import fcntl
import os
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from recrawl.checkpoints import CheckpointError

PATIENCE = 3.0  # Seconds: enough for the processes of a run that was just killed to go.


@contextmanager
def locked(path: Path, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Waits for as long as it takes, and calls `on_wait` if that is more than a moment."""
    with path.open("ab+") as file:
        if not _await_lock(file):
            on_wait()
            fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _await_lock(file: IO[bytes], *, shared: bool = False) -> bool:
    deadline = time.monotonic() + PATIENCE
    while not try_lock(file, shared=shared):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


def try_lock(file: IO[bytes], *, shared: bool = False) -> bool:
    """Take the lock if it is free. It is held until the file is closed."""
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_locked(path: Path) -> bool:
    try:
        # NFS grants an exclusive lock only on a file that is open for writing.
        with path.open("r+b" if os.access(path, os.W_OK) else "rb") as file:
            try:
                return not try_lock(file)
            except OSError as error:
                if error.errno != errno.EBADF:
                    raise
                return _has_record_lock(file) or not try_lock(file, shared=True)
    except FileNotFoundError:
        return False


def _has_record_lock(file: IO[bytes]) -> bool:
    """NFS turns `flock` into such a lock, for which a reader may ask. This sees shared ones too."""
    whole_file = struct.pack("hhqqi4x", fcntl.F_WRLCK, os.SEEK_SET, 0, 0, 0)
    [kind] = struct.unpack_from("h", fcntl.fcntl(file, fcntl.F_GETLK, whole_file))
    return bool(kind != fcntl.F_UNLCK)


@contextmanager
def held(path: Path, *, shared: bool) -> Iterator[None]:
    """The lock of a run. A process that is forked meanwhile holds it too, until it ends."""
    with path.open("ab+") as file:
        if not _await_lock(file, shared=shared):
            raise CheckpointError(
                f"Another run is using {path.parent}. Wait for it, or stop it first."
            )
        yield
