import gc
import ipaddress
import socket
from contextlib import closing

import pytest
from hypothesis import HealthCheck, settings

from tests.driving import Job
from tests.luigid import Cluster
from tests.simulated.server import Web

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    max_examples=100,
    # Both of these would fail a test because the machine is busy.
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    """The longest tests, which have time limits of their own, start first and hold up no end."""
    items.sort(key=lambda item: item.get_closest_marker("timeout") is None)


def pytest_collection_finish():
    gc.freeze()  # The libraries stay to the end, and sweeping them again and again takes time.
    gc.set_threshold(10_000)


@pytest.fixture(autouse=True)
def _no_name_is_looked_up(monkeypatch):
    real = socket.getaddrinfo

    def addresses_only(host, *arguments, **options):
        ipaddress.ip_address(host.decode() if isinstance(host, bytes) else host)
        return real(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", addresses_only)


@pytest.fixture
def web():
    with closing(Web()) as web:
        yield web


@pytest.fixture
def job(tmp_path, web):
    return Job(tmp_path, web)


@pytest.fixture
def cluster(job):
    with closing(Cluster(job)) as cluster:
        yield cluster
