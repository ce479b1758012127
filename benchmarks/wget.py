"""GNU wget's WARC files of a real site on loopback, against our own crawl of the same site."""

import argparse
import shutil
from pathlib import Path

from benchmarks import nginx
from benchmarks.measure import (
    build_network,
    html_paths,
    job_folder,
    luigi,
    measure,
    rows,
    write_list,
)

_EDGES = """
    SELECT a.url, b.url FROM edges JOIN nodes AS a ON a.id = source JOIN nodes AS b ON b.id = target
"""
_WGET = ["wget", "--no-config", "--no-proxy", "-q", "-r", "-l", "inf", "-p", "--delete-after"]
_WAYS = {
    "plain": ["--warc-cdx"],
    "gzip": ["--compression=gzip", "--no-warc-compression"],  # nginx then sends chunks.
    "revisits": ["--warc-dedup=plain.cdx"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("site", type=Path, help="a folder whose index.html leads to all its pages")
    site = parser.parse_args().site.resolve()
    with job_folder() as folder, nginx.serving(folder, f'root "{site}"; gzip on;') as port:
        origin = f"http://127.0.0.1:{port}"
        write_list(folder, (origin + path for path in html_paths(site)))
        measure(
            build_network("--crawl-delay", 0, "--crawl-connect-to", f"127.0.0.1:{port}"), folder
        )
        crawled = set(rows(folder, _EDGES))
        print(f"crawl     {len(crawled):,} edges")
        for way, flags in _WAYS.items():
            # 8: some link was dead.
            measure(
                [*_WGET, f"--warc-file={way}", *flags, f"{origin}/index.html"], folder, codes=(0, 8)
            )
            shutil.rmtree(folder / "run")
            files = "[pr]*.warc.gz" if way == "revisits" else f"{way}.warc*"
            measure(luigi("BuildNetwork", "--archives", files, "--network-identity", "url"), folder)
            found = set(rows(folder, _EDGES))
            [(revisits,)] = rows(folder, "SELECT count_if(revisit AND fate = 'kept') FROM captures")
            print(
                f"{way:9} {len(found):,} edges, {len(crawled - found)} missing and "
                f"{len(found - crawled)} extra, with {revisits:,} revisits"
            )
            if found != crawled:
                raise SystemExit(f"The networks differ: {sorted(found ^ crawled)[:5]}")


if __name__ == "__main__":
    main()
