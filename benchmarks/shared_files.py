"""Two workers under luigid, each with its own client of MooseFS. One of them is killed.

It runs in a network namespace, on a veth address, since MooseFS refuses to serve on loopback.
"""

import os
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path

from benchmarks import nginx
from benchmarks.measure import BIN, build_network, job_folder, measure, write_list
from benchmarks.name_servers import enter_namespace
from benchmarks.takeover import running
from tests.driving import free_port, wait_until

ADDRESS = "10.9.0.1"
SERVER = "default_type text/html; location / { return 200 '$host$uri <a href=/0>home</a>'; }"
URLS = [f"http://h{host}.example/{n}" for host in range(20) for n in range(40)]
_AS_ROOT = "WORKING_USER = root\nWORKING_GROUP = root\n"  # The namespace has no other user.
# These are the options that the manual asks for: no client may keep a name for over a second.
_CACHES = "mfsattrcacheto=1,mfsentrycacheto=1,mfsdirentrycacheto=1,mfsnegentrycacheto=0"


def serve_files(folder: Path, stack: ExitStack) -> None:
    for words in (
        "link add one type veth peer name other",
        f"address add {ADDRESS}/24 dev one",
        "link set one up",
        "link set other up",
    ):
        subprocess.run(["ip", *words.split()], check=True)
    for name in ("master", "chunkserver", "chunks"):
        (folder / name).mkdir()
    (folder / "master/metadata.mfs").write_text("MFSM NEW")
    (folder / "exports").write_text("* / rw,alldirs,admin,maproot=0:0\n")
    (folder / "disks").write_text(f"{folder / 'chunks'}\n")
    for name, own in (
        ("master", f"EXPORTS_FILENAME = {folder / 'exports'}"),
        ("chunkserver", f"HDD_CONF_FILENAME = {folder / 'disks'}\nMASTER_HOST = {ADDRESS}"),
    ):
        config = folder / f"{name}.cfg"
        config.write_text(f"{_AS_ROOT}DATA_PATH = {folder / name}\n{own}\n")
        stack.enter_context(running([f"mfs{name}", "-f", "-c", config], folder))
        nginx.await_listening(ADDRESS, 9421 if name == "master" else 9422)


def on_a_machine(command: list[object], shared: Path) -> list[object]:
    """Runs the command with a client of its own, which dies with it."""
    mount = f'mfsmount -f -H {ADDRESS} -o {_CACHES} "$0" & '
    enter = 'until mountpoint -q "$0"; do sleep 0.1; done; cd "$0" && exec "$@"'
    return ["unshare", "-m", "sh", "-c", mount + enter, shared, *command]


def main() -> None:
    if not shutil.which("mfsmaster"):
        raise SystemExit("This needs: apt install moosefs-{master,chunkserver,client} iproute2")
    enter_namespace()
    with job_folder() as folder, ExitStack() as stack:
        serve_files(folder, stack)
        (shared := folder / "shared").mkdir()
        write_list(folder, URLS)

        def completed(*command: object) -> None:
            with running(on_a_machine([*command], shared), folder) as process:
                if code := process.wait(timeout=300):
                    raise SystemExit(f"{command} ended with {code}")

        completed("cp", folder / "urls.txt", ".")
        port, scheduler = stack.enter_context(nginx.serving(folder, SERVER, log=True)), free_port()
        luigid = [BIN / "luigid", "--address", "127.0.0.1", "--port", scheduler]
        stack.enter_context(running([*luigid, "--state-path", "luigid.state"], folder))
        nginx.await_listening("127.0.0.1", scheduler)
        alone = build_network("--crawl-connect-to", f"127.0.0.1:{port}")
        together = [*alone, "--scheduler-url", f"http://127.0.0.1:{scheduler}"]

        def requests() -> int:
            return sum(map(len, nginx.requests_by_host(folder).values()))

        started, worker = time.monotonic(), on_a_machine(together, shared)
        with running(worker, folder) as survivor, running(worker, folder) as victim:
            wait_until(lambda: requests() > len(URLS) / 3)
            completed("sh", "-c", "ls run/checkpoints/rounds/*/lane-1.taken")  # Both are crawling.
            os.killpg(victim.pid, signal.SIGKILL)
            if code := survivor.wait(timeout=300):
                raise SystemExit(f"The other worker ended with {code}")
        seconds, repeated = time.monotonic() - started, requests() - len(URLS) - 20
        hosts = nginx.requests_by_host(folder).values()
        gap = min(b[0] - a[1] for host in hosts for a, b in pairwise(host))
        completed("cp", "run/network.rcg", folder)
        measure([*alone, "--crawl-delay", 0], folder)
        if (folder / "network.rcg").read_bytes() != (folder / "run/network.rcg").read_bytes():
            raise SystemExit("The file differs from that of one worker on a local disk")
    print(
        f"The same file as from one worker on a local disk, after {seconds:.0f} s. "
        f"{repeated} requests were repeated, and the shortest gap on a host was {gap:.3f} s."
    )


if __name__ == "__main__":
    main()
