"""Tells a conversation what has become of the findings that it was given, each change once.

Only ids are named, so nothing here needs the frame for other people's words. Held findings are
upkeep's work. The agent is asked only about those whose deciding lines it has just changed itself.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from learnd_daemon.conversations.memory import CheckoutMemory, Conversation
from learnd_daemon.delivery import frame
from learnd_daemon.evidence import disk
from learnd_daemon.model import reasons
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.states import Judge, State
from learnd_daemon.workspaces.checkout import Checkout

_CORRECTIONS_A_TASK = 3
# The rest wait for the next event.
_MOST_CHANGES = 40
_SAID = {
    State.STALE: "now held, since the code changed",
    State.CONFLICT: "now held, since another finding disagrees",
    State.CURRENT: "current again",
}


class Updates(NamedTuple):
    """What there is to tell about one checkout."""

    changed: dict[Finding, State]
    """The findings whose state is no longer the one that the conversation heard of."""
    successors: dict[Finding, Finding]
    """For those of them that were replaced."""
    undermined: list[Finding]
    """Those whose deciding lines are newly found to have changed, by anyone."""
    to_correct: list[Finding]
    """Those of them that the agent is asked about."""

    def lines(self, conversation: Conversation) -> Iterator[str]:
        by_state: dict[State, list[Finding]] = {}
        for finding, state in self.changed.items():
            if finding not in self.to_correct and finding not in self.successors:
                by_state.setdefault(state, []).append(finding)
        for state, findings in by_state.items():
            said = _SAID.get(state, f"{state.word}, and not to be relied on")
            yield f"learnd: {_ids(findings)} {said}."
        for finding, successor in self.successors.items():
            if successor.id not in conversation.given:
                yield f"learnd: {_ids([finding])} replaced by {_ids([successor])}."
        if self.to_correct:
            yield f"learnd: your edit changed the lines behind {_ids(self.to_correct)}, now held."
        if self.to_correct and not conversation.task.corrections_asked:
            yield (
                "If you made one untrue, correct it alongside your last calls: "
                "pathrule_record_learning with replaces_id and statement. Otherwise do nothing."
            )

    def mark_told(self, conversation: Conversation, memory: CheckoutMemory) -> None:
        for finding, state in self.changed.items():
            memory.heard(finding.id, state)
        memory.undermined.update(finding.id for finding in self.undermined)
        memory.edited.clear()
        conversation.task.corrections_asked += len(self.to_correct)


async def gather(checkout: Checkout, conversation: Conversation, asking: int) -> Updates:
    """The same answer is `asking` for so many corrections in other checkouts."""
    memory, judge = conversation.in_checkout(checkout.entry.root), checkout.judge
    states = await _states(checkout, memory)
    differing = [(f, state) for f, state in states.items() if state != memory.states[f.id]]
    changed = dict(differing[:_MOST_CHANGES])
    replaced = [finding for finding, state in changed.items() if state is State.REPLACED]
    undermined = {
        finding: paths
        for finding, state in states.items()
        if state is State.STALE and finding.id not in memory.undermined
        if (paths := _with_deciding_lines_changed(judge, finding))
    }
    own = [finding for finding, paths in undermined.items() if paths <= memory.edited]
    return Updates(
        changed,
        {finding: reasons.successor(judge, finding) for finding in replaced},
        list(undermined),
        own[: _CORRECTIONS_A_TASK - conversation.task.corrections_asked - asking],
    )


async def _states(checkout: Checkout, memory: CheckoutMemory) -> dict[Finding, State]:
    """Of all that it was given. A long conversation has too many files to read at every event."""
    ledger, index = checkout.ledger, checkout.index
    followed = {f: ledger.dependencies(f) for f in map(ledger.by_id.get, memory.states) if f}
    if not followed:
        return {}
    paths = {path for dependencies in followed.values() for path in dependencies}
    suspects = memory.edited | await disk.run(
        checkout.entry.root, lambda: set(filter(checkout.tracker.is_suspect, paths))
    )
    doubtful = [
        finding
        for finding, dependencies in followed.items()
        if index.states[finding.slot] != memory.states[finding.id]
        or not suspects.isdisjoint(dependencies)
    ]
    # A search may cover thousands of files. Unless one was just edited, the watcher's word will do.
    checked = await checkout.gated(
        lambda gate: {each: gate.state(each) for each in doubtful},
        edited=memory.edited,
    )
    return {finding: checked.get(finding, memory.states[finding.id]) for finding in followed}


def _with_deciding_lines_changed(judge: Judge, finding: Finding) -> set[str]:
    changed = judge.changed(judge.evidence(finding))
    return {s.path for s in changed if judge.reading(s.path).deciding_changed(s)}


def _ids(findings: Iterable[Finding]) -> str:
    return " ".join(frame.label(finding.id) for finding in findings)
