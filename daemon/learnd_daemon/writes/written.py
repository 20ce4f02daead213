"""Commits a write, and holds what its reply should say."""

from collections.abc import Sequence
from typing import NamedTuple

from learnd_daemon.model.findings import Finding
from learnd_daemon.model.recording import Kind
from learnd_daemon.workspaces.checkout import Checkout
from learnd_daemon.workspaces.workspace import Decide


class Written(NamedTuple):
    """What a write did, and what its caller should know."""

    kind: Kind
    finding: Finding
    notes: list[str]
    event_ids: Sequence[str] = ()


async def store(checkout: Checkout, decide: Decide) -> list[str]:
    """Commit the events that `decide` makes. Gives a note if they cannot go to the team yet."""
    workspace = checkout.workspace
    note = await workspace.waiting_note(await workspace.commit(decide, checkout.entry))
    return [note] if note else []
