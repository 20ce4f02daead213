import pytest

from tests.jobs.agent import StandIn


@pytest.fixture
def agent(tmp_path):
    return StandIn(tmp_path / "agent")
