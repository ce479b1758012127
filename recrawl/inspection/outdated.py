"""What has changed since the analysis or the index was made. This needs no extra."""

from collections.abc import Iterable
from functools import partial

from recrawl.checkpoints.receipts import Basis, Receipt
from recrawl.identity.stage import basis_of_tallies
from recrawl.settings import DECLARED
from recrawl.storage import version_1
from recrawl.storage.run import Run
from recrawl.storage.stages import settings_for


def analysis(run: Run) -> list[str]:
    declared = (known for key, known in DECLARED.items() if key.startswith("analysis."))
    return _changed(run, "analysis", {measure for known in declared for measure in known.redoes})


def report(run: Run) -> bool:
    """Whether the report has other counts of the list's URLs than the summary."""
    path = run.workdir.analysis_receipt
    return path.exists() and Receipt(path, Basis(inputs=basis_of_tallies(run))).has_other_inputs()


def index(run: Run) -> list[str]:
    return _changed(run, "index", ("index", "pagerank"))


def _changed(run: Run, name: str, stages: Iterable[str]) -> list[str]:
    if not (path := run.workdir.derived / f"{name}.json").exists():
        return []
    basis = Basis(settings=settings_for(run, stages))
    return Receipt(path, basis, (), partial(version_1.basis, name, run.settings)).changed_settings()
