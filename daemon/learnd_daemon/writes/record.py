"""Records a finding: a new one, a repeat of one that is known, or a correction."""

from collections.abc import Sequence
from typing import Protocol

from learnd_daemon.changes.review.moves import Moves, is_gone
from learnd_daemon.evidence import disk
from learnd_daemon.model import authoring, digests, limits, paths, recording
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.events import Claim, Source, Verdict, location, text_hash
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.recording import Draft
from learnd_daemon.workspaces.checkout import Call, Checkout
from learnd_daemon.writes.confirm import cite_again, notes_on, whereabouts
from learnd_daemon.writes.proof import Citing, Proof, Prover
from learnd_daemon.writes.sources import Cited, Examiner
from learnd_daemon.writes.written import Written, store


class Record(Protocol):
    """The words of a request to record, as the caller typed them."""

    topic: str
    statement: str
    category: str
    scope: str
    replaces_id: str
    contradicts_id: str
    agrees_id: str
    if_version: str


async def draft(
    call: Call, typed: Record, named: Sequence[Cited], cues: Sequence[str], proof: Proof
) -> tuple[Draft, list[str]]:
    """The record, checked and with its evidence, and notes for the caller. Stores nothing."""
    checkout, ledger, place = call.checkout, call.checkout.ledger, call.place
    old = authoring.live(ledger.find(typed.replaces_id)) if typed.replaces_id else None
    topic, statement, category = _words(typed, old.claim if old else None)
    cues = authoring.checked_cues(cues)
    limits.at_most(len(named), limits.SOURCES, "sources")
    if not named and not old:
        raise Refusal(Code.INVALID_ARGUMENT, "A finding needs a source. Cite the code it rests on.")
    examiner, moves = Examiner(call), Moves(checkout)
    given = await examiner.locate(named)
    if old and all(_is_only_proof(cited, old) for cited in given):
        citings = await cite_again(examiner, moves, old, given)
        notes, dropped = notes_on(citings), list[Citing]()
    else:
        citings, dropped = await _cite(examiner, moves, given, old, statement)
        notes = list(dict.fromkeys(c.today.note for c in citings if c.today.note))
    await Prover(checkout, proof, given).require([*citings, *dropped])
    cited = (citing.today.source for citing in citings)
    sources = tuple({(location(source), source.lines): source for source in cited}.values())
    scope = typed.scope.strip() and await disk.run(place.root, place.scope, typed.scope)
    if old and not scope and old.claim.scope != authoring.default_scope(old.sources):
        scope = old.claim.scope
    claim = authoring.claim(
        topic, statement, authoring.category(category), scope or authoring.default_scope(sources)
    )
    if not any(s.path == "." or paths.scopes_overlap(claim.scope, f"/{s.path}") for s in sources):
        notes.append(f"No source is in its scope, {claim.scope}, so queries near them miss it.")
    others: dict[Verdict, str] = {"contradicts": typed.contradicts_id, "agrees": typed.agrees_id}
    verdicts = {verdict: ledger.find(id_) for verdict, id_ in others.items() if id_}
    head = await examiner.commit()
    return Draft(claim, sources, (), cues, head, not scope, old, verdicts, typed.if_version), notes


async def commit(checkout: Checkout, made: Draft) -> Written:
    async with checkout.workspace.turn():
        # A correction refutes the evidence that matches here, so that must be true of the disk.
        if old := made.replaces or made.twin(checkout.ledger):
            await checkout.state(old)
        decision = recording.decide(checkout.workspace.actor(), checkout.judge, made)
        written = await store(checkout, decision)
    said, kept, notes = made.claim, written.finding.claim, written.notes
    if (kept.statement, kept.category) != (said.statement, said.category):
        notes.append("It keeps its first spelling and category. Give `replaces_id` to change them.")
    return written


def _words(typed: Record, old: Claim | None) -> tuple[str, str, str]:
    """Topic, statement and category. A correction keeps whichever it leaves out."""
    topic, statement, category = typed.topic, typed.statement, typed.category
    if old:
        topic = topic if topic.strip() else old.topic
        statement = statement if statement.strip() else old.statement
        category = category or old.category
    return (
        authoring.checked(topic, "topic", limits.TOPIC_CHARS),
        authoring.checked(statement, "statement", limits.STATEMENT_CHARS),
        category,
    )


def _is_only_proof(cited: Cited, old: Finding) -> bool:
    """Whether it only hands back a review's digest, and so names no source of its own."""
    searched = any(source.search and source.path == cited.path for source in old.sources)
    return _is_bare_digest(cited) or bool(searched and cited.digest and not cited.search)


def _is_bare_digest(cited: Cited) -> bool:
    return digests.is_of_review(cited.digest) and not (cited.symbol or cited.lines)


def _restated(checkout: Checkout, statement: str, old: Finding | None) -> Finding | None:
    """The finding whose words these are, if any, whatever it cites."""
    said = text_hash(statement)
    if old and old.claim.statement_hash == said:
        return old
    twins = [twin for twin in checkout.ledger.by_statement.get(said, ()) if twin.live]
    return min(twins, key=lambda twin: (checkout.index.state(twin), -twin.slot), default=None)


async def _cite(
    examiner: Examiner, moves: Moves, given: Sequence[Cited], old: Finding | None, statement: str
) -> tuple[list[Citing], list[Citing]]:
    """The given sources, and the changed ones that a finding's old words would leave behind."""
    restated = _restated(moves.checkout, statement, old)
    earlier = restated or old
    again = dict(await whereabouts(moves, earlier)) if earlier else {}
    own = {cited.path for cited in given if not _is_bare_digest(cited)}
    examined = [
        # A stored name is taken as it is, even where a typed one would now be ambiguous.
        (await examiner.examine([cited], stored=_location(cited) in again))[0]
        for cited in given
        if not (_is_bare_digest(cited) and cited.path in own)
    ]
    citings = [Citing(each, again.get(_location(each.source))) for each in examined]
    if not restated:
        return citings, []
    reading, kept = moves.checkout.judge.reading, [citing.old for citing in citings]
    left = {at: s for at, s in again.items() if s not in kept and not reading(s.path).matches(s)}
    # What is gone cannot be read, so whatever takes its place must be.
    lost = [at for at, s in left.items() if at == _location(s) and is_gone(s, reading(s.path))]
    for place, (each, source, _) in enumerate(citings):
        each = await examiner.keep_lines(each, source) if source else each
        citings[place] = Citing(each, source, old_words=bool(source or lost))
    readable = [at for at in left if at not in lost]
    dropped = zip(await examiner.examine(readable, stored=True), readable, strict=True)
    return citings, [Citing(each, left[at], old_words=True) for each, at in dropped]


def _location(source: Source | Cited) -> Cited:
    return Cited(source.path, source.symbol, search=source.search)
