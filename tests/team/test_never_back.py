"""Nothing revives a retracted finding, and a restored hub gets back what it lost."""

import pytest

from tests.support import refused, wait_for

SAID = "Wombats are never refunded"


def assert_gone(hubs, *people):
    for person in (*people, *people):
        person.sync()
    assert b"Wombats" not in hubs[0].database.stored()
    for person in people:
        assert not [line for line in person.lines() if "Wombats" in line]
        assert not [f for f in person.client.inspect().findings if "Wombats" in f.statement]
        wait_for(lambda p=person: b"Wombats" not in p.home.stored())
        assert not person.client.status().sync.set_aside


@pytest.mark.parametrize("queued", ["record", "confirm", "correction", "correction to it"])
def test_not_by_what_an_offline_machine_queued(hub, people, queued):
    alice, laptop, bob = people([hub], "alice", "alice", "bob")
    other = bob.record("Refunds lose the fee", "src/pay/refund.py")
    id_ = alice.record(SAID)
    for person in (laptop, bob):
        person.wait_for(id_, "current")
        person.network.go_down()
    alice.client.retract(id_)
    alice.sync()
    for person in (laptop, bob):
        if queued == "record":
            person.record(SAID, "README.md")
        elif queued == "confirm":
            person.client.confirm(id_, as_is=True)
        elif queued == "correction":
            better = person.record("They are refunded in part", replaces_id=id_)
        else:
            person.record(SAID, "README.md", replaces_id=other)
        person.reconnect()
    assert_gone([hub], bob, laptop, alice)
    for person in (alice, laptop, bob):
        assert person.state(id_) == "retracted"
        if queued == "correction":
            assert person.state(better) == "current"
        if queued == "correction to it":
            assert person.state(other) == "stale"  # They did find it wrong.


def test_not_by_an_old_export(hub, people):
    [alice] = people([hub], "alice")
    id_ = alice.record(SAID)
    export = alice.lines()
    alice.client.retract(id_)
    laptop, bob = people([hub], "alice", "bob", join=False)
    assert laptop.client.import_events(export).imported == 1
    laptop.join()
    bob.join()
    for person in (alice, bob):
        person.client.import_events(export)
        with refused("retracted"):
            person.record(SAID)
    assert_gone([hub], alice, laptop, bob)


def restore(hubs):
    for hub in hubs:
        hub.kill()
    hubs[0].database.restore()
    for hub in hubs:
        hub.start()


def test_not_by_a_restore_even_with_its_author_away(own_hubs, people, peer):
    alice, bob = people(own_hubs, "alice", "bob")
    [carol] = people(own_hubs, "carol", join=False)
    id_ = alice.record(SAID)
    alice.sync()
    own_hubs[0].database.back_up()
    hers = alice.record("Hers, after the backup", "README.md")
    alice.client.retract(id_)
    alice.sync()
    his = bob.record("His, after the backup", "src/auth/login.py")
    bob.sync()
    for person in (alice, bob):
        person.network.go_down()
    restore(own_hubs)

    # New events take the lost ones' sequence numbers, so that a cursor's number alone seems good.
    carol.join()
    new = [carol.record(f"Note {n} of Carol's", "src/pay/refund.py") for n in "abcde"]
    carol.sync()
    bob.reconnect()
    carol.wait_for(id_, "retracted")
    pushed_again = peer(own_hubs[0], bob.token).events()[6:]
    assert [event.finding for event in pushed_again] == [id_, his]
    alice.reconnect()
    assert_gone(own_hubs, alice, bob, carol)
    for person in (alice, bob, carol):
        assert {event.finding for event in person.events()} == {id_, hers, his, *new}


def test_an_event_stored_and_then_lost_is_pushed_again(own_hubs, people, peer):
    """The daemon never pulled it, so its cursor is still good."""
    [alice] = people(own_hubs, "alice")
    own_hubs[0].database.back_up()
    alice.network.loses_replies = True
    id_ = alice.record("Stored, and then lost")
    wait_for(peer(own_hubs[0], alice.token).events)
    alice.network.go_down()
    restore(own_hubs)
    alice.reconnect()
    assert [event.finding for event in peer(own_hubs[-1], alice.token).events()] == [id_]
