"""Counts an answer that has reached an agent, and enters it in the workspace's log."""

import hashlib
import time
from collections.abc import Iterable

from learnd_daemon.delivery import frame
from learnd_daemon.delivery.selection import Selection
from learnd_daemon.index.usage import LogEntry, Outcome
from learnd_daemon.workspaces.checkout import Checkout


def count(checkout: Checkout, conversation: str, chosen: Selection, missed: Iterable[str]) -> None:
    """`missed` are the ids of the held findings that it would have been given."""
    # A client's name for a conversation can be the path of its transcript.
    name = hashlib.sha256(conversation.encode()).hexdigest()[:16]
    now = time.time_ns() // 1_000_000

    def add(id_: str, outcome: Outcome, characters: int = 0) -> None:
        entry = LogEntry(name, id_, outcome, checkout.entry.root, now, characters)
        checkout.workspace.usage.add(entry)

    for entry in chosen.findings:
        add(entry.id, "given", len(frame.full_line(entry)))
    for topic in chosen.more:
        add(topic.id, "named")
    for id_ in missed:
        add(id_, "missed")
