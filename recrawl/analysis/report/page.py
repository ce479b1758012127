"""report.html: one file without scripts, which loads nothing. Jinja escapes every value."""

import base64
import math
import re
from typing import Any

import jinja2
from markupsafe import Markup

from recrawl.analysis.power_law import VERDICTS
from recrawl.analysis.report import charts
from recrawl.changes import counts, listed
from recrawl.graph import funnel, methods
from recrawl.graph.network import Network
from recrawl.identity import findings
from recrawl.settings import DEFAULTS, shared, shown
from recrawl.sites import levels
from recrawl.storage import Run, database, own_columns, scripts
from recrawl.terminal import amount_of_bytes, counted, duration
from recrawl.web import display
from recrawl.web.outcomes import Detail

# Broder et al. 2000, "Graph structure in the Web". Their tendrils include the tubes.
_BRODER = {"core": 0.277, "in": 0.213, "out": 0.212, "tendrils": 0.215, "disconnected": 0.082}
_SHOWN = 10
_LEAST_SIZE = 100
_VIEWS = (
    "outcomes",
    "crawl_span",
    "throughput",
    "top_pages",
    "top_sites",
    "group_examples",
    "movers",
)


def report(db: database.Connection, run: Run, totals: dict[str, Any], svg: str) -> str:
    scripts.run(db, __package__, "facts", shown=_SHOWN)
    facts = {view: _rows(db, view) for view in _VIEWS}
    manifest, tallies = run.manifest, findings.tallies(db)
    with Network.open(run.workdir.network_file) as network:
        return _template().render(
            **facts,
            broken_targets=_rows(db, "broken_targets") if _is_audit(db, run) else [],
            totals=totals,
            own_columns=own_columns.names(db, "sites"),
            manifest=manifest,
            kind=run.kind,
            name=run.workdir.root.name,
            funnel=funnel.steps(funnel.counts(db), run.kind),
            fates=listed.shares(db, run),
            remarks=[*findings.remarks(run, tallies, network.num_nodes)],
            changes=counts.of(db) if manifest.previous else None,
            least_similarity=counts.DRIFT,
            shown=_SHOWN,
            least_size=_LEAST_SIZE,
            site_count=levels.totals(db)[0],
            dates=methods.dates(db),
            method=methods.paragraph(db, run),
            settings=methods.settings(run, "analysis"),
            shared=shared,
            headings=re.compile(r'<h2 id="([\w-]+)">([^<]+)').findall,
            broder=_BRODER,
            verdicts=VERDICTS,
            defaults=DEFAULTS,
            url=lambda node: network.url(node) if network.has_urls else "",
            meaning=lambda detail: Detail.labelled(detail).meaning,
            charts=charts,
            map=Markup(svg),
            map_address=f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}",
        )


def _is_audit(db: database.Connection, run: Run) -> bool:
    """Whether the crawl has followed the links of one site. Only then are all links read again."""
    is_one_site = "SELECT 1 FROM nodes WHERE on_list HAVING min(domain) = max(domain)"
    return bool(run.settings.crawl.depth) and database.has_rows(db, f"FROM ({is_one_site})")


def _rows(db: database.Connection, view: str) -> list[dict[str, Any]]:
    return database.records(db.execute(f"FROM {view}"))


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "n": "{:,}".format,
        "share": _share,
        "real": _real,
        "amount": lambda value: _real(value) if value % 1 else f"{value:,.0f}",
        "chance": lambda p: "< 0.01" if p < 0.01 else f"= {p:.2f}",
        "sqrt": math.sqrt,
        "counted": counted,
        "duration": duration,
        "bytes": amount_of_bytes,
        "typed": shown,
        "label": display.label,
        "readable": display.readable,
        "enumerated": lambda items: [*enumerate(items)],
    }
    return environment.get_template("report.html")


def _share(part: float, whole: float = 1) -> str:
    share = part / whole if whole else 0
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def _real(value: float | None) -> str:
    """A number with three significant digits."""
    if not value:
        return "none" if value is None else "0"
    if abs(value) < 1e-4:
        return f"{value:.1e}"
    return f"{value:,.{max(2 - math.floor(math.log10(abs(value))), 0)}f}"
