"""How findings stand to each other: successors, verdicts, agreement and declared contradiction.

All of it is derived from the corrected and related events between live findings, so a retraction
takes its finding's corrections and verdicts with it.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence

from learnd_daemon.model.events import Corrected, Related, Verdict
from learnd_daemon.model.findings import Finding

Pair = frozenset[Finding]


class Relations:
    """A snapshot. The ledger makes a new one when an event could change it."""

    def __init__(
        self,
        links: Iterable[Corrected | Related],
        by_id: Mapping[str, Finding],
        by_statement: Mapping[str, Sequence[Finding]],
    ) -> None:
        self._by_statement = by_statement
        self.corrections: dict[Finding, list[Corrected]] = {}
        """The corrections of each finding that have not lapsed."""
        self.successors: dict[Finding, set[Finding]] = {}
        self.predecessors: dict[Finding, set[Finding]] = {}
        self.verdict_events: dict[Pair, list[Related]] = {}
        """The verdicts on each pair that no other supersedes."""
        self.contradictions: dict[Finding, set[Finding]] = {}
        self._groups: dict[str, list[str]] = {}
        for link in links:
            one = by_id[link.finding]
            other = by_id.get(link.named)
            if not (other and one.live and other.live):
                continue
            if isinstance(link, Related):
                self.verdict_events.setdefault(Pair((one, other)), []).append(link)
            else:
                self.corrections.setdefault(other, []).append(link)
                self.successors.setdefault(other, set()).add(one)
                self.predecessors.setdefault(one, set()).add(other)
        for verdicts in self.verdict_events.values():
            superseded = {seen for verdict in verdicts for seen in verdict.supersedes}
            verdicts[:] = [verdict for verdict in verdicts if verdict.id not in superseded]
        for pair in self.verdict_events:
            if self.verdict(*pair) == "agrees":
                self._join(*pair)
        declared = [pair for pair in self.verdict_events if self.verdict(*pair) == "contradicts"]
        # What agrees with a corrected finding is put in doubt by the correction.
        implied = [
            Pair((heir, twin))
            for old, heirs in self.successors.items()
            for twin in self.agreeing(old)
            for heir in heirs
            if not self.settled(heir, twin)
        ]
        self._spread(declared + implied)

    def verdict(self, one: Finding, other: Finding) -> Verdict | None:
        """The verdict on this very pair. Concurrent ones that differ mean `contradicts`."""
        if one.claim.statement_hash == other.claim.statement_hash:
            return "agrees"
        given = {event.verdict for event in self.verdict_events.get(Pair((one, other)), ())}
        return "contradicts" if len(given) > 1 else next(iter(given), None)

    def settled(self, one: Finding, other: Finding) -> bool:
        """Whether the pair has a verdict, or agrees through others."""
        ours, theirs = one.claim.statement_hash, other.claim.statement_hash
        if ours == theirs or self._groups.get(ours, ours) is self._groups.get(theirs):
            return True
        return bool(self.verdict_events and self.verdict_events.get(Pair((one, other))))

    def group(self, finding: Finding) -> str:
        """A key that is equal for findings that agree."""
        return self._statements(finding)[0]

    def agreeing(self, finding: Finding) -> list[Finding]:
        """The other live findings in its group."""
        return [
            other
            for statement in self._statements(finding)
            for other in self._by_statement[statement]
            if other is not finding and other.live
        ]

    def kin(self, finding: Finding) -> set[Finding]:
        """Its corrections, what it corrects, and the other corrections of those."""
        found = set(self.successors.get(finding, ()))
        for predecessor in self.predecessors.get(finding, ()):
            found |= {predecessor} | self.successors[predecessor]
        return found - {finding}

    def descendants(self, finding: Finding) -> set[Finding]:
        return _reach(finding, self.successors.get) if finding in self.successors else set()

    def ancestors(self, finding: Finding) -> set[Finding]:
        return _reach(finding, self.predecessors.get) if finding in self.predecessors else set()

    def _statements(self, finding: Finding) -> list[str]:
        return self._groups.get(finding.claim.statement_hash) or [finding.claim.statement_hash]

    def _join(self, one: Finding, other: Finding) -> None:
        small, large = sorted((self._statements(one), self._statements(other)), key=len)
        if small is not large:
            large += small
            self._groups.update(dict.fromkeys([large[0], *small], large))

    def _spread(self, pending: list[Pair]) -> None:
        """Pass each contradiction to successors and to what agrees, until it meets a verdict."""
        seen = set(pending)
        while pending:
            first, second = pending.pop()
            for one, other in ((first, second), (second, first)):
                self.contradictions.setdefault(one, set()).add(other)
                for heir in (*self.successors.get(one, ()), *self.agreeing(one)):
                    pair = Pair((heir, other))
                    if pair not in seen and not self.settled(heir, other):
                        seen.add(pair)
                        pending.append(pair)


def _reach(start: Finding, step: Callable[[Finding], set[Finding] | None]) -> set[Finding]:
    found, pending = {start}, [start]
    while pending:
        fresh = (step(pending.pop()) or set()) - found
        found |= fresh
        pending += fresh
    return found - {start}
