"""An old list whose large hosts have gone over to https: its requests and its time."""

import argparse
import random
import sys
from pathlib import Path

import trustme

from benchmarks import name_servers, nginx
from benchmarks.measure import job_folder, measure, write_list
from benchmarks.shape import zipf_sizes

_LARGE = 10
_WAYS = {
    "https": {"http://{}": "https://{}"},
    "hsts": {"http://{}": "https://{}"},
    "www": {"http://{}": "https://www.{}"},
    "twice": {"http://{}": "https://{}", "https://{}": "https://www.{}"},
}
_HTTP = """
ssl_certificate server.pem; ssl_certificate_key server.pem;
map_hash_max_size 65536; map_hash_bucket_size 128;
map $scheme://$host $onward {{ default ""; {moves} }}
map $scheme://$host $hsts {{ default ""; ~^https://hsts max-age=31536000; }}
"""
_SERVER = r"""
listen 80; listen 443 ssl http2;
default_type text/html;
add_header Strict-Transport-Security $hsts always;
if ($onward) { return 301 $onward$request_uri; }
location = /robots.txt { return 200 'User-agent: *'; }
location ~ ^/(\d+)$ {
    return 200 '<title>$host $1</title><a href="/0">first</a> <a href="http://$host/1$1">on</a>
        <a href="http://https0.example/$1">cited</a>';
}
location / { return 404; }
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("others", nargs="*", type=Path, help="the `luigi` of another install")
    parser.add_argument("--urls", type=int, default=20_000)
    parser.add_argument("--hosts", type=int, default=200)
    parser.add_argument("--largest", type=int, default=300, help="pages of the largest hosts")
    parser.add_argument("--dead", type=float, default=0.05, help="the share that answers 404")
    parser.add_argument("--delay", type=float, default=0.2)
    options = parser.parse_args()
    name_servers.enter_namespace()

    rng, urls, moves, names = random.Random(0), [], [], []
    for number, size in enumerate(zipf_sizes(options.urls, options.hosts, options.largest)):
        way = [*_WAYS][number % len(_WAYS)] if size >= _LARGE else "plain"
        names += [name := f"{way}{number}.example", f"www.{name}"]
        moves += [f"{old} {new};".format(name, name) for old, new in _WAYS.get(way, {}).items()]
        urls += [f"http://{name}/{'gone-' * (rng.random() < options.dead)}{n}" for n in range(size)]
    addresses = {name: [f"127.1.{n // 500}.{n // 2 % 250 + 1}"] for n, name in enumerate(names)}
    own = Path(sys.executable).with_name("luigi")
    tools = {"recrawl": (own, ""), "without shortcuts": (own, "--crawl-shortcuts false")}
    tools |= {str(other): (other.absolute(), "") for other in options.others}

    with job_folder() as served, name_servers.NameServers(served, addresses):
        (authority := trustme.CA()).cert_pem.write_to_path(str(served / "ca.pem"))
        chain = authority.issue_cert(*names).private_key_and_cert_chain_pem
        chain.write_to_path(str(served / "server.pem"))
        flags: list[object] = ["--urls", "urls.txt", "--workdir", "run", "--workers", 2]
        flags += ["--crawl-allow-private", "true", "--crawl-ca-file", served / "ca.pem"]
        flags += ["--network-identity", "page", "--crawl-delay", options.delay]
        networks = []
        print(f"{len(urls):,} URLs on {len(names) // 2:,} hosts")
        for tool, (program, more) in tools.items():
            (served / "access.log").write_text("")
            http = _HTTP.format(moves=" ".join(moves))
            with job_folder() as folder, nginx.serving(served, _SERVER, http=http, log=True):
                write_list(folder, urls)
                command = [program, "--module", "pipeline", "BuildNetwork", *flags, *more.split()]
                seconds = measure(command, folder).seconds
                networks.append((folder / "run/network.rcg").read_bytes())
            requests = sum(map(len, nginx.requests_by_host(served).values()))
            print(f"{seconds:6.1f} s, {requests / len(urls):.3f} requests for each URL: {tool}")
    if networks[0] != networks[1]:
        raise SystemExit("The shortcuts have changed the network")
    print("The shortcuts leave the network's bytes the same.")


if __name__ == "__main__":
    main()
