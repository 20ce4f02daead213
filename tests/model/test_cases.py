"""The named cases of the state rules."""

import pytest

from learnd_daemon.model.errors import Refusal
from tests.model.world import Machine, sync

OLD, NEW, NEWEST = ({"a": version, "b": 1} for version in (1, 2, 3))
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
    assert ana.states(OLD, a, b, c) == ["current", "stale", "stale"]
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


def test_a_correction_lapses_when_its_successor_is_retracted(ana, ben):
    a = ana.record(OLD, *A)
    sync(ana, ben)
    b = ben.record(OLD, *B, replaces=a)
    ben.retract(b)
    assert ben.states(OLD, a, b) == ["current", "retracted"]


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
