"""A crawl through a real resolver, with dead, slow, failing and moving names, and a DNS outage."""

import argparse
import random
import threading
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from benchmarks import name_servers, nginx
from benchmarks.measure import build_network, job_folder, measure, rows, write_list
from recrawl.settings import Settings

DEFAULTS = Settings.of({}).crawl
WINDOW = 10
# Each kind of name has its share of all names, the zone that it lies in, and its right result.
KINDS = {
    "plain": (0.85, "example", "html"),
    "several addresses": (0.03, "example", "html"),
    "slow": (0.01, "slow.example", "html"),
    "moving": (0.001, "example", "html"),
    "dead": (0.1, "example", "no_such_host"),
    "failing": (0.005, "failing.example", "dns_error"),
    "silent": (0.004, "silent.example", "dns_error"),
}
HTTP = "log_format addresses '$msec $server_addr';"
SERVER = """
access_log access.log addresses buffer=256k flush=1s;
default_type text/html;
if (-f left-$server_addr) { return 404; }
location = /robots.txt { return 404; }
location / { return 200 '<title>$host$uri</title><a href="/0">first</a>'; }
"""


class Names:
    """The busiest address has a fiftieth of the names, and the others follow Zipf's law."""

    def __init__(self, count: int, moving_pages: int) -> None:
        rng = random.Random(0)
        self.shared = [f"127.9.{n // 250}.{n % 250 + 1}" for n in range(count // 100)]
        weights = [1 / (rank + 10) for rank in range(len(self.shared))]
        kinds = [kind for kind, (share, *_) in KINDS.items() for _ in range(round(share * count))]
        rng.shuffle(kinds)
        self.kinds = {f"h{n}.{KINDS[kind][1]}": kind for n, kind in enumerate(kinds)}
        moving = [name for name, kind in self.kinds.items() if kind == "moving"]
        self.moves = {name: (f"127.7.0.{n}", f"127.8.0.{n}") for n, name in enumerate(moving, 1)}
        self.sizes = dict.fromkeys(self.kinds, 1) | dict.fromkeys(moving, moving_pages)
        # A search list with a wildcard would bring every dead name to life.
        self.addresses = {f"*.{name_servers.SEARCH_LIST}": [self.shared[-1]]}
        for (name, kind), address in zip(
            self.kinds.items(), rng.choices(self.shared, weights, k=len(kinds)), strict=True
        ):
            if kind == "moving":
                self.addresses[name] = [self.moves[name][0]]
            elif kind == "several addresses":  # Only the highest answers.
                self.addresses[name] = [f"127.{n}{address[5:]}" for n in (5, 6, 9)]
            elif KINDS[kind][2] == "html":
                self.addresses[name] = [address]

    def bound(self) -> float:
        """What the delays allow for the busiest address or host, or else the waits for retries."""
        requests = Counter[str]()
        for name, own in self.addresses.items():
            requests[own[-1]] += self.sizes.get(name, -1) + 1
        return max(
            max(requests.values()) * DEFAULTS.ip_delay,
            max(self.sizes.values()) * DEFAULTS.delay,
            DEFAULTS.retry_delay * (2**DEFAULTS.retries - 1),
        )


def disturb(servers: name_servers.NameServers, names: Names, folder: Path, outage: float) -> None:
    time.sleep(30)
    servers.stop_resolver()
    time.sleep(outage)
    servers.start_resolver()
    time.sleep(60)
    servers.change(names.addresses | {name: [new] for name, (_, new) in names.moves.items()})
    time.sleep(4 * name_servers.TTL)
    for old, _ in names.moves.values():
        (folder / f"left-{old}").touch()


def busiest_window(folder: Path) -> int:
    """The most requests that any address got within WINDOW seconds."""
    times = defaultdict(list)
    with (folder / "access.log").open() as lines:
        for at, address in map(str.split, lines):
            times[address].append(float(at))
    ordered = map(np.sort, times.values())
    return max(int((np.searchsorted(t, t + WINDOW) - np.arange(len(t))).max()) for t in ordered)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--names", type=int, default=100_000)
    parser.add_argument("--outage", type=float, default=60, help="seconds without the resolver")
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    name_servers.enter_namespace()
    names = Names(options.names, moving_pages=200)
    listening = [*names.shared, *(address for move in names.moves.values() for address in move)]

    with job_folder() as folder, name_servers.NameServers(folder, names.addresses) as servers:
        server = SERVER.replace("left-", f"{folder}/left-")
        with nginx.serving(folder, server, http=HTTP, addresses=listening) as port:
            sizes = names.sizes.items()
            write_list(folder, (f"http://{h}:{port}/{n}" for h, size in sizes for n in range(size)))
            arguments = servers, names, folder, options.outage
            threading.Thread(target=disturb, args=arguments, daemon=True).start()
            command = build_network("--crawl-allow-private", "true", "--workers", options.workers)
            usage = measure(command, folder, memory_cap=4 * 10**9)
        results = rows(folder, "SELECT host, detail, address FROM pages")
        most = busiest_window(folder)

    details = Counter((names.kinds[host], detail) for host, detail, _ in results)
    for (kind, detail), count in sorted(details.items()):
        print(f"{count:8,}  {kind}: {detail}")
    moved = sum(host in names.moves and at == names.moves[host][1] for host, _, at in results)
    print(f"{moved:,} pages came from a host's new address")
    print(f"At most {most} requests to one address in {WINDOW} s, with {DEFAULTS.ip_delay} s each")
    seconds, bound = usage.seconds - options.outage, names.bound()
    print(f"Bound {bound:.0f} s; took {seconds:.0f} s without the outage: {seconds / bound:.2f}")
    print(f"{usage.cpu_seconds:.0f} CPU-seconds; at most {usage.peak_bytes / 1e6:.0f} MB")
    is_right = all(KINDS[kind][2] == detail for kind, detail in details)
    if not (is_right and len(results) == sum(names.sizes.values())):
        raise SystemExit("Some URL has a wrong result, or none")
    # The delay is a mean. Each lane may be a turn early at either end of the window.
    if most > WINDOW / DEFAULTS.ip_delay + 2 * options.workers:
        raise SystemExit("An address was asked too often")
    if seconds > 1.3 * bound:
        raise SystemExit("The crawl was too slow")


if __name__ == "__main__":
    main()
