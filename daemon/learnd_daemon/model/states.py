"""A finding's state in a checkout: a pure function of the ledger and its files.

A correction names the evidence that its author saw. What matched is *refuted*: gone everywhere, and
any finding that says the same is held on that code. What was stale is *outdated*: it still matches
an older branch, unless a successor does too. Evidence that they had not seen is untouched.
"""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import islice

from learnd_daemon.model import graphs
from learnd_daemon.model.events import Corrected, Evidence, Source
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.ledger import Ledger
from learnd_daemon.model.readings import Reading
from learnd_daemon.model.relations import Refutation

MOST_PARTNERS = 5


class State(IntEnum):
    """Numbered for the index, where 0 stands for "not judged yet"."""

    CURRENT = 1
    STALE = 2
    CONFLICT = 3
    REPLACED = 4
    RETIRED = 5
    RETRACTED = 6
    UNRECORDED = 7
    """Other events about it have arrived, but not its record. Never shown."""

    @functools.cached_property
    def word(self) -> str:
        return self.name.lower()

    @property
    def held(self) -> bool:
        return self in HELD


HELD = (State.STALE, State.CONFLICT)
SHOWN = tuple(state for state in State if state != State.UNRECORDED)


@dataclass(slots=True)
class _Family:
    """What is worked out once for a whole family, and the readings that it was worked out from."""

    paths: list[str]
    readings: list[Reading]
    successors: dict[Finding, Finding]
    """For each member that has one, a successor, direct or not, that matches."""
    matching: dict[str, list[Finding]] = field(default_factory=dict)
    """By group, the members that are current but for their rivals."""
    stale: set[Finding] = field(default_factory=set)
    uncheckable: set[Finding] = field(default_factory=set)
    """Of those, the ones that may match, but whose evidence was made under other rules."""
    refuters: dict[str, list[Finding]] = field(default_factory=dict)
    """By group, filled when asked for."""
    checked_at: int | None = None
    """The version of the readings at which they were last seen to be these."""


