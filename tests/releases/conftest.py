import json
import shutil
import tarfile
from pathlib import Path

import pytest

from recrawl.storage.workdir import Workdir
from tests.driving import Job
from tests.explorer.conftest import explore  # noqa: F401
from tests.releases.web import LISTED, serve_on

RELEASES = sorted(path.name.partition(".")[0] for path in Path(__file__).parent.glob("*.tar.xz"))
FIRST = "e5c0e39"
"""It had no page identity, communities or archives."""


def made_by(*names):
    """Marks a test that is only for these releases."""
    return pytest.mark.parametrize("release", names, indirect=True)


first_release = made_by(FIRST)
later_releases = made_by(*(name for name in RELEASES if name != FIRST))


class Release:
    def __init__(self, name, folder, web):
        self.folder, self._web = folder, web
        self.is_first = name == FIRST

    def said(self, name):
        """What the release printed about a workdir, or about its own interface."""
        return json.loads((self.folder / f"{name}.json").read_text())

    def job(self, name):
        """Its settings name today's port, in place of the one that the workdir has stored."""
        job = Job(self.folder, self._web).write_list(LISTED)
        job.workdir = Workdir(self.folder / name)
        job.defaults = {"connect_to": self._web.connect_to, "delay": 0.01, "retry_delay": 0.01}
        return job


@pytest.fixture(scope="session")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("releases")
    for name in RELEASES:
        with tarfile.open(Path(__file__).with_name(f"{name}.tar.xz")) as archive:
            archive.extraction_filter = getattr(tarfile, "data_filter", None)  # Since 3.11.4.
            archive.extractall(folder / name)
    return folder


@pytest.fixture(params=RELEASES)
def release(request, unpacked, tmp_path, web, monkeypatch):
    shutil.copytree(unpacked / request.param, tmp_path, dirs_exist_ok=True)
    serve_on(web)
    monkeypatch.chdir(tmp_path)
    return Release(request.param, tmp_path, web)
