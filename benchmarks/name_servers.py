"""A real resolver for the names below `example`, in a network that has only loopback.

The system asks unbound, and unbound asks nsd. Three zones are in trouble: the answers for
`slow.example` come late, the server of `failing.example` is down, and that of `silent.example`
never answers.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

TTL = 5
SEARCH_LIST = "corp.example"
_RESOLVER, _AUTHORITY, _SLOW, _SILENT = (f"127.0.0.{n}" for n in (53, 54, 55, 56))
_LATENESS = 1.5
_OUTSIDE = "RECRAWL_BENCHMARK_OUTER_NAMESPACES"

_NSD = f"""
server:
    ip-address: {_AUTHORITY}
    username: ""
    zonesdir: "."
    database: ""
    pidfile: ""
    zonelistfile: "zone.list"
    xfrdfile: ""
    xfrdir: "."
    rrl-ratelimit: 0
remote-control:
    control-enable: no
zone:
    name: example
    zonefile: example.zone
"""
_UNBOUND = f"""
server:
    interface: {_RESOLVER}
    username: ""
    chroot: ""
    directory: "."
    pidfile: ""
    do-ip6: no
    do-not-query-localhost: no
    module-config: iterator
    outgoing-range: 4096
    num-queries-per-thread: 2048
    use-syslog: no
"""
_STUBS = {
    "example": _AUTHORITY,
    "slow.example": _SLOW,
    "failing.example": "127.0.0.57",
    "silent.example": _SILENT,
}


def enter_namespace() -> None:
    """Starts this command anew in a network and a mount namespace of its own."""
    spaces = [str(Path("/proc/self/ns", kind).readlink()) for kind in ("net", "mnt")]
    if _OUTSIDE not in os.environ:
        os.environ[_OUTSIDE] = " ".join(spaces)
        os.execvp("unshare", ["unshare", "-rnm", sys.executable, *sys.orig_argv[1:]])
    assert set(spaces).isdisjoint(os.environ[_OUTSIDE].split())
    subprocess.run([_program("ip"), "link", "set", "lo", "up"], check=True)


def _program(name: str) -> str:
    if program := shutil.which(name) or shutil.which(name, path="/usr/sbin:/sbin"):
        return program
    raise SystemExit(f"This needs {name}: apt install unbound nsd iproute2")


class NameServers(ExitStack):
    def __init__(self, folder: Path, addresses: Mapping[str, Sequence[str]]) -> None:
        super().__init__()
        self._folder = folder
        self._write_zone(addresses)
        stubs = (f"stub-zone:\n name: {zone}\n stub-addr: {at}\n" for zone, at in _STUBS.items())
        (folder / "nsd.conf").write_text(_NSD)
        (folder / "unbound.conf").write_text(_UNBOUND + "".join(stubs))
        (folder / "resolv.conf").write_text(f"nameserver {_RESOLVER}\nsearch {SEARCH_LIST}\n")
        subprocess.run(["mount", "--bind", folder / "resolv.conf", "/etc/resolv.conf"], check=True)
        self._nsd = self._start("nsd")
        _await_answer(_AUTHORITY)
        self._listen(_SILENT)
        threading.Thread(target=_relay, args=(self._listen(_SLOW),), daemon=True).start()
        self.start_resolver()

    def start_resolver(self) -> None:
        self._unbound = self._start("unbound")
        _await_answer(_RESOLVER)

    def stop_resolver(self) -> None:
        self._unbound.terminate()
        self._unbound.wait()

    def change(self, addresses: Mapping[str, Sequence[str]]) -> None:
        self._write_zone(addresses)
        self._nsd.send_signal(signal.SIGHUP)

    def _write_zone(self, addresses: Mapping[str, Iterable[str]]) -> None:
        with (self._folder / "example.zone").open("w") as zone:
            zone.write(f"$TTL {TTL}\n@ SOA ns admin {int(time.time())} 60 60 60 {TTL}\n@ NS ns\n")
            zone.write(f"ns A {_AUTHORITY}\n")
            zone.writelines(f"{name}. A {at}\n" for name, own in addresses.items() for at in own)

    def _start(self, name: str) -> "subprocess.Popen[bytes]":
        log = self.enter_context((self._folder / f"{name}.log").open("a"))
        command = [_program(name), "-d", "-c", str(self._folder / f"{name}.conf")]
        process = subprocess.Popen(command, cwd=self._folder, stdout=log, stderr=log)
        self.enter_context(process)
        self.callback(process.terminate)
        return process

    def _listen(self, address: str) -> socket.socket:
        server = self.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        server.bind((address, 53))
        return server


def _ask(address: str, question: bytes) -> bytes:
    with socket.socket(type=socket.SOCK_DGRAM) as client:
        client.settimeout(1)
        client.connect((address, 53))
        client.send(question)
        return client.recv(4096)


def _await_answer(address: str) -> None:
    question = bytes([0, 1, 1, 0, 0, 1, *[0] * 6]) + b"\7example\0\0\6\0\1"  # For its SOA.
    for _ in range(100):
        with suppress(OSError):
            _ask(address, question)
            return
        time.sleep(0.1)
    raise SystemExit(f"No name server has started at {address}")


def _relay(server: socket.socket) -> None:
    with suppress(OSError):
        while True:
            question, client = server.recvfrom(4096)
            threading.Timer(_LATENESS, server.sendto, (_ask(_AUTHORITY, question), client)).start()
