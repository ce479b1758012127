"""The files that a run reads. `recrawl status` asks for them too, so this loads no reader."""

from recrawl.archives import readings
from recrawl.archives.remote import extracts
from recrawl.checkpoints.manifest import ArchiveFile
from recrawl.storage import Run


def files(run: Run) -> list[ArchiveFile]:
    """With the extracts of an index in its place."""
    return [*whole_files(run), *extracts.before(run)]


def whole_files(run: Run) -> list[ArchiveFile]:
    assert run.manifest.archives
    return [file for file in run.manifest.archives.files if not file.is_index]


def count_read(run: Run) -> tuple[int, int]:
    """Of how many files. It is quick, since it reads no receipt."""
    keys = {file.key for file in files(run)}
    return len(readings.names(run.workdir) & keys), len(keys)
