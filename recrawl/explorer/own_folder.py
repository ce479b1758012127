"""A server's temporary folder. The next server removes that of one that was killed."""

import shutil
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import mkdtemp

from recrawl.checkpoints.locks import is_locked, try_lock
from recrawl.errors import RecrawlError

_PREFIX = "recrawl-serve-"


class OwnFolder:
    def __init__(self, parent: Path) -> None:
        if parent.is_file():
            raise RecrawlError(f"The cache needs a folder, but {parent} is a file.")
        for lock in parent.glob(f"{_PREFIX}*/in-use"):
            with suppress(OSError):
                if not is_locked(lock):
                    shutil.rmtree(lock.parent)
        self._parent, self._cleanup = parent, ExitStack()
        self._path = self._made()

    def path(self) -> Path:
        """The system may clean up under a server that runs for weeks."""
        if not self._path.exists():
            self._path = self._made()
        return self._path

    def remove(self) -> None:
        self._cleanup.close()

    def _made(self) -> Path:
        self._parent.mkdir(parents=True, exist_ok=True)
        path = Path(mkdtemp(prefix=_PREFIX, dir=self._parent))
        try_lock(self._cleanup.enter_context((path / "new").open("ab+")))
        (path / "new").rename(path / "in-use")  # No other server may find it unlocked.
        self._cleanup.callback(shutil.rmtree, path, ignore_errors=True)
        return path
