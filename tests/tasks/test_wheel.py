import subprocess
import sys
import zipfile

import pytest

from tests.driving import ROOT, run_luigi


@pytest.mark.slow
def test_the_wheel_s_files_alone_run_the_sample(tmp_path, monkeypatch):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True, timeout=60)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "installed")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "installed"))
    result = run_luigi(cwd=tmp_path)
    assert str(tmp_path / "installed") in result.stderr
    assert "12 nodes, 23 edges" in result.stdout
