"""A workspace's events, folded into findings. Any order or repetition of them folds the same."""

from collections.abc import Collection, Container, Iterable, Sequence
from operator import attrgetter
from typing import NamedTuple

from learnd_daemon.model import events
from learnd_daemon.model.citations import Citation, Lapse
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.events import Corrected, Event, Related, Retracted
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.relations import Relations
from learnd_daemon.model.subjects import Subjects
from learnd_daemon.model.text import quoted

# Past this many events, judging every state again is cheaper than working out which could change.
_BULK = 64
_NONE: dict[Finding, None] = {}  # Shared by all findings without a rival, and never added to.
_slot = attrgetter("slot")


class Admission(NamedTuple):
    """What a store must do for a batch of events."""

    fresh: list[Event]
    """To be added; already without any retracted text."""
    erased: list[Event]
    """Stored before, and to be overwritten with these."""


class Change(NamedTuple):
    added: list[Finding]
    affected: set[Finding] | None
    """The findings whose state may differ now, in any checkout. None means all."""


class Ledger:
    def __init__(self) -> None:
        self.findings: list[Finding] = []
        """By slot."""
        self.by_id: dict[str, Finding] = {}
        self.by_path: dict[str, list[Finding]] = {}
        """The live findings that cite each file."""
        self.by_statement: dict[str, tuple[Finding, ...]] = {}
        self.retractions: dict[str, set[str]] = {}
        """Who has retracted each statement, by its hash."""
        self.lapses: dict[Citation, Lapse] = {}
        """Not events: what this machine has seen of cited review comments."""
        self._subjects = Subjects(self.by_path)
        self._links: list[Corrected | Related] = []
        self._linked: set[str] = set()
        self._relations: Relations | None = None
        self._rivals: dict[Finding, dict[Finding, None]] = {}

    @property
    def relations(self) -> Relations:
        if self._relations is None:
            self._relations = Relations(self._links, self.by_id, self.by_statement)
        return self._relations

    def find(self, prefix: str) -> Finding:
        """The finding whose id starts with `prefix`."""
        wanted = prefix.strip().lower()
        if not wanted:
            raise Refusal(Code.INVALID_ARGUMENT, "An id is needed. Give one from a list or answer.")
        ids = [wanted] if wanted in self.by_id else [i for i in self.by_id if i.startswith(wanted)]
        found = [f for f in map(self.by_id.__getitem__, ids) if f.record or f.retracted]
        if not found:
            raise Refusal(
                Code.NOT_FOUND,
                f"No finding in this workspace has the id {quoted(prefix)}. List them to see ids.",
            )
        if len(found) > 1:
            raise Refusal(
                Code.INVALID_ARGUMENT,
                f"{len(found):,} ids start with {quoted(prefix)}, such as {found[0].id} and "
                f"{found[1].id}. Give more of the id.",
            )
        return found[0]

    def citing(self, paths: Iterable[str]) -> list[Finding]:
        return list(dict.fromkeys(f for path in paths for f in self.by_path.get(path, ())))

    def history(self, finding: Finding) -> list[Event]:
        """Its own events, and the corrections and verdicts that name it."""
        return [*finding.events, *(link for link in self._links if link.named == finding.id)]

    def rivals(self, finding: Finding) -> Collection[Finding]:
        """The findings that it conflicts with in any checkout where both hold."""
        rivals = self._rivals.get(finding)
        if rivals is None:
            found: set[Finding] = set()
            if finding.live:
                relations = self.relations
                alike = self._subjects.of(finding) | relations.kin(finding)
                found = {other for other in alike if not relations.settled(finding, other)}
                found.update(relations.contradictions.get(finding, ()))
            rivals = self._rivals[finding] = dict.fromkeys(sorted(found, key=_slot)) or _NONE
        return rivals

    def dependencies(self, finding: Finding) -> Sequence[str]:
        """Every file that its state depends on: its own, its rivals', and their successors'."""
        rivals, relations = self.rivals(finding), self.relations
        if not rivals and finding not in relations.successors:
            return finding.paths if finding.live else ()
        near = {finding, *rivals}
        near = near.union(*map(relations.descendants, near & relations.successors.keys()))
        return list({path for other in near for path in other.paths})

    def dependents(self, findings: Iterable[Finding]) -> set[Finding]:
        """Every finding whose state depends on whether one of `findings` holds."""
        near = set(findings)
        relations = self.relations
        near = near.union(*map(relations.ancestors, near & relations.predecessors.keys()))
        return near.union(*map(self.rivals, near))

    def unrevived(self, event: Event, retracted: Container[str]) -> Event:
        """`event`, without its text if it would make a new finding of a `retracted` statement."""
        claim, finding = events.claim_of(event), self.by_id.get(event.finding)
        revives = claim and claim.statement_hash in retracted and not (finding and finding.record)
        return events.erased(event) if revives else event

    def admit(self, batch: Iterable[Event]) -> Admission:
        """Plan the storing of `batch`. Changes nothing."""
        fresh = list({event.id: event for event in batch if not self._has(event)}.values())
        retractions = [event for event in fresh if isinstance(event, Retracted)]
        doomed = {finding.id for event in retractions for finding in self._retracted_by(event)}
        doomed.update(event.finding for event in retractions)
        statements = {(event.statement_hash, event.author) for event in retractions}

        def is_retracted(event: Event) -> bool:
            claim = events.claim_of(event)
            if claim and (claim.statement_hash, event.author) in statements:
                return True
            return event.finding in doomed or self._is_retracted(event)

        stored = [e for id_ in doomed if id_ in self.by_id for e in self.by_id[id_].events]
        return Admission(
            [events.erased(event) if is_retracted(event) else event for event in fresh],
            [bare for event in stored if (bare := events.erased(event)) != event],
        )

    def load(self, batch: Iterable[Event]) -> list[Finding]:
        """Add events without working out what they affect. Gives the findings that they record."""
        added: list[Finding] = []
        for event in batch:
            self._fold(event, added)
        self._rivals.clear()
        return added

    def add(self, batch: Sequence[Event]) -> Change:
        if len(batch) > _BULK:
            return Change(self.load(batch), None)
        added: list[Finding] = []
        affected: set[Finding] = set()
        for event in batch:
            before, concerned = self.relations, self._concerned(event)
            affected |= self.dependents(concerned)
            self._fold(event, added)
            concerned |= self._concerned(event)
            if self.relations is not before:
                old, new = before.contradictions, self.relations.contradictions
                concerned |= {f for f in old.keys() | new.keys() if old.get(f) != new.get(f)}
            self._renew_rivals(concerned)
            affected |= self.dependents(concerned)
        return Change(added, affected)

    def _renew_rivals(self, findings: set[Finding]) -> None:
        """Rivalry is mutual, so each pair's other end is mended, not worked out again."""
        known = self._rivals
        for finding, old in [(finding, known.pop(finding, _NONE)) for finding in findings]:
            new = self.rivals(finding)
            for other in old:
                if other not in new:
                    known.get(other, _NONE).pop(finding, None)
            for other in new:
                if other in known and other not in old:
                    known[other] = known[other] or {}
                    known[other][finding] = None

    def _concerned(self, event: Event) -> set[Finding]:
        """The findings that `event` names or is linked to, and those that agree with them."""
        ids = {event.finding}
        if isinstance(event, (Related, Corrected)):
            ids.add(event.named)
        found = {self.by_id[id_] for id_ in ids if id_ in self.by_id}
        if isinstance(event, Retracted):
            found.update(self._retracted_by(event))
        found = found.union(*map(self.relations.kin, found))
        return found.union(*(self.relations.agreeing(f) for f in found if f.record))

    def _has(self, event: Event) -> bool:
        finding = self.by_id.get(event.finding)
        return finding is not None and any(known.id == event.id for known in finding.events)

    def _retracted_by(self, event: Retracted) -> list[Finding]:
        """A retraction takes its author's every finding with that statement, and no one else's."""
        alike = self.by_statement.get(event.statement_hash, ())
        return [finding for finding in alike if finding.author == event.author]

    def _is_retracted(self, event: Event) -> bool:
        if claim := events.claim_of(event):
            authors = self.retractions.get(claim.statement_hash, ())
            if not claim.statement or event.author in authors:
                return True
        return event.finding in self.by_id and self.by_id[event.finding].retracted

    def _fold(self, event: Event, added: list[Finding]) -> None:
        finding = self.by_id.get(event.finding)
        if finding is None:
            finding = self.by_id[event.finding] = Finding(event.finding, len(self.findings))
            self.findings.append(finding)
        elif self._has(event):
            return
        claim = events.claim_of(event)
        first = claim is not None and finding.record is None
        if claim and finding.live:
            self._unlist(finding)  # A second record may become the first, with other lines.
        finding.fold(event)
        if claim and finding.live:
            self._list(finding)
        if first:
            statement = finding.claim.statement_hash
            alike = self.by_statement[statement] = (*self.by_statement.get(statement, ()), finding)
            added.append(finding)
            if len(alike) > 1 or finding.id in self._linked:
                self._relations = None
        if isinstance(event, (Related, Corrected)):
            self._links.append(event)
            self._linked |= {finding.id, event.named}
            self._relations = None
        if isinstance(event, Retracted):
            self.retractions.setdefault(event.statement_hash, set()).add(event.author)
            for retracted in {finding, *self._retracted_by(event)}:
                self._erase(retracted)
        elif self._is_retracted(event):
            self._erase(finding)

    def _list(self, finding: Finding) -> None:
        for path in finding.paths:
            self.by_path.setdefault(path, []).append(finding)
        self._subjects.add(finding)

    def _unlist(self, finding: Finding) -> None:
        self._subjects.remove(finding)
        for path in finding.paths:
            self.by_path[path].remove(finding)
            if not self.by_path[path]:
                del self.by_path[path]

    def _erase(self, finding: Finding) -> None:
        if finding.live:
            self._unlist(finding)
        finding.erase()
        self._links = [events.erased(e) if e.finding == finding.id else e for e in self._links]
        self._relations = None
