"""A whole manual discovered from its index, and focused crawls of two beside a plain one."""

import argparse
import random
import shutil
from pathlib import Path

from benchmarks import nginx
from benchmarks.measure import build_network, html_paths, job_folder, measure, rows, write_list

_HOSTS = ("one.example", "two.example")
_EXAMPLES = 30
# Every page of each manual gets a link to the other's index.
_SERVER = """
root $site;
sub_filter '</body>' '<a href="http://$other/index.html">See also</a></body>';
"""


def crawl(folder: Path, port: int, starts: tuple[str, ...], *flags: object) -> list[str]:
    """The URLs that answered with a page."""
    shutil.rmtree(folder / "run", ignore_errors=True)
    write_list(folder, (f"http://{host}/index.html" for host in starts))
    given = ["--crawl-connect-to", f"127.0.0.1:{port}", "--crawl-delay", 0]
    measure(build_network(*given, "--crawl-depth", "unlimited", *flags), folder)
    return [url for (url,) in rows(folder, "SELECT url FROM pages WHERE detail = 'html'")]


def copy_examples(folder: Path, sites: dict[str, Path]) -> set[str]:
    """Copies the pages into a folder for each host, and returns their URLs."""
    urls = set()
    for host, site in sites.items():
        (folder / host).mkdir()
        for number, path in enumerate(random.Random(0).sample(html_paths(site), _EXAMPLES)):
            shutil.copyfile(f"{site}{path}", folder / host / f"{number}.html")
            urls.add(f"http://{host}{path}")
    return urls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sites", type=Path, nargs=2, help="folders of HTML with an index.html")
    parser.add_argument("--budget", type=int, default=400)
    options = parser.parse_args()
    sites = dict(zip(_HOSTS, (site.resolve() for site in options.sites), strict=True))
    roots = " ".join(f'{host} "{site}";' for host, site in sites.items())
    one, two = _HOSTS
    http = f"map $host $site {{ {roots} }} map $host $other {{ {one} {two}; {two} {one}; }}"

    with job_folder() as folder, nginx.serving(folder, _SERVER, http=http) as port:
        files = {f"http://{one}{path}" for path in html_paths(sites[one])}
        found = set(crawl(folder, port, (one,), "--crawl-scope", "host"))
        print(
            f"From the index: {len(found & files):,} of {len(files):,}, {len(found - files)} more"
        )

        examples = copy_examples(folder, sites)
        budget = ["--crawl-scope", "domain", "--crawl-max-pages", options.budget]
        plain = crawl(folder, port, _HOSTS, *budget)
        for topic, other in (_HOSTS, _HOSTS[::-1]):
            focus = ["--focus-on-topic", topic, "--focus-off-topic", other]
            for name, urls in (
                ("breadth first", plain),
                ("focused", crawl(folder, port, _HOSTS, *budget, *focus)),
            ):
                counted = set(urls) - examples
                share = sum(topic in url for url in counted) / len(counted)
                print(f"Topic {sites[topic]}, {name}: {share:.1%} of {len(counted)} pages")


if __name__ == "__main__":
    main()
