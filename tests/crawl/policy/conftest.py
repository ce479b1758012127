import pytest

from tests.simulated.simulation import Simulation


@pytest.fixture
def sim(tmp_path):
    return Simulation(tmp_path)
