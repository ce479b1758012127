"""Locks between processes. The kernel frees them when the holder dies, so none goes stale."""

import fcntl
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from checkpoints import CheckpointError

PATIENCE = 3.0  # Seconds: enough for the processes of a run that was just killed to go.


@contextmanager
def locked(path: Path, *, shared: bool = False) -> Iterator[None]:
    with path.open("ab+") as file:
        _await_lock(file, path, shared=shared)
        yield


def _await_lock(file: IO[bytes], path: Path, *, shared: bool) -> None:
    deadline = time.monotonic() + PATIENCE
    while not try_lock(file, shared=shared):
        if time.monotonic() > deadline:
            raise CheckpointError(
                f"Another run is using {path.parent}. Wait for it, or stop it first."
            )
        time.sleep(0.05)


def try_lock(file: IO[bytes], *, shared: bool = False) -> bool:
    """Take the lock if it is free. It is held until the file is closed."""
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_locked(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return not try_lock(file)
    except FileNotFoundError:
        return False


class FamilyLock:
    """Taken by any process forked after its making, and held until the last of them has ended.

    The locked file waits in a socket that they all have open.
    """

    def __init__(self) -> None:
        self._inlet, self._outlet = socket.socketpair()
        self._outlet.setblocking(False)

    def take(self, path: Path) -> None:
        with path.open("ab+") as file:
            _await_lock(file, path, shared=False)
            socket.send_fds(self._inlet, [b"."], [file.fileno()])

    def release(self) -> None:
        with suppress(BlockingIOError):
            self._outlet.recv(1)  # Which discards the file.
