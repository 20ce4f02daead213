"""Daemons in a team: what reaches whom, and what never leaves a machine."""

import base64
import shutil

import psutil

from learnd_daemon.model import events
from learnd_daemon.team.hub import log
from tests.support import Repo, refused, wait_for
from tests.team.hubs import newer, record

CART = "src/pay/cart.py"


def test_each_branch_gets_what_is_true_of_its_code(hub, people):
    alice, bob = people([hub], "alice", "bob")
    bob.repo.git("switch", "-c", "reduced")
    bob.repo.write({CART: "TAX = 5\n"})
    bob.repo.commit()
    twenty, five = alice.record("Tax is twenty percent"), bob.record("Tax is five percent")
    alice.wait_for(five, "stale")
    bob.wait_for(twenty, "stale")
    assert (alice.given(), bob.given()) == ([twenty], [five])
    bob.repo.git("switch", "main")
    assert [(f.id, f.author) for f in bob.client.context("tax").findings] == [(twenty, "alice")]


def test_only_the_author_retracts_from_any_of_their_machines(hub, people):
    laptop, desktop, bob = people([hub], "alice", "alice", "bob")
    id_ = laptop.record("Quokkas round down")
    for person in (desktop, bob):
        person.wait_for(id_, "current")
    with refused("not_author"):
        bob.client.retract(id_)
    desktop.client.retract(id_)
    for person in (laptop, bob):
        person.wait_for(id_, "retracted")
        wait_for(lambda p=person: b"Quokkas" not in p.home.stored())
    assert b"Quokkas" not in hub.database.stored()


def test_offline_all_works_and_waits_through_a_kill(hub, people):
    alice, bob = people([hub], "alice", "bob")
    alice.network.go_down()
    id_ = alice.record("Totals are whole cents")
    assert alice.given() == [id_]
    with refused("unavailable", "cannot be reached"):
        alice.sync()
    with refused("unavailable", "1 waiting"):
        alice.client.leave_team()
    alice.kill()
    sync = alice.client.status().sync
    assert (sync.state, sync.waiting) == ("offline", 1)
    shown = alice.home.run(alice.repo, "status").stdout
    assert "1 event waiting; the oldest from just now" in shown
    assert "cannot be reached" in alice.client.diagnose_teams().checks[0].fix
    alice.network.come_up()
    bob.wait_for(id_, "current")
    wait_for(lambda: not alice.client.status().sync.waiting)


def test_a_silent_hub_holds_up_nothing(hub, people):
    [alice] = people([hub], "alice")
    alice.network.loses_replies = True
    alice.client.timeout = 10  # Far less than the daemon waits for a hub.
    id_ = alice.record("Totals are whole cents")
    assert alice.given() == [id_]
    assert alice.client.status().sync.waiting == 1
    alice.reconnect()
    assert alice.client.status().sync.waiting == 0


def test_a_local_workspace_makes_no_connection(own_home, repo):
    client = own_home.client(repo)
    client.record("Tax", "Tax is twenty percent", [CART], as_is=True)
    assert not client.team_status().HasField("sync")
    with refused("not_found", "no team"):
        client.sync_team()
    assert psutil.Process(client.hello().pid).net_connections("inet") == []


def test_neither_code_nor_a_machines_paths_leave(hub, people, tmp_path):
    alice, bob = people([hub], "alice", "bob")
    marker, id_ = "MARKER_7f3a9c", ""
    for rate in (20, 21):
        for person in (alice, bob):
            person.repo.write({CART: f"RATE = {rate}\n\n\ndef total():\n    return '{marker}'\n"})
        source = {"path": str(alice.repo.root / CART), "symbol": "total", "quote": marker}
        id_ = alice.client.record("Rate", f"The rate is {rate}", [source], replaces_id=id_).id
        bob.wait_for(id_, "current")
        bob.client.confirm(id_, [{"path": str(bob.repo.root / CART), "quote": marker}])
        for person in (bob, alice):  # A correction leaves evidence that it has not seen.
            person.sync()
    bob.client.record("Rate", "The rate is unused", [CART], as_is=True, replaces_id=id_)
    bob.sync()
    seen = alice.network.traffic + bob.network.traffic + hub.database.stored()
    assert b"The rate is unused" in bob.network.traffic
    for secret in (marker, str(tmp_path), str(alice.home.path), "local:"):
        assert secret.encode() not in seen
        assert base64.b64encode(secret.encode())[:8] not in seen


def test_joining_uploads_nothing_from_before(hub, people, peer):
    [alice] = people([hub], "alice", join=False)
    old, other = alice.record("From before"), alice.record("Also older", "README.md")
    assert alice.join().private == 2
    new = alice.record("Logins lock", "src/auth/login.py")
    alice.client.confirm(old, as_is=True)
    alice.client.resolve(new, old, "distinct")
    alice.client.retract(other)
    alice.sync()
    assert alice.given() == [old]
    assert [event.finding for event in peer(hub, alice.token).events()] == [new]
    # A correction is a new finding, made in the team.
    better = alice.record("Said after joining", replaces_id=old)
    alice.sync()
    assert [event.finding for event in peer(hub, alice.token).events()] == [new, better]
    assert b"From before" not in alice.network.traffic


