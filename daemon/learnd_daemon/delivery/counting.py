"""Counts what has reached an agent and what it missed, and enters both in the workspace's log."""

import hashlib
import time
from collections.abc import Iterable

from learnd_daemon.delivery.entries import Full, Topic
from learnd_daemon.index.usage import LogEntry, Outcome
from learnd_daemon.workspaces.checkout import Checkout


def count(
    checkout: Checkout,
    conversation: str,
    given: Iterable[Full] = (),
    named: Iterable[Topic] = (),
    missed: Iterable[str] = (),
) -> None:
    """`missed` are the ids of findings that would have been given in full, were they not held."""
    # A client's name for a conversation can be the path of its transcript.
    name = hashlib.sha256(conversation.encode()).hexdigest()[:16]
    now, root, usage = time.time_ns() // 1_000_000, checkout.entry.root, checkout.workspace.usage

    def add(id_: str, outcome: Outcome, characters: int = 0) -> None:
        usage.add(LogEntry(name, id_, outcome, root, now, characters))

    for entry in given:
        add(entry.id, "given", len(entry.topic) + len(entry.statement))
    for topic in named:
        add(topic.id, "named")
    for id_ in missed:
        add(id_, "missed")
