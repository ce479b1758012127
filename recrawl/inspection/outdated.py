"""What has changed since the analysis or the index was made. This needs no extra."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from recrawl.checkpoints import receipts
from recrawl.errors import RecrawlError
from recrawl.extras import from_extra
from recrawl.schemas.tables import SITE_TABLES
from recrawl.settings import DECLARED
from recrawl.storage import Run, Step, fingerprints, migrations


def renewals(run: Run, shows_ranks: bool = True) -> Sequence[Step]:
    """New counts always reach the report. A task that `shows_ranks` also heeds new settings."""
    with suppress(RecrawlError):  # Without the extra or a setting's file, the old results stay.
        if _report(run) or (shows_ranks and analysis(run)):
            return tuple(from_extra("analysis", "recrawl.analysis.stage").STAGES)
    return ()


def analysis(run: Run) -> list[str]:
    declared = (known for key, known in DECLARED.items() if key.startswith("analysis."))
    return _changed(run, "analysis", {measure for known in declared for measure in known.redoes})


def _report(run: Run) -> bool:
    """Whether the report has other counts or sites than the summary."""
    if not (found := receipts.load(run.workdir.analysis_receipt)):
        return False
    # A release's receipt has no `reads`.
    names = ("tallies", "listed", *SITE_TABLES, *["funnel"] * bool(found.reads))
    now = fingerprints.of_files(run.workdir, names)
    return any(found.reads.get(name, "") != now[name] for name in names)


def index(run: Run) -> list[str]:
    return _changed(run, "index", ("index", "pagerank"))


def _changed(run: Run, name: str, setting_names: Iterable[str]) -> list[str]:
    """The settings that have other values than when the result was made, if it was."""
    if not (found := receipts.load(run.workdir.derived / f"{name}.json")):
        return []
    then = migrations.with_settings(found, name).settings
    now = fingerprints.of_settings(run, setting_names)
    return sorted(key for key in then | now if (key, then.get(key)) not in now.items())
