"""Types the tutorial's commands into one shell, and compares what they print with the page.

Each `sh` block is run. The `text` block after it is its output, and without one it prints nothing.
"""

import os
import re
import shutil
import signal
import socket
import socketserver
import subprocess
import threading
from contextlib import closing, suppress
from itertools import pairwise

import pytest

from tests.driving import BIN, ROOT, finish, free_port, wait_until

PAGES_BEFORE_THE_KILL = 5

VARYING = [
    (r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC(, .* ago)?", "TIME"),
    (r"[\d.,]+ pages/s", "RATE"),
    (r"^Time left .*", "Time left"),
    (r"\d+ URLs left, at least .*", "URLs left"),  # A request in flight is not counted.
    (r"^ *\d+%  \d+/\d+  .*\n", ""),  # Without a terminal, these lines replace the progress bar.
    (r"^bash: .* Killed .*\n", ""),  # The shell says so whenever it notices.
    (r"^Matplotlib is building the font cache.*\n", ""),  # Only if that takes five seconds.
]


def masked(output):
    for pattern, mask in VARYING:
        output = re.sub(pattern, mask, output, flags=re.M)
    return output


def steps():
    """Each block of commands, with the output that the page shows for it."""
    blocks = re.findall(
        r"^```(\w*)\n(.*?)^```", (ROOT / "docs/tutorial.md").read_text(), re.S | re.M
    )
    for (language, commands), (following, shown) in pairwise([*blocks, (None, None)]):
        if language == "sh":
            yield commands, shown if following == "text" else ""
        else:
            assert language == "text"
            assert following != "text", "This output belongs to no command"


class Shell:
    """A reader's bash, in a stand-in for a clone that has its environment installed."""

    def __init__(self, home):
        self._home = home
        clone = home / "recrawl"
        (clone / ".venv").mkdir(parents=True)
        (clone / ".venv/bin").symlink_to(BIN)
        for name in ("Makefile", "luigi.cfg"):
            shutil.copy(ROOT / name, clone)
        environment = {k: v for k, v in os.environ.items() if not re.match("LUIGI|MAKE|MFLAGS", k)}
        self._bash = subprocess.Popen(
            ["bash"],
            cwd=clone,
            env=environment | {"HOME": str(home)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.run('make() { command make --old-file=.venv/synced "$@"; }')

    def run(self, commands):
        """What the commands print, with the paths that the page's reader would see."""
        file = self._home / "output"
        script = f"{{ {commands}\n}} < /dev/null > ~/output 2>&1; echo $?"
        print(script, file=self._bash.stdin, flush=True)
        status, output = self._bash.stdout.readline(), file.read_text()
        assert status == "0\n", commands + output
        output = output.replace(str(self._home), "/home/you")
        return output.replace(f"{ROOT}/recrawl/", "/home/you/recrawl/recrawl/")

    def wait_for_status(self, words):
        wait_until(lambda: words in self.run("recrawl status --workdir run || true"), pause=0.5)

    def close(self):
        os.killpg(self._bash.pid, signal.SIGKILL)  # With whatever it runs in the background.
        finish(self._bash)


class Gate(socketserver.ThreadingTCPServer):
    """Relays requests to the reader's server, but only the first few until it is opened.

    So the kill meets the crawl where the page says, however slow the machine is.
    """

    def __init__(self, server_port):
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.is_holding, self.opened = threading.Event(), threading.Event()
        self._server_port = server_port
        self._passes = threading.Semaphore(1 + PAGES_BEFORE_THE_KILL)  # One is for robots.txt.
        threading.Thread(target=self.serve_forever).start()

    def finish_request(self, client, _):
        with client.makefile("rb") as lines, suppress(ConnectionError):
            request = b""
            while (line := lines.readline()).strip():
                request += line
            if not (self.opened.is_set() or self._passes.acquire(blocking=False)):
                self.is_holding.set()
                self.opened.wait()
                return
            with socket.create_connection(("127.0.0.1", self._server_port)) as server:
                server.sendall(request + line)
                while answer := server.recv(65536):
                    client.sendall(answer)

    def close(self):
        self.opened.set()
        self.shutdown()
        self.server_close()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.slow
def test_the_commands_print_what_the_page_shows(tmp_path):
    *local, (public, _) = steps()
    port = free_port()
    with closing(Gate(port)) as gate, closing(Shell(tmp_path)) as shell:
        gate_address = "{}:{}".format(*gate.server_address)
        for commands, shown in local:
            typed = commands.replace("127.0.0.1:8000", gate_address)
            typed = typed.replace("http.server 8000", f"http.server {port}")
            assert "8000" not in typed
            if commands == "kill $server\n":
                # The command for public pages needs a list, and must stay on this machine.
                shell.run("head -3 urls.txt > my-urls.txt")
                flags = f"--crawl-connect-to {gate_address} --crawl-delay 0"
                assert "(3 nodes, 4 edges" in shell.run(f"{public.rstrip()} {flags}")

            assert masked(shell.run(typed)) == masked(shown), commands

            # A reader pauses between commands. The test waits for what the pause is for.
            if "server=$!" in commands:
                wait_until(lambda: is_listening(port))
            elif "crawl=$!" in commands:
                wait_until(gate.is_holding.is_set)
                shell.wait_for_status(f"Done       {PAGES_BEFORE_THE_KILL} URLs")
            elif "kill -9" in commands:
                shell.wait_for_status("stopped")
                gate.opened.set()
        assert (tmp_path / "first-crawl/run/report.html").exists()
        assert (tmp_path / "first-crawl/my-run/network.rcg").exists()
