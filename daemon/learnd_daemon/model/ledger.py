"""A workspace's events, folded into findings. Any order or repetition of them folds the same."""

import bisect
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import NamedTuple

from learnd_daemon.model import events, retractions, subjects
from learnd_daemon.model.citations import Citation, Lapse
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.events import (
    Claim,
    Confirmed,
    Corrected,
    Edited,
    Event,
    Newer,
    Related,
    Retired,
    Retracted,
    Undone,
)
from learnd_daemon.model.families import Families
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.relations import Link, Relations
from learnd_daemon.model.subjects import Subjects
from learnd_daemon.model.text import quoted

# Past this many events, judging every state again is cheaper than working out which could change.
_BULK = 200


class Admission(NamedTuple):
    """What a store must do for a batch of events."""

    fresh: list[Event]
    """To be added; already without any retracted text."""
    erased: list[Event]
    """Stored before, and to be overwritten with these."""


class _Folded(NamedTuple):
    touched: set[Finding]
    """The findings that gained an event, or were erased or copied."""
    reshaped: set[Finding]
    """The heads of the families that those may bear on."""
    overwritten: list[Event]


class Ledger:
    """All that is true of a workspace's findings in every checkout."""

    def __init__(self) -> None:
        self.findings: list[Finding] = []
        """By slot."""
        self.by_id: dict[str, Finding] = {}
        self.by_path: dict[str, list[Finding]] = {}
        """The live findings that cite each file, or search each folder."""
        self.by_statement: dict[str, tuple[Finding, ...]] = {}
        self.retractions: dict[str, list[Retracted]] = {}
        """By the statement's hash."""
        self.lapses: dict[Citation, Lapse] = {}
        """Not events: what this machine has seen of cited review comments."""
        self.own_names: set[str] = set()
        """Not events: every name that this machine's user has written under."""
        self.copied_slots: set[int] = set()
        """Of the findings that are `copied`, for lists and counts to leave out."""
        self.families = Families()
        self.relations = Relations(self.by_id, self.by_statement)
        self.version = 0
        """Goes up with every batch."""
        self._subjects = Subjects(self.by_path, self.families)
        self._later_events: set[str] = set()
        """The ids of all events but each finding's first, which most never get past."""
        self._sorted_ids: list[str] = []
        """Brought up to date when a prefix is looked up."""
        self._erased_statements: set[str] = set()
        self._shared_paths: dict[Finding, tuple[str, ...]] = {}
        """By a family's head, the files that every member's state depends on."""
        self._disputes: dict[tuple[str, str], bool] = {}

    def find(self, prefix: str) -> Finding:
        """The finding whose id starts with `prefix`."""
        wanted = prefix.strip().lower()
        if not wanted:
            raise Refusal(Code.INVALID_ARGUMENT, "An id is needed. Give one from a list or answer.")
        ids = [wanted] if wanted in self.by_id else self._ids_starting(wanted)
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

    def _ids_starting(self, prefix: str) -> list[str]:
        ids = self._sorted_ids
        new = [finding.id for finding in self.findings[len(ids) :]]
        if len(new) > _BULK:
            ids[:] = sorted(ids + new)
        else:
            for id_ in new:
                bisect.insort(ids, id_)
        return ids[bisect.bisect_left(ids, prefix) : bisect.bisect_left(ids, prefix + "~")]

    def citing(self, paths: Iterable[str]) -> list[Finding]:
        return list(dict.fromkeys(f for path in paths for f in self.by_path.get(path, ())))

    def twins_on(self, said: Claim, paths: Iterable[str]) -> list[Finding]:
        """The live findings with this statement that cite one of `paths`."""
        twins, files = self.by_statement.get(said.statement_hash, ()), set(paths)
        return [twin for twin in twins if twin.live and not files.isdisjoint(twin.paths)]

    def history(self, finding: Finding) -> list[Event]:
        """Its own events, and the corrections and verdicts that name it."""
        return [*finding.events, *self.relations.links_to(finding)]

    def rival_families(self, finding: Finding) -> list[Finding]:
        """The heads of the only families in which it can have a rival."""
        head = self.families.head(finding)
        neighbours = self._subjects.neighbours(head)
        return [head, *neighbours] if finding in self.relations.entangled else [*neighbours]

    def disputed(self, group: str, other: str) -> bool:
        """Whether two groups may disagree: by a verdict, a correction, or else by their subject."""
        found = self._disputes.get((group, other))
        if found is None:
            found = self.relations.dispute(group, other)
            if found is None:
                members = self.relations.members
                found = subjects.any_same_subject(members(group), members(other))
            self._disputes[group, other] = found
        return found

    def are_rivals(self, one: Finding, other: Finding) -> bool:
        """Whether two live findings conflict in any checkout where both match."""
        if verdict := self.relations.verdict(one, other):
            return verdict == "contradicts"
        ours, theirs = self.relations.group(one), self.relations.group(other)
        return ours != theirs and self.disputed(ours, theirs)

    def dependencies(self, finding: Finding) -> Sequence[str]:
        """Every file that its state can depend on: its own, and those of `rival_families`."""
        if not finding.live:
            return ()
        head = self.families.head(finding)
        shared = self._shared_paths.get(head)
        if shared is None:
            near = (f for other in self.rival_families(head) for f in self.families.members(other))
            shared = tuple({path: None for f in near if f.live for path in f.paths})
            self._shared_paths[head] = shared
        return shared if finding in self.relations.entangled else finding.paths + shared

    def dependents(self, findings: Iterable[Finding]) -> set[Finding]:
        """Every finding whose state can depend on whether one of `findings` matches."""
        found = set(findings)
        heads = set(map(self.families.head, found))
        for other in set().union(*map(self.rival_families, heads)):
            found.update(self.families.members(other))
        return found

    def without_revivals(
        self, batch: Iterable[Event], retracted: Container[str]
    ) -> Iterator[Event]:
        """`batch`, without the text of what would make a new finding of a `retracted` statement.

        An independent finding that outlived the retraction may still be moved.
        """
        moved: set[tuple[str, str]] = set()

        def outlives(id_: str, statement: str) -> bool:
            known = self.by_id.get(id_)
            is_live = bool(known and known.live and known.claim.statement_hash == statement)
            return is_live or (id_, statement) in moved

        for event in batch:
            claim, known = events.claim_of(event), self.by_id.get(event.finding)
            if not claim or claim.statement_hash not in retracted or (known and known.record):
                yield event
            elif isinstance(event, Corrected) and outlives(event.replaces, claim.statement_hash):
                moved.add((event.finding, claim.statement_hash))
                yield event
            else:
                yield events.erased(event)

    def admit(self, batch: Sequence[Event], from_hub: bool = False) -> Admission:
        """Plan the storing of `batch`. Changes nothing.

        Anyone can strip the text from a record in an export. So only from the hub does an erased
        copy of a known record erase it.
        """
        by_id: dict[str, Event] = {}
        for event in filter(self._is_news, batch):
            # A newer event's id cannot be checked, so it takes no other event's place.
            if not (isinstance(event, Newer) and event.id in by_id):
                by_id[event.id] = event
        fresh = list(by_id.values())
        taken = self.taken_by(batch if from_hub else fresh)

        def stored_form(event: Event) -> Event:
            known = self.by_id.get(event.finding)
            gone = event.finding in taken or (known and known.retracted)
            return events.erased(event) if gone else event

        stored = [event for id_ in taken if id_ in self.by_id for event in self.by_id[id_].events]
        return Admission(list(map(stored_form, fresh)), _erasures(stored))

    def taken_by(self, batch: Iterable[Event]) -> set[str]:
        """The ids of the findings that are retracted once `batch` is in, of those it bears on."""
        arriving: dict[str, list[Event]] = {}
        for event in batch:
            if statement := events.statement_of(event):
                arriving.setdefault(statement, []).append(event)
        taken: set[str] = set()
        for statement, new in arriving.items():
            if statement in self._erased_statements or any(map(_erases, new)):
                known = [e for f in self.by_statement.get(statement, ()) for e in f.events]
                known += self.retractions.get(statement, ())
                taken |= retractions.taken([*known, *new], self.own_names)
        return taken

    def load(self, batch: Iterable[Event]) -> list[Event]:
        """Add stored events, without working out what they affect.

        Gives what the store must overwrite: an earlier release kept some retracted text.
        """
        self._forget_neighbourhoods()
        return self._fold_all(batch, ()).overwritten

    def add(
        self, batch: Sequence[Event], erased: Iterable[Event] = ()
    ) -> tuple[set[Finding], set[Finding] | None]:
        """Carry out an admission, once it is stored.

        Gives the findings that changed, and those whose state may differ now. None means all.
        """
        touched, reshaped, _ = self._fold_all(batch, erased)
        if len(batch) > _BULK:
            self._forget_neighbourhoods()
            return touched, None
        for head in reshaped.union(*map(self._subjects.neighbours, reshaped)):
            self._shared_paths.pop(head, None)
        return touched, self.dependents(touched.union(*map(self.families.members, reshaped)))

    def _forget_neighbourhoods(self) -> None:
        self._subjects.check_all_again()
        self._shared_paths.clear()

    def _is_news(self, event: Event) -> bool:
        known = self.by_id.get(event.finding)
        is_known = known and (known.events[0].id == event.id or event.id in self._later_events)
        return not (is_known or events.is_stub(event))

    def _fold_all(self, batch: Iterable[Event], erased: Iterable[Event]) -> _Folded:
        fresh, touched = [], set()
        linked: set[str] = set()  # A verdict that comes or goes may be on another family too.
        for event in filter(self._is_news, batch):
            fresh.append(event)
            touched.add(finding := self._fold(event))
            if isinstance(event, Related):
                linked.update((event.finding, event.other))
            elif not (isinstance(event, Confirmed) and finding.record):
                linked.update(self.relations.linked(finding))
        late = {finding.id for finding in touched if finding.retracted}
        overwritten = []
        for id_ in late | self.taken_by(fresh) | {event.finding for event in erased}:
            touched.add(finding := self.by_id[id_])
            linked.update(self.relations.linked(finding))
            overwritten += _erasures(finding.events)
            self._erase(finding)
        # Evidence that a correction refutes may arrive after it.
        refutable = touched & self.relations.entangled
        known = filter(None, map(self.by_id.get, linked))
        reshaped = set(map(self.families.head, refutable.union(known)))
        for head in reshaped:
            family = self.families.members(head)
            if len(family) > 1 or len(head.events) > 1 or head.id in self.relations.naming:
                self.relations.rebuild(family)
                for member in family:
                    if member.copied != self.relations.is_copied(member):
                        member.copied = not member.copied
                        self.copied_slots ^= {member.slot}
                        touched.add(member)
        self._disputes.clear()
        self.version += 1
        return _Folded(touched, reshaped, overwritten)

    def _fold(self, event: Event) -> Finding:
        finding = self.by_id.get(event.finding)
        if finding is None:
            finding = self.by_id[event.finding] = Finding(event.finding, len(self.findings))
            self.findings.append(finding)
            for link in self.relations.links_to(finding):
                self._link(link)
        else:
            self._later_events.add(event.id)
        claim = events.claim_of(event)
        if claim and finding.record is None:
            twins = self.by_statement.get(claim.statement_hash, ())
            self.by_statement[claim.statement_hash] = (*twins, finding)
            if twins:
                self._join(finding, twins[0])
        # Its spelling may change, or by an earlier record its lines.
        if relists := claim or isinstance(event, Edited | Retired | Undone):
            self._unlist(finding)
        finding.fold(event)
        if relists and finding.live:
            for path in finding.paths:
                self.by_path.setdefault(path, []).append(finding)
            self._subjects.add(finding)
        if isinstance(event, Link):
            self.relations.naming.setdefault(event.named, set()).add(finding)
            self._link(event)
        elif isinstance(event, Retracted):
            self.retractions.setdefault(event.statement_hash, []).append(event)
            self._erased_statements.add(event.statement_hash)
        return finding

    def _link(self, link: Link) -> None:
        named = self.by_id.get(link.named)
        if named and not (isinstance(link, Related) and link.verdict == "distinct"):
            self._join(self.by_id[link.finding], named)

    def _join(self, one: Finding, other: Finding) -> None:
        if heads := self.families.join(one, other):
            self._subjects.merge(*heads)

    def _unlist(self, finding: Finding) -> None:
        if not finding.live:
            return
        self._subjects.remove(finding)
        for path in finding.paths:
            self.by_path[path].remove(finding)
            if not self.by_path[path]:
                del self.by_path[path]

    def _erase(self, finding: Finding) -> None:
        self._unlist(finding)
        finding.erase()
        self._erased_statements.add(finding.claim.statement_hash)


def _erases(event: Event) -> bool:
    """Whether it is a retraction, or a record that a retraction has erased."""
    claim = events.claim_of(event)
    return not claim.statement if claim else isinstance(event, Retracted)


def _erasures(stored: Iterable[Event]) -> list[Event]:
    return [bare for event in stored if (bare := events.erased(event)) != event]
