"""Retiring, undoing and editing, through the daemon and the installed command."""

import json
import os
import pty
import random
import subprocess
import time

import pytest

from learnd import Refusal
from learnd_daemon.model import authoring, events
from tests.support import LEARND, Repo, ids, state

CART = '"""The cart."""\n\n\ndef shipping():\n    return 5\n\n\ndef tax():\n    return 0.2\n'
SHIPPING = "shipping", "Shipping is a flat five."
TAX = "tax", "A fifth is added as tax."


@pytest.fixture
def shop(tmp_path):
    return Repo.create(tmp_path / "shop", {"cart.py": CART, "stock.py": "LEVEL = 1\n"})


@pytest.fixture
def ana(home, shop):
    return home.client(shop)


def record(client, said, source="cart.py", **options):
    return client.record(*said, [source], as_is=True, **options).id


def states(client, *wanted):
    return [state(client, id_) for id_ in wanted]


def test_one_retired_where_it_matches_is_delivered_nowhere_until_that_is_undone(ana, shop):
    id_ = record(ana, SHIPPING)
    shop.write({"cart.py": CART + "# new\n"})
    ana.confirm(id_, as_is=True)
    ana.retire([id_], "It was never so.")
    [shown] = ana.inspect(id_).findings
    assert (shown.state, shown.statement) == ("retired", SHIPPING[1])
    assert shown.reason.endswith(": It was never so.")
    shop.write({"cart.py": CART})
    assert not ids(ana.context("shipping")) and ana.status().counts["retired"] == 1
    for again in (SHIPPING, ("another topic", SHIPPING[1])):
        with pytest.raises(Refusal, match=r"retired: .*never so.*learnd undo"):
            record(ana, again)
    [undone] = ana.undo([id_]).undone
    assert (undone.kind, undone.state) == ("retired", "current")


def test_one_retired_where_it_is_stale_is_held_no_more_and_an_older_branch_keeps_it(ana, shop):
    id_ = record(ana, SHIPPING)
    shop.git("rm", "-q", "cart.py")
    ana.retire([id_], "The cart is gone.")
    assert state(ana, id_) == "retired" and not ana.status().held
    assert not ana.retire([id_], "Twice.").event_ids
    shop.write({"cart.py": CART})
    assert state(ana, id_) == "current" and ids(ana.context("shipping")) == [id_]


def test_retiring_takes_the_very_same_words_on_that_file_and_names_what_agrees(ana):
    id_, twin = record(ana, SHIPPING), record(ana, ("postage", SHIPPING[1]))
    alike = record(ana, ("fee", "Delivery costs five."), agrees_id=id_)
    reply = ana.retire([id_], "Wrong.")
    assert [outcome.id for outcome in reply.outcomes] == [id_, twin]
    assert alike in reply.notes[0]
    ana.undo([id_])
    assert states(ana, id_, twin) == ["current", "current"]


def test_one_that_moved_is_retired_in_its_old_place_too(ana, shop):
    old = record(ana, SHIPPING)
    shop.git("mv", "cart.py", "basket.py")
    ana.retire([record(ana, SHIPPING, "basket.py", replaces_id=old)], "Wrong.")
    shop.git("mv", "basket.py", "cart.py")
    assert state(ana, old) == "retired"


@pytest.mark.parametrize(
    ("reason", "code"),
    [(" ", "invalid_argument"), ("x" * 301, "limit_exceeded"), ("AKIA" + "Q7" * 8, "secret")],
)
def test_a_bad_reason_retires_nothing(ana, reason, code):
    id_ = record(ana, SHIPPING)
    with pytest.raises(Refusal, match=code):
        ana.retire([id_], reason)
    assert state(ana, id_) == "current"


def test_a_retraction_erases_reasons_and_edits_and_cannot_be_undone(own_home, shop):
    ana = own_home.client(shop)
    id_ = record(ana, SHIPPING)
    ana.edit(id_, cues=["zebra crossing"])
    ana.retire([id_], "Ask the \x1b[31mokapi.")
    assert state(ana, id_) == "retired" and b"Ask the okapi." in own_home.stored()
    ana.retract(id_)
    assert b"okapi" not in own_home.stored() and b"zebra" not in own_home.stored()
    with pytest.raises(Refusal, match="retracted"):
        ana.undo([id_])
    assert not ana.undo(since=1).undone


