"""How long hosts go unvisited when one of two workers dies or freezes, with default settings."""

import os
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path

from benchmarks import nginx
from benchmarks.measure import BIN, build_network, job_folder, rows, write_list
from tests.driving import free_port

SERVER = "default_type text/html; location / { return 200 '$host <a href=/0>home</a>'; }"
URLS = [f"http://h{host}.example/{n}" for host in range(20) for n in range(60)]
_CONFIG = Path(__file__).parents[1] / "luigi.cfg"


@contextmanager
def running(command: Sequence[object], folder: Path) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(
        list(map(str, command)),
        cwd=folder,
        env=os.environ | {"LUIGI_CONFIG_PATH": str(_CONFIG)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def crawl_with(fault: signal.Signals, folder: Path) -> None:
    scheduler = free_port()
    luigid = [BIN / "luigid", "--address", "127.0.0.1", "--port", scheduler]
    with (
        nginx.serving(folder, SERVER, log=True) as port,
        running([*luigid, "--state-path", "luigid.state"], folder),
    ):
        nginx.await_listening("127.0.0.1", scheduler)
        command = build_network("--crawl-connect-to", f"127.0.0.1:{port}")
        command += ["--scheduler-url", f"http://127.0.0.1:{scheduler}"]
        with running(command, folder) as survivor, running(command, folder) as victim:
            time.sleep(20)
            os.killpg(victim.pid, fault)
            if code := survivor.wait(timeout=400):
                raise SystemExit(f"The other worker ended with {code}")


def main() -> None:
    for fault in (signal.SIGKILL, signal.SIGSTOP):
        with job_folder() as folder:
            write_list(folder, URLS)
            crawl_with(fault, folder)
            hosts = nginx.requests_by_host(folder).values()
            gaps = [b[0] - a[1] for host in hosts for a, b in pairwise(host)]
            [(nodes,)] = rows(folder, "SELECT count(*) FROM nodes")
        print(
            f"{fault.name}: {nodes:,} nodes for {len(URLS):,} URLs. "
            f"Gaps on a host: {min(gaps):.3f} to {max(gaps):.1f} s"
        )


if __name__ == "__main__":
    main()
