"""nginx on loopback, for as long as a benchmark runs."""

import os
import shutil
import socket
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import trustme

from tests.driving import free_port

ECHO_MODULE = Path("/usr/lib/nginx/modules/ngx_http_echo_module.so")

_CONFIG = """
{modules}
{user}
daemon off;
master_process off;
pid nginx.pid;
worker_rlimit_nofile 16384;
events {{ worker_connections 16000; }}
http {{
    types {{ text/html html; }}
    log_format times '$msec $request_time $host $request_uri';
    access_log {log};
    log_not_found off;
    keepalive_requests 1000000;
    sendfile on;
    tcp_nopush on;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    {http}
    server {{ {listen} {server} }}
}}
"""


@contextmanager
def serving(
    folder: Path,
    server: str,
    *,
    http: str = "",
    addresses: Sequence[str] = ("127.0.0.1",),
    log: bool = False,
    tls_names: Sequence[str] = (),
) -> Iterator[int]:
    """Yields the port. `server` and `http` are directives for those blocks.

    With `tls_names` it speaks HTTPS, by a certificate for them whose issuer is in `ca.pem`.
    """
    program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if not program:
        raise SystemExit("This needs nginx: apt install nginx-light")
    port = free_port()
    options = "backlog=4096"
    if tls_names:
        authority = trustme.CA()
        authority.cert_pem.write_to_path(str(folder / "ca.pem"))
        certificate = authority.issue_cert(*tls_names).private_key_and_cert_chain_pem
        certificate.write_to_path(str(folder / "server.pem"))
        options += " ssl"
        http += "ssl_certificate server.pem; ssl_certificate_key server.pem; ssl_protocols TLSv1.3;"
    config = _CONFIG.format(
        modules=f"load_module {ECHO_MODULE};" if "echo" in server else "",
        user="user root;" if os.geteuid() == 0 else "",  # A user namespace has no other.
        log="access.log times buffer=256k flush=1s" if log else "off",
        listen=" ".join(f"listen {address}:{port} {options};" for address in addresses),
        http=http,
        server=server,
    )
    (folder / "nginx.conf").write_text(config)
    command = [program, "-p", f"{folder}/", "-c", "nginx.conf", "-e", "stderr"]
    with subprocess.Popen(command) as process:
        try:
            await_listening(addresses[0], port)
            yield port
        finally:
            process.terminate()


def requests_by_host(folder: Path) -> dict[str, list[tuple[float, float]]]:
    """The start and end of each request, read from the access log."""
    requests = defaultdict(list)
    with (folder / "access.log").open() as lines:
        for end, seconds, host, _ in map(str.split, lines):
            requests[host].append((float(end) - float(seconds), float(end)))
    return requests


def rates(folder: Path) -> list[int]:
    """Requests a second while each tenth of the logged ones was made."""
    ends = np.loadtxt(folder / "access.log", usecols=0)
    return [round(len(part) / (part[-1] - part[0])) for part in np.array_split(ends, 10)]


def await_listening(address: str, port: int) -> None:
    for _ in range(1200):  # Thousands of certificates take many seconds to load.
        with socket.socket() as probe:
            if probe.connect_ex((address, port)) == 0:
                return
        time.sleep(0.05)
    raise SystemExit(f"No server has started at {address}:{port}")
