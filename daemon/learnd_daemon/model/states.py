"""A finding's state in a checkout: a pure function of the ledger and its files."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import islice

from learnd_daemon.model.events import Evidence, Source
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.ledger import Ledger
from learnd_daemon.model.readings import Reading
from learnd_daemon.model.symbols import Symbol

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
class _Survey:
    """What is worked out once for a whole family, and the readings that it was worked out from."""

    paths: list[str]
    readings: list[Reading]
    successors: dict[Finding, Finding]
    """For each member that has one, a successor, direct or not, that matches."""
    standing: dict[str, list[Finding]] = field(default_factory=dict)
    """By group, the members that are current but for their rivals."""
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
        self._surveys: dict[Finding, _Survey] = {}
        self._surveyed = ledger.version, ledger.lapses

    def state(self, finding: Finding) -> State:
        standing = self.standing(finding)
        if standing is State.CURRENT and (any(self._rivals(finding)) or self.refuters(finding)):
            return State.CONFLICT
        return standing

    def standing(self, finding: Finding) -> State:
        """Its state if it had no rivals."""
        if not finding.live:
            return State.RETRACTED if finding.retracted else State.UNRECORDED
        return self._standing(finding, self.successor(finding))

    def partners(self, finding: Finding) -> list[Finding]:
        """The first few findings that it is in conflict with here."""
        rivals = list(islice(self._rivals(finding), MOST_PARTNERS))
        return rivals or self.refuters(finding)[:MOST_PARTNERS]

    def refuters(self, finding: Finding) -> list[Finding]:
        """The corrections that found its statement, or one that agrees, wrong about this code.

        They count even where they are stale themselves.
        """
        relations = self.ledger.relations
        if finding not in relations.entangled:
            return []
        group, known = relations.group(finding), self._survey(finding).refuters
        if group not in known:
            known[group] = list(
                {
                    refutation.by: None
                    for refutation in relations.refutations(group)
                    if any(map(self.matches, refutation.evidence))
                    and not relations.answered(group, refutation)
                }
            )
        return [by for by in known[group] if relations.verdict(finding, by) != "distinct"]

    def successor(self, finding: Finding) -> Finding | None:
        """A successor, direct or not, that matches here."""
        if finding not in self.ledger.relations.successors:
            return None
        return self._survey(finding).successors.get(finding)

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
        """Where the source is today."""
        symbol = self.reading(source.path).symbols.get(source.symbol)
        return symbol.lines if isinstance(symbol, Symbol) else source.lines

    def matches(self, evidence: Evidence) -> bool:
        """Whether one whole set matches. Sets never mix."""
        for source in evidence.sources:
            if not self.reading(source.path).matches(source):
                return False
        return not evidence.citations or self.ledger.lapses.keys().isdisjoint(evidence.citations)

    def surviving(self, finding: Finding) -> tuple[Evidence, ...]:
        """Its evidence, less what corrections take away here."""
        return self._surviving(finding, self.successor(finding))

    def _surviving(self, finding: Finding, successor: Finding | None) -> tuple[Evidence, ...]:
        """Refuted evidence is gone everywhere, and outdated evidence where a successor matches."""
        corrections = self.ledger.relations.corrections.get(finding)
        if not corrections:
            return finding.evidence
        gone = {id_ for correction in corrections for id_ in correction.refuted}
        if successor:
            gone.update(id_ for correction in corrections for id_ in correction.outdated)
        return tuple(event for event in finding.evidence if event.id not in gone)

    def _standing(self, finding: Finding, successor: Finding | None) -> State:
        evidence = self._surviving(finding, successor)
        if any(map(self.matches, evidence)):
            return State.STALE if finding.unreadable else State.CURRENT
        return State.REPLACED if successor or not evidence else State.STALE

    def _rivals(self, finding: Finding) -> Iterator[Finding]:
        """Its rivals that would be current here, were it not for conflicts."""
        ledger = self.ledger
        for head in ledger.rival_families(finding):
            if len(ledger.families.members(head)) == 1:
                if self.standing(head) is State.CURRENT and ledger.are_rivals(finding, head):
                    yield head
                continue
            for group, standing in self._survey(head).standing.items():
                if ledger.disputed(ledger.relations.group(finding), group):
                    yield from (other for other in standing if ledger.are_rivals(finding, other))

    def _survey(self, finding: Finding) -> _Survey:
        """That of its family. One is used again only while nothing that it rests on has changed."""
        ledger = self.ledger
        version, lapses = self._surveyed
        if version != ledger.version or lapses is not ledger.lapses:
            self._surveys.clear()
            self._surveyed = ledger.version, ledger.lapses
        head = ledger.families.head(finding)
        survey, now = self._surveys.get(head), self._version()
        if survey and now is not None and survey.checked_at == now:
            return survey
        if not (survey and survey.readings == list(map(self.reading, survey.paths))):
            survey = self._surveys[head] = self._survey_anew(head)
        survey.checked_at = now
        return survey

    def _survey_anew(self, head: Finding) -> _Survey:
        ledger = self.ledger
        live = [member for member in ledger.families.members(head) if member.live]
        paths = list({path for member in live for path in member.paths})
        survey = _Survey(paths, list(map(self.reading, paths)), self._successors(live))
        for member in live:
            if self._standing(member, survey.successors.get(member)) is State.CURRENT:
                survey.standing.setdefault(ledger.relations.group(member), []).append(member)
        return survey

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
