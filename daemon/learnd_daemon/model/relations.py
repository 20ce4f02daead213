"""How findings stand to each other: successors, verdicts, agreement, dispute and refutation.

Rules follow the statement, not one finding that has it. A verdict is on two statements, statements
that agree make a *group*, and a dispute is between groups. All of it is derived from corrections
and verdicts, a family at a time.

Two groups are in dispute if their verdict is `contradicts`; or if they have none, and one corrects
the other, or both correct the same statement. A contradiction passes to successors until a verdict
of `distinct` stops it. A verdict on the very two statements goes before one on their groups. It
supersedes those that its author had seen, and concurrent ones that differ mean `contradicts`.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from learnd_daemon.model import graphs
from learnd_daemon.model.events import Confirmed, Corrected, Evidence, Related, Source, Verdict
from learnd_daemon.model.findings import Finding

Link = Corrected | Related


class Refutation(NamedTuple):
    """A correction's word that a group's statements were wrong about some code."""

    by: Finding
    evidence: list[Evidence]
    """The group's evidence that matched the corrector's code."""
    correction: Corrected


class Relations:
    """Statements go by their hashes here, and a group by one of its statements."""

    def __init__(
        self, by_id: Mapping[str, Finding], by_statement: Mapping[str, Sequence[Finding]]
    ) -> None:
        self._by_id = by_id
        self._by_statement = by_statement
        self.naming: dict[str, set[Finding]] = {}
        """For each id, the findings with a correction or verdict that names it."""
        self.corrections: dict[Finding, list[Corrected]] = {}
        """The corrections of each finding that have not lapsed."""
        self.successors: dict[Finding, set[Finding]] = {}
        """The nearest live ones: a retracted successor passes its place on to its own."""
        self.predecessors: dict[Finding, set[Finding]] = {}
        self.entangled: set[Finding] = set()
        """The members of each family that is more than findings which agree."""
        self.contradicted: dict[str, list[tuple[Evidence, str]]] = {}
        """Each group's evidence of the code on which it was contradicted, with the other group."""
        self.verdicts: dict[str, dict[str, list[Related]]] = {}
        """On each pair of statements, from both ends, those that no other supersedes."""
        self._groups: dict[str, list[str]] = {}
        self._stances: dict[str, dict[str, Verdict]] = {}
        """For each group, the statements that one of its own contradicts or is distinct from."""
        self._parents: dict[str, set[str]] = {}
        """For each group, the groups that its findings correct."""
        self._refutations: dict[str, list[Refutation]] = {}
        self._built_on: dict[str, list[str]] = {}
        """For an evidence event's id, the ids of the corrections that were made in view of it."""

    def links_to(self, finding: Finding) -> list[Link]:
        """The corrections and verdicts of other findings that name it."""
        others = self.naming.get(finding.id, ())
        return [link for other in others for link in links(other) if link.named == finding.id]

    def linked(self, finding: Finding) -> list[str]:
        """Its id, and those of the findings that a correction or verdict links it to."""
        naming = [other.id for other in self.naming.get(finding.id, ())]
        return [finding.id, *naming, *[link.named for link in links(finding)]]

    def verdict(self, one: Finding, other: Finding) -> Verdict | None:
        """The verdict on these two statements. Concurrent ones that differ mean `contradicts`."""
        ours, theirs = one.claim.statement_hash, other.claim.statement_hash
        return "agrees" if ours == theirs else _outcome(self.verdict_events(ours, theirs))

    def verdict_events(self, statement: str, other: str) -> Sequence[Related]:
        return self.verdicts.get(statement, {}).get(other, ())

    def settled(self, one: Finding, other: Finding) -> bool:
        """Whether the two agree, or there is a verdict on them or on findings that agree."""
        ours, theirs = self.group(one), self.group(other)
        return ours == theirs or self._stance(ours, theirs) is not None

    def group(self, finding: Finding) -> str:
        """A key that is equal for findings that agree."""
        return self._group(finding.claim.statement_hash)

    def members(self, group: str) -> Iterator[Finding]:
        """Its live findings."""
        for statement in self._groups.get(group) or (group,):
            yield from (finding for finding in self._by_statement[statement] if finding.live)

    def agreeing(self, finding: Finding) -> list[Finding]:
        """The other live findings in its group."""
        return [other for other in self.members(self.group(finding)) if other is not finding]

    def heirs(self, finding: Finding) -> set[Finding]:
        """Its successors, direct or not, but for those that it came from itself."""
        return graphs.reach([finding], self.successors) - graphs.reach([finding], self.predecessors)

    def dispute(self, group: str, other: str) -> bool | None:
        """Whether two groups are in dispute. None if no verdict or correction says either way.

        A group is in dispute with itself if two of its statements contradict each other.
        """
        stance = self._stance(group, other)
        if stance or group == other:
            return stance == "contradicts"
        if not (group in self._parents or other in self._parents):
            return None
        siblings = not self._parents.get(group, set()).isdisjoint(self._parents.get(other, ()))
        return siblings or self._inherit_dispute(group, other) or None

    def unanswered(self, group: str, counts: Callable[[Refutation], bool]) -> list[Refutation]:
        """The refutations of the group that still stand, of those that the caller `counts`."""
        counted = filter(counts, self._refutations.get(group, ()))
        return [refutation for refutation in counted if not self._answered(group, refutation)]

    def is_copied(self, finding: Finding) -> bool:
        """Whether it is from before a team, and a member's copy has taken over all its evidence."""
        return finding.is_local and any(
            isinstance(link, Corrected)
            and self._is_copy(self._by_id[link.finding], finding)
            and self._stands(link)
            and set(link.refuted).issuperset(event.id for event in finding.evidence)
            for link in self.links_to(finding)
        )

    def _is_copy(self, copy: Finding, original: Finding) -> bool:
        said = copy.claim.statement_hash == original.claim.statement_hash
        return said and not copy.is_local and copy.retracted == original.retracted

    def _stands(self, link: Link) -> bool:
        return link.id not in self._by_id[link.finding].undone

    def _answered(self, group: str, refutation: Refutation) -> bool:
        """Whether a later correction led back to the group, or a verdict set the two apart.

        One whose correction was retracted is also answered by a confirmation.
        """
        id_ = refutation.correction.id
        later = graphs.reach([id_], self._built_on)
        for event in (event for member in self.members(group) for event in member.evidence):
            settles = event.settles if isinstance(event, Confirmed) else ()
            if event.id in later or (id_ in settles and refutation.by.retracted):
                return True
        if group not in self._stances:
            return False
        heirs = graphs.reach([refutation.by], self.successors)
        return any(self._stance(group, self.group(heir)) == "distinct" for heir in heirs)

    def _group(self, statement: str) -> str:
        statements = self._groups.get(statement)
        return statements[0] if statements else statement

    def _stances_of(self, group: str) -> Iterator[tuple[str, Verdict]]:
        for statement, verdict in self._stances.get(group, {}).items():
            yield self._group(statement), verdict

    def _stance(self, group: str, other: str) -> Verdict | None:
        if group not in self._stances or other not in self._stances:
            return None
        given = {verdict for found, verdict in self._stances_of(group) if found == other}
        return "contradicts" if "contradicts" in given else next(iter(given), None)

    def _inherit_dispute(self, group: str, other: str) -> bool:
        """Whether one corrects the other, however indirectly, or what they correct contradicts.

        Such a dispute passes to successors until a verdict of `distinct` stops it.
        """
        ours, theirs = self._lineage(group), self._lineage(other)
        disputes = [(both, both) for both in (group, other) if both in ours and both in theirs]
        stops = []
        for mine in ours & self._stances.keys():
            for yours, verdict in self._stances_of(mine):
                if yours in theirs and verdict == "contradicts":
                    disputes.append((mine, yours))
                elif yours in theirs:
                    stops.append((self._lineage(mine), self._lineage(yours)))
        return any(
            not any(mine in left and yours in right for left, right in stops)
            for mine, yours in disputes
        )

    def _lineage(self, group: str) -> set[str]:
        """The group, and all that it corrects, directly or not."""
        return graphs.reach([group], self._parents)

    def rebuild(self, family: Sequence[Finding]) -> None:
        """Work out everything about one family afresh."""
        recorded = [finding for finding in family if finding.record]
        statements = {finding.claim.statement_hash for finding in recorded}
        self._forget(family, statements)
        self._gather_verdicts(recorded)
        self._gather_groups(statements)
        self._gather_corrections(family)
        groups = {self.group(finding) for finding in recorded}
        for group in groups:
            self._gather_refutations(group)
            self._gather_contradicted(group)
        corrected = any(finding in self.successors for finding in family)
        if corrected or len(groups) > 1 or any(self.dispute(group, group) for group in groups):
            self.entangled.update(family)

    def _forget(self, family: Sequence[Finding], statements: set[str]) -> None:
        self.entangled.difference_update(family)
        for finding in family:
            for by_finding in (self.corrections, self.successors, self.predecessors):
                by_finding.pop(finding, None)
            for link in links(finding):
                self._built_on.pop(link.id, None)
        tables = self.verdicts, self._groups, self._stances, self._parents, self._refutations
        for statement in statements:
            for by_statement in (*tables, self.contradicted):
                by_statement.pop(statement, None)

    def _gather_verdicts(self, recorded: list[Finding]) -> None:
        """A verdict lasts while both statements do, in whichever findings.

        Agreement lasts even longer, so that what agreed with a refuted statement stays refuted.
        """
        found: dict[tuple[str, str], dict[str, Related]] = {}
        for finding in recorded:
            for link in (*links(finding), *self.links_to(finding)):
                other = self._by_id.get(link.named if link.finding == finding.id else link.finding)
                if isinstance(link, Related) and other and other.record:
                    pair = finding.claim.statement_hash, other.claim.statement_hash
                    found.setdefault(pair, {})[link.id] = link
        for (ours, theirs), verdicts in found.items():
            kept = list(filter(self._stands, verdicts.values()))
            earlier = {id_: verdict.supersedes for id_, verdict in verdicts.items()}
            superseded = graphs.reach([seen for v in kept for seen in v.supersedes], earlier)
            latest = [verdict for verdict in kept if verdict.id not in superseded]
            both_live = all(any(f.live for f in self._by_statement[s]) for s in (ours, theirs))
            if latest and ours != theirs and (both_live or _outcome(latest) == "agrees"):
                self.verdicts.setdefault(ours, {})[theirs] = latest

    def _gather_groups(self, statements: set[str]) -> None:
        outcomes = {
            ours: {theirs: _outcome(given) for theirs, given in self.verdicts[ours].items()}
            for ours in statements & self.verdicts.keys()
        }
        agreements = {
            ours: [theirs for theirs, verdict in verdicts.items() if verdict == "agrees"]
            for ours, verdicts in outcomes.items()
        }
        for ours, verdicts in outcomes.items():
            if ours not in self._groups:
                group = sorted(graphs.reach([ours], agreements))
                self._groups.update(dict.fromkeys(group, group))
            for theirs, verdict in verdicts.items():
                if verdict and verdict != "agrees":
                    stances = self._stances.setdefault(self._group(ours), {})
                    if stances.get(theirs) != "contradicts":
                        stances[theirs] = verdict

    def _gather_corrections(self, family: Sequence[Finding]) -> None:
        """A correction lapses once no successor is left, direct or not.

        So retracting is no way to bring back what a later correction still replaces. What a lapsed
        one refuted stays refuted, by the retracted finding, until someone confirms it.
        """
        kept = (link for finding in family for link in links(finding) if self._stands(link))
        made = [link for link in kept if isinstance(link, Corrected)]
        made_ids = {correction.id for correction in made}
        past_retracted: dict[Finding, list[Finding]] = {}
        for correction in made:
            old = self._by_id.get(correction.replaces)
            for gone in (old, *self._twins_refuted(old, correction)) if old else ():
                if not gone.live:
                    past_retracted.setdefault(gone, []).append(self._by_id[correction.finding])
            for seen in made_ids.intersection(correction.refuted + correction.outdated):
                self._built_on.setdefault(seen, []).append(correction.id)
        for correction in made:
            old = self._by_id.get(correction.replaces)
            if not (old and old.record):
                continue
            successor = self._by_id[correction.finding]
            onward = graphs.reach([successor], past_retracted)
            for corrected in (old, *self._twins_refuted(old, correction)):
                heirs = [finding for finding in onward if finding.live and finding is not corrected]
                for heir in heirs:
                    self._succeed(corrected, heir, correction)
                if not heirs and successor.retracted:
                    self._refute(corrected, successor, correction)

    def _twins_refuted(self, old: Finding, correction: Corrected) -> list[Finding]:
        """The findings that had the very words of `old` on one of its files, and go with it.

        On other files the same words may be about something else, which takes a verdict.
        """
        others = set(correction.refuted).difference(event.id for event in old.evidence)
        return [
            twin
            for twin in (self._by_statement.get(old.claim.statement_hash, ()) if others else ())
            if any(event.id in others for event in twin.evidence)
            and not set(twin.paths).isdisjoint(old.paths)
        ]

    def _succeed(self, old: Finding, heir: Finding, correction: Corrected) -> None:
        if old.live:
            self.corrections.setdefault(old, []).append(correction)
            self.successors.setdefault(old, set()).add(heir)
            self.predecessors.setdefault(heir, set()).add(old)
        # Even if `old` is retracted, since its statement may live on in another's finding.
        if (group := self.group(old)) != self.group(heir):
            self._parents.setdefault(self.group(heir), set()).add(group)
        self._refute(old, heir, correction)

    def _refute(self, old: Finding, by: Finding, correction: Corrected) -> None:
        if correction.refuted and by.record and (group := self.group(old)) != self.group(by):
            self._refutations.setdefault(group, []).append(Refutation(by, [], correction))

    def _gather_contradicted(self, group: str) -> None:
        """The evidence that the verdict names, and any taken where the other side matched."""
        for ours in self._groups.get(group, ()):
            for theirs, given in self.verdicts[ours].items():
                if _outcome(given) != "contradicts":
                    continue
                other = self._group(theirs)
                named = {id_ for verdict in given for id_ in verdict.disputed}
                their_code = [_code(e) for member in self.members(other) for e in member.evidence]
                self.contradicted.setdefault(group, []).extend(
                    (event, other)
                    for member in self.members(group)
                    for event in member.evidence
                    if event.id in named or any(map(_code(event).issuperset, their_code))
                )

    def _gather_refutations(self, group: str) -> None:
        """What is refuted by its id, and all evidence of that same text, wherever it moved."""
        refutations = self._refutations.get(group)
        if not refutations:
            return
        # A retracted finding still tells which code its statement was refuted for.
        every = (f for s in self._groups.get(group) or (group,) for f in self._by_statement[s])
        by_id = {event.id: event for finding in every for event in finding.evidence}
        by_print: dict[str, list[Evidence]] = {}
        for event in by_id.values():
            for print_ in _prints(event.sources[0]):
                by_print.setdefault(print_, []).append(event)
        for _, evidence, correction in refutations:
            named = [by_id[id_] for id_ in correction.refuted if id_ in by_id]
            seen = {p for event in named for source in event.sources for p in _prints(source)}
            alike = {event.id: event for print_ in seen for event in by_print.get(print_, ())}
            evidence += [e for e in alike.values() if all(_prints(s) & seen for s in e.sources)]


def _code(evidence: Evidence) -> set[tuple[str, str]]:
    return {(source.path, source.fingerprint) for source in evidence.sources}


def _prints(source: Source) -> set[str]:
    return {source.fingerprint, source.symbol_fingerprint} - {""}


def links(finding: Finding) -> list[Link]:
    """Its own corrections of other findings, and its verdicts on them."""
    return [event for event in finding.events if isinstance(event, Link)]


def _outcome(verdicts: Sequence[Related]) -> Verdict | None:
    given = {event.verdict for event in verdicts}
    return "contradicts" if len(given) > 1 else next(iter(given), None)
