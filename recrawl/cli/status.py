"""`recrawl status`. It reads no table, so it is as quick for a month's crawl as for a minute's."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime

from checkpoints.locks import is_locked
from checkpoints.manifest import Manifest
from recrawl.crawl.state.counters import Standing
from recrawl.crawl.state.rounds import Load, Round
from recrawl.graph.file.container import ContainerReader
from recrawl.storage.workdir import Workdir
from recrawl.terminal import counted, duration, labelled


def status(workdir: Workdir) -> str:
    manifest, planned = workdir.manifest(), Round.latest(workdir)
    is_running = is_locked(workdir.run_lock)
    standing = Standing.read(workdir, planned) if planned else None
    rows = [("State", _state(manifest, standing, is_running)), ("List", manifest.source.path)]
    if standing:
        rows += _progress(standing, is_running)
    if workdir.network_file.exists():
        rows.append(("Network", _network(workdir, manifest)))
    return labelled(rows)


def _state(manifest: Manifest, standing: Standing | None, is_running: bool) -> str:
    run = manifest.runs[-1]
    if run.finished:
        state = "stopped with a partial network" if manifest.partial else "finished"
        return f"{state} {_when(run.finished.timestamp())}"
    if manifest.source.is_edge_list:
        return "running: importing" if is_running else "stopped; ImportNetwork starts again"
    if not is_running:
        return "stopped; BuildNetwork resumes it"
    if not standing or standing.planned.run != run.id:
        return "running: reading the list and planning"
    if not standing.planned.lanes:
        return "running: building the network"
    if standing.down_since:
        return f"running, but paused: no host has answered since {_when(standing.down_since)}"
    return f"running: round {standing.planned.number}, in {counted(standing.planned.lanes, 'lane')}"


def _progress(standing: Standing, is_running: bool) -> Iterator[tuple[str, str]]:
    done, pending, planned = standing.done, standing.pending, standing.planned
    yield "Done", f"{counted(done, 'URL')} ({done / max(done + pending, 1):.1%})"
    waits = {"to retry": standing.retrying, "parked for the last call": planned.parked}
    yield "Pending", ", ".join([f"{pending:,}", *(f"{n:,} {why}" for why, n in waits.items() if n)])
    yield "Outcomes", standing.outcomes_in_words() or "none yet"
    synced_at = max((lane.synced_at for lane in standing.lanes), default=planned.planned_at)
    yield "Checkpoint", _when(synced_at)
    if not planned.lanes:
        return
    when = "" if is_running else ", before the stop"
    yield "Rate", standing.rate_in_words() + when
    left = standing.seconds_left
    yield "Time left", "unknown" if left is None else f"about {duration(left)}"
    yield from _loads("Hosts", standing.hosts)
    yield from _loads("Addresses", standing.addresses)


def _loads(label: str, loads: list[Load]) -> Iterator[tuple[str, str]]:
    width = max((len(load.name) for load in loads), default=0)
    for place, load in enumerate(loads):
        needs = f"{counted(load.urls, 'URL')} left, at least {duration(load.seconds)}"
        yield "" if place else label, f"{load.name:{width}}  {needs}"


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