def test_several_are_confirmed_only_after_asking_and_can_be_taken_back(home, ana, shop):
    both = record(ana, SHIPPING), record(ana, TAX)
    shop.write({"cart.py": CART.replace("5", "9")})
    assert "Add --yes" in home.run(shop, "confirm", *both, code=1).stderr
    assert answered(home, shop, "n", "confirm", *both).returncode == 1
    assert states(ana, *both) == ["stale", "stale"]
    time.sleep(0.002)
    began = time.time()
    assert SHIPPING[0] in answered(home, shop, "y", "confirm", *both).stderr
    assert states(ana, *both) == ["current", "current"]
    assert [a.kind for a in ana.undo(since=began, dry_run=True).undone] == ["confirmed"] * 2
    assert "Add --yes" in home.run(shop, "undo", *both, code=1).stderr
    assert "Took back 2 actions" in answered(home, shop, "y", "undo", *both).stdout
    assert states(ana, *both) == ["stale", "stale"]
    assert ana.confirm(both[1], as_is=True).state == "current"


def answered(home, cwd, answer, *args):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, f"{answer}\n".encode())
    try:
        return subprocess.run(
            [LEARND, *args], cwd=cwd, env=home.env, stdin=terminal, capture_output=True, text=True
        )
    finally:
        os.close(keyboard)
        os.close(terminal)


def test_undoing_a_verdict_brings_back_the_one_before(ana):
    one, other = record(ana, SHIPPING), record(ana, TAX)
    ana.resolve(one, other, "contradict")
    reply = ana.resolve(one, other, "distinct")
    ana.undo(event_ids=reply.event_ids)
    assert states(ana, one, other) == ["conflict", "conflict"]
    ana.undo([other])
    assert states(ana, one, other) == ["current", "current"]


def test_undoing_a_correction_brings_back_the_original(ana):
    old = record(ana, SHIPPING)
    new = record(ana, ("shipping", "It is free."), replaces_id=old)
    ana.undo([old])
    assert states(ana, old, new) == ["current", "retired"]
    ana.undo([new])
    assert states(ana, old, new) == ["replaced", "current"]


def test_a_move_can_be_undone_made_again_and_undone_again(ana, shop):
    old = record(ana, SHIPPING)
    shop.git("mv", "cart.py", "basket.py")
    for _ in range(2):
        time.sleep(0.002)
        began = time.time()
        new = record(ana, SHIPPING, "basket.py", replaces_id=old)
        assert states(ana, old, new) == ["replaced", "current"]
        ana.undo(since=began)
        assert states(ana, old, new) == ["stale", "retired"]


def test_a_poor_survey_is_retired_in_one_step_with_what_has_moved_since(home, ana, shop):
    kept = record(ana, ("stock", "The level is one."), "stock.py")
    time.sleep(0.002)
    began = time.time()
    poor = record(ana, SHIPPING), record(ana, TAX)
    ended = time.time() + 0.001
    time.sleep(0.003)
    shop.git("mv", "cart.py", "basket.py")
    moved = record(ana, TAX, "basket.py", replaces_id=poor[1])
    assert ana.undo(since=began, until=ended).total == 3
    assert states(ana, kept, *poor, moved) == ["current", "retired", "retired", "retired"]
    assert not ana.undo(since=began).undone
    assert "Nothing" in home.run(shop, "undo", "--by", "nobody", "--since", "2 hours").stdout
    assert "is not a time" in home.run(shop, "undo", "--since", "1 month", code=2).stderr


def test_an_import_is_retired_in_one_step(home, own_home, ana, shop):
    theirs = record(own_home.client(shop), SHIPPING)
    export = own_home.run(shop, "export").stdout
    mine = record(ana, TAX)
    time.sleep(0.002)
    began = time.time()
    assert "learnd undo" in home.run(shop, "import", "-", input=export).stdout
    ana.undo(since=began)
    assert states(ana, theirs, mine) == ["retired", "current"]


def test_an_edit_changes_only_what_is_given(ana, shop):
    id_ = record(ana, SHIPPING, "cart.py::shipping", cues=["postage is wrong"])
    assert ana.edit(id_, topic="Shipping", category="decision").kind == "edited"
    assert ana.edit(id_, category="decision").kind == "unchanged"
    [shown] = ana.inspect(id_).findings
    assert (shown.topic, shown.category, shown.cues) == (
        "Shipping",
        "decision",
        ["postage is wrong"],
    )
    renamed = ana.edit(id_, topic="delivery fee", cues=[])
    [new] = ana.inspect(renamed.id).findings
    assert (renamed.kind, new.state, new.category) == ("corrected", "current", "decision")
    assert (new.cues, new.sources) == ([], shown.sources)
    with pytest.raises(Refusal, match="statement is empty"):
        ana.edit(new.id, statement=" ")
    shop.write({"cart.py": CART.replace("5", "9")})
    assert ana.edit(new.id, cues=["fee"]).state == "stale"
    with pytest.raises(Refusal, match="source_changed"):
        ana.edit(new.id, statement="It is nine.")


