"""Makes the fixture for the daemon's present format: `python -m tests.robustness.make_format`.

Run it once for each new format. The fixture of a released format is never made again.
"""

import contextlib
import json
import os
import re
import tempfile
from pathlib import Path

import apsw

from learnd_daemon.model import authoring, events
from learnd_daemon.model.citations import Citation, Lapse
from learnd_daemon.store import teams, workspaces
from learnd_daemon.store.schema import SCHEMA
from tests.conftest import FILES
from tests.robustness.harness import LOGIN
from tests.robustness.history import every_kind
from tests.support import Home, Repo
from tests.team.hubs import Hub, SqliteDatabase, newer

FORMATS = Path(__file__).with_name("formats")
ORIGIN = "https://example.invalid/shop.git"
HUB = "hub.invalid:1"
CITATION = Citation("example.invalid/acme/shop", 7, "discussion_r1", "sha256:" + "0" * 64)


def listing(client):
    """What a user sees of each finding."""
    return {
        f.id: [f.state, f.topic, f.statement, f.author, [source.path for source in f.sources]]
        for f in client.inspect(state="all", page_size=1_000).findings
    }


def _imported(client, statement, citations=()):
    """A finding that rests on the same code as the first, by another author."""
    sources = events.decode(client.export_events().lines[0].encode()).sources
    claim = authoring.claim(statement, statement, "convention", "/")
    event = authoring.record(authoring.Actor("bob", 1_700_000_000_000), claim, sources, citations)
    assert client.import_events([events.encode(event).decode()]).imported
    return event.finding


def main():
    os.environ["LOGNAME"] = "alice"
    path = FORMATS / f"daemon-{len(SCHEMA.migrations)}.db"
    with tempfile.TemporaryDirectory() as scratch, Home(Path(scratch, "home")) as home:
        repo = Repo.create(Path(scratch, "shop"), FILES)
        repo.git("remote", "add", "origin", ORIGIN)
        client = home.client(repo)
        client.record("private", "Made before joining.", [".gitignore"], as_is=True)
        with Hub(SqliteDatabase(Path(scratch, "hub"))) as hub:
            client.join_team(hub.address, *hub.database.invite("shop", "alice"))
            every_kind(client, repo)
            edited = client.record("tries", "Tries are counted.", [f"{LOGIN}:1-1"], as_is=True).id
            client.edit(edited, topic="Tries", cues=["why am I locked out"])
            client.retire([edited], "Said better elsewhere.")
            client.undo([edited])
            client.retire([client.record("title", "A shop.", ["README.md"], as_is=True).id], "Dull")
            client.sync_team()
        search = {"path": ".", "search": "TAX"}
        client.record(
            "waiting",
            "Made offline, and so in the outbox.",
            [search],
            as_is=True,
            cues=["who reads the tax rate"],
        )
        _imported(client, "Cites a review comment", (CITATION,))
        later = _imported(client, "Has an event of a later version")
        assert client.import_events([newer(later, "bob", version=1_000).decode()]).imported
        client.context("cart tax", with_text=True)
        workspace = client.status().checkout.workspace
        home.stop()

        with contextlib.closing(apsw.Connection(str(home.path / "learnd.db"))) as db:
            workspaces.save_lapses(db, workspace, {CITATION: Lapse("deleted")})
            teams.set_aside(db, workspace, ["An event from the hub: Not an event."])
        expected = {
            "files": {name: (repo.root / name).read_text() for name in FILES},
            "findings": listing(client),
            "events": list(client.export_events().lines),
            "deliveries": client.status().deliveries.count,
        }
        home.stop()

        with contextlib.closing(apsw.Connection(str(home.path / "learnd.db"))) as db:
            db.execute(
                "UPDATE checkouts SET registration = replace(registration, ?, '')", [scratch]
            )
            membership = db.execute("SELECT membership FROM teams").get.decode()
            membership = re.sub('"token":"[^"]*"', '"token":"none"', membership)
            db.execute(
                "UPDATE teams SET membership = ?", [membership.replace(hub.address, HUB).encode()]
            )
            db.execute("VACUUM")
        path.write_bytes((home.path / "learnd.db").read_bytes())
        path.with_suffix(".json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    main()