class Judge:
    """The state rules, for the checkout whose files `reading` describes.

    `version` may give a number that changes with any reading, which saves comparing them.
    """

    def __init__(
        self,
        ledger: Ledger,
        reading: Callable[[str], Reading],
        version: Callable[[], int | None] = lambda: None,
    ) -> None:
        self.ledger = ledger
        self.reading = reading
        self._version = version
        self._families: dict[Finding, _Family] = {}
        self._valid_for = ledger.version, ledger.lapses

    def state(self, finding: Finding) -> State:
        own = self.own_state(finding)
        if own is State.CURRENT and (any(self._rivals(finding)) or self.refuters(finding)):
            return State.CONFLICT
        return own

    def own_state(self, finding: Finding) -> State:
        """Its state if it had no rivals."""
        if not finding.live:
            return State.RETRACTED if finding.retracted else State.UNRECORDED
        return self._own_state(finding, self.successor(finding))

    def partners(self, finding: Finding, most: int | None = MOST_PARTNERS) -> list[Finding]:
        """The first few findings that it is in conflict with here."""
        rivals = list(islice(self._rivals(finding), most))
        return rivals or self.refuters(finding)[:most]

    def held_with(self, finding: Finding) -> list[Finding]:
        """All that it is in conflict with here, and those whose statement it has refuted."""
        own = self.partners(finding, None) if self.state(finding) is State.CONFLICT else []
        family = self.ledger.families.members(finding)
        refuted = (other for other in family if finding in self.refuters(other))
        return list(dict.fromkeys([*own, *(f for f in refuted if self.state(f) is State.CONFLICT)]))

    def refuters(self, finding: Finding) -> list[Finding]:
        """The corrections that found its statement, or one that agrees, wrong about this code.

        They count even where they are stale themselves.
        """
        relations = self.ledger.relations
        if finding not in relations.entangled:
            return []
        group, known = relations.group(finding), self._family(finding).refuters
        if group not in known:
            here = relations.unanswered(
                group, lambda each: each.by.live and any(map(self._may_match, each.evidence))
            )
            known[group] = list(dict.fromkeys(refutation.by for refutation in here))
        return [by for by in known[group] if relations.verdict(finding, by) != "distinct"]

    def retracted_corrections(self, finding: Finding) -> list[Corrected]:
        """Those that found it wrong about this code. They hold it until someone confirms it."""
        relations = self.ledger.relations
        if finding not in relations.entangled:
            return []

        def counts(refutation: Refutation) -> bool:
            own = (event for event in refutation.evidence if event.finding == finding.id)
            return refutation.by.retracted and any(map(self.matches, own))

        return [each.correction for each in relations.unanswered(relations.group(finding), counts)]

    def successor(self, finding: Finding) -> Finding | None:
        """A successor, direct or not, that matches here."""
        if finding not in self.ledger.relations.successors:
            return None
        return self._family(finding).successors.get(finding)

    def evidence(self, finding: Finding) -> Evidence:
        """The evidence that matches here, or else the set that comes nearest."""
        if len(finding.evidence) == 1:
            return finding.evidence[0]
        surviving = self.surviving(finding) or finding.evidence
        matching = next(filter(self.matches, surviving), None)
        return matching or min(surviving, key=lambda event: len(self.changed(event)))

    def changed(self, evidence: Evidence) -> list[Source]:
        return [s for s in evidence.sources if not self.reading(s.path).matches(s)]

    def lines(self, source: Source) -> tuple[int, int] | None:
        """Where the source's deciding lines are today."""
        return self.reading(source.path).lines(source)

    def matches(self, evidence: Evidence) -> bool:
        """Whether one whole set matches. Sets never mix."""
        for source in evidence.sources:
            if not self.reading(source.path).matches(source):
                return False
        return not evidence.citations or self.ledger.lapses.keys().isdisjoint(evidence.citations)

    def _may_match(self, evidence: Evidence) -> bool:
        """For a dispute, which must not end because its evidence can no longer be checked."""
        changed = self.changed(evidence)
        return all(self._is_by_other_rules(self.reading(s.path).renewed(s)) for s in changed)

    def _is_by_other_rules(self, source: Source) -> bool:
        return self.reading(source.path).by_other_rules(source)

    def surviving(self, finding: Finding) -> tuple[Evidence, ...]:
        """Its evidence, less what corrections take away here."""
        return self._surviving(finding, self.successor(finding))

    def _surviving(self, finding: Finding, successor: Finding | None) -> tuple[Evidence, ...]:
        """Refuted evidence is gone everywhere, and outdated evidence where a successor matches.

        Nor may today's narrower rules bring back what was corrected under earlier ones.
        """
        corrections = self.ledger.relations.corrections.get(finding)
        if not corrections:
            return finding.evidence
        gone = {id_ for correction in corrections for id_ in correction.refuted}
        outdated = {id_ for correction in corrections for id_ in correction.outdated}
        for event in (event for event in finding.evidence if event.id in outdated):
            if successor or any(map(self._is_by_other_rules, event.sources)):
                gone.add(event.id)
        return tuple(event for event in finding.evidence if event.id not in gone)

    def _own_state(self, finding: Finding, successor: Finding | None) -> State:
        if finding.retirements and finding.retired:
            return State.RETIRED
        evidence = self._surviving(finding, successor)
        if any(map(self.matches, evidence)):
            is_doubted = finding.unreadable or self.retracted_corrections(finding)
            return State.STALE if is_doubted else State.CURRENT
        # It needs a recheck only for evidence that no corrector or retirer has seen.
        corrections = self.ledger.relations.corrections.get(finding, ())
        unseen = {event.id for event in evidence}.difference(*(c.outdated for c in corrections))
        if successor or not unseen:
            return State.REPLACED
        unseen = unseen.difference(*(retirement.outdated for retirement in finding.retirements))
        return State.STALE if unseen else State.RETIRED

    def _rivals(self, finding: Finding) -> Iterator[Finding]:
        """Its rivals that would be current here but for conflicts, and then the stale ones."""
        ledger = self.ledger
        for head in ledger.rival_families(finding):
            if len(ledger.families.members(head)) == 1:
                if self.own_state(head) is State.CURRENT and ledger.are_rivals(finding, head):
                    yield head
                continue
            for group, matching in self._family(head).matching.items():
                if ledger.disputed(ledger.relations.group(finding), group):
                    yield from (other for other in matching if ledger.are_rivals(finding, other))
        if finding in ledger.relations.entangled:
            yield from self._stale_rivals(finding)

    def _stale_rivals(self, finding: Finding) -> list[Finding]:
        """Those that contradicted it on this code, or their heirs. Going stale settles nothing."""
        relations = self.ledger.relations
        contradicted = relations.contradicted.get(relations.group(finding), ())
        groups = {other for evidence, other in contradicted if self._may_match(evidence)}
        opponents = (member for group in groups for member in relations.members(group))
        family = self._family(finding)
        stale = graphs.reach(opponents, relations.successors) & family.stale | family.uncheckable
        rivals = (other for other in stale if self.ledger.are_rivals(finding, other))
        return sorted(rivals, key=lambda rival: rival.id)

    def _family(self, finding: Finding) -> _Family:
        """That of its family. One is used again only while nothing that it rests on has changed."""
        ledger = self.ledger
        version, lapses = self._valid_for
        if version != ledger.version or lapses is not ledger.lapses:
            self._families.clear()
            self._valid_for = ledger.version, ledger.lapses
        head = ledger.families.head(finding)
        judged, now = self._families.get(head), self._version()
        if judged and now is not None and judged.checked_at == now:
            return judged
        if not (judged and judged.readings == list(map(self.reading, judged.paths))):
            judged = self._families[head] = self._judge_family(head)
        judged.checked_at = now
        return judged

    def _judge_family(self, head: Finding) -> _Family:
        ledger = self.ledger
        live = [member for member in ledger.families.members(head) if member.live]
        paths = list({path for member in live for path in member.paths})
        judged = _Family(paths, list(map(self.reading, paths)), self._successors(live))
        for member in live:
            state = self._own_state(member, judged.successors.get(member))
            if state is State.CURRENT:
                judged.matching.setdefault(ledger.relations.group(member), []).append(member)
            elif state is State.STALE:
                judged.stale.add(member)
                evidence = self._surviving(member, None)
                if any(self.changed(event) and self._may_match(event) for event in evidence):
                    judged.uncheckable.add(member)
        return judged

    def _successors(self, family: list[Finding]) -> dict[Finding, Finding]:
        """Walks back from each member that matches, and stops where two walks have been before.

        One would do, but a finding may lead back to itself, and is not its own successor.
        """
        predecessors = self.ledger.relations.predecessors
        heirs = [f for f in family if f in predecessors]
        matching = [f for f in heirs if any(map(self.matches, self._surviving(f, None)))]
        reached: dict[Finding, list[Finding]] = {}
        for heir in sorted(matching, key=lambda f: f.id):
            pending = [heir]
            while pending:
                for earlier in predecessors.get(pending.pop(), ()):
                    walks = reached.setdefault(earlier, [])
                    if len(walks) < 2 and heir not in walks and heir is not earlier:
                        walks.append(heir)
                        pending.append(earlier)
        return {finding: walks[0] for finding, walks in reached.items() if walks}
