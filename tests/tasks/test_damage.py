"""One file of each kind meets one harm here. `benchmarks.damage` does every harm to every file."""

import re
from itertools import cycle

import pytest

from tests.damage import Damage, kind_of

QUICK_TASKS = ("BuildNetwork", "ExportNetwork")
# In the other files, a stopped workdir is like a finished one.
FILES = {
    "stopped": r"checkpoints/round|tables/(pages|robots|setbacks|reach)/[^_]|warc/",
    "finished": r"(?!.*(lock|running|starting|log)$)",
}


@pytest.mark.slow
@pytest.mark.timeout(600)
@pytest.mark.parametrize("state", FILES)
def test_each_task_gives_the_true_result_or_names_the_file(tmp_path, state):
    with Damage(tmp_path, state) as damage:
        kinds = {kind_of(file): [file] for file in damage.files if re.match(FILES[state], file)}
        cases = [(damage.files, "stray"), *zip(kinds.values(), cycle(["empty", "cut", "delete"]))]
        found = [damage.findings(*case, turn, QUICK_TASKS) for turn, case in enumerate(cases)]
    assert len(cases) > 12
    assert not any(found), list(filter(None, found))
