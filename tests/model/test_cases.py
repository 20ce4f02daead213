"""The named cases of the state rules."""

import pytest

from learnd_daemon.model import retracting
from learnd_daemon.model.errors import Refusal
from learnd_daemon.model.states import Judge
from tests.model.world import Machine, delivered, judge, sync

OLD, NEW, NEWEST = ({"a": version, "b": 1} for version in (1, 2, 3))
MOVED = {"b": 1, "c": 1}
A = "retries", "It tries three times."
B = "backoff", "Delays double forever."
C = "jitter", "Clients spread randomly."


@pytest.fixture
def ana():
    return Machine("ana")


@pytest.fixture
def ben():
    return Machine("ben")


def test_confirming_keeps_the_finding_on_the_older_branch(ana):
    a = ana.record(OLD, *A)
    assert ana.states(NEW, a) == ["stale"]
    ana.confirm(NEW, a)
    assert [ana.states(code, a) for code in (OLD, NEW, NEWEST)] == [
        ["current"],
        ["current"],
        ["stale"],
    ]


def test_evidence_sets_never_mix(ana):
    a = ana.record({"a": 1, "b": 1}, *A, paths="ab")
    ana.confirm({"a": 2, "b": 2}, a)
    assert ana.states({"a": 1, "b": 2}, a) == ["stale"]


def test_what_was_wrong_stays_out_everywhere(ana):
    a = ana.record(OLD, *A)
    b = ana.record(OLD, *B, paths="ab", replaces=a)
    assert ana.states(OLD, a, b) == ["replaced", "current"]
    assert ana.states({"a": 1, "b": 2}, a, b) == ["replaced", "stale"]


def test_an_older_branch_keeps_what_was_true_for_it(ana):
    a = ana.record(OLD, *A)
    b = ana.record(NEW, *B, replaces=a)
    c = ana.record(NEWEST, *C, replaces=b)
    assert ana.states(OLD, a, b, c) == ["current", "replaced", "stale"]
    assert ana.states(NEW, a, b, c) == ["replaced", "current", "stale"]
    assert ana.states(NEWEST, a, b, c) == ["replaced", "replaced", "current"]


@pytest.mark.parametrize("codes", [(OLD, OLD, OLD), (OLD, NEW, NEWEST), (OLD, NEW, OLD)])
def test_a_to_b_to_a_ends_with_a(ana, ben, codes):
    a = ana.record(codes[0], *A)
    b = ana.record(codes[1], *B, replaces=a)
    sync(ana, ben)
    assert ben.record(codes[2], *A, replaces=b) == a
    assert ben.states(codes[2], a, b) == ["current", "replaced"]


def test_cross_corrections_conflict_until_settled(ana, ben):
    a, b = ana.record(OLD, *A), ben.record(OLD, *B)
    sync(ana, ben)
    ana.record(OLD, *A, replaces=b)
    ben.record(OLD, *B, replaces=a)
    sync(ana, ben)
    assert ana.states(OLD, a, b) == ["conflict", "conflict"]
    ana.record(OLD, *A, replaces=b)
    assert ana.states(OLD, a, b) == ["current", "replaced"]


def test_two_corrections_of_one_finding_conflict(ana, ben):
    a = ana.record(OLD, *A)
    sync(ana, ben)
    b, c = ana.record(OLD, *B, replaces=a), ben.record(OLD, *C, replaces=a)
    sync(ana, ben)
    assert ana.states(OLD, a, b, c) == ["replaced", "conflict", "conflict"]


def test_evidence_that_a_correction_did_not_see_is_untouched(ana, ben):
    a = ana.record(OLD, *A)
    sync(ana, ben)
    ben.confirm(NEW, a)
    ana.record(OLD, *B, replaces=a)
    sync(ana, ben)
    assert ana.states(NEW, a) == ["current"]


def test_a_retracted_correction_brings_the_original_back_held(ana, ben):
    a = ana.record(OLD, *A)
    sync(ana, ben)
    b = ben.record(OLD, *B, replaces=a)
    ben.retract(b)
    sync(ana, ben)
    assert ana.states(OLD, a, b) == ["stale", "retracted"]
    ana.confirm(OLD, a)
    assert ana.states(OLD, a) == ["current"]


def test_correcting_with_identical_text_confirms(ana):
    a = ana.record(OLD, *A)
    assert ana.record(NEW, A[0].upper(), f"  {A[1].lower()}", replaces=a) == a
    assert [ana.states(code, a) for code in (OLD, NEW)] == [["current"], ["current"]]


