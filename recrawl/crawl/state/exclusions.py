"""The file of domains whose owners have asked to be left out."""

from pathlib import Path

from recrawl.errors import RecrawlError
from recrawl.lists.entries import is_host_name
from recrawl.settings import flag
from recrawl.storage.files import lines
from recrawl.web.urls import host_of, site_url


def read(path: str | None, setting: str = "crawl.exclude") -> list[str]:
    """The file has a domain, host or URL on each line. Each also covers its subdomains."""
    if path is None:
        return []
    if not Path(path).is_file():
        raise RecrawlError(f"{path} does not exist. Restore it, or pass {flag(setting)} none.")
    domains = set()
    for number, line in enumerate(lines(Path(path), "utf-8"), start=1):
        if entry := line.partition("#")[0].strip():
            url = site_url(entry)
            if not (isinstance(url, str) and is_host_name(host_of(url))):
                raise RecrawlError(f"Line {number} of {path} is {entry[:80]!r}, and no domain.")
            domains.add(host_of(url).rstrip("."))
    return sorted(domains)


def version(path: str | None) -> object:
    """A value that differs after any edit to the file."""
    try:
        status = Path(path).stat() if path else None
    except FileNotFoundError:
        return "missing"
    return status and (status.st_ino, status.st_size, status.st_mtime_ns)


def is_excluded(host: str, domains: frozenset[str]) -> bool:
    labels = host.rstrip(".").split(".") if domains else []
    return any(".".join(labels[start:]) in domains for start in range(len(labels)))
