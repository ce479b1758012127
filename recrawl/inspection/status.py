"""`recrawl status`. It reads no table, so it is as quick for a month's crawl as for a minute's."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime

from recrawl.archives.inventory import count_read
from recrawl.checkpoints.manifest import Manifest
from recrawl.crawl.state.counters import CrawlProgress
from recrawl.crawl.state.rounds import Load, Round
from recrawl.graph.file.container import ContainerReader
from recrawl.storage import Run, Workdir
from recrawl.terminal import counted, duration, labelled, under


def status(workdir: Workdir) -> str:
    return labelled(status_rows(Run.load(workdir), progress_of(workdir)))


def progress_of(workdir: Workdir) -> CrawlProgress | None:
    planned = Round.latest(workdir)
    return CrawlProgress.read(workdir, planned) if planned else None


def status_rows(run: Run, progress: CrawlProgress | None) -> list[tuple[str, str]]:
    workdir = run.workdir
    running = run.running()
    rows = [("State", _state(run, progress, running))]
    if run.source.path:
        rows.append(("List", run.source.path))
    if archives := run.manifest.archives:
        done, total = count_read(run)
        rows.append(("Archives", f"{archives.pattern} ({done:,} of {counted(total, 'file')} read)"))
    if progress:
        rows += _progress(progress, progress.planned.run == running)
    if workdir.network_file.exists():
        rows.append(("Network", _network(workdir, run.manifest)))
    return rows


def _state(run: Run, progress: CrawlProgress | None, running: str | None) -> str:
    if finished := run.manifest.finished:
        state = "stopped with a partial network" if run.manifest.partial else "finished"
        return f"{state} {_when(finished.timestamp())}"
    if running is None:
        return f"stopped; {run.kind.when_stopped}"
    if not progress or progress.planned.run != running:
        return f"running: {run.kind.when_running}"
    if not progress.planned.lanes:
        return "running: building the network"
    if progress.down_since:
        return f"running, but paused by an outage since {_when(progress.down_since)}"
    return f"running: round {progress.planned.number}, in {counted(progress.planned.lanes, 'lane')}"


def _progress(progress: CrawlProgress, is_running: bool) -> Iterator[tuple[str, str]]:
    done, pending, planned = progress.urls_done, progress.pending, progress.planned
    yield "Done", f"{counted(done, 'URL')} ({done / max(done + pending, 1):.1%})"
    waits = {"to retry": progress.retrying, "deferred for the last call": planned.deferred}
    yield "Pending", ", ".join([f"{pending:,}", *(f"{n:,} {why}" for why, n in waits.items() if n)])
    yield "Outcomes", progress.outcomes_in_words() or "none yet"
    yield "Checkpoint", _when(progress.synced_at)
    if not planned.lanes:
        return
    when = "" if is_running else ", before the stop"
    yield "Rate", progress.rate_in_words() + when
    left = progress.seconds_left
    yield "Time left", "unknown" if left is None else f"about {duration(left)}"
    yield from _aligned("Hosts", [*map(_load, progress.hosts)])
    yield from _aligned("Addresses", [*map(_load, progress.addresses)])
    yield from _aligned("Slowed", [(it.name, it.in_words()) for it in progress.slowed_now])


def _load(load: Load) -> tuple[str, str]:
    return load.name, f"{counted(load.urls, 'URL')} left, at least {duration(load.seconds)}"


def _aligned(label: str, pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
    width = max((len(name) for name, _ in pairs), default=0)
    return under(label, (f"{name:{width}}  {text}" for name, text in pairs))


def _network(workdir: Workdir, manifest: Manifest) -> str:
    reader = ContainerReader(workdir.network_file)
    reader.close()
    size = f"{counted(reader.shape.num_nodes, 'node')}, {counted(reader.shape.num_edges, 'edge')}"
    mark = ", partial" if manifest.partial else ""
    age = "" if manifest.runs[-1].finished else ", from an earlier run"
    return f"{workdir.network_file} ({size}{mark}{age})"


def _when(moment: float) -> str:
    ago = duration(max(time.time() - moment, 0))
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M:%S} UTC, {ago} ago"
