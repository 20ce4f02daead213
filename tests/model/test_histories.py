"""Random histories of two authors on two branches, who sync now and then."""

import contextlib
import itertools
import re

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from learnd_daemon.index.states import StateIndex
from learnd_daemon.model import authoring, events, validation
from learnd_daemon.model.errors import Refusal
from learnd_daemon.model.states import Judge, State
from tests.model import world
from tests.model.world import Machine, judge, reading, rebuilt, states, sync

BRANCHES = ({"a": 1, "b": 1, "c": 1}, {"a": 2, "b": 1, "c": 2})
TOPICS = ("retries", "cache", "locking")
STATEMENTS = (
    "alpha bravo charlie delta",
    "alpha bravo charlie echo",
    "foxtrot golf hotel",
    "india juliet kilo",
    "lima mike november",
)
PATHS = (("a",), ("b",), ("a", "b"), ("c",))
VERDICTS = ("agrees", "distinct", "contradicts")
ACTIONS = (
    "record",
    "record",
    "correct",
    "correct",
    "confirm",
    "move",
    "resolve",
    "resolve",
    "retract",
    "retire",
    "edit",
    "undo",
    "undo",
    "sync",
)

steps = st.lists(
    st.tuples(st.sampled_from(ACTIONS), st.lists(st.integers(0, 59), min_size=7, max_size=7)),
    min_size=8,
    max_size=30,
)


def play(script):
    """Gives the machines, and every event as it was first made."""
    machines, made = [Machine(name, BRANCHES) for name in ("ana", "ben")], {}
    for action, (who, where, one, other, topic, text, paths) in script:
        machine, branch = machines[who % 2], BRANCHES[where % 2]
        known = [finding.id for finding in machine.ledger.findings if finding.record]
        claim = TOPICS[topic % 3], STATEMENTS[text % 5], PATHS[paths % 4]
        with contextlib.suppress(Refusal):
            if action == "sync":
                sync(*machines)
            elif action == "record" or not known:
                machine.record(branch, *claim)
            elif action == "correct":
                machine.record(branch, *claim, replaces=known[one % len(known)])
            elif action == "move":
                old = machine.ledger.by_id[known[one % len(known)]]
                text = authoring.live(old).claim
                machine.record(branch, text.topic, text.statement, claim[2], replaces=old.id)
            elif action == "confirm":
                machine.confirm(branch, known[one % len(known)])
            elif action == "resolve":
                pair = known[one % len(known)], known[other % len(known)]
                machine.resolve(*pair, VERDICTS[text % 3], branch)
            elif action == "retire":
                machine.retire(branch, known[one % len(known)])
            elif action == "edit":
                machine.edit(known[one % len(known)], TOPICS[: topic % 3])
            elif action == "undo":
                machine.undo(machine.events[one % len(machine.events) :][: 1 + other % 3])
            else:
                machine.retract(known[one % len(known)])
        made = {event.id: event for event in machine.events} | made
        assert_index_is_fresh(machine)
    sync(*machines)
    assert_only_its_dependencies_count(machines[0].ledger)
    assert_an_edit_reaches_every_state(machines[0].ledger)
    return machines, list(made.values())


def assert_index_is_fresh(machine):
    for branch, index in machine.indexes:
        kept = {f.id: index.state(f).word for f in machine.ledger.findings}
        assert kept == states(rebuilt(machine.events), branch)


def assert_only_its_dependencies_count(ledger):
    """The gate reads no other files, so any others may be out of date."""
    for branch, other in itertools.permutations(BRANCHES):
        for finding in ledger.findings:
            read = other | {path: branch[path] for path in ledger.dependencies(finding)}
            assert judge(ledger, read).state(finding) == judge(ledger, branch).state(finding)


def assert_an_edit_reaches_every_state(ledger):
    index = StateIndex(ledger)
    for branch in (*BRANCHES, BRANCHES[0]):
        for path in branch:
            index.update(path, reading(branch, path))
            fresh = Judge(ledger, index.judge.reading)
            assert list(map(index.state, ledger.findings)) == list(
                map(fresh.state, ledger.findings)
            )


