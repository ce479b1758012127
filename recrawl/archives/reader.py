"""Reads one of the user's files into a reading, by the same parser as a crawl's pages."""

import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import cache, cached_property, partial
from itertools import count
from pathlib import Path
from typing import Any

import msgspec
from xxhash import xxh32_intdigest

from recrawl.archives import captures, containers, messages, wat
from recrawl.archives.captures import Capture, Request
from recrawl.archives.containers import Member
from recrawl.archives.readings import ReadFile, Summary, Writer
from recrawl.archives.records import Record, records
from recrawl.archives.remote import fetching
from recrawl.archives.remote.extracts import Extract
from recrawl.archives.remote.file import RemoteFile
from recrawl.archives.remote.service import Service, sharers
from recrawl.archives.slices import Slice
from recrawl.archives.streams import Damage
from recrawl.checkpoints.manifest import ArchiveFile
from recrawl.parsing.answer import Answer
from recrawl.parsing.extractor import FirstPages
from recrawl.parsing.parser import Parser
from recrawl.schemas.tables import Page, Reading
from recrawl.storage import Connection, Run
from recrawl.terminal import counted, log
from recrawl.web.limits import BodyLimits
from recrawl.web.markup.content import is_plain_or_xml
from recrawl.web.outcomes import Detail
from recrawl.web.responses import Response, judge_page

_MAX_DAMAGE = 10  # The places that are named for one file.
_AHEAD = 2**22  # The bytes of records that are read ahead.
_RECORD_BYTES = 2**11  # What one takes beside its block.


class Reader:
    """`on_progress` is called with an offset in the file, several times a second."""

    def __init__(
        self,
        run: Run,
        db: Connection,
        scratch: Path,
        on_progress: Callable[[int], None],
        batches: int = 1,
    ) -> None:
        self._run, self._db, self._scratch, self._on_progress = run, db, scratch, on_progress
        self._sharers = partial(sharers, run, batches)
        self._index = cache(lambda name: fetching.index_of(name, run, self._service, scratch))
        self._settings = settings = run.settings.crawl
        self._limits = BodyLimits(settings.max_bytes, settings.store_text, archives=True)
        self._sites = Slice.named(run.settings.archive.sites)
        self._first_pages = FirstPages(
            settings.extractor or "", run.workdir.extractor_mark, lambda _: None
        )

    def read(self, file: ArchiveFile, reading: ReadFile) -> None:
        with self.writing(reading) as writer:
            numbers = count(1)
            for member in self.members(file):
                self._read_member(file, member, writer, numbers)
        _warn(file, writer.summary)

    @contextmanager
    def writing(self, reading: ReadFile) -> Iterator[Writer]:
        """Each attempt has a marker, which tells the next ones on what page it has died."""
        (markers := self._run.workdir.readings / "parsing").mkdir(parents=True, exist_ok=True)
        earlier = list(markers.glob(f"{reading.name}.*"))
        self._crashed = {path.read_text(errors="replace").partition("\n")[0] for path in earlier}
        marker = markers / f"{reading.name}.{uuid.uuid4().hex}"
        with (
            ThreadPoolExecutor(1) as background,
            reading.writer(self._run, self._db) as writer,
        ):
            settings = self._settings
            self._parser = Parser(marker, self._scratch, background, settings.store_text, settings)
            with closing(self._parser):
                yield writer
        for path in (*earlier, marker):
            path.unlink(missing_ok=True)

    def members(self, file: ArchiveFile, only: set[str] | None = None) -> Iterator[Member]:
        if isinstance(file, Extract):
            return fetching.members(file, self._index(file.path), self._run, self._db, only)
        opened: Any = RemoteFile(self._service, file.path) if file.is_remote else None
        opened = opened or Path(file.path).open("rb")  # noqa: SIM115
        return containers.members(file.path, opened, self._scratch, self._on_progress, only)

    @cached_property
    def _service(self) -> Service:
        beat = partial(self._on_progress, 0)
        return Service(self._settings, self._scratch, beat, self._sharers, has_answered=True)

    def records(self, member: Member, start: int = 0) -> Iterator[Record | Damage]:
        return records(
            member.stream(self._on_progress, start), messages.most_of_block(self._limits)
        )

    def response(self, capture: Capture, head: str | None = None) -> Response:
        return messages.response_of(capture.record, self._limits, head)

    def page(self, capture: Capture, response: Response, has_crashed: bool = False) -> Page:
        answer = Answer(
            capture.url,
            judge_page(capture.url, response),
            response,
            capture.at,
            check_kind=capture.check_kind,
            has_crashed=has_crashed or capture.url in self._crashed,
            has_body=not capture.is_from_wat,
        )
        pages: list[Page] = []
        self._parser.read(answer, lambda page, _: pages.append(page))
        self._on_progress(capture.record.offset)
        while not pages:  # It has gone to a process of its own.
            time.sleep(0.01)
            self._on_progress(capture.record.offset)
            self._parser.deliver(capture.at)
        [page] = pages
        self._first_pages.record(page)
        if capture.is_from_wat:
            wat.without_body(page)
        if page.noindex:
            page.content = None
        return page

    def _read_member(
        self, file: ArchiveFile, member: Member, writer: Writer, numbers: Iterator[int]
    ) -> None:
        summary = writer.summary
        answers_follow, is_own = None, False
        for record in _read_ahead(self.records(member)):
            if isinstance(record, Damage):
                if not member.flaw:
                    _note(record, file, member, writer)
                continue
            summary.records += 1
            # Each writer keeps to one order of request and answer.
            if self._is_of_other_site(record):
                if answers_follow is None and record.kind in ("request", "response", "revisit"):
                    answers_follow = record.kind == "request"
                writer.leave_out("other_site")
                continue
            meant = captures.meaning(record)
            if isinstance(meant, str):
                if record.kind == "warcinfo":
                    is_own = b"software: recrawl/" in bytes(record.block)
                writer.leave_out(meant)
                continue
            if answers_follow is None and meant.record.kind != "resource":
                answers_follow = isinstance(meant, Request)
            row = Reading(file=file.key, number=next(numbers))
            if isinstance(meant, Capture):
                row.is_part = False if is_own else meant.is_part  # A crawl runs no script.
                summary.refused += bool(member.origin and not record.block)
                writer.add(self._filled(row, meant, file, member))
                continue
            writer.leave_out("request")
            row.is_part = meant.is_for_part
            if row.is_part or not meant.is_get:
                row.number += 1 if answers_follow else -1
                row.refers_to_url = _url_or_none(meant.record, "warc-target-uri")
                writer.add(_with_ids(row, meant.record))
        if member.flaw:
            _note(Damage(member.size, member.flaw), file, member, writer)

    def _is_of_other_site(self, record: Record) -> bool:
        url = self._sites and _url_or_none(record, "warc-target-uri")
        return bool(self._sites and url and not self._sites.has(url))

    def _filled(self, row: Reading, capture: Capture, file: ArchiveFile, member: Member) -> Reading:
        record = capture.record
        row.member, row.offset = member.name, record.offset
        row.is_from_wat, row.digest = capture.is_from_wat, capture.header("warc-payload-digest")
        response = self.response(capture)
        row.head_key = _head_key(response)
        if capture.is_revisit or response.status == 304:  # A browser's archive has plain 304s.
            page = self._revisit(row, capture, response)
        else:
            page = self.page(capture, response)
        note_place(page, capture, file, member)
        row.page = page
        _with_ids(row, record).record_id = capture.id
        return row

    def _revisit(self, row: Reading, capture: Capture, response: Response) -> Page:
        response.body, response.error = b"", None  # Whatever its Content-Length says.
        has_own_head = response.status not in (None, 304)
        row.is_revisit, row.lacks_body = True, not has_own_head or self._is_parsed(response)
        row.head = response.head if has_own_head and row.lacks_body else None
        if response.status == 304 or "not-modified" in (capture.header("warc-profile") or ""):
            row.digest = None  # It may be that of the 304's own, empty body.
        row.refers_to = capture.header("warc-refers-to")
        row.refers_to_url = _url_or_none(capture.record, "warc-refers-to-target-uri")
        row.refers_to_date = captures.moment(capture.record.headers.get("warc-refers-to-date"))
        detail = Detail.NOT_MODIFIED if row.lacks_body else judge_page(capture.url, response)
        return Answer(capture.url, detail, response, capture.at).page()

    def _is_parsed(self, response: Response) -> bool:
        has_text = self._settings.store_text and is_plain_or_xml(response.media_type)
        return response.succeeded and (response.may_be_html or has_text)


