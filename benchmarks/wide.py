"""Pages per CPU-second on a wide list: thousands of HTTPS sites with a few real pages each.

Every site has a name, an address and a certificate of its own, and half are listed under http.
"""

import argparse
import os
import random
import ssl
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import trustme

from benchmarks import name_servers, nginx, speed
from benchmarks.measure import Usage, job_folder, measure, write_list

_MOST_PAGES = 6
_HTTP = """
server_names_hash_max_size 131072;
ssl_protocols TLSv1.2 TLSv1.3;
log_format handshakes '$scheme://$host$request_uri $connection_requests $ssl_session_reused';
access_log requests.log handshakes buffer=256k flush=1s;
server { listen 80 backlog=4096; return 301 https://$host$request_uri; }
"""
_SITE = r"""
server {{
    listen 443 ssl http2; server_name {0}; {1}
    ssl_certificate certificates/{0}; ssl_certificate_key certificates/{0};
    location = /robots.txt {{ return 200 'User-agent: *\nDisallow: /wp-admin/\n'; }}
}}
"""
_OTHERS = "listen 443 ssl http2 backlog=4096 default_server; ssl_reject_handshake on;"


@contextmanager
def wide_web(folder: Path, pages: Path, sites: int) -> Iterator[list[str]]:
    """Yields the list. The trusted certificates are in `bundle.pem`."""
    rng, site = random.Random(0), speed.real_pages(pages, folder)
    addresses = {f"site{n}.example": [f"127.1.{n // 250}.{n % 250 + 1}"] for n in range(sites)}
    issuer = (root := trustme.CA()).create_child_ca()
    (folder / "certificates").mkdir()
    for name in addresses:
        chain = issuer.issue_cert(name).private_key_and_cert_chain_pem
        chain.write_to_path(str(folder / "certificates" / name))
    system = Path(ssl.get_default_verify_paths().cafile).read_bytes()
    (folder / "bundle.pem").write_bytes(system + root.cert_pem.bytes())
    http = _HTTP + "".join(_SITE.format(name, site.directives) for name in addresses)
    with (
        name_servers.NameServers(folder, addresses),
        nginx.serving(folder, _OTHERS, http=http, log=True),
    ):
        yield [
            f"{'https' if number % 2 else 'http'}://{name}{path}"
            for number, name in enumerate(addresses)
            for path in rng.sample(site.paths[1:], rng.randint(1, _MOST_PAGES))
        ]


def commands(bundle: Path, others: list[Path]) -> dict[str, list[object]]:
    """wget2 has no delay for each host, and so gets none. Scrapy checks no certificate."""
    flags: list[object] = ["--module", "pipeline", "BuildNetwork", "--urls", "urls.txt"]
    flags += ["--workdir", "run", "--crawl-allow-private", "true", "--crawl-ca-file", bundle]
    # It slows down on a long list, and Debian's build crashes on these pages over HTTP/2.
    wget2: list[object] = ["xargs", "-a", "urls.txt", "-n", 500, "wget2", "--no-config", "-r"]
    wget2 += [*speed.QUICKEST_WGET2, *speed.ONLY_LISTED, "--ca-certificate", bundle]
    wget2 += ["--no-ocsp", "--no-hpkp", "--no-hsts", "--no-http2"]
    return {
        "recrawl": [Path(sys.executable).with_name("luigi"), *flags],
        "scrapy": [sys.executable, speed.PEERS / "scrapy_links.py", "--delay", 1],
        "wget2": wget2,
    } | {str(other): [other.absolute(), *flags] for other in others}


def run(command: list[object], urls: list[str], log: Path) -> tuple[Usage, str]:
    """Fails unless the tool has requested every page. The text tells what the server saw."""
    log.write_text("")
    with job_folder() as folder:
        write_list(folder, urls)
        usage = measure(command, folder, one_core=True, codes=(0, 123))  # 123: a link was dead.
    time.sleep(1.1)  # nginx writes its log once a second.
    requests = [line.split() for line in log.read_text().splitlines()]
    wanted = {url.replace("http:", "https:") for url in urls}
    if missed := wanted - {url for url, *_ in requests}:
        raise SystemExit(f"{command[0]} has missed {len(missed):,} pages, such as {min(missed)}")
    handshakes = [reused for _, number, reused in requests if number == "1" and reused != "-"]
    counts = len(requests), len(handshakes), handshakes.count("r")
    return usage, "{:,} requests, {:,} handshakes, {:,} resumed".format(*counts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path, help="a folder of real pages, as *.html.gz")
    parser.add_argument("--sites", type=int, default=3000)
    parser.add_argument("--tools", nargs="*", default=["recrawl", "scrapy", "wget2"])
    parser.add_argument("--others", nargs="+", type=Path, default=[], help="other installs' luigi")
    parser.add_argument("--runs", type=int, default=3, help="the median one is reported")
    options = parser.parse_args()
    name_servers.enter_namespace()  # Real pages link to real hosts, which no tool must reach.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

    with job_folder() as served, wide_web(served, options.pages, options.sites) as urls:
        known = commands(served / "bundle.pem", options.others)
        results: dict[str, list[tuple[Usage, str]]] = {}
        for tool in [*options.tools, *map(str, options.others)] * options.runs:
            results.setdefault(tool, []).append(run(known[tool], urls, served / "requests.log"))

    print(f"{len(urls):,} pages\n{'':8} {'seconds':>8} {'CPU s':>7} {'pages/CPU s':>12}")
    for tool, runs in results.items():
        (seconds, cpu, *_), seen = sorted(runs, key=lambda run: run[0].cpu_seconds)[len(runs) // 2]
        print(f"{tool:8} {seconds:8.1f} {cpu:7.1f} {len(urls) / cpu:12,.0f}  {seen}")


if __name__ == "__main__":
    main()
