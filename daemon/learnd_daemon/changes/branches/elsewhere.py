"""Tells a finding about another branch's code from one whose code has changed here.

Both are stale. But the first describes work that has not arrived in this checkout, so nobody here
should confirm or correct it. That takes two things: the recorded code is nowhere in this
checkout's history, and something says that it comes from outside. Where git cannot tell, as in a
shallow clone, the finding counts as ours. Nothing that is delivered depends on the answer.
"""

import asyncio
from collections.abc import Iterable
from typing import Protocol
from weakref import WeakKeyDictionary

from learnd_daemon.changes.branches.places import Case, Origins
from learnd_daemon.changes.review import moves
from learnd_daemon.model.events import Evidence, Source
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.states import State
from learnd_daemon.model.symbols import Symbol
from learnd_daemon.symbols import SymbolParser
from learnd_daemon.workspaces.checkout import Checkout
from learnd_daemon.workspaces.registry import Registry

_origins: WeakKeyDictionary[Checkout, Origins] = WeakKeyDictionary()


class Machine(Protocol):
    """What this module needs of the daemon."""

    @property
    def registry(self) -> Registry: ...

    @property
    def parser(self) -> SymbolParser: ...


async def among(
    machine: Machine, checkout: Checkout, findings: Iterable[Finding], in_a_hurry: bool = False
) -> dict[Finding, str]:
    """Those of `findings` that are stale because they describe another branch's code.

    Each comes with that branch or checkout, or with "" if this machine does not know it. A caller
    may give up waiting: the work goes on, and is kept for the next call. One `in_a_hurry` gets a
    TimeoutError rather than a place in a queue: after a branch switch, every query would join it.
    """
    stale = [finding for finding in findings if checkout.index.state(finding) is State.STALE]
    if not (stale and checkout.entry.object_format):
        return {}
    others = [
        other
        for other in machine.registry.open.values()
        if other.workspace is checkout.workspace and other is not checkout
    ]
    names = checkout.ledger.own_names
    cases = {
        finding: [_case(checkout, others, names, e) for e in checkout.judge.surviving(finding)]
        for finding in stale
    }
    origins = _origins.get(checkout)
    if origins is None or not await origins.is_current():
        origins = _origins[checkout] = Origins(checkout.entry.root, machine.parser, origins)
    if new := [case for some in cases.values() for case in some if case.key not in origins.places]:
        if in_a_hurry and origins.is_crowded():
            raise TimeoutError
        await asyncio.shield(origins.decide(new))
    found = {}
    for finding, some in cases.items():
        places = [origins.places[case.key] for case in some]
        if None not in places:
            found[finding] = next(filter(None, places), "")
    return found


def _case(checkout: Checkout, others: list[Checkout], names: set[str], evidence: Evidence) -> Case:
    judge = checkout.judge
    every = judge.changed(evidence)
    changed = [source for source in every if not source.search]
    gone = [source for source in changed if moves.is_gone(source, judge.reading(source.path))]
    matching = (other for other in others if other.judge.matches(evidence))
    fuller = (other for other in others if any(_on_disk(other, source) for source in gone))
    return Case(
        evidence,
        changed,
        [source for source in every if source.search],
        by_teammate=evidence.author not in names,
        matching_checkout=next((other.entry.root for other in matching), ""),
        fuller_checkout=next((other.entry.root for other in fuller), ""),
        today=tuple(_on_disk(checkout, source) for source in changed),
    )


def _on_disk(checkout: Checkout, source: Source) -> str:
    """The fingerprint of what `source` cites, as last read in that checkout."""
    reading = checkout.judge.reading(source.path)
    if moves.is_gone(source, reading):
        return ""
    symbol = reading.symbols.get(source.symbol)
    return symbol.fingerprint if isinstance(symbol, Symbol) else reading.fingerprint