@settings(max_examples=120)
@given(steps, st.randoms(use_true_random=False))
def test_any_order_and_repetition_gives_the_same_states(script, chance):
    (ana, ben), history = play(script)
    shuffled = history + chance.sample(history, len(history) // 2)
    chance.shuffle(shuffled)
    late = Machine("cyd", BRANCHES)
    for event in shuffled:
        late.take([validation.parse(events.encode(event))])
        assert_index_is_fresh(late)
    for branch in BRANCHES:
        expected = states(ana.ledger, branch)
        assert states(ben.ledger, branch) == expected
        assert states(late.ledger, branch) == expected
        assert states(rebuilt(shuffled), branch) == expected
    assert words(late.ledger) == words(ana.ledger) == words(rebuilt(shuffled))


def words(ledger):
    return {f.id: (f.claim, f.cues, f.retirements, f.undone) for f in ledger.findings}


@settings(max_examples=80)
@given(steps)
def test_a_retracted_finding_stays_retracted_and_has_no_text(script):
    (ana, _), history = play(script)
    ana.take(history)
    for event in history:  # Whatever a peer may send.
        header = authoring.Actor("ben", 1).on(event.finding)
        ana.take([events.sealed(events.Undone(**header, undoes=event.id))])
    for event in history:
        if isinstance(event, events.Retracted):
            assert [ana.states(branch, event.finding) for branch in BRANCHES] == [["retracted"]] * 2
            kept = b"".join(map(events.encode, ana.ledger.by_id[event.finding].events))
            assert not re.search(b'"(statement|topic|cues|reason)"', kept)


@settings(max_examples=80)
@given(steps, st.sampled_from(BRANCHES))
def test_calls_can_make_any_finding_current_that_is_not_retracted(script, branch):
    (ana, _), _ = play(script)
    for finding in [finding for finding in ana.ledger.findings if finding.live]:
        ana.undo(finding.retirements)
        ana.confirm(branch, finding.id)
        ana.confirm(branch, finding.id)  # Its new evidence may be of code that was disputed.
        for _ in ana.ledger.findings:
            for partner in judge(ana.ledger, branch).partners(finding):
                ana.resolve(finding.id, partner.id, "distinct")
        assert ana.states(branch, finding.id) == ["current"]


@settings(max_examples=80)
@given(
    steps,
    st.sampled_from(BRANCHES),
    st.sampled_from(["confirm", "retire", "correct", *VERDICTS]),
    st.randoms(use_true_random=False),
)
def test_undoing_an_action_leaves_every_state_as_it_was(script, branch, action, chance):
    (ana, _), _ = play(script)
    live = [f.id for f in ana.ledger.findings if f.live and not f.retired]
    assume(live)
    one, other = chance.choice(live), chance.choice(live)
    before, known = [states(ana.ledger, each) for each in BRANCHES], {e.id for e in ana.events}
    with contextlib.suppress(Refusal):
        if action in VERDICTS:
            ana.resolve(one, other, action, branch)
        elif action == "correct":
            ana.record(branch, "fresh", "oscar papa quebec", replaces=one)
        else:
            getattr(ana, action)(branch, one)
    ana.undo([event for event in ana.events if event.id not in known])
    for each, expected in zip(BRANCHES, before, strict=True):
        assert expected.items() <= states(ana.ledger, each).items()


@settings(max_examples=80)
@given(steps, st.sampled_from(BRANCHES))
def test_no_two_current_findings_are_rivals(script, branch):
    (ana, _), _ = play(script)
    now = judge(ana.ledger, branch)
    for finding in ana.ledger.findings:
        for rival in world.rivals(ana.ledger, finding):
            assert finding in world.rivals(ana.ledger, rival)
            assert {now.state(finding), now.state(rival)} != {State.CURRENT}
