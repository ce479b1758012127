import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.driving import ROOT, run_luigi

BUILT = shutil.ignore_patterns("*.so", "__pycache__")
BUILD = "from setuptools.build_meta import build_wheel; build_wheel('dist')"


@pytest.mark.slow
@pytest.mark.parametrize("has_compiler", [True, False])
def test_the_wheel_s_files_alone_run_the_sample(tmp_path, monkeypatch, has_compiler):
    source, installed = tmp_path / "source", tmp_path / "installed"
    for package in ("recrawl", "tasks", "checkpoints", "schemas"):
        shutil.copytree(ROOT / package, source / package, ignore=BUILT, symlinks=True)
    names = [file.relative_to(source) for file in source.rglob("*.*")]
    files = [name if name.parts[0] == "recrawl" else "recrawl" / name for name in names]
    for name in ("pipeline.py", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    variables = os.environ | ({} if has_compiler else {"CC": "no-such-compiler"})
    subprocess.run(
        [sys.executable, "-c", BUILD], cwd=source, env=variables, check=True, capture_output=True
    )
    with zipfile.ZipFile(next(source.glob("dist/*-cp311-abi3-*.whl"))) as wheel:
        wheel.extractall(installed)
    monkeypatch.setenv("PYTHONPATH", str(installed))
    result = run_luigi("--workers", 2, cwd=tmp_path)
    assert str(installed) in result.stderr
    assert "10 nodes, 21 edges" in result.stdout
    assert result.stderr.count("C code was not compiled") == (not has_compiler)
    assert [file for file in files if not (installed / file).exists() and file.suffix != ".c"] == []
