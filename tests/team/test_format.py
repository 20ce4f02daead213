"""The hub's database: an earlier format opens whole, and a push reads it by key.

data/hub-format-1.db has a workspace `shop`. Alice recorded two findings and retracted the second,
Bob recorded one, and Carol is revoked. data/hub-format-2.db also has Bob's confirmation of Alice's
first finding, with a cue. data/hub-format-3.db also has his retirement of it.
The files never change.
"""

import contextlib
import shutil
from pathlib import Path

import apsw

from learnd_daemon.model import events
from learnd_daemon.team.hub import log, members
from learnd_daemon.team.hub.sqlite import _Transaction
from learnd_proto.v1 import hub_pb2
from tests.team.hubs import Hub, SqliteDatabase, entry, record, retraction

TOKENS = {name: "learnd_" + name[0] * 64 for name in ("alice", "bob", "carol")}
KEPT, GONE, HIS = record("alice", "Kept"), record("alice", "Gone"), record("bob", "His")


def test_format_1_opens_whole(tmp_path, stack, peer):
    database = SqliteDatabase(tmp_path)
    shutil.copyfile(Path(__file__).with_name("data") / "hub-format-1.db", database.url)
    hub = stack.enter_context(Hub(database))
    bob = peer(hub, TOKENS["bob"])
    assert bob.events() == [KEPT, events.erased(GONE), HIS, retraction(GONE)]
    listed = database.run("members", "shop")["members"]
    assert [row["member"] for row in listed if row["revoked_at"]] == ["carol"]
    # Cursors and receipts that daemons hold are still good, and the log goes on from its head.
    cursor = hub_pb2.Cursor(sequence=4, stamp=bytes.fromhex("7afe143a640cfc07"))
    assert bob.push(bob.entries()[-1], late := record("bob", "Gone")) == {}
    [page] = bob.pages(cursor)
    assert [events.decode(each.event) for each in page.entries] == [events.erased(late)]


def test_format_2_opens_whole(tmp_path, stack, peer):
    database = SqliteDatabase(tmp_path)
    shutil.copyfile(Path(__file__).with_name("data") / "hub-format-2.db", database.url)
    alice = peer(stack.enter_context(Hub(database)), TOKENS["alice"])
    *earlier, confirmation = alice.events()
    assert earlier == [KEPT, events.erased(GONE), HIS, retraction(GONE)]
    assert (confirmation.finding, confirmation.cues) == (KEPT.finding, ("a lasting cue",))
    assert alice.push(retraction(KEPT)) == {}
    assert b"lasting cue" not in database.stored()


def test_format_3_opens_whole(tmp_path, stack, peer):
    database = SqliteDatabase(tmp_path)
    shutil.copyfile(Path(__file__).with_name("data") / "hub-format-3.db", database.url)
    alice = peer(stack.enter_context(Hub(database)), TOKENS["alice"])
    *earlier, retirement = alice.events()
    assert len(earlier) == 5
    assert (retirement.finding, retirement.reason) == (KEPT.finding, "a lasting reason")
    assert alice.push(retraction(KEPT)) == {}
    assert b"lasting" not in database.stored()


def test_a_push_costs_the_same_however_long_the_log_is(tmp_path):
    database = SqliteDatabase(tmp_path)
    [token] = database.invite("shop", "alice")

    def steps(made):
        """Of SQLite's virtual machine, which unlike time is the same in every run."""
        counted = []
        with contextlib.closing(apsw.Connection(database.url)) as db, db:
            db.set_progress_handler(lambda: bool(counted.append(1)), 1)
            tx = _Transaction(db)
            assert log.push(tx, members.identify(tx, token), map(entry, made)).added
        return len(counted)

    short = steps([KEPT, retraction(KEPT)])
    steps([record("alice", f"Filler {number}") for number in range(500)])
    assert steps([GONE, retraction(GONE)]) < 1.5 * short
