"""Keeps an earlier release from misreading an export.

It holds the finding that an event of a later version is about, but cannot see that the event also
corrects or contradicts another. So an export has a *notice* for each such finding. That release
takes it for a later event, holds the finding too, and says to upgrade. This one skips notices.
"""

import re
from collections.abc import Iterable, Iterator

import msgspec

from learnd_daemon.model import events
from learnd_daemon.model.events import Event
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.ledger import Ledger

is_notice = re.compile(r'"kind":\s*"upgrade"').search
_AUTHOR = "learnd:"
"""No member's name, so that no daemon takes a notice for its own and pushes it."""


def notices(ledger: Ledger, exported: Iterable[Event]) -> Iterator[bytes]:
    """For the findings that are recorded in `exported`."""
    latest = ledger.with_latest_events
    doubtful: dict[Finding, bool] = {}  # By a family's head.
    for event in exported if latest else ():
        finding = ledger.by_id.get(event.finding)
        if not (finding and finding.live and events.claim_of(event)) or finding in latest:
            continue
        head = ledger.families.head(finding)
        if head not in doubtful:
            doubtful[head] = not latest.isdisjoint(ledger.dependents(ledger.families.members(head)))
        if doubtful[head]:
            id_ = events.words_hash((event.id,))
            header = {"kind": "upgrade", "version": events.VERSION, "id": id_}
            yield msgspec.json.encode(header | {"finding": finding.id, "author": _AUTHOR, "at": 0})
