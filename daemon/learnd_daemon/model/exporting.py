"""Keeps an earlier release from misreading an export.

It holds the finding that an event of a later version is about, but cannot see that the event also
corrects or contradicts another. So an export has a stub of this version for each such finding,
which has that release hold it too and say to upgrade. This release skips stubs.
"""

from collections.abc import Iterable, Iterator

from learnd_daemon.model import events
from learnd_daemon.model.events import Event, Newer
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.ledger import Ledger


def stubs(ledger: Ledger, exported: Iterable[Event]) -> Iterator[Newer]:
    """For the findings that are recorded in `exported`."""
    doubtful: dict[Finding, bool] = {}  # By a family's head.
    for event in exported:
        finding = ledger.by_id.get(event.finding)
        if not (finding and finding.live and events.claim_of(event)) or _has_latest(finding):
            continue
        head = ledger.families.head(finding)
        if head not in doubtful:
            doubtful[head] = any(map(_has_latest, ledger.dependents(ledger.families.members(head))))
        if doubtful[head]:
            id_ = events.words_hash((event.id,))
            yield events.erased(Newer(events.VERSION, id_, finding.id, event.author, event.at))


def _has_latest(finding: Finding) -> bool:
    return any(event.version == events.VERSION for event in finding.events)
