import os

os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"  # Read when grpc is imported.

import pytest
from hypothesis import HealthCheck, settings

from tests.support import Home, Repo

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

FILES = {
    "src/pay/cart.py": "TAX = 20\n\n\ndef total(net):\n    return net * (100 + TAX) // 100\n",
    "src/pay/refund.py": "def refund(order):\n    return order.paid - order.fee\n",
    "src/auth/login.py": "ATTEMPTS = 3\n\n\ndef locked(user):\n    return user.tries >= ATTEMPTS\n",
    "README.md": "# Shop\n",
    ".gitignore": "build/\n",
}


@pytest.fixture(autouse=True)
def _never_the_real_home(monkeypatch, tmp_path):
    monkeypatch.setenv("LEARND_HOME", str(tmp_path / "default-home"))


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    """A daemon that tests share. Each has a repository, and so a workspace, of its own."""
    with Home(tmp_path_factory.mktemp("home")) as shared:
        yield shared


@pytest.fixture
def own_home(tmp_path):
    """For a test that stops, kills or searches its daemon."""
    with Home(tmp_path / "home") as own:
        yield own


@pytest.fixture
def repo(tmp_path):
    return Repo.create(tmp_path / "shop", FILES)


@pytest.fixture
def client(home, repo):
    with home.client(repo) as connected:
        yield connected
