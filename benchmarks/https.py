"""HTTPS with a new connection for each host: robots.txt and one page, on one core."""

import argparse
import ssl
import sys
from pathlib import Path

from benchmarks import nginx
from benchmarks.measure import build_network, job_folder, measure, rows, write_list
from benchmarks.speed import PEERS

SERVER = """
default_type text/html;
location / { return 200 '<title>$host</title><a href="/about">about</a>'; }
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=20_000)
    parser.add_argument(
        "--bundle",
        type=Path,
        default=ssl.get_default_verify_paths().cafile,
        help="CA certificates, to which the server's is added (default: the system's)",
    )
    options = parser.parse_args()
    urls = [f"https://h{n}.sites.example/" for n in range(options.hosts)]

    with (
        job_folder() as folder,
        nginx.serving(folder, SERVER, tls_names=["*.sites.example"]) as port,
    ):
        bundle, address = folder / "bundle.pem", f"127.0.0.1:{port}"
        bundle.write_bytes(options.bundle.read_bytes() + (folder / "ca.pem").read_bytes())
        print(f"Hosts per CPU-second, with {bundle.read_text().count('BEGIN CERT')} certificates")

        write_list(folder, urls)
        flags = ["--crawl-connect-to", address, "--crawl-ca-file", bundle, "--crawl-delay", 0]
        usage = measure(build_network(*flags), folder, one_core=True)
        [(pages,)] = rows(folder, "SELECT count(*) FROM nodes")
        print(f"{pages / usage.cpu_seconds:6.0f}  recrawl")

        peers = {"pycurl alone": len(urls), "pycurl, loading the bundle for each host": 1}
        for name, hosts_per_handle in peers.items():
            write_list(folder, urls[: 500 * hosts_per_handle])
            command = [sys.executable, PEERS / "bare_tls.py", address, bundle, hosts_per_handle]
            usage = measure(command, folder, one_core=True)
            print(f"{int((folder / 'fetched.txt').read_text()) / usage.cpu_seconds:6.0f}  {name}")


if __name__ == "__main__":
    main()
