"""Tells a conversation what has become of the findings that it knows, or whose code it has seen.

Each is told once. A held finding is only ever named, by its id.
"""

import json
from collections.abc import Iterable
from typing import NamedTuple

from learnd_daemon.changes.branches import elsewhere
from learnd_daemon.conversations.memory import CheckoutMemory
from learnd_daemon.conversations.noting import states_of
from learnd_daemon.delivery import entries, frame
from learnd_daemon.evidence import disk
from learnd_daemon.model import reasons
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.lines import ALL, meeting
from learnd_daemon.model.states import State
from learnd_daemon.model.symbols import Symbol
from learnd_daemon.workspaces.checkout import Checkout
from learnd_proto.framing import inert

_MOST_NEWS = 12
_MOST_IDS = 30
_MOST_IDS_IN_A_CALL = 8


class News(NamedTuple):
    """What there is to tell about one checkout. Whatever is past the limits waits."""

    changed: dict[Finding, State]
    """Findings that it was given, whose state is no longer the one that it heard of."""
    edited: list[Finding]
    """Stale through its own edit."""
    read: list[Finding]
    """Stale before, and it has just seen the code."""
    files: list[str]
    """Those that it read or edited."""
    waiting: list[str]
    """The edited files that have more to tell of."""

    def lines(self, checkout: Checkout) -> list[str]:
        lines = []
        if self.edited:
            lines += [
                f"Your edit left these held: {' '.join(f'[{f.id}]' for f in self.edited)}",
                "When you have finished editing, confirm each or correct it with replaces_id: "
                + self._call(checkout, self.edited),
            ]
        if self.read:
            lines.append(
                f"You have just read the changed code behind {len(self.read)} held "
                f"finding{'s' * (len(self.read) > 1)}, so a recheck is cheap now: "
                + self._call(checkout, self.read)
            )
        if self.changed:
            lines.append("Findings given earlier that have changed since:")
            lines += [_change(checkout, finding, state) for finding, state in self.changed.items()]
        return lines

    def told(self, dealings: CheckoutMemory) -> None:
        dealings.states.update({finding.id: state for finding, state in self.changed.items()})
        dealings.states.update({f.id: State.STALE for f in self.edited if f.id in dealings.states})
        dealings.offered.update(finding.id for finding in self.edited + self.read)
        dealings.unsettled.update(finding.id for finding in self.edited)

    def _call(self, checkout: Checkout, findings: list[Finding]) -> str:
        if len(findings) <= _MOST_IDS_IN_A_CALL:
            return recheck_call(ids=[finding.id for finding in findings])
        paths = [path for path in _held_paths(checkout, findings) if path in self.files]
        return recheck_call(paths=[f"/{path}" for path in paths[:_MOST_NEWS]])


async def gather(
    machine: elsewhere.Machine, checkout: Checkout, dealings: CheckoutMemory, may_offer: bool
) -> News:
    """`may_offer` allows an offer to recheck what was held before the conversation came."""
    followed = await _maybe_changed(checkout, dealings)
    on_files = checkout.ledger.citing(dealings.pending)
    states = await states_of(checkout, [*followed, *on_files])
    for finding, state in states.items():
        if state is State.CURRENT:
            dealings.note_current(finding.id)
    changed = {f: states[f] for f in followed if states[f] != dealings.states[f.id]}
    stale = [
        finding
        for finding, state in states.items()
        if state is State.STALE
        and (finding in changed or finding.id not in dealings.states)
        and finding.id not in dealings.offered
        and finding not in checkout.ledger.relations.successors
    ]
    edited = [finding for finding in stale if _by_its_edit(checkout, dealings, finding)]
    others = [finding for finding in stale if finding not in edited and finding not in changed]
    dealings.held_before.update(finding.id for finding in others)
    read = [f for f in others if may_offer and _was_read(checkout, dealings, f)]
    # Another branch's findings are no chore here. One that it was given is not among them.
    away = await elsewhere.among(machine, checkout, {*edited, *read} - changed.keys())
    edited, read = ([finding for finding in each if finding not in away] for each in (edited, read))
    news = [(finding, state) for finding, state in changed.items() if finding not in edited]
    waiting = _held_paths(checkout, edited[_MOST_IDS:])
    return News(dict(news[:_MOST_NEWS]), edited[:_MOST_IDS], read, list(dealings.pending), waiting)


async def _maybe_changed(checkout: Checkout, dealings: CheckoutMemory) -> list[Finding]:
    """Goes by timestamps: a long conversation has too many files to read at every event."""
    ledger = checkout.ledger
    followed = {f: ledger.dependencies(f) for f in map(ledger.by_id.get, dealings.states) if f}
    paths = {path for dependencies in followed.values() for path in dependencies}
    suspects = await disk.run(
        checkout.entry.root, lambda: set(filter(checkout.tracker.is_suspect, paths))
    )
    return [
        finding
        for finding, dependencies in followed.items()
        if checkout.index.states[finding.slot] != dealings.states[finding.id]
        or not suspects.isdisjoint(dependencies)
    ]


def _by_its_edit(checkout: Checkout, dealings: CheckoutMemory, finding: Finding) -> bool:
    touched = map(dealings.pending.get, reasons.held_paths(checkout.judge, finding))
    return finding.id not in dealings.held_before and any(t and t.edited for t in touched)


def _was_read(checkout: Checkout, dealings: CheckoutMemory, finding: Finding) -> bool:
    """Whether the lines that were shown take in some of the changed code that it cites."""
    judge = checkout.judge
    for source in judge.changed(judge.evidence(finding)):
        if pending := dealings.pending.get(source.path):
            symbol = judge.reading(source.path).symbols.get(source.symbol)
            parts = reasons.changed_parts(source, symbol) if isinstance(symbol, Symbol) else []
            changed = [part.lines for part in parts] or [judge.lines(source) or ALL]
            if pending.lines is None or meeting(pending.lines, changed):
                return True
    return False


def _held_paths(checkout: Checkout, findings: Iterable[Finding]) -> list[str]:
    held = (path for each in findings for path in reasons.held_paths(checkout.judge, each))
    return list(dict.fromkeys(held))


def recheck_call(**arguments: list[str]) -> str:
    """The tool call, ready to be made."""
    shown = json.dumps(
        {"action": "recheck", **arguments}, ensure_ascii=False, separators=(",", ":")
    )
    return inert(f"pathrule_review_learning {shown}")


def _change(checkout: Checkout, finding: Finding, state: State) -> str:
    if state.held:
        return frame.held_line(entries.held(checkout.judge, finding, state))
    if state is State.CURRENT:
        return f"- [{finding.id}] is current again."
    if state is State.REPLACED:
        successor = reasons.successor(checkout.judge, finding).id
        return f"- [{finding.id}] was replaced by {successor}. Do not rely on it."
    return f"- [{finding.id}] was retracted. Do not rely on it."
