"""`recrawl status --json`. Every field is always there, and is null where it has no meaning."""

import json
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime
from typing import Any

from recrawl.archives.inventory import count_read
from recrawl.crawl.state.counters import CHECKS
from recrawl.crawl.state.rounds import Slowed
from recrawl.graph.file.container import ContainerReader
from recrawl.inspection.status import progress_of
from recrawl.storage import Run, Workdir
from recrawl.web.outcomes import OUTCOMES


def status_as_json(workdir: Workdir) -> str:
    run, progress = Run.load(workdir), progress_of(workdir)
    record = run.record
    running = run.running()
    live = progress if progress and progress.planned.run == running else None
    archives = run.manifest.archives
    outcomes = progress.outcomes if progress else Counter(archives.outcomes if archives else {})
    fields = {
        "state": "finished" if record.finished else "stopped" if running is None else "running",
        "started": _time(record.started.timestamp()),
        "finished": _time(ended.timestamp() if (ended := run.manifest.finished) else None),
        "done": outcomes.total() - outcomes[CHECKS],
        "pending": progress.pending if progress else 0 if record.finished else None,
        "outcomes": {name: outcomes[name] for name in OUTCOMES if outcomes[name]},
        "checks": outcomes[CHECKS],
        "retrying": live and live.retrying,
        "pages_per_second": live and round(live.rate, 1),
        "seconds_left": live and live.seconds_left and round(live.seconds_left),
        "offline_since": _time(live.down_since if live else None),
        "slowed": live and [_slowed(server) for server in live.slowed_now],
        "checkpoint": _time(progress.synced_at if progress else None),
        "archives": archives and dict(zip(("read", "files"), count_read(run), strict=True)),
        "network": _network(run) if workdir.network_file.exists() else None,
    }
    return json.dumps(fields)


def _slowed(server: Slowed) -> dict[str, Any]:
    return {
        "name": server.name,
        "cause": server.cause,
        "requests_per_second": round(1 / server.gap, 2) if server.gap else None,
        "in_flight": server.window and int(server.window),
    }


def _network(run: Run) -> dict[str, Any]:
    with closing(ContainerReader(run.workdir.network_file)) as reader:
        return {
            "path": str(run.workdir.network_file),
            "nodes": reader.shape.num_nodes,
            "edges": reader.shape.num_edges,
            "partial": bool(run.manifest.partial),
        }


def _time(moment: float | None) -> str | None:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%dT%H:%M:%SZ}" if moment else None
