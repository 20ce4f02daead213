"""Commits a write, and holds what its reply should say."""

from collections.abc import Sequence
from typing import NamedTuple

from learnd_daemon.model.findings import Finding
from learnd_daemon.model.recording import Decision, Kind
from learnd_daemon.workspaces.checkout import Checkout


class Written(NamedTuple):
    """What a write did, and what its caller should know."""

    kind: Kind
    finding: Finding
    notes: list[str]
    event_ids: Sequence[str] = ()


async def store(checkout: Checkout, decision: Decision) -> Written:
    """Call it in the workspace's turn in which it was decided."""
    kind, id_, made = decision
    notes = await checkout.store(made)
    return Written(kind, checkout.ledger.by_id[id_], notes, [event.id for event in made])