def test_only_the_author_retracts_and_a_copy_is_no_way_around(ana, ben):
    a = ana.record(OLD, *A)
    sync(ana, ben)
    with pytest.raises(Refusal, match="not_author"):
        ben.retract(a)
    ben.retract(ben.record(OLD, *A, paths="b"))
    assert ben.states(OLD, a) == ["current"]


def test_a_retracted_statement_cannot_be_recorded_again(ana, ben):
    ana.retract(ana.record(OLD, *A))
    sync(ana, ben)
    with pytest.raises(Refusal, match="retracted"):
        ben.record(NEW, "another topic", A[1].upper(), paths="b")


def test_concurrent_verdicts_that_differ_contradict_and_a_later_one_settles(ana, ben):
    a, b = ana.record(OLD, *A), ana.record(OLD, *B)
    sync(ana, ben)
    ana.resolve(a, b, "agrees")
    ben.resolve(b, a, "distinct")
    sync(ana, ben)
    assert ana.states(OLD, a, b) == ["conflict", "conflict"]
    ana.resolve(a, b, "distinct")
    assert ana.states(OLD, a, b) == ["current", "current"]


def test_a_successor_inherits_a_declared_contradiction_until_it_is_settled(ana):
    a, c = ana.record(OLD, *A), ana.record(OLD, *C, paths="b")
    ana.resolve(a, c, "contradicts")
    b = ana.record(OLD, *B, replaces=a)
    assert ana.states(OLD, b, c) == ["conflict", "conflict"]
    ana.resolve(b, c, "distinct")
    later = ana.record(OLD, "limits", "Nothing exceeds ten.", replaces=b)
    assert ana.states(OLD, later, c) == ["current", "current"]


def test_agreement_is_transitive_and_carries_a_contradiction(ana):
    one, two, three = (ana.record(OLD, "retries", text) for text in (A[1], B[1], C[1]))
    ana.resolve(one, two, "agrees")
    ana.resolve(two, three, "agrees")
    assert ana.states(OLD, one, two, three) == ["current"] * 3
    rival = ana.record(OLD, "limits", "Nothing exceeds ten.", paths="b")
    ana.resolve(rival, three, "contradicts")
    assert ana.states(OLD, one, two, three, rival) == ["conflict"] * 4


def test_retracting_a_middle_correction_leaves_the_original_replaced(ana):
    a = ana.record(OLD, *A)
    b = ana.record(OLD, *B, replaces=a)
    c = ana.record(OLD, *C, paths="ab", replaces=b)
    ana.retract(b)
    assert delivered(ana.ledger, OLD) == {C[1]}
    assert ana.states({"a": 1, "b": 2}, a, c) == ["replaced", "stale"]
    ana.retract(c)
    assert ana.states(OLD, a) == ["stale"]


def test_a_retraction_takes_the_copies_that_came_from_it_and_names_the_rest(ana, ben):
    independent = ben.record(OLD, "another topic", A[1], paths="b")
    a, cyd = ana.record(OLD, *A), Machine("cyd")
    sync(ana, ben, cyd)
    moved = ben.record(MOVED, *A, paths="c", replaces=a)
    sync(ben, cyd)
    moved_again = cyd.record(MOVED, *A, paths="bc", replaces=moved)
    sync(ana, ben)
    made = retracting.retract(ana.ledger, ana.ledger.by_id[a], {"ana"}, 1)
    foreseen = retracting.foresee(judge(ana.ledger, MOVED), ana.ledger.by_id[a], made)
    ana.retract(a)
    went, stays = retracting.notes(foreseen)
    assert (moved in went, independent in stays, "ben" in stays) == (True, True, True)
    sync(ana, ben, cyd)
    for machine in (ana, ben, cyd):
        assert machine.states(MOVED, moved, moved_again) == ["retracted"] * 2
        assert machine.states(MOVED, independent) == ["current"]


def test_moving_a_finding_gives_no_right_to_erase_it(ana, ben):
    a = ana.record(OLD, *A)
    sync(ana, ben)
    ben.retract(ben.record(MOVED, *A, paths="c", replaces=a))
    sync(ana, ben)
    assert ana.states(OLD, a) == ["current"]
    # Nor does it stop others from following the file.
    assert ana.states(MOVED, ana.record(MOVED, *A, paths="c", replaces=a)) == ["current"]
    with pytest.raises(Refusal, match="retracted"):
        ben.record(MOVED, *A, paths="bc", replaces=a)


