"""One file of each kind meets one harm here. `benchmarks.damage` does every harm to every file."""

from itertools import cycle

import pytest

from tests.damage import Damage, kind_of

_SHARES = 2  # So that the cores can share the work.


@pytest.mark.slow
@pytest.mark.parametrize("share", range(_SHARES))
@pytest.mark.parametrize("state", ["stopped", "finished"])
def test_each_task_gives_the_true_result_or_names_the_file(tmp_path, state, share):
    with Damage(tmp_path, state) as damage:
        files = {kind_of(file): file for file in damage.files if "lock" not in file}.values()
        harms = zip(([file] for file in files), cycle(["empty", "cut", "delete"]))
        cases = list(enumerate([(damage.files, "stray"), *harms]))[share::_SHARES]
        findings = [
            found for turn, case in cases for found in damage.findings(*case, turn // _SHARES)
        ]
    assert len(cases) > 8
    assert findings == []
