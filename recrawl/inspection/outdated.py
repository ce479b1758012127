"""Which settings have changed since the analysis or the index was made. This needs no extra."""

from collections.abc import Iterable
from functools import partial

from checkpoints.receipts import Basis, Receipt
from recrawl.settings import DECLARED
from recrawl.storage import version_1
from recrawl.storage.run import Run
from recrawl.storage.stages import settings_for


def analysis(run: Run) -> list[str]:
    declared = (known for key, known in DECLARED.items() if key.startswith("analysis."))
    return _changed(run, "analysis", {measure for known in declared for measure in known.redoes})


def index(run: Run) -> list[str]:
    return _changed(run, "index", ("index", "pagerank"))


def _changed(run: Run, name: str, stages: Iterable[str]) -> list[str]:
    if not (path := run.workdir.derived / f"{name}.json").exists():
        return []
    basis = Basis(settings=settings_for(run, stages))
    return Receipt(path, basis, (), partial(version_1.basis, name, run.settings)).changed_settings()