def test_share_existing_brings_evidence_and_verdicts_under_the_members_name(hub, people):
    alice, bob = people([hub], "alice", "bob", join=False)
    wrong = alice.record("Tax is ten percent")
    alice.record("Tax is twenty percent", replaces_id=wrong)
    alice.client.retract(alice.record("Never mind", "README.md"))
    login = "src/auth/login.py"
    one = alice.record("Three tries", login)
    alice.record("Nobody is ever locked out", login, contradicts_id=one)
    alice.repo.write({CART: "TAX = 20\n"})
    alice.record("Tax is twenty percent")
    assert alice.join(share_existing=True).shared == 3
    assert alice.join(share_existing=True).shared == 0
    bob.join()
    listed = {f.statement: (f.author, f.state) for f in bob.client.inspect().findings}
    assert listed == {
        "Tax is twenty percent": ("alice", "current"),
        "Three tries": ("alice", "conflict"),
        "Nobody is ever locked out": ("alice", "conflict"),
    }
    [shared] = bob.given()
    assert alice.given() == [shared]
    assert bob.client.inspect(shared).findings[0].history
    # A teammate's correction must not leave the original in use.
    alice.repo.git("checkout", CART)
    better = bob.record("Net prices get a fifth added", replaces_id=shared)
    alice.wait_for(better, "current")
    assert alice.given() == [better]


def test_an_import_pushes_only_the_members_own_events(hub, people, peer):
    [alice] = people([hub], "alice")
    made = [record(name, f"By {name}") for name in ("alice", "bob", "local:alice")]
    assert alice.client.import_events([events.encode(e).decode() for e in made]).imported == 3
    alice.client.confirm(made[1].finding, as_is=True)
    assert not alice.sync().sync.set_aside
    assert peer(hub, alice.token).events() == made[:1]


def test_one_teams_findings_do_not_go_to_the_next(hub, people, peer, workspace):
    alice, bob = people([hub], "alice", "bob")
    hers, his = alice.record("First team's"), bob.record("Also the first's", "README.md")
    alice.wait_for(his, "current")
    [second] = hub.database.invite(f"{workspace}-2", "alice")
    with refused("invalid_argument", "leave"):
        alice.client.join_team(hub.address, second)
    alice.client.leave_team()
    assert alice.token.encode() not in alice.home.stored()
    assert alice.given() == [hers]
    alice.client.join_team(hub.address, second)
    alice.client.confirm(his, as_is=True)
    alice.sync()
    assert peer(hub, second).events() == []
    alice.client.join_team(hub.address, second, share_existing=True)
    alice.sync()
    assert [event.finding for event in peer(hub, second).events()] == [hers]


def test_a_retraction_left_unsent_goes_on_joining_again(hub, people):
    alice, bob = people([hub], "alice", "bob")
    id_ = alice.record("Soon regretted")
    alice.sync()
    alice.network.go_down()
    alice.client.retract(id_)
    assert alice.client.leave_team(force=True).sync.waiting == 1
    alice.network.come_up()
    alice.join()
    bob.wait_for(id_, "retracted")


def test_a_new_origin_pauses_all_but_retractions_until_confirmed(hub, people, tmp_path):
    alice, bob = people([hub], "alice", "bob")
    clone = alice.client.at(alice.repo.clone(tmp_path / "clone").root)
    early = clone.record("Early", "From a local clone", ["README.md"], as_is=True).id
    bob.wait_for(early, "current")
    alice.repo.git("remote", "add", "origin", Repo.create(tmp_path / "other", {"x": ""}).root)
    id_ = alice.record("About another project")
    assert clone.status().sync.state == "connected"
    alice.client.retract(early)
    bob.wait_for(early, "retracted")
    alice.repo.git("remote", "remove", "origin")
    with refused("unavailable", "team resume"):
        alice.sync()
    assert alice.client.status().sync.state == "paused"
    assert b"another project" not in alice.network.traffic
    assert alice.client.resume_team().sync.state == "connected"
    bob.wait_for(id_, "current")


def forked(person, folder):
    """A client in a clone that was used, and whose origin then became a fork."""
    clone = person.repo.clone(folder)
    client = person.client.at(clone.root)
    client.status()
    clone.git("remote", "set-url", "origin", "https://example.invalid/someone/fork.git")
    assert client.status().sync.state == "paused"
    return client


