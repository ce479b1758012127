"""How near each identity comes to the true network of a generated old list."""

import argparse
import gzip
import re
from collections import Counter
from contextlib import closing
from pathlib import Path

from benchmarks.measure import job_folder
from tests.driving import Job
from tests.simulated.old_web import TEMPLATES, OldWeb
from tests.simulated.server import Web

_WAYS = {
    "url": {},
    "url, merged": {"network_redirects": "merge"},
    "page, no checks": {"network_identity": "page", "checks": "off"},
    "page": {"network_identity": "page", "checks": "auto"},
}
_OWN = re.compile(r"<title.*?</title>|<base\b[^>]*>|<link[^>]*canonical[^>]*>", re.I | re.S)


def frame_of(file: Path) -> str:
    """A real page with all its text, links and scripts, around a generated title and content."""
    html = _OWN.sub("", gzip.decompress(file.read_bytes()).decode()).replace("$", "&#36;")
    html = re.sub(r"(?i)http-equiv|</body>|</html>", "", html)
    # Its links stay, but lead to no page of the generated web.
    html = re.sub(
        r"""(?i)(<(?:a|area|iframe)\s[^>]*?\b(?:href|src)=["']?)""", r"\1//far.example/", html
    )
    return f"<!doctype html><title>$title</title>$head$menu<main>$main</main><!-- $token -->{html}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[101, 102, 103, 104, 105])
    parser.add_argument("--sites", type=int, default=120)
    parser.add_argument("--templates", type=Path, default=TEMPLATES)
    parser.add_argument("--frames", type=Path, help="a folder of real pages, as *.html.gz")
    options = parser.parse_args()
    frames = options.frames and [*map(frame_of, sorted(options.frames.glob("*.html.gz")))]

    totals: dict[str, Counter[str]] = {way: Counter() for way in _WAYS}
    for seed in options.seeds:
        old = OldWeb(seed, options.sites, options.templates, frames)
        with closing(Web()) as web, job_folder() as folder:
            old.serve_on(web)
            job = Job(folder, web).write_list(old.listed)
            for way, settings in _WAYS.items():
                result = job.luigi("--workers", 2, retries=0, **settings)
                if result.returncode:
                    raise SystemExit(result.stderr)
                score = old.score(*job.network())
                totals[way].update(
                    score._replace(false_nodes=len(score.false_nodes), lost=0)._asdict()
                )
        print(f"Seed {seed}: {len(score.false_nodes)} false nodes, and lost: {score.lost}")

    print(f"{totals['page']['pages']:,} true pages and {totals['page']['edges']:,} true edges")
    print(f"{'':16} {'pages':>8} {'edges':>8} {'false or double nodes':>22} {'false edges':>12}")
    for way, n in totals.items():
        false_edges = n["false_edges"] / (n["false_edges"] + n["found_edges"])
        print(
            f"{way:16} {n['found_pages'] / n['pages']:8.2%} {n['found_edges'] / n['edges']:8.2%} "
            f"{n['false_nodes'] / n['nodes']:22.2%} {false_edges:12.2%}"
        )


if __name__ == "__main__":
    main()
