"""Finds the files that a URL, a pattern in a bucket or a list of paths names."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote, unquote_plus
from xml.etree import ElementTree

from xxhash import xxh3_128_hexdigest

from recrawl.archives import files
from recrawl.archives.remote import s3
from recrawl.archives.remote.file import RemoteFile, download
from recrawl.archives.remote.service import Body, Service
from recrawl.checkpoints.manifest import ArchiveFile, Archives
from recrawl.errors import RecrawlError
from recrawl.settings import Settings
from recrawl.storage.files import lines
from recrawl.web.responses import Response


def is_list(pattern: str) -> bool:
    return re.search(r"(paths|\.txt)(\.gz)?(\?[^/]*)?$", pattern) is not None and (
        files.is_url(pattern) or Path(pattern).is_file()
    )


def is_folder(pattern: str) -> bool:
    """Whether it is in a bucket, and may name further files tomorrow."""
    is_file = is_list(pattern) or files.is_usual_name(pattern.rpartition("/")[2])
    return pattern.startswith("s3://") and bool(s3.WILDCARD.search(pattern) or not is_file)


def find(pattern: str | None, settings: Settings, stored: Archives | None) -> files.Found:
    if not pattern or not (
        pattern.startswith(("commoncrawl:", "cdx:")) or is_list(pattern) or files.is_url(pattern)
    ):
        return files.find(pattern) if pattern else files.Found([], [])
    if (named := _file(pattern, 0)).is_index:
        return files.Found([], [], [named])
    if files.is_url(pattern) and not is_folder(pattern) and stored and stored.pattern == pattern:
        return files.Found(
            [], []
        )  # It is taken to be as it was, so a finished run needs no server.
    with TemporaryDirectory() as scratch:
        service = Service(settings.crawl, Path(scratch))
        if is_folder(pattern):
            found = [_file(url, size, size) for url, size in _objects(pattern, service)]
            return files.Found([], [], found)
        base = settings.archive.base_url
        paths = [*_paths(pattern, service, base, Path(scratch))] if is_list(pattern) else [pattern]
        sizes = {file.path: file.size for file in stored.files} if stored else {}
        # To ask for the size of each file would take hours, so that of the first stands for all.
        urls = [*filter(files.is_url, paths)]
        size = (
            sizes.get(urls[0]) or RemoteFile(service, urls[0]).seek(0, io.SEEK_END) if urls else 0
        )
    local = [file for path in paths if not files.is_url(path) for file in files.find(path).archives]
    return files.Found(local, [], [_file(url, size) for url in urls])


def _file(url: str, size: int, version: int = 0) -> ArchiveFile:
    return ArchiveFile(url, xxh3_128_hexdigest(url.encode()), size, version)


def _objects(pattern: str, service: Service) -> Iterator[tuple[str, int]]:
    def take(response: Response, body: Body) -> ElementTree.Element:
        if b"<ListBucketResult" not in (text := b"".join(body)):
            raise ValueError("its answer is no listing of a bucket")
        return ElementTree.fromstring(text)

    bucket, _, wanted = pattern.removeprefix("s3://").partition("/")
    asked = {"Prefix": s3.WILDCARD.split(wanted)[0], "EncodingType": "url"}
    matcher = s3.matcher(pattern)
    while True:
        page = service.get(f"s3://{bucket}/", take, asked)
        for entry in page.iterfind("{*}Contents"):
            url = f"s3://{bucket}/{unquote_plus(entry.findtext('{*}Key', ''))}"
            if matcher.fullmatch(url) and files.is_usual_name(url.rpartition("/")[2]):
                yield url, int(entry.findtext("{*}Size", 0))
        if not (token := page.findtext("{*}NextContinuationToken")):
            return
        asked["ContinuationToken"] = token


def _paths(pattern: str, service: Service, base: str, scratch: Path) -> Iterator[str]:
    """A path begins in the list's folder, or in the one above it where its first folder is."""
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
        elif not is_remote and (entry.startswith("/") or Path(root, entry).exists()):
            yield str(Path(root, entry))
        else:
            yield below(root if is_remote else base, entry)


def below(root: str, path: str) -> str:
    return f"{root.rstrip('/')}/{path if root.startswith('s3:') else quote(path, safe='/%=+:')}"