def test_a_new_origin_pauses_only_its_own_checkout(hub, people, tmp_path):
    alice, bob = people([hub], "alice", "bob")
    fork = forked(alice, tmp_path / "throwaway")
    assert (alice.sync().sync.state, alice.sync().sync.problem) == ("connected", "")
    waits = fork.record("Fork", "Only the fork does this", ["README.md"], as_is=True)
    assert "team resume" in " ".join(waits.notes)
    shutil.rmtree(tmp_path / "throwaway")

    shared = alice.client.record("Tax", "Tax is twenty percent", [CART], as_is=True)
    assert "waiting" not in " ".join(shared.notes)
    bob.wait_for(shared.id, "current")
    about_it = alice.client.confirm(waits.id, as_is=True, cues=["the fork does"])
    assert "waiting" in " ".join(about_it.notes)
    sync = alice.sync().sync
    assert (sync.state, sync.waiting, "someone/fork" in sync.problem) == ("connected", 2, True)
    alice.client.retract(waits.id)
    assert (alice.sync().sync.waiting, alice.sync().sync.problem) == (0, "")
    assert b"fork" not in alice.network.traffic


def test_resuming_one_checkout_leaves_another_paused(hub, people, tmp_path):
    alice, bob = people([hub], "alice", "bob")
    fork = forked(alice, tmp_path / "fork")
    fork.record("Fork", "Only the fork does this", ["README.md"], as_is=True)
    alice.repo.git("remote", "add", "origin", "https://example.invalid/team/renamed.git")
    id_ = alice.record("Tax is twenty percent")
    alice.client.resume_team()
    bob.wait_for(id_, "current")
    assert fork.status().sync.state == "paused"
    assert b"the fork" not in alice.network.traffic


def test_a_write_says_that_it_waits_for_the_hub(hub, people):
    [alice] = people([hub], "alice")
    alice.network.go_down()
    wait_for(lambda: alice.client.status().sync.state == "offline")
    assert "waiting" in " ".join(alice.client.record("Tax", "A fifth", [CART], as_is=True).notes)


def test_a_revoked_member_is_told_and_a_new_token_sends_what_waited(hub, people, workspace):
    alice, bob = people([hub], "alice", "bob")
    hub.database.run("revoke", workspace, "alice")
    wait_for(lambda: alice.client.status().sync.state == "refused")
    id_ = alice.record("Made while revoked")
    with refused("not_author", "revoked"):
        alice.sync()
    [alice.token] = hub.database.invite(workspace, "alice")
    alice.join()
    bob.wait_for(id_, "current")


def test_what_is_pulled_is_checked_event_by_event(hub, people, workspace):
    [alice] = people([hub], "alice")
    bad = [record("bob", "Escapes", "../outside.py"), record("local:alice", "Not a member's")]
    good = record("bob", "Fine")
    # Straight into the database, as a faulty hub would have it.
    hub.database.transact(lambda tx: log.Writer(tx, workspace).append([*bad, good]))
    why = alice.sync().sync.set_aside
    assert alice.events() == [good]
    assert len(why) == 2
    assert "not a printable path inside the checkout" in why[1]


def test_a_rejected_event_is_set_aside_and_the_queue_goes_on(hub, people, peer):
    alice, bob = people([hub], "alice", "bob")
    alice.network.go_down()
    first = alice.record("Its id gets taken")
    second = alice.record("Goes through", "README.md")
    assert not peer(hub, bob.token).push(newer(first, "bob", id=alice.events()[0].id))
    alice.reconnect()
    bob.wait_for(second, "current")
    sync = alice.client.status().sync
    assert sync.waiting == 0
    assert "The hub rejected event" in sync.set_aside[0]


def test_a_newer_event_is_kept_and_holds_its_finding(hub, people, peer):
    alice, bob = people([hub], "alice", "bob")
    id_ = alice.record("Tax is twenty percent")
    peer(hub, bob.token).push(newer(id_, "bob", novel="field"))
    alice.wait_for(id_, "stale")
    assert alice.given() == []
    assert any('"novel":"field"' in line for line in alice.lines())


def test_a_page_that_a_proxy_drops_is_pulled_again(hub, people):
    alice, bob = people([hub], "alice", "bob")
    bob.network.loses_replies = True
    lost = alice.record("Dropped on the way")
    wait_for(lambda: b"Dropped on the way" in bob.network.lost)
    bob.network.loses_replies = False  # The connection goes on as if nothing had happened.
    bob.wait_for(alice.record("Follows it", "README.md"), "current")
    assert bob.given() == [lost]


def test_a_teammate_retires_and_undoes_while_apart_and_all_agree(hub, people):
    alice, bob = people([hub], "alice", "bob")
    id_ = alice.record("Refunds keep the fee")
    bob.wait_for(id_, "current")
    bob.network.go_down()
    bob.client.retire([id_], "Ask the quokka.")
    alice.client.confirm(id_, as_is=True, cues=["confirmed meanwhile"])
    bob.reconnect()
    alice.wait_for(id_, "retired")
    assert [action.kind for action in alice.client.undo(by="Bob").undone] == ["retired"]
    bob.wait_for(id_, "current")
    alice.client.retract(id_)
    bob.wait_for(id_, "retracted")
    assert b"quokka" not in hub.database.stored() + alice.home.stored()
