"""A finding: the fold of the events about it, the same in whatever order they came."""

import bisect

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


class Finding:
    """It has no state of its own: whether it is current is a question for one checkout."""

    __slots__ = (
        "claim",
        "copied",
        "edit",
        "events",
        "evidence",
        "id",
        "paths",
        "record",
        "retirements",
        "retracted",
        "slot",
        "undone",
        "unreadable",
    )

    def __init__(self, id_: str, slot: int) -> None:
        self.id = id_
        self.slot = slot
        """Its place in the arrays of the index. Local to this process."""
        self.events: tuple[Event, ...] = ()
        self.record: Evidence | None = None
        """The first event with its claim. Other events about it may arrive before any does."""
        self.claim = _NO_CLAIM
        self.evidence: tuple[Evidence, ...] = ()
        """Newest first."""
        self.paths: tuple[str, ...] = ()
        self.edit: Edited | None = None
        """The newest, which `claim` follows."""
        self.retirements: tuple[Retired, ...] = ()
        self.undone = _NO_IDS
        """The ids of its events that were taken back. None is among those above but its record."""
        self.copied = False
        """Whether it is from before a team, and lives on as a member's copy."""
        self.retracted = False
        self.unreadable = False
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
        if isinstance(event, Newer):
            self.unreadable = True
        elif isinstance(event, Edited | Retired | Undone):
            self._fold_again()
        elif isinstance(event, Evidence):
            if events.claim_of(event) and not (self.record and order(self.record) < order(event)):
                self.record = event
                self._fold_again()
            elif self._vouches(event):
                place = bisect.bisect(self.evidence, False, key=lambda e: order(e) < order(event))
                self.evidence = (*self.evidence[:place], event, *self.evidence[place:])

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
        self.edit = next((e for e in kept if isinstance(e, Edited) and self._respells(e)), None)
        if edit := self.edit:
            self.claim = replace(
                self.claim, topic=edit.topic, statement=edit.statement, category=edit.category
            )

    def _respells(self, edit: Edited) -> bool:
        """Other words take a correction, whatever an edit says."""
        hashes = events.text_hash(edit.topic), events.text_hash(edit.statement)
        return hashes == (self.claim.topic_hash, self.claim.statement_hash)

    def _vouches(self, event: Evidence) -> bool:
        """Evidence about other files says nothing of this finding, whoever sent it."""
        if event.id in self.undone and not events.claim_of(event):
            return False
        return events.locations(event.sources) == events.locations(self.sources)


def order(event: Event) -> tuple[int, str]:
    return event.at, event.id
