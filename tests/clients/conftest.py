import pytest

from tests.clients.model import Model
from tests.conversations.conversation import PATIENT


@pytest.fixture
def model():
    scripted = Model()
    yield scripted
    scripted.close()


@pytest.fixture
def agent(request, tmp_path, own_home, repo, model):
    """The client that the test is parametrized with, after `learnd setup`."""
    (tmp_path / "user").mkdir()
    # LEARND_HOME is left out: the client must pass it on from its settings.
    client = request.param(tmp_path / "user", repo.root, model, PATIENT)
    client.setup(own_home)
    client.approve_hooks()
    return client
