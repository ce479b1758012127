import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from benchmarks.nginx import serving
from tests.archives.remote import services


@pytest.fixture(autouse=True)
def _no_credentials_but_the_tests_own(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith(("AWS_", "NETRC"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    """nginx ignores Range below /whole/."""
    if not (services.PYWB.exists() and Path("/usr/sbin/nginx").exists()):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs nginx and make .pywb/synced")
    folder = tmp_path_factory.mktemp("store")
    warcs = services.write_store(root := folder / "root")
    server = f"root {root}; location /whole/ {{ alias {root}/; max_ranges 0; }}"
    with serving(folder, server) as port:
        yield SimpleNamespace(root=root, warcs=warcs, port=port, known={})


@pytest.fixture(scope="session")
def pywb(tmp_path_factory, store):
    with services.pywb(tmp_path_factory.mktemp("pywb"), store.root) as port:
        yield port


@pytest.fixture
def front(web, store, request):
    ports = {"store.example": store.port}
    if "pywb" in request.fixturenames:
        ports["archive.example"] = request.getfixturevalue("pywb")
    return services.Front(web, ports)
