"""Reads real pages whose links are labelled as in the main content or not.

A folder has links.tsv.gz, with the columns page, href and in_content. The pages are either in
pages.tar.xz, with their types and URLs in index.tsv, or gzipped one by one, with urls.tsv.
"""

import argparse
import gzip
import hashlib
import tarfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from recrawl.web.domains import domain_of


class LabelledPage(NamedTuple):
    kind: str
    url: str
    body: bytes
    labels: dict[str, bool]

    def is_set_aside(self, one_in: int = 4) -> bool:
        """Whether its domain is one of those on which nothing is trained or tuned."""
        domain = domain_of(self.url.split("/")[2].lower())
        return hashlib.sha256(domain.encode()).digest()[0] % one_in == 0


def labelled_pages(folder: Path) -> Iterator[LabelledPage]:
    labels: dict[str, dict[str, bool]] = defaultdict(dict)
    with gzip.open(folder / "links.tsv.gz", "rt", encoding="utf-8", newline="\n") as lines:
        for page, *href, label in (line.rstrip("\n").split("\t") for line in lines):
            labels[page]["\t".join(href)] = label == "1"
    if (folder / "urls.tsv").exists():
        for name, url in map(str.split, (folder / "urls.tsv").read_text().splitlines()):
            body = gzip.decompress((folder / name).read_bytes())
            yield LabelledPage("news", url, body, labels[name.partition(".")[0]])
        return
    index = {row[0]: row for row in map(str.split, (folder / "index.tsv").read_text().splitlines())}
    with tarfile.open(folder / "pages.tar.xz") as archive:
        for member in archive:
            if file := archive.extractfile(member):
                name, kind, url = index[Path(member.name).stem]
                yield LabelledPage(kind, url, file.read(), labels[name])


def chosen_pages(purpose: str | None) -> list[LabelledPage]:
    """Those that the command line names."""
    parser = argparse.ArgumentParser(description=purpose)
    parser.add_argument("folder", type=Path, help="see labelled_links.py")
    parser.add_argument(
        "--one-in", type=int, default=1, help="takes only the domains set aside, such as 1 in 4"
    )
    options = parser.parse_args()
    return [page for page in labelled_pages(options.folder) if page.is_set_aside(options.one_in)]
