"""Decides, as a run begins, which of the workdir's files count and which must be read.

A file counts if it is named now or has been read before. It is read if it has no sound reading for
today's settings, or if that reading may be wrong although its receipt holds.
"""

import shutil
from dataclasses import replace
from pathlib import Path

from recrawl.archives import inventory, steps
from recrawl.archives.choosing import CHOOSE_CAPTURES
from recrawl.archives.files import Found
from recrawl.archives.readings import ReadFile
from recrawl.checkpoints.manifest import ArchiveFile
from recrawl.errors import RecrawlError
from recrawl.storage import Run
from recrawl.terminal import amount_of_bytes, counted, duration, log

_USUAL_RATE = 20 * 10**6


def settle(run: Run, last: Run | None, found: Found, is_edited: bool, lender: Run | None) -> None:
    """`is_edited` is about the extractor, and `lender` is a workdir whose readings may be copied.

    The caller holds the lock, and saves the manifest.
    """
    # An extractor that has never worked may have been mended since.
    is_untried = run.settings.crawl.extractor and not run.workdir.extractor_mark.exists()
    extracts_anew = is_edited or bool(is_untried and last and not last.record.finished)
    if CHOOSE_CAPTURES.is_done(run) and not (extracts_anew or run.record.retry_unreachable):
        return
    assert run.manifest.archives
    named, files = found.paths, run.manifest.archives.files
    files[:] = [file for file in files if _counts(file, run, last, named)]
    if not files:
        raise RecrawlError("None of the workdir's archives is left. Name others with --archives.")
    gone = [file.path for file in files if not file.is_at_hand]
    if is_edited and gone and not is_untried:
        raise RecrawlError(
            f"The extractor has been edited, so every archive must be read again, but {gone[0]} "
            "is gone. Name its new place with --archives, undo the edit, or choose a new --workdir."
        )
    CHOOSE_CAPTURES.revoke(run)
    before = {(file.path, file.key): file for file in inventory.files(last)} if last else {}
    unread = []
    for file in inventory.files(run):
        reading = ReadFile(file.key)
        # One of older logic stays until the new one is whole, in case its file goes meanwhile.
        if (
            _is_doubtful(file, run, before.get((file.path, file.key)))
            or not reading.is_sound(run, any_logic=True)
            or (extracts_anew and file.is_at_hand)
        ):
            reading.discard(run)
            unread.append(file)
        elif not reading.holds(run) and file.is_at_hand:
            unread.append(file)
    if extracts_anew and not gone:
        for reading in ReadFile.of_revisits(run):
            reading.discard(run)
    if is_edited or (last and last.settings.crawl.extractor != run.settings.crawl.extractor):
        run.workdir.extractor_mark.unlink(missing_ok=True)
    if lender and not extracts_anew:
        unread = _borrow(unread, run, lender)
    _announce(run, [file for file in unread if not file.is_index], named, found.others)


def _borrow(unread: list[ArchiveFile], run: Run, lender: Run) -> list[ArchiveFile]:
    """Copies the readings that are sound by this run's settings, and returns the other files."""
    there, known = (
        replace(run, workdir=lender.workdir),
        {it.key: it for it in inventory.files(lender)},
    )

    def is_copied(reading: ReadFile) -> bool:
        if is_sound := reading.is_sound(there):
            reading.discard(run)
            shutil.copytree(there.workdir.root / reading.folder, run.workdir.root / reading.folder)
        return is_sound

    rest = []
    for file in unread:
        before = it if (it := known.get(file.key)) and it.path == file.path else None
        if _is_doubtful(file, there, before) or not is_copied(ReadFile(file.key)):
            rest.append(file)
    if len(rest) < len(unread):
        for reading in ReadFile.of_revisits(there):
            is_copied(reading)
        if lender.workdir.extractor_mark.exists():
            run.workdir.extractor_mark.touch()
        taken = counted(len(unread) - len(rest), "file")
        log.info("Taking over what %s has read of %s", lender.workdir.root, taken)
    return rest


def _counts(file: ArchiveFile, run: Run, last: Run | None, named: set[str]) -> bool:
    """Raises if the network would lose pages, since a file is needed again and is gone."""
    if file.is_at_hand and (file.path in named or file.is_used or not named):
        return True
    if steps.is_read(run, file):
        return ReadFile(file.key).summary(run).records > 0
    if last and steps.is_read(last, file):
        if file.is_at_hand or not ReadFile(file.key).summary(last).records:
            return file.is_at_hand
        raise RecrawlError(
            f"The new settings need every archive read again, but {file.path} is gone. "
            "Name its new place with --archives, or keep the settings as they were."
        )
    if file.is_used:
        raise RecrawlError(
            f"{file.path} is gone, and what was read of it is damaged or deleted. Name its "
            "new place with --archives, or choose a new --workdir."
        )
    if not file.is_at_hand:
        log.warning("%s has gone before it was read, and is left out.", file.path)
    return False


def _is_doubtful(file: ArchiveFile, run: Run, before: ArchiveFile | None) -> bool:
    """A file's key says nothing of its middle, which may have been mended. So may an archive."""
    if before and before.modified != file.modified:
        log.info("%s has changed. It is read again.", file.path)
        return True
    if run.record.retry_unreachable and steps.is_read(run, file):
        return ReadFile(file.key).summary(run).refused > 0
    is_moved = not before and steps.is_read(run, file)
    return is_moved and bool(ReadFile(file.key).summary(run).damage)


def _announce(run: Run, unread: list[ArchiveFile], named: set[str], others: list[Path]) -> None:
    assert run.manifest.archives
    files = run.manifest.archives.files
    if others:
        log.info(
            "Passing over %s without the name of an archive, such as %s",
            counted(len(others), "file"),
            others[0],
        )
    if unread:
        size, earlier = sum(file.size for file in unread), len(files) - len(unread)
        beside = f", beside the {earlier:,} read before" if earlier else ""
        log.info("Reading %s of %s%s", counted(len(unread), "file"), amount_of_bytes(size), beside)
    if remote := [file.size for file in unread if file.is_remote]:
        log.info(
            "That takes %s for about %s, and %s if each worker reads %s a second",
            counted(len(remote), "request"),
            amount_of_bytes(sum(remote)),
            duration(sum(remote) / _USUAL_RATE / min(run.record.workers, len(remote))),
            amount_of_bytes(_USUAL_RATE),
        )
    if named and (kept := [file for file in files if file.path not in named]):
        log.info(
            "The workdir also keeps %s of earlier runs, such as %s. To leave those out, choose a "
            "new --workdir.",
            counted(len(kept), "file"),
            kept[0].path,
        )
