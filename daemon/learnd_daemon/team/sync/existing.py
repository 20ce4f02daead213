"""Records anew, under a member's name, the findings from before joining.

Each copy replaces its original. Were both to stay, a teammate's correction of the copy would leave
the original current on this machine.
"""

import itertools
from collections.abc import Iterator

from msgspec.structs import replace

from learnd_daemon.model import authoring, events
from learnd_daemon.model.authoring import Actor, Vouched
from learnd_daemon.model.events import Confirmed, Event, Evidence, Related, Verdict
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.ledger import Ledger
from learnd_daemon.model.states import Judge, State


def local_findings(judge: Judge) -> list[Finding]:
    """Those recorded outside a team that are neither retracted, replaced nor refuted."""
    return [
        finding
        for finding in judge.ledger.findings
        if finding.is_local
        and finding.claim.statement_hash not in judge.ledger.retractions
        and judge.own_state(finding) in (State.CURRENT, State.STALE)
        and not judge.refuters(finding)
        and _unrefuted(judge, finding)
    ]


def copies(actor: Actor, judge: Judge, findings: list[Finding]) -> list[Event]:
    """Each finding with its cues and all its surviving evidence, and the verdicts among them."""
    relations, verdicts = judge.ledger.relations, list[Event]()
    made: dict[str, Event] = {}  # By the id of the evidence that each stands for.
    copy_ids: dict[Finding, str] = {}
    for finding in findings:
        newest, *older = _unrefuted(judge, finding)
        copy = authoring.correct(actor, judge, finding, finding.claim, _vouched(newest))
        everything = tuple(event.id for event in finding.evidence)
        copy = events.sealed(replace(copy, refuted=everything, outdated=()))
        made[newest.id] = copy
        for event in older:
            made[event.id] = events.sealed(Confirmed(**actor.on(copy.finding), **_vouched(event)))
        copy_ids[finding] = copy.finding
    for one, other, verdict in _verdicts(judge.ledger, findings):
        statements = one.claim.statement_hash, other.claim.statement_hash
        # Or a teammate's later verdict would leave the private one in force on this machine.
        earlier = relations.verdict_events(*statements)
        related = Related(
            **actor.on(copy_ids[one]),
            other=copy_ids[other],
            verdict=verdict,
            supersedes=tuple(event.id for event in earlier),
            disputed=tuple(made[id_].id for e in earlier for id_ in e.disputed if id_ in made),
        )
        verdicts.append(events.sealed(related))
    return [*made.values(), *verdicts]


def _unrefuted(judge: Judge, finding: Finding) -> list[Evidence]:
    """The team will not have the corrections, so what they refute must not reach it."""
    relations = judge.ledger.relations
    standing = relations.unanswered(relations.group(finding), lambda _: True)
    refuted = {event.id for refutation in standing for event in refutation.evidence}
    return [event for event in judge.surviving(finding) if event.id not in refuted]


def _vouched(like: Evidence) -> Vouched:
    return Vouched(sources=like.sources, citations=like.citations, cues=(), commit=like.commit)


def _verdicts(
    ledger: Ledger, findings: list[Finding]
) -> Iterator[tuple[Finding, Finding, Verdict]]:
    """One for each pair of statements that needs it.

    Disputes that follow from corrections are spelled out, since those are not copied.
    """
    relations = ledger.relations
    by_statement = {finding.claim.statement_hash: finding for finding in findings}
    for statement, one in by_statement.items():
        for theirs in relations.verdicts.get(statement, ()):
            other = by_statement.get(theirs)
            if other and statement < theirs and (verdict := relations.verdict(one, other)):
                yield one, other, verdict
    by_family: dict[Finding, dict[str, Finding]] = {}
    for finding in findings:
        if finding not in relations.successors:
            groups = by_family.setdefault(ledger.families.head(finding), {})
            groups[relations.group(finding)] = finding
    for groups in by_family.values():
        for (ours, one), (theirs, other) in itertools.combinations(groups.items(), 2):
            if not relations.verdict(one, other) and relations.dispute(ours, theirs):
                yield one, other, "contradicts"
