"""Counts what has reached an agent and what it missed, and enters both in the workspace's log."""

import hashlib
import time
from collections.abc import Iterable

from learnd_daemon.delivery import frame
from learnd_daemon.delivery.selection import Selection
from learnd_daemon.index.usage import LogEntry, Outcome
from learnd_daemon.workspaces.checkout import Checkout


def given(checkout: Checkout, conversation: str, chosen: Selection) -> None:
    for entry in chosen.findings:
        _add(checkout, conversation, entry.id, "given", len(frame.full_line(entry)))
    for topic in chosen.more:
        _add(checkout, conversation, topic.id, "named")


def missed(checkout: Checkout, conversation: str, ids: Iterable[str]) -> None:
    """These would have been given in full, were they not held."""
    for id_ in ids:
        _add(checkout, conversation, id_, "missed")


def _add(checkout: Checkout, conversation: str, id_: str, outcome: Outcome, size: int = 0) -> None:
    # A client's name for a conversation can be the path of its transcript.
    name = hashlib.sha256(conversation.encode()).hexdigest()[:16]
    now = time.time_ns() // 1_000_000
    checkout.workspace.usage.add(LogEntry(name, id_, outcome, checkout.entry.root, now, size))
