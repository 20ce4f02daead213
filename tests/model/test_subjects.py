import itertools
import random

import pytest

from learnd_daemon.model import authoring, events, subjects, words
from tests import evaluation
from tests.model import world
from tests.model.world import rebuilt


def recorded(topic, statement, sources):
    cited = tuple(
        events.Source(
            s["path"],
            "file1:0",
            lines=tuple(s.get("lines", ())) or None,
            symbol=s.get("symbol", ""),
        )
        for s in sources
    )
    return authoring.record(
        authoring.Actor("ana", 1), authoring.claim(topic, statement, "decision", "/"), cited
    )


def from_row(row):
    return recorded(row["topic"], row["statement"], row["sources"])


def test_contradictions_are_held_and_compatible_findings_are_not():
    held = {"contradicts": 0, "agrees": 0, "compatible": 0}
    for name in evaluation.TUNED_ON:
        base = {row["id"]: from_row(row) for row in evaluation.rows(name, "findings")}
        ledger = rebuilt(base.values())
        assert not any(world.rivals(ledger, finding) for finding in ledger.findings)
        for row in evaluation.rows(name, "pairs"):
            ledger = rebuilt([*base.values(), from_row(row)])
            held[row["label"]] += bool(world.rivals(ledger, ledger.findings[-1]))
    assert held["contradicts"] >= 20
    assert held["compatible"] <= 2


def test_saying_where_a_symbol_is_defined_holds_nothing():
    ledger = rebuilt(map(from_row, evaluation.rows("pytest", "findings")))
    for row in evaluation.rows("pytest", "locations"):
        ledger.add([from_row(row)])
    assert len(ledger.findings) == 232 + 60
    assert not any(world.rivals(ledger, finding) for finding in ledger.findings)


def test_two_short_statements_of_one_value_are_rivals_under_any_topic():
    cited = [{"path": "client.py", "symbol": "TIMEOUT"}]
    five = recorded("timeout", "The default timeout is 5 seconds.", cited)
    thirty = recorded("default timeout", "The default timeout is 30 seconds.", cited)
    assert subjects.same_subject(*rebuilt([five, thirty]).findings)


STARTING = (
    "Worker.start opens the queue, loads the saved offsets, registers the signal handlers and then "
    "schedules the first poll on the loop. Each poll asks the broker for a batch, passes every job "
    "through the middleware and awaits its handler. If the broker refuses the connection, start "
    "logs the error, emits worker_failed and closes the queue without saving offsets. A second "
    "call raises RuntimeError, and the heartbeat task begins only after the first poll returns."
)
STOPPING = (
    "Worker.stop cancels the next poll on the loop, awaits each running handler for the grace "
    "period, saves the offsets, closes the queue and then the broker connection, and emits "
    "worker_stopped. A job that outlasts the grace period is abandoned and delivered again later. "
    "An error in the middleware is logged and shutdown goes on. A second signal skips the wait, "
    "and the heartbeat task ends last, so the supervisor keeps its lease until the process exits."
)


@pytest.mark.parametrize(
    ("statement", "alike"),
    [
        (STOPPING, False),
        (STARTING.replace("without saving offsets", "after saving offsets"), True),
        ("If the broker refuses the connection, start saves the offsets and retries.", True),
    ],
)
def test_long_findings_on_one_class_need_more_in_common(statement, alike):
    cited = [{"path": "worker.py", "symbol": "Worker"}]
    pair = recorded("start order", STARTING, cited), recorded("failures", statement, cited)
    ours, theirs = (words.wording(f"{e.claim.topic} {e.claim.statement}") for e in pair)
    assert len(ours & theirs) >= 0.45 * min(len(ours), len(theirs))
    assert subjects.same_subject(*rebuilt(pair).findings) is alike


@pytest.mark.parametrize("seed", range(3))
def test_the_index_finds_exactly_the_pairs_that_trying_all_would(seed):
    chance, vocabulary = random.Random(seed), [f"w{number}x" for number in range(90)]

    def text(most):
        return " ".join(chance.sample(vocabulary, chance.randint(1, most)))

    def source():
        first = chance.randint(1, 50)
        return {"path": chance.choice("ab"), "lines": chance.choice([(), (first, first + 20)])}

    ledger = rebuilt([])
    for _ in range(100):
        ledger.add([recorded(text(2), text(60), [source(), source()])])
    pairs = list(itertools.permutations(ledger.findings, 2))
    expected = {pair for pair in pairs if subjects.same_subject(*pair)}
    assert {(f, rival) for f in ledger.findings for rival in world.rivals(ledger, f)} == expected
    assert 0 < len(expected) < len(pairs)


def test_a_thousand_findings_on_one_file_are_not_all_compared(monkeypatch):
    compared, alike = [], subjects.are_alike
    monkeypatch.setattr(subjects, "are_alike", lambda *pair: compared.append(pair) or alike(*pair))
    chance, vocabulary = random.Random(1), [f"w{number}x" for number in range(2_000)]
    ledger = rebuilt([])
    for number in range(1_000):
        statement = "The handler checks " + " ".join(chance.sample(vocabulary, 15))
        ledger.add([recorded(f"subject {number}", statement, [{"path": "big.py"}])])
    assert len(ledger.findings) == 1_000
    assert len(compared) < 1_000
