"""Decides what a record amounts to: a new finding, a confirmation or a correction."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from msgspec.structs import replace

from learnd_daemon.model import authoring, events
from learnd_daemon.model.authoring import Actor, Vouched
from learnd_daemon.model.citations import Citation
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.events import Claim, Event, Source, Verdict
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.ledger import Ledger
from learnd_daemon.model.states import Judge

Kind = Literal[
    "recorded", "confirmed", "corrected", "edited", "unchanged", "related", "retired", "retracted"
]


class Draft(NamedTuple):
    """What a caller asks to have recorded, with its evidence taken."""

    claim: Claim
    sources: tuple[Source, ...]
    citations: tuple[Citation, ...] = ()
    cues: tuple[str, ...] = ()
    commit: str = ""
    any_scope: bool = True
    """Whether the caller left the scope to learnd."""
    replaces: Finding | None = None
    verdicts: Mapping[Verdict, Finding] = {}
    if_version: str = ""
    """The version of `replaces` that the caller saw."""

    def twin(self, ledger: Ledger) -> Finding | None:
        """The finding with this text and these locations, whoever wrote it.

        A retracted statement is refused, except to move a finding that outlived the retraction.
        """
        said, old, cited = self.claim, self.replaces, events.locations(self.sources)
        moves = old and old.live and old.claim.statement_hash == said.statement_hash
        if said.statement_hash in ledger.retractions and not moves:
            raise authoring.barred()
        twins = [
            finding
            for finding in ledger.by_statement.get(said.statement_hash, ())
            if finding.claim.topic_hash == said.topic_hash
            and (self.any_scope or finding.claim.scope == said.scope)
            and events.locations(finding.sources) == cited
            and not (moves and finding.retracted)
        ]
        # In a team, a finding that others have goes before its copy from before joining.
        twins.sort(key=lambda twin: (twin.retracted, twin.is_local, twin.id))
        return authoring.live(twins[0]) if twins else None


class Decision(NamedTuple):
    """The events to store, and what they do to which finding."""

    kind: Kind
    finding: str
    events: list[Event]


def decide(actor: Actor, judge: Judge, draft: Draft) -> Decision:
    if draft.replaces:
        _require_version(judge.ledger, draft.replaces, draft.if_version)
    decision = _without_verdicts(actor, judge, draft)
    if len(set(draft.verdicts.values())) < len(draft.verdicts):
        raise Refusal(
            Code.INVALID_ARGUMENT, "It cannot both agree with and contradict one finding."
        )
    said = draft.claim.statement_hash
    for verdict, named in draft.verdicts.items():
        other = authoring.as_the_team_has_it(judge.ledger, named)
        decision.events.append(
            authoring.relate(actor, judge, decision.finding, said, other, verdict, decision.events)
        )
    return decision


def confirm(
    actor: Actor,
    judge: Judge,
    finding: Finding,
    sources: tuple[Source, ...],
    cues: tuple[str, ...],
    commit: str,
) -> Decision:
    """Vouch for `finding` on `sources`. Where they have moved, that takes a correction."""
    claim, citations = authoring.live(finding).claim, _present_citations(judge, finding)
    if events.locations(sources) == events.locations(finding.sources):
        vouched = Vouched(sources=sources, citations=citations, cues=cues, commit=commit)
        return Decision("confirmed", finding.id, authoring.confirm(actor, judge, finding, vouched))
    if claim.scope == authoring.default_scope(finding.sources):
        claim = replace(claim, scope=authoring.default_scope(sources))
    return decide(actor, judge, Draft(claim, sources, citations, cues, commit, replaces=finding))


def edit(
    actor: Actor, judge: Judge, old: Finding, said: Claim, cues: tuple[str, ...], if_version: str
) -> Decision:
    """Give `old` these words and cues. Other words make a successor, on the same sources."""
    _require_version(judge.ledger, authoring.live(old), if_version)
    if old.claim.is_said_by(said):
        made = authoring.edit(actor, old, said, cues)
        return Decision("edited" if made else "unchanged", old.id, made)
    evidence = judge.evidence(old)
    if not judge.matches(evidence):
        raise Refusal(
            Code.SOURCE_CHANGED,
            f"The code that {old.id} cites has changed. Read it, and record the new words with "
            "`replaces_id` and their sources.",
        )
    draft = Draft(said, evidence.sources, evidence.citations, cues, evidence.commit, False, old)
    decision = decide(actor, judge, draft)
    successor = judge.ledger.by_id.get(decision.finding)
    if successor:  # It was known, and may have other cues.
        decision.events.extend(authoring.edit(actor, successor, said, cues))
    elif not cues and any(map(events.words_of, decision.events)):  # It inherited them.
        later = actor._replace(at=actor.at + 1)
        decision.events.append(authoring.edited(later, decision.finding, said, cues))
    return decision


def version(ledger: Ledger, finding: Finding) -> str:
    """Changes with all that would make a save, drafted earlier, undo someone else's work."""
    claim, heirs = finding.claim, ledger.relations.successors.get(finding, ())
    marks = sorted(each.id for each in (*heirs, *finding.retirements))
    words = claim.topic, claim.statement, claim.category, *finding.cues, *marks
    return events.words_hash(words)[:8]


def _require_version(ledger: Ledger, finding: Finding, seen: str) -> None:
    if seen and seen != version(ledger, finding):
        raise Refusal(
            Code.CHANGED_MEANWHILE,
            f"{finding.id} was edited, corrected or retired since you opened it, so nothing was "
            "saved. Look at it again.",
        )


def _without_verdicts(actor: Actor, judge: Judge, draft: Draft) -> Decision:
    claim, sources, citations, cues, commit = draft[:5]
    vouched = Vouched(sources=sources, citations=citations, cues=cues, commit=commit)
    twin, old = draft.twin(judge.ledger), draft.replaces
    if twin and old in (None, twin):
        vouched["citations"] = citations or _present_citations(judge, twin)
        made = authoring.confirm(actor, judge, twin, vouched)
        if old and replace(claim, scope=old.claim.scope) != old.claim:
            made += authoring.edit(actor, old, claim, cues or old.cues)
        return Decision("confirmed", twin.id, made)
    is_move = old and old.claim.statement_hash == claim.statement_hash
    restated = old if is_move else twin
    # Another topic, or another source beside the old one, is no way around a retirement.
    same_words = judge.ledger.twins_on(claim, (source.path for source in sources))
    for finding in [restated] if restated else same_words:
        authoring.refuse_if_retired(finding)
    if old:
        if not is_move:
            old = authoring.as_the_team_has_it(judge.ledger, old)
        correction = authoring.correct(actor, judge, old, twin or claim, vouched)
        made = authoring.bringing_back(actor, twin) if twin else []
        return Decision("corrected", correction.finding, [*made, correction])
    record = authoring.record(actor, claim, sources, citations, cues=cues, commit=commit)
    return Decision("recorded", record.finding, [record])


def _present_citations(judge: Judge, finding: Finding) -> tuple[Citation, ...]:
    """Its citations as last seen: an edited one has its new digest, and a lost one is dropped."""
    lapses = judge.ledger.lapses
    seen = (
        replace(citation, digest=lapses[citation].digest) if citation in lapses else citation
        for citation in judge.evidence(finding).citations
    )
    return tuple(citation for citation in seen if citation.digest and citation not in lapses)
