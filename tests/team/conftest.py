import contextlib
import os

import pytest

from tests.conftest import FILES
from tests.support import Home, Repo
from tests.team.hubs import Cluster, Hub, Peer, PostgresDatabase, SqliteDatabase
from tests.team.network import Network
from tests.team.people import Person


@pytest.fixture
def stack():
    with contextlib.ExitStack() as exits:
        yield exits


@pytest.fixture(scope="session")
def cluster():
    if not Cluster.binaries():
        pytest.skip(Cluster.MISSING)
    with Cluster() as running:
        yield running


def _database(request, folder):
    if request.param == "sqlite":
        return SqliteDatabase(folder)
    return PostgresDatabase(request.getfixturevalue("cluster"), folder)


@pytest.fixture(params=["sqlite", "postgres"])
def own_hubs(request, tmp_path, stack):
    """For a test that kills or restores them: one hub on SQLite, or two over one PostgreSQL."""
    database = _database(request, tmp_path / "hub")
    return [stack.enter_context(Hub(database)) for _ in range(1 + (request.param == "postgres"))]


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def hubs(request, tmp_path_factory):
    """The first is for pushing and the last for pulling. They differ on PostgreSQL."""
    database = _database(request, tmp_path_factory.mktemp("hub"))
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(Hub(database)) for _ in range(1 + (request.param == "postgres"))]


@pytest.fixture(scope="session")
def hub(tmp_path_factory):
    with Hub(SqliteDatabase(tmp_path_factory.mktemp("hub"))) as shared:
        yield shared


@pytest.fixture
def workspace():
    """A name that no other test uses."""
    return f"shop-{os.urandom(4).hex()}"


@pytest.fixture
def peer(stack):
    def connect(hub, token):
        made = Peer(hub.address, token)
        stack.callback(made.channel.close)
        return made

    return connect


@pytest.fixture(scope="session")
def homes(tmp_path_factory):
    """Daemons that tests share. Each test gives each a repository of its own."""
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(Home(tmp_path_factory.mktemp("home"))) for _ in range(3)]


@pytest.fixture
def people(homes, workspace, tmp_path, stack):
    """Invites people, each on a machine of their own, and by default has them join."""
    unused = iter(enumerate(homes))

    def invite(hubs, *names, join=True):
        made = []
        for token in hubs[0].database.invite(workspace, *names):
            number, home = next(unused)
            turn = number % len(hubs)
            network = stack.enter_context(Network(*hubs[turn:], *hubs[:turn]))
            made.append(Person(home, Repo.create(tmp_path / str(number), FILES), network, token))
            stack.callback(_leave, made[-1])
            if join:
                made[-1].join()
        return made

    return invite


def _leave(person):
    """A daemon must not go on calling a port that this test no longer holds."""
    if person.client.team_status().HasField("sync"):
        person.client.leave_team(force=True)
