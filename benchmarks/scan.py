"""Whether the native scan reads real pages as the parser does, and how much faster."""

import argparse
import gzip
import time
from collections.abc import Callable
from pathlib import Path

from recrawl.web.markup import html
from recrawl.web.robots import AGENT
from tests.tag_soup import compare

_CHARSETS = ("utf-8", None)  # With a header that names one, and without.


def bodies(folder: Path) -> list[bytes]:
    plain = [file.read_bytes() for file in sorted(folder.rglob("*.html"))]
    packed = [gzip.decompress(file.read_bytes()) for file in sorted(folder.rglob("*.html.gz"))]
    if not (plain or packed):
        raise SystemExit(f"{folder} holds no HTML files")
    return plain + packed


def microseconds(read: Callable[[bytes, str, str, bool], object], pages: list[bytes]) -> float:
    started = time.process_time()
    for body in pages:
        read(body, "utf-8", AGENT, False)
    return (time.process_time() - started) / len(pages) * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="with .html or .html.gz files")
    for folder in parser.parse_args().folders:
        pages = bodies(folder)
        # `compare` raises if the two differ.
        declined = sum(not all(compare(body, name) for name in _CHARSETS) for body in pages)
        print(
            f"{folder}: {len(pages):,} pages. The scan declines {declined}, and agrees on the "
            f"others. It takes {microseconds(html.scan, pages):,.0f} µs a page, and the parser "
            f"{microseconds(html.read_tree, pages):,.0f} µs."
        )


if __name__ == "__main__":
    main()
