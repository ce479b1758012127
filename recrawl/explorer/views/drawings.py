"""`/map` and `/report.html`: the files that the analysis has written."""

from contextlib import suppress
from functools import partial
from typing import Any

import flask
from flask.typing import ResponseReturnValue
from markupsafe import Markup

from recrawl.explorer import offers, preparing
from recrawl.explorer.explorer import Explorer
from recrawl.inspection.advice import Advice, task


def site_map(explorer: Explorer) -> ResponseReturnValue:
    workdir = explorer.workdir
    if (analysis := preparing.analysis_of(workdir)) and analysis.get("map"):
        with suppress(FileNotFoundError):
            svg = Markup(workdir.map_file.read_text(encoding="utf-8"))
            offer = offers.analysis(explorer.run, analysis)
            return flask.render_template("map.html", svg=svg, analysis=analysis, offer=offer)
    return _lacking(explorer, "map"), 200


def map_file(explorer: Explorer) -> ResponseReturnValue:
    with suppress(FileNotFoundError):
        return flask.send_file(explorer.workdir.map_file, "image/svg+xml", download_name="map.svg")
    return _lacking(explorer, "map"), 404


def report(explorer: Explorer) -> ResponseReturnValue:
    """The report itself stands alone, so the way back is added here."""
    with suppress(FileNotFoundError):
        text = explorer.workdir.report_file.read_text(encoding="utf-8")
        return text.replace("<body>", f"<body>{flask.render_template('way_back.html')}", 1)
    return _lacking(explorer, "report"), 404


def _lacking(explorer: Explorer, what: str) -> str:
    run, analysis = explorer.run, preparing.analysis_of(explorer.workdir)
    if not preparing.has_network(run):
        offer = offers.network(run)
    elif analysis and "sites" in analysis and not analysis["map"] and what == "map":
        offer = _instead_of_map(explorer, analysis)
    else:
        offer = Advice("The analysis makes it:", task("analyze", run.workdir))
    return flask.render_template("lacking.html", what=what, offer=offer)


def _instead_of_map(explorer: Explorer, analysis: dict[str, Any]) -> Advice:
    command = partial(task, "analyze", explorer.workdir, "--analysis-sites")
    if not analysis["nodes"]:
        return Advice("The network is empty.")
    if (given := analysis["settings"]["sites"]) != "auto":
        return Advice(f"With analysis.sites = {given}, there are no sites:", command("auto"))
    return Advice("The nodes have no sites. This draws them, with much memory:", command("page"))
