"""Runs a whole command, and reports what it and its children used."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any, NamedTuple

from recrawl.storage import views
from recrawl.storage.run import Run
from recrawl.storage.workdir import Workdir

BIN = Path(sys.executable).parent
_TEMPORARY = ("run/checkpoints/scratch", "run/checkpoints/graph")


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    memory: dict[float, int]
    """The bytes that all its processes used, over time. It is sampled only with a `memory_cap`."""
    peak_scratch: int
    """Bytes of temporary files in the workdir `run`. 0 without a `memory_cap`."""
    largest_process: int
    """The most bytes that any one of its processes has had."""

    @property
    def peak_bytes(self) -> int:
        return max(self.memory.values())


def measure(
    command: Sequence[object],
    folder: Path,
    *,
    limit: float = 1800,
    memory_cap: int | None = None,
    one_core: bool = False,
    codes: Sequence[int] = (0,),
    until: Callable[[], bool] = lambda: False,
) -> Usage:
    """The command is killed as soon as `until` says true."""
    words = [str(word) for word in command]
    if one_core:
        words = ["taskset", "-c", str(max(os.sched_getaffinity(0))), *words]
    # A peer would send its requests to a proxy that the environment names.
    environment = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
    with TemporaryFile() as output:
        started = time.monotonic()
        process = subprocess.Popen(
            words, cwd=folder, env=environment, stdout=output, stderr=output, start_new_session=True
        )
        peak = scratch = 0
        memory, sample_at = {}, 0.0
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
                if memory_cap and (now := time.monotonic()) >= sample_at:
                    memory[time.time()] = size = _memory(process.pid)
                    peak = max(peak, size)
                    scratch = max(scratch, sum(disk_used(folder / name) for name in _TEMPORARY))
                    sample_at = now + 30 * (time.monotonic() - now)  # Or it would slow the command.
                if time.monotonic() - started > limit or peak > (memory_cap or 0):
                    print(f"Past a limit, with {peak / 1e6:.0f} MB", file=sys.stderr)
                    os.killpg(process.pid, signal.SIGKILL)
                elif until():
                    codes = [*codes, -signal.SIGKILL]
                    os.killpg(process.pid, signal.SIGKILL)
                time.sleep(0.05)
        except BaseException:
            os.killpg(process.pid, signal.SIGKILL)
            raise
        _, status, used = ended
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in codes:
            output.seek(0)
            sys.stderr.buffer.write(output.read()[-4000:])
            raise SystemExit(f"{words} ended with {process.returncode}")
    seconds, cpu_seconds = time.monotonic() - started, used.ru_utime + used.ru_stime
    return Usage(seconds, cpu_seconds, memory, scratch, 1024 * used.ru_maxrss)


def disk_used(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += Path(parent, name).stat().st_blocks * 512
    return total


def _memory(pid: int) -> int:
    """The process's figure includes those of its children."""
    try:
        threads = Path(f"/proc/{pid}/task").glob("*/children")
        children = [int(child) for thread in threads for child in thread.read_text().split()]
        return _own_memory(pid) + sum(map(_memory, children))
    except (OSError, ValueError):  # It has just ended.
        return 0


def _own_memory(pid: int) -> int:
    """Shared pages count once. In a large process they count in full, as asking would slow it."""
    resident = _bytes_in(Path(f"/proc/{pid}/status"), "VmRSS:")
    return resident if resident > 10**9 else _bytes_in(Path(f"/proc/{pid}/smaps_rollup"), "Pss:")


def _bytes_in(report: Path, label: str) -> int:
    words = report.read_text().split()
    return 1024 * int(words[words.index(label) + 1])


def luigi(task: str, *flags: object) -> list[object]:
    """The command for the workdir `run`."""
    return [BIN / "luigi", "--module", "pipeline", task, "--workdir", "run", *flags]


def build_network(*flags: object) -> list[object]:
    """The benchmarks know their webs' URLs exactly. A flag may still ask for pages."""
    return luigi("BuildNetwork", "--urls", "urls.txt", "--network-identity", "url", *flags)


@contextmanager
def job_folder() -> Iterator[Path]:
    with TemporaryDirectory(prefix="recrawl-benchmark-") as name:
        yield Path(name)


def write_list(folder: Path, urls: Iterable[str]) -> None:
    with (folder / "urls.txt").open("w") as file:
        file.writelines(f"{url}\n" for url in urls)


def rows(folder: Path, sql: str) -> list[Any]:
    with views.session(Run.load(Workdir(folder / "run"))) as db:
        return db.execute(sql).fetchall()


def html_paths(site: Path) -> list[str]:
    paths = sorted(f"/{file.relative_to(site)}" for file in site.rglob("*.html"))
    if not paths:
        raise SystemExit(f"{site} holds no HTML files")
    return paths
