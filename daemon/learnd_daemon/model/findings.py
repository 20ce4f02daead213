"""A finding: the fold of the events about it, the same in whatever order they came."""

import bisect
from dataclasses import dataclass, field

from msgspec.structs import replace

from learnd_daemon.model import events
from learnd_daemon.model.events import (
    Claim,
    Edited,
    Event,
    Evidence,
    Newer,
    Retired,
    Source,
    Undone,
)

_NO_CLAIM = Claim("architecture", "/", "", "")
_NO_IDS: frozenset[str] = frozenset()


@dataclass(slots=True, eq=False, repr=False)
class Finding:
    """It has no state of its own: whether it is current is a question for one checkout."""

    id: str
    slot: int
    """Its place in the arrays of the index. Local to this process."""
    events: tuple[Event, ...] = ()
    record: Evidence | None = None
    """The first event with its claim. Other events about it may arrive before any does."""
    claim: Claim = field(default_factory=lambda: _NO_CLAIM)
    evidence: tuple[Evidence, ...] = ()
    """Newest first."""
    paths: tuple[str, ...] = ()
    edit: Edited | None = None
    """The newest, which `claim` follows."""
    retirements: tuple[Retired, ...] = ()
    undone: frozenset[str] = _NO_IDS
    """The ids of its events that were taken back. None is among those above but its record."""
    copied: bool = False
    """Whether it is from before a team, and lives on as a member's copy."""
    retracted: bool = False
    unreadable: bool = False
    """Whether an event of a newer version concerns it."""

    @property
    def live(self) -> bool:
        return self.record is not None and not self.retracted

    @property
    def listed(self) -> bool:
        """Whether people see it in lists and counts."""
        return (self.record is not None or self.retracted) and not self.copied

    @property
    def retired(self) -> bool:
        """Whether it is retired in every checkout, and not only where it is stale."""
        return any(not retirement.outdated for retirement in self.retirements)

    @property
    def author(self) -> str:
        return self.record.author if self.record else ""

    @property
    def is_local(self) -> bool:
        """Whether it was recorded outside a team."""
        return self.author.startswith(events.LOCAL)

    @property
    def sources(self) -> tuple[Source, ...]:
        return self.record.sources if self.record else ()

    @property
    def cues(self) -> tuple[str, ...]:
        """The newest that anyone gave."""
        given = next((event for event in self.evidence if event.cues), None)
        if self.edit and not (given and order(given) > order(self.edit)):
            return self.edit.cues
        return given.cues if given else ()

    def fold(self, event: Event) -> None:
        self.events += (event,)
        if isinstance(event, Evidence):
            if events.claim_of(event) and not (self.record and order(self.record) < order(event)):
                self.record = event
                self._fold_again()
            elif self._vouches(event):
                place = bisect.bisect(self.evidence, False, key=lambda e: order(e) < order(event))
                self.evidence = (*self.evidence[:place], event, *self.evidence[place:])
        elif isinstance(event, Edited | Retired | Undone):
            self._fold_again()
        elif isinstance(event, Newer):
            self.unreadable = True

    def erase(self) -> None:
        self.retracted = True
        self.events = tuple(map(events.erased, self.events))
        self.record = self.record and events.erased(self.record)
        self._fold_again()

    def _fold_again(self) -> None:
        record = self.record
        if record is None:
            return
        self.claim = events.claim_of(record) or _NO_CLAIM
        self.paths = tuple(dict.fromkeys([source.path for source in record.sources]))
        if len(self.events) == 1:
            self.evidence = (record,)
            return
        undone = {event.undoes for event in self.events if isinstance(event, Undone)}
        newest_first = sorted(self.events, key=order, reverse=True)
        kept = [event for event in newest_first if event.id not in undone]
        self.retirements = tuple(event for event in kept if isinstance(event, Retired))
        undone.update(id_ for retirement in self.retirements for id_ in retirement.undoes)
        self.undone = frozenset(undone) or _NO_IDS
        self.evidence = tuple(
            event for event in newest_first if isinstance(event, Evidence) and self._vouches(event)
        )
        # Other words take a correction, whatever an edit says.
        edits = (e for e in kept if isinstance(e, Edited) and self.claim.is_said_by(e))
        self.edit = next(edits, None)
        if edit := self.edit:
            self.claim = replace(
                self.claim, topic=edit.topic, statement=edit.statement, category=edit.category
            )

    def _vouches(self, event: Evidence) -> bool:
        """Evidence about other files says nothing of this finding, whoever sent it."""
        if event.id in self.undone and not events.claim_of(event):
            return False
        return events.locations(event.sources) == events.locations(self.sources)


def order(event: Event) -> tuple[int, str]:
    return event.at, event.id
