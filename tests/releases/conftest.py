import json
import tarfile
from pathlib import Path

import pytest

from recrawl.storage.workdir import Workdir
from tests.driving import Job
from tests.explorer.conftest import explore  # noqa: F401
from tests.releases.web import LISTED, serve_on

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))


class Release:
    def __init__(self, folder, web):
        self.folder, self._web = folder, web

    def said(self, name):
        """What the release printed about a workdir, or about its own interface."""
        return json.loads((self.folder / f"{name}.json").read_text())

    def job(self, name):
        """Its settings name today's port, in place of the one that the workdir has stored."""
        job = Job(self.folder, self._web).write_list(LISTED)
        job.workdir = Workdir(self.folder / name)
        job.defaults = {"connect_to": self._web.connect_to, "delay": 0.01, "retry_delay": 0.01}
        return job


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name.partition(".")[0])
def release(request, tmp_path, web, monkeypatch):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    serve_on(web)
    monkeypatch.chdir(tmp_path)
    return Release(tmp_path, web)