@pytest.mark.parametrize(
    "first",
    [
        lambda client, id_: client.edit(id_, cues=["theirs"]),
        lambda client, id_: client.edit(id_, statement="It is free."),
        lambda client, id_: client.retire([id_], "Wrong."),
    ],
)
def test_a_save_is_refused_if_someone_got_there_first(ana, first):
    id_ = record(ana, SHIPPING)
    seen = ana.inspect(id_).findings[0].version
    first(ana, id_)
    before = ana.export_events().lines
    with pytest.raises(Refusal, match="changed_meanwhile"):
        ana.edit(id_, cues=["mine"], if_version=seen)
    assert ana.export_events().lines == before


def test_a_retraction_is_foreseen_and_says_what_comes_back_held(ana):
    old = record(ana, SHIPPING)
    new = record(ana, ("shipping", "It is free."), replaces_id=old)
    plan = ana.plan_retraction(new)
    assert [f.id for f in plan.erased] == [new] and state(ana, new) == "current"
    assert [(f.id, f.state) for f in plan.restored] == [(old, "stale")]
    assert f"brings back {old}, held" in ana.retract(new).notes[0]
    assert "found wrong" in ana.inspect(old).findings[0].reason
    assert not ids(ana.context("shipping"))
    assert ana.confirm(old).state == "current"


def test_a_contradiction_outlasts_an_edit_that_makes_one_side_stale(ana, shop):
    narrow = record(ana, SHIPPING, "cart.py::shipping")
    shop.write({"cart.py": CART.replace("The cart", "A cart")})
    wide = record(ana, ("postage", "It is free."), contradicts_id=narrow)
    shop.write({"cart.py": CART.replace("The cart", "Our cart")})
    assert states(ana, narrow, wide) == ["conflict", "stale"]
    assert not ids(ana.context("shipping"))
    ana.retire([wide], "It misread the code.")
    assert state(ana, narrow) == "current"


def test_a_contradiction_outlasts_evidence_that_can_no_longer_be_checked(ana, shop):
    kept = record(ana, SHIPPING, "cart.py::shipping")
    shop.write({"loose.py": "def levy():\n    return 0\n"})
    earlier = events.Source("loose.py", "file1:0", symbol="levy", symbol_fingerprint="earlier:0")
    actor, claim = authoring.Actor("ben", 1), authoring.claim("levy", "Free.", "decision", "/")
    rival = authoring.record(actor, claim, (earlier,))
    verdict = events.Related(**actor.on(rival.finding), other=kept, verdict="contradicts")
    ana.import_events(events.encode(each).decode() for each in (rival, events.sealed(verdict)))
    assert states(ana, kept, rival.finding) == ["conflict", "stale"]


def test_a_corrected_finding_is_not_held_again_when_its_successor_is(ana, shop):
    old = record(ana, SHIPPING)
    shop.write({"cart.py": CART.replace("5", "9")})
    new = record(ana, ("shipping", "It is nine."), replaces_id=old)
    shop.write({"cart.py": CART.replace("5", "7")})
    assert [finding.id for finding in ana.status().held] == [new]


@pytest.mark.parametrize(
    ("edit", "after_a_stash"), [(("The cart", "A cart"), "replaced"), (("5", "9"), "current")]
)
def test_one_corrected_after_an_unrelated_edit_does_not_return_without_it(
    ana, shop, edit, after_a_stash
):
    old = record(ana, SHIPPING, "cart.py:4-5")
    shop.write({"cart.py": CART.replace(*edit)})
    record(ana, ("shipping", "It is nine."), replaces_id=old)
    shop.git("stash")
    assert state(ana, old) == after_a_stash


@pytest.mark.parametrize("edit", [{"kind": "recorder"}, {"version": 9}])
def test_an_edited_line_is_reported_and_the_good_export_still_restores(own_home, ana, shop, edit):
    id_ = record(ana, SHIPPING)
    [line] = ana.export_events().lines
    ben = own_home.client(shop)
    assert len(ben.import_events([json.dumps(json.loads(line) | edit)]).bad_lines) == 1
    assert ben.import_events([line]).imported == 1
    assert state(ben, id_) == "current"


@pytest.mark.parametrize("seed", range(3))
def test_exports_that_were_merged_by_union_import_cleanly(own_home, ana, shop, seed):
    gone, old = record(ana, ("stock", "It holds a wombat."), "stock.py"), record(ana, SHIPPING)
    ours = list(ana.export_events().lines)
    ana.retract(gone)
    ana.retire([record(ana, ("shipping", "It is free."), replaces_id=old)], "Wrong too.")
    merged = ours + list(ana.export_events().lines)
    random.Random(seed).shuffle(merged)
    ben = own_home.client(shop)
    for line in merged:
        assert not ben.import_events([line]).bad_lines
    listed = [{f.id: f.state for f in each.inspect().findings} for each in (ana, ben)]
    assert listed[0] == listed[1] and b"wombat" not in own_home.stored()
