"""The report's plots, as SVG. They are drawn at a phone's width, and hold no text from the web."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import msgspec
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullFormatter
from scipy.special import zeta

from recrawl.analysis.power_law import PowerLaw

_BLUE, _ORANGE, _GREEN, _GREY = "#2563a8", "#c2571a", "#2e7d5b", "#5b6472"
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "recrawl",
    "font.size": 11,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "#e6e8ec",
    "legend.frameon": False,
} | dict.fromkeys(("axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color"), _GREY)
_UNITS = (("days", 86400), ("hours", 3600), ("minutes", 60), ("seconds", 1))
_MOST_POINTS = 300


def degree_plot(pairs: list[list[int]], fitted: dict[str, Any] | None, label: str) -> Markup:
    """Plot how many nodes have each degree or more, which unlike a histogram needs no bins."""
    values, counts = np.array([pair for pair in pairs if pair[0]]).T
    from_here = counts[::-1].cumsum()[::-1]
    # Of points that would lie on top of each other, one is enough.
    spots = (np.log([values, from_here]) * _MOST_POINTS / 30).round()
    shown = np.unique(spots, axis=1, return_index=True)[1]
    with _drawing() as (axes, svg):
        axes.loglog(values[shown], from_here[shown], "o", ms=3.5, color=_BLUE, label="Measured")
        axes.set(xlabel=f"{label} k", ylabel="Nodes with k or more")
        axes.set(xlim=(0.8, max(1.5 * values[-1], 10)), ylim=(0.7, max(2 * from_here[0], 10)))
        if fit := msgspec.convert(fitted, PowerLaw | None):
            tail = np.geomspace(fit.xmin, values[-1])
            power, logs = zeta(fit.alpha, tail), fit.log_normal.log_survival(tail)
            axes.plot(tail, fit.tail * power / power[0], color=_ORANGE, label="Power law")
            axes.plot(tail, fit.tail * np.exp(logs - logs[0]), "--", c=_GREEN, label="Log-normal")
            axes.legend(loc="lower left")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(EngFormatter(sep=""))
            axis.set_minor_formatter(NullFormatter())
    return _inline(svg)


def throughput_plot(steps: list[dict[str, Any]]) -> Markup:
    seconds, urls = steps[0]["seconds"], np.zeros(steps[-1]["step"] + 1)
    urls[[step["step"] for step in steps]] = [step["urls"] for step in steps]
    unit, length = next((u for u in _UNITS if len(urls) * seconds > 3 * u[1]), _UNITS[-1])
    with _drawing() as (axes, svg):
        axes.stairs(
            urls / seconds, np.arange(len(urls) + 1) * seconds / length, fill=True, fc=_BLUE
        )
        axes.set(xlabel=f"{unit.capitalize()} since the start", ylabel="URLs per second")
        axes.set_axisbelow(True)
        axes.margins(x=0)
        axes.locator_params(nbins=5)
    return _inline(svg)


@contextmanager
def _drawing() -> Iterator[tuple[Axes, io.StringIO]]:
    with matplotlib.rc_context(matplotlib.rcParamsDefault | _STYLE):
        figure, svg = Figure(figsize=(4.8, 3.3), layout="constrained"), io.StringIO()
        yield figure.subplots(), svg
        nothing = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(svg, format="svg", transparent=True, metadata=nothing)


def _inline(svg: io.StringIO) -> Markup:
    return Markup("<svg" + svg.getvalue().partition("<svg")[2])