def test_nor_to_erase_where_its_author_has_moved_it_since(ana, ben):
    a = ana.record(OLD, *A)
    sync(ana, ben)
    his = ben.record(MOVED, *A, paths="c", replaces=a)
    sync(ana, ben)
    ana.record(MOVED, *A, paths="bc", replaces=his)
    sync(ana, ben)
    with pytest.raises(Refusal, match="not_author"):
        ben.retract(his)


def test_nor_does_correcting_ones_own_finding_into_it(ana, ben):
    a, his = ana.record(OLD, *A), ben.record(OLD, *A, paths="b")
    sync(ana, ben)
    assert ben.record(OLD, *A, replaces=his) == a
    ben.retract(his)
    assert ben.states(OLD, a) == ["current"]


@pytest.mark.parametrize("words", [A[1], "Thrice is the most."])
def test_a_conflict_reaches_what_agrees_and_one_verdict_releases_all(ana, words):
    a, rival = ana.record(OLD, *A), ana.record(OLD, A[0], B[1])
    alike = ana.record(OLD, "elsewhere", words, paths="b")
    ana.resolve(alike, a, "agrees")
    assert delivered(ana.ledger, OLD) == set()
    ana.resolve(a, rival, "distinct")
    assert ana.states(OLD, a, rival, alike) == ["current"] * 3


def test_a_verdict_follows_moved_findings(ana):
    a, b = ana.record(OLD, *A), ana.record(OLD, A[0], B[1])
    ana.resolve(a, b, "distinct")
    ana.record(MOVED, *A, paths="c", replaces=a)
    ana.record(MOVED, A[0], B[1], paths="c", replaces=b)
    assert delivered(ana.ledger, MOVED) == {A[1], B[1]}


def test_a_correction_also_replaces_the_same_words_on_the_same_file(ana):
    a, twin = ana.record(OLD, *A), ana.record(OLD, "another topic", A[1])
    b = ana.record(OLD, *B, paths="ab", replaces=a)
    assert ana.states(OLD, a, twin, b) == ["replaced", "replaced", "current"]
    assert delivered(ana.ledger, OLD | {"b": 2}) == set()
    ana.retract(b)
    assert ana.states(OLD, a, twin) == ["stale", "stale"]


@pytest.mark.parametrize("twin", ["unseen", "later", "on another file", "confirmed"])
def test_refuted_words_stay_held_when_the_correction_goes_stale(ana, ben, twin):
    a, code = ana.record(OLD, *A), OLD | {"c": 1}
    sync(ana, ben)
    if twin == "on another file":
        ana.record(code, "another topic", A[1], paths="c")
    b = ana.record(code, *B, paths="ab", replaces=a)
    if twin == "confirmed":
        ben.confirm(code, a)
    elif twin in ("unseen", "later"):
        (ben if twin == "unseen" else ana).record(code, "another topic", A[1])
    sync(ana, ben)
    code["b"] = 2
    assert delivered(ana.ledger, code) == set()
    now = judge(ana.ledger, code)
    [held] = [f for f in ana.ledger.findings if now.state(f).word == "conflict"]
    assert [partner.id for partner in now.partners(held)] == [b]
    ana.resolve(held.id, b, "distinct")
    assert delivered(ana.ledger, code) == {A[1]}


def test_refuted_words_stay_held_when_a_teammate_follows_the_file(ana, ben):
    a = ana.record(OLD, *A)
    sync(ana, ben)
    ben.record(MOVED, *A, paths="c", replaces=a)
    ana.record(OLD, *B, replaces=a)
    sync(ana, ben)
    assert delivered(ana.ledger, MOVED) == set()


def test_a_late_confirmation_conflicts_with_the_end_of_the_chain(ana, ben):
    a = ana.record(OLD, *A)
    sync(ana, ben)
    c = ana.record(NEWEST, *C, replaces=ana.record(NEW, *B, replaces=a))
    ben.confirm(NEWEST, a)
    sync(ana, ben)
    assert ana.states(NEWEST, a, c) == ["conflict", "conflict"]


def test_a_long_history_is_judged_in_as_many_steps_as_it_is_long(ana, monkeypatch):
    def steps():
        counted, matches = [], Judge.matches
        with monkeypatch.context() as patch:
            patch.setattr(Judge, "matches", lambda *args: counted.append(1) or matches(*args))
            now = judge(ana.ledger, {"a": version})
            assert [now.state(f).word for f in ana.ledger.findings].count("current") == 1
        return len(counted)

    last, counts = None, []
    for version in range(1, 101):
        last = ana.record({"a": version}, "retries", f"It tries {version} times.", replaces=last)
        if version in (25, 100):
            counts.append(steps())
    assert counts[1] < 5 * counts[0]
