"""A retraction reaches every copy and cue of a statement, and only its author can make one."""

import shutil

from tests.conftest import FILES
from tests.support import Home, Repo, refused, state
from tests.team.test_never_back import SAID, assert_gone

CART, BASKET = "src/pay/cart.py", "src/pay/basket.py"
STAYS = "Numbats are never refunded"
"""For tests that leave it on the shared hub and machines, where `SAID` must never be left."""


def statements(person):
    return [f.statement for f in person.client.context(SAID).findings]


def test_a_teammates_moved_copy_goes_and_an_independent_one_is_named(hub, people):
    alice, bob, carol = people([hub], "alice", "bob", "carol")
    id_ = alice.record(SAID)
    bob.wait_for(id_, "current")
    for person in (alice, bob, carol):
        person.repo.git("mv", CART, BASKET)
    moved = bob.record(SAID, BASKET, replaces_id=id_)
    carol.network.go_down()
    hers = carol.record(SAID, "README.md")
    carol.reconnect()
    alice.wait_for(moved, "current")
    alice.sync()
    went, stays = alice.client.retract(id_).notes
    assert (moved in went, hers in stays, "carol" in stays) == (True, True, True)
    carol.wait_for(moved, "retracted")
    assert carol.state(hers) == "current"
    carol.client.retract(hers)
    assert_gone([hub], alice, bob, carol)


def test_an_imported_original_goes_with_the_copy_that_its_author_shared(hub, people):
    alice, bob = people([hub], "alice", "bob", join=False)
    original = alice.record(SAID)
    bob.client.import_events(alice.lines())
    alice.join(share_existing=True)
    bob.join()
    assert bob.state(original) == "replaced"
    alice.client.retract(*alice.given())
    assert_gone([hub], alice, bob)
    assert statements(bob) == []


def test_sharing_an_import_gives_no_right_to_retract_the_original(hub, people):
    alice, bob = people([hub], "alice", "bob", join=False)
    original = alice.record(STAYS)
    bob.client.import_events(alice.lines())
    bob.join(share_existing=True)
    alice.join()
    bob.client.retract(*bob.given())
    bob.sync()
    alice.sync()
    alice.client.import_events(bob.lines())
    assert alice.given() == [original]


def test_a_late_twin_goes_without_the_finding_that_the_hub_had_first(hub, people):
    alice, bob = people([hub], "alice", "bob")
    first = alice.record(STAYS)
    alice.sync()
    alice.network.go_down()
    late = alice.record(STAYS, "src/pay/refund.py")
    bob.client.retract(bob.record(STAYS, "README.md"))
    bob.sync()
    alice.reconnect()
    bob.sync()
    for person in (alice, bob):
        assert (person.state(first), person.state(late)) == ("current", "retracted")


def test_cues_are_shared_and_erased_wherever_they_were_given(own_hubs, people):
    alice, bob, carol = people(own_hubs, "alice", "bob", "carol")
    id_ = alice.record("Fees are kept", cues=["Wombats first"])
    bob.wait_for(id_, "current")
    bob.client.confirm(id_, as_is=True, cues=["Wombats second"])
    bob.sync()
    carol.sync()
    assert list(carol.client.inspect(id_).findings[0].cues) == ["Wombats second"]
    carol.network.go_down()
    carol.client.confirm(id_, as_is=True, cues=["Wombats third"])
    alice.client.retract(id_)
    alice.sync()
    carol.reconnect()
    assert_gone(own_hubs, alice, bob, carol)


def test_share_existing_carries_cues_and_leaves_refuted_words_behind(hub, people):
    alice, bob = people([hub], "alice", "bob", join=False)
    alice.record("Three tries", "src/auth/login.py", cues=["locked out"])
    wrong = alice.record(STAYS)
    alice.client.record("another topic", STAYS, [CART], as_is=True)
    alice.client.record(
        "fix", "All is paid back", [CART, "README.md"], as_is=True, replaces_id=wrong
    )
    for person in (alice, bob):
        person.repo.write({"README.md": "changed"})
    alice.join(share_existing=True)
    bob.join()
    listed = {f.statement: list(f.cues) for f in bob.client.inspect().findings}
    assert listed == {"Three tries": ["locked out"], "All is paid back": []}


def test_share_existing_shows_each_finding_once_and_keeps_a_dispute(hub, people):
    alice, bob = people([hub], "alice", "bob", join=False)
    narrow = alice.client.record("tax", "A fifth is added", [f"{CART}::total"], as_is=True).id
    alice.repo.write({CART: FILES[CART] + "# One.\n"})
    alice.client.record("rate", "Nothing is added", [CART], as_is=True, contradicts_id=narrow)
    alice.join(share_existing=True)
    listed = alice.client.inspect()
    assert [f.author for f in listed.findings] == ["alice"] * listed.total == ["alice"] * 2
    assert sum(alice.client.status().counts.values()) == 2
    explained = alice.client.context("tax is added", explain=True).explanation.candidates
    assert {each.id for each in explained} == {each.id for each in listed.findings}
    assert alice.state(narrow) == "replaced"
    bob.join()
    assert {f.topic: f.state for f in bob.client.inspect().findings} == {
        "tax": "conflict",
        "rate": "stale",
    }


def test_two_people_with_one_login_are_two_authors(own_home, repo, tmp_path):
    hers = own_home.client(repo)
    id_ = hers.record("fees", STAYS, [CART], as_is=True).id
    export = list(hers.export_events().lines)
    with Home(tmp_path / "his-home") as home:
        his = home.client(Repo.create(tmp_path / "his", FILES))
        his.import_events(export)
        with refused("not_author"):
            his.retract(id_)
        his.retract(his.record("his own", STAYS, ["README.md"], as_is=True).id)
        hers.import_events(his.export_events().lines)
        assert state(hers, id_) == "current"
        # On a new machine, it takes saying so.
        home.run(his.cwd, "import", "--mine", "-", input="\n".join(export))
        home.stop()
        assert his.retract(id_).state == "retracted"

    own_home.stop()
    shutil.rmtree(own_home.path)
    hers.import_events(export)
    assert hers.retract(id_).state == "retracted"


def test_a_correction_of_the_original_reaches_the_copy_that_the_team_has(hub, people):
    alice, bob = people([hub], "alice", "bob", join=False)
    original = alice.record(STAYS)
    alice.join(share_existing=True)
    bob.join()
    fixed = alice.client.record("fix", "All is paid back", [CART], as_is=True, replaces_id=original)
    bob.wait_for(fixed.id, "current")
    assert [f.statement for f in bob.client.context().findings] == ["All is paid back"]
