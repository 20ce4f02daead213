"""Every release opens the databases of every format before it, and reads the same from them."""

import contextlib
import json
import shutil
import socket

import apsw
import pytest

from learnd_daemon.store.schema import SCHEMA
from tests.robustness.harness import CART
from tests.robustness.make_format import FORMATS, HUB, ORIGIN, listing
from tests.support import Repo

TABLES = "SELECT name, sql FROM sqlite_schema ORDER BY name"


@pytest.mark.parametrize("number", range(1, len(SCHEMA.migrations) + 1))
def test_a_database_of_this_format_opens(own_home, tmp_path, number):
    expected = json.loads((FORMATS / f"daemon-{number}.json").read_text())
    kinds = {json.loads(line)["kind"] for line in expected["events"]}
    assert kinds >= {"recorded", "confirmed", "corrected", "related", "retracted"}
    assert number < 3 or kinds >= {"edited", "retired", "undone"}
    own_home.path.mkdir()
    path = shutil.copy(FORMATS / f"daemon-{number}.db", own_home.path / "learnd.db")
    repo = Repo.create(tmp_path / "shop", expected["files"])
    repo.git("remote", "add", "origin", ORIGIN)

    with socket.socket() as down, own_home:
        down.bind(("127.0.0.1", 0))  # Its hub, which refuses connections.
        with (
            contextlib.closing(apsw.Connection(str(path))) as db,
            contextlib.closing(apsw.Connection(":memory:")) as fresh,
        ):
            # A migration that has a fixture must never change.
            for migration in SCHEMA.migrations[:number]:
                fresh.execute(migration)
            assert db.execute(TABLES).get == fresh.execute(TABLES).get
            db.execute(
                "UPDATE teams SET membership = CAST(replace(membership, ?, ?) AS BLOB)",
                (HUB, "{}:{}".format(*down.getsockname())),
            )

        client = own_home.client(repo)
        assert listing(client) == expected["findings"]
        assert list(client.export_events().lines) == expected["events"]
        status = client.status()
        assert status.healthy and status.deliveries.count == expected["deliveries"] > 0
        assert (status.sync.member, status.sync.waiting) == ("alice", 1)
        if number > 1:
            [found] = client.context("who reads the tax rate", paths=[]).findings[:1]
            assert (found.topic, found.sources[0].search) == ("waiting", "TAX")
        assert client.record("new", "It takes writes.", [CART], as_is=True).state == "current"
