"""`/`: what the workdir holds, and its leading sites and pages."""

from contextlib import suppress
from typing import Any

import flask
import numpy as np

from recrawl.changes.listed import FATES
from recrawl.explorer import offers, preparing
from recrawl.explorer.cache import Cache
from recrawl.explorer.explorer import Explorer
from recrawl.explorer.keeper import NotReady
from recrawl.explorer.paging import limit, paged
from recrawl.inspection.status import progress_of, status_rows
from recrawl.search.catalog import Catalog

_SHOWN = 10
_PATIENCE = 2.0
_IN_NETWORK = "(nodes > 0 OR name IN (SELECT site FROM cache.site_values WHERE pages = 0))"


def show(explorer: Explorer) -> str:
    run, progress = explorer.run, progress_of(explorer.workdir)
    is_built, leading = preparing.has_network(run), {}
    if is_built:
        with suppress(NotReady):
            leading = _leading(explorer.keeper.cache(_PATIENCE))
    return flask.render_template(
        "overview.html",
        run=run,
        status=dict(status_rows(run, progress)),
        progress=progress,
        is_built=is_built,
        analysis=preparing.analysis_of(run.workdir) if is_built else None,
        catalog=Catalog.of(run.workdir),
        offers=[*offers.everything(run)],
        **leading,
    )


def _leading(cache: Cache) -> dict[str, Any]:
    sql = f"SELECT level, count(*) AS sites FROM cache.sites WHERE {_IN_NETWORK} GROUP BY level"
    counts = {row["level"]: row["sites"] for row in cache.rows(sql)}
    level = next((it for it in (cache.site_level, "site") if it in counts), "domain")
    sites = f"FROM cache.sites WHERE level = ? AND {_IN_NETWORK} ORDER BY score DESC, name"
    fates = cache.rows("FROM cache.list_fates") if cache.run.source.path else []
    nodes = np.arange(len(cache.scores))
    return {
        "cache": cache,
        "counts": counts,
        "fates": sorted(fates, key=lambda row: FATES.index(row["fate"])),
        "level": level,
        "sites": paged(
            "sites",
            counts.get(level, 0),
            lambda at: cache.rows(f"{sites} {limit(at)}", level),
            _SHOWN,
        ),
        "pages": paged("pages", len(nodes), lambda at: cache.best(nodes, at), _SHOWN),
    }
