"""Servers that can do only so much: what arrives, how much they refuse, and how long it takes.

Each tool gets one list of all the servers, and a set of those of its own. They mostly wait, and so
run at the same time. The names are in a hosts file, in a network that has only loopback.
"""

import argparse
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

from benchmarks import name_servers, nginx
from benchmarks.measure import build_network, job_folder, rows, write_list


class Server(NamedTuple):
    hosts: list[str]
    pages: int
    per_second: float
    """What it allows, or what crawl.ip_delay does."""
    limit: str = ""
    seconds: float = 0.02
    workers: int = 256
    addresses: int = 1
    has_plain_robots: bool = False


def sites(name: str, count: int) -> list[str]:
    return [f"{name}{n}.example" for n in range(count)]


SERVERS = {
    "platform, limit_req": Server(
        [f"u{n}.blogs.example" for n in range(100)],
        pages=4,
        per_second=2,
        limit="limit_req zone=slow burst=5 nodelay; limit_req_status 429;",
        addresses=20,
    ),
    "shared, limit_req": Server(sites("r", 300), 2, 4, "limit_req zone=fast burst=5 nodelay;"),
    "shared, limit_conn": Server(sites("c", 300), 2, 5, "limit_conn open 5;", seconds=1),
    "slow back end": Server(sites("s", 300), 2, 2.9, "", 2 / 2.9, 2, has_plain_robots=True),
    "CDN": Server(sites("n", 700), 2, 10, seconds=0.2),
}
HTTP = """
log_format answers '$msec $status $host$request_uri';
limit_req_zone all zone=slow:1m rate=2r/s;
limit_req_zone all zone=fast:1m rate=4r/s;
limit_conn_zone all zone=open:1m;
"""
SCRAPY = [sys.executable, Path(__file__).with_name("peers") / "scrapy_links.py"]
TOOLS = {
    "recrawl": build_network("--workers", 2, "--crawl-allow-private", "true"),
    "Scrapy": [*SCRAPY, "--autothrottle", "host"],
    "Scrapy by address": [*SCRAPY, "--autothrottle", "address"],
}


class BackEnd(ThreadingHTTPServer):
    """Its workers take the requests in order, and finish the abandoned ones too."""

    request_queue_size = 1024

    def __init__(self, model: Server) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.most_waiting = self._waiting = 0
        self._seconds, self._workers = model.seconds, ThreadPoolExecutor(model.workers)
        self._lock = threading.Lock()

    def work(self) -> None:
        with self._lock:
            self._waiting += 1
            self.most_waiting = max(self.most_waiting, self._waiting)
        self._workers.submit(time.sleep, self._seconds).result()
        with self._lock:
            self._waiting -= 1

    def server_close(self) -> None:
        self._workers.shutdown(cancel_futures=True)
        super().server_close()


class _Handler(BaseHTTPRequestHandler):
    server: BackEnd

    def do_GET(self) -> None:
        self.server.work()
        status = 404 if self.path == "/robots.txt" else 200
        title = (self.headers["Host"] + self.path).upper()
        with suppress(OSError):
            head = f"HTTP/1.0 {status} X\r\nContent-Type: text/html\r\n\r\n"
            self.wfile.write(f"{head}<title>{title}</title><a href=/0>first</a>".encode())


def addresses_of(name: str) -> list[str]:
    return [f"127.9.{[*SERVERS].index(name)}.{n + 1}" for n in range(SERVERS[name].addresses)]


@contextmanager
def serving(name: str, folder: Path) -> Iterator[tuple[BackEnd, list[str]]]:
    model = SERVERS[name]
    folder.mkdir(parents=True)
    with BackEnd(model) as back_end:
        threading.Thread(target=back_end.serve_forever, daemon=True).start()
        server = f"""
            access_log access.log answers; error_log /dev/null; {model.limit}
            {"location = /robots.txt { return 404; }" * model.has_plain_robots}
            location / {{
                proxy_pass http://127.0.0.1:{back_end.server_port}; proxy_set_header Host $host;
            }}
        """
        with nginx.serving(folder, server, http=HTTP, addresses=addresses_of(name)) as port:
            urls = [f"http://{h}:{port}/{n}" for h in model.hosts for n in range(model.pages)]
            yield back_end, urls
        back_end.shutdown()


def report(tool: str, name: str, log: Path, back_end: BackEnd) -> bool:
    """Prints a line from the server's log, and returns whether the tool has done well."""
    model, lines = SERVERS[name], [line.split() for line in log.read_text().splitlines()]
    arrived = len({url for _, status, url in lines if status == "200"})
    refused = sum(status not in ("200", "404") for _, status, _ in lines) / len(lines)
    seconds = float(lines[-1][0]) - float(lines[0][0])
    allowed = len(model.hosts) * (model.pages + (not model.has_plain_robots)) / model.per_second
    listed = len(model.hosts) * model.pages
    print(
        f"{tool:18} {name:20} {arrived:5}/{listed:<5} {refused:7.1%} {back_end.most_waiting:7} "
        f"{seconds:7.0f} {seconds / allowed:9.2f}"
    )
    is_gentle = refused < 0.1 and back_end.most_waiting <= 10
    return arrived == listed and is_gentle and seconds <= 1.3 * allowed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=[*TOOLS])
    parser.add_argument("--limit", type=float, default=900, help="seconds until a tool is stopped")
    options = parser.parse_args()
    name_servers.enter_namespace()

    with job_folder() as top, ExitStack() as stack:
        with (top / "hosts").open("w") as hosts:
            for name, model in SERVERS.items():
                for n, host in enumerate(model.hosts):
                    hosts.write(f"{addresses_of(name)[n % model.addresses]} {host}\n")
        subprocess.run(["mount", "--bind", top / "hosts", "/etc/hosts"], check=True)
        back_ends = {}
        for tool in options.tools:
            listed = []
            for name in SERVERS:
                back_ends[tool, name], urls = stack.enter_context(serving(name, top / tool / name))
                listed += urls
            write_list(top / tool, listed)

        def run(tool: str) -> float:
            command, started = [*map(str, ("timeout", options.limit, *TOOLS[tool]))], time.time()
            subprocess.run(command, cwd=top / tool, env={}, capture_output=True)
            return time.time() - started

        with ThreadPoolExecutor(len(TOOLS)) as pool:
            for tool, seconds in zip(options.tools, pool.map(run, options.tools), strict=True):
                print(f"{tool}: the whole command took {seconds:.0f} s")
        print(f"{'':39} {'Pages':>11} Refused Waiting Seconds / allowed")
        is_good = {
            (tool, name): report(tool, name, top / tool / name / "access.log", back_end)
            for (tool, name), back_end in back_ends.items()
        }
        if "recrawl" in options.tools:
            lost = rows(top / "recrawl", "FROM pages WHERE detail <> 'html'")
            if lost or not all(is_good["recrawl", name] for name in SERVERS):
                raise SystemExit("recrawl has lost a page, pressed a server, or been too slow")


if __name__ == "__main__":
    main()
