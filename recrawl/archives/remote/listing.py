"""Finds the files that a URL, a pattern in a bucket or a list of paths names."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote, unquote_plus
from xml.etree import ElementTree

from xxhash import xxh3_128_hexdigest, xxh32_intdigest

from recrawl.archives import containers, files
from recrawl.archives.remote import s3
from recrawl.archives.remote.file import RemoteFile, download
from recrawl.archives.remote.service import Body, Service, text_of
from recrawl.checkpoints.manifest import ArchiveFile, Archives
from recrawl.errors import RecrawlError
from recrawl.settings import Settings
from recrawl.storage.files import lines
from recrawl.web.responses import Response


def find(pattern: str | None, settings: Settings, stored: Archives | None) -> files.Found:
    """A URL is taken to be as it was, so that a finished run needs no server."""
    if not pattern or (stored and stored.pattern == pattern and _is_remote_file(pattern)):
        return files.Found([], [])
    if (named := _file(pattern, 0)).is_index:
        return files.Found([], [], [named])
    if not (files.is_url(pattern) or _is_list(pattern)):
        return files.find(pattern)
    if re.match(r"http[^?]*(\*|/$)", pattern):
        raise RecrawlError("A web server cannot be listed. Name one file, or a list of paths.")
    known = {file.path: file.size for file in stored.files} if stored else {}
    with TemporaryDirectory() as scratch:
        service, base = Service(settings.crawl, Path(scratch)), settings.archive.base_url
        if files.is_url(pattern) and not _is_remote_file(pattern):
            return files.Found([], [], [*_objects(pattern, service)])
        paths = [*_paths(pattern, service, base, Path(scratch))] if _is_list(pattern) else [pattern]
        urls, size = [*filter(files.is_url, paths)], 0
        if urls:  # To ask for each size would take hours, so the first stands for all.
            size = known.get(urls[0]) or RemoteFile(service, urls[0]).seek(0, io.SEEK_END)
    local = {Path(path) for path in paths if not files.is_url(path)}
    if absent := [path for path in local if not (path.is_file() or str(path) in known)]:
        raise RecrawlError(f"{pattern} names {absent[0]}, which does not exist.")
    return files.Found(sorted(filter(Path.exists, local)), [], [_file(url, size) for url in urls])


def _is_list(pattern: str) -> bool:
    if not re.search(r"(paths|\.txt)(\.gz)?(\?[^/]*)?$", pattern):
        return False
    path = Path(pattern)
    return files.is_url(pattern) or (path.is_file() and not containers.is_archive(path))


def _is_remote_file(pattern: str) -> bool:
    if not pattern.startswith("s3://"):
        return files.is_url(pattern)
    is_named = _is_list(pattern) or files.is_usual_name(pattern.rpartition("/")[2])
    return is_named and not s3.WILDCARD.search(pattern)


def _file(url: str, size: int, version: int = 0) -> ArchiveFile:
    return ArchiveFile(url, xxh3_128_hexdigest(url.encode()), size, version)


def _objects(pattern: str, service: Service) -> Iterator[ArchiveFile]:
    def take(response: Response, body: Body) -> ElementTree.Element:
        with suppress(ElementTree.ParseError):
            if "ListBucketResult" in (root := ElementTree.fromstring(text_of(response, body))).tag:
                return root
        raise ValueError("its answer is no listing of a bucket")

    bucket, _, wanted = pattern.removeprefix("s3://").partition("/")
    asked = {"Prefix": s3.WILDCARD.split(wanted)[0], "EncodingType": "url"}
    patterns = pattern.rstrip("/").split("/")
    while True:
        page = service.get(f"s3://{bucket}/", take, asked)
        for entry in page.iterfind("{*}Contents"):
            url = f"s3://{bucket}/{unquote_plus(entry.findtext('{*}Key', ''))}"
            if s3.matches(names := url.split("/"), patterns) and files.is_usual_name(names[-1]):
                version = xxh32_intdigest(entry.findtext("{*}ETag", "").encode())
                yield _file(url, int(entry.findtext("{*}Size", 0)), version)
        if not (token := page.findtext("{*}NextContinuationToken")):
            return
        asked["ContinuationToken"] = token


def _paths(pattern: str, service: Service, base: str, scratch: Path) -> Iterator[str]:
    """A path begins in the list's folder, or above it if the two overlap. Common Crawl's own
    begin at `base`, unless they have been downloaded."""
    path, folder = Path(pattern), pattern.partition("?")[0].rpartition("/")[0] + "/"
    if is_remote := files.is_url(pattern):
        with (path := scratch / "paths").open("wb") as copy:
            copy.writelines(download(service, pattern))
    for number, line in enumerate(lines(path, "utf-8"), 1):
        if not (entry := line.strip().strip('"')) or entry.startswith("#"):
            continue
        if not files.is_usual_name(entry.partition("?")[0].rpartition("/")[2]):
            raise RecrawlError(
                f"Line {number} of {pattern} names no WARC, ARC, WACZ or WAT file. A list of pages "
                "goes to --urls."
            )
        above, is_shared, _ = folder.rpartition(f"/{entry.partition('/')[0]}/")
        root = f"{above}/" if is_shared and above.count("/") >= 2 * is_remote else folder
        if files.is_url(entry):
            yield files.absolute(entry)
        elif is_remote or (entry.startswith("crawl-data/") and not Path(root, entry).exists()):
            yield below(root if is_remote else base, entry)
        else:
            yield str(Path(root, entry))


def below(root: str, path: str) -> str:
    return f"{root.rstrip('/')}/{path if root.startswith('s3:') else quote(path, safe='/%=+:')}"