def _read_ahead(records: Iterator[Record | Damage]) -> Iterator[Record | Damage]:
    """Finding many records in a row keeps that code in the CPU's caches, which saves another 5%."""
    batch, size = [], 0
    for record in records:
        batch.append(record)
        size += _RECORD_BYTES
        if isinstance(record, Record):  # Its block keeps alive all that it was cut from.
            size += memoryview(record.block.obj).nbytes
        if size > _AHEAD:
            yield from batch
            batch, size = [], 0
    yield from batch


def note_place(page: Page, capture: Capture, file: ArchiveFile, member: Member) -> None:
    name, record = file.path.rpartition("/")[2], capture.record
    page.warc_file = f"{name}/{member.name}" if member.name else name
    if member.origin:
        page.warc_file, page.warc_offset, page.warc_length = member.origin
    elif record.length:
        page.warc_offset, page.warc_length = record.offset, record.length


def _head_key(response: Response) -> int:
    telling = map(response.headers.get, ("link", "refresh", "x-robots-tag"))
    charset = response.charset and response.charset.lower()
    return xxh32_intdigest(
        msgspec.msgpack.encode((response.status, response.media_type, charset, *telling))
    )


def _with_ids(row: Reading, record: Record) -> Reading:
    row.record_id = captures.name_in(record, "warc-record-id")
    row.concurrent_to = captures.name_in(record, "warc-concurrent-to")
    return row


def _url_or_none(record: Record, header: str) -> str | None:
    return url if isinstance(url := captures.url_in(record, header), str) else None


def _note(damage: Damage, file: ArchiveFile, member: Member, writer: Writer) -> None:
    within = f" of {member.name}" if member.name else ""
    words = f"at offset {damage.offset}{within}: {damage.cause}"
    writer.leave_out("damaged")
    if len(writer.summary.damage) < _MAX_DAMAGE:
        writer.summary.damage.append(words)


def _warn(file: ArchiveFile, summary: Summary) -> None:
    if not summary.records:
        log.warning("%s gives nothing, as %s.", file.path, summary.why_empty)
        return
    for words in summary.damage:
        log.warning("%s is damaged %s. Its whole records count.", file.path, words)
    if more := summary.left_out.get("damaged", 0) - len(summary.damage):
        log.warning("It is damaged in %s.", counted(more, "more place"))
