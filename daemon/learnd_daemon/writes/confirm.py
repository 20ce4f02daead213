"""Confirms findings: adds today's code to their evidence, following any that has moved.

A finding's id covers where it points, so following a move is a correction with the same text.
"""

from collections.abc import Sequence

from learnd_daemon.changes.review.moves import Moves
from learnd_daemon.evidence import search
from learnd_daemon.model import authoring, events, limits, recording
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.events import Source
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.recording import Decision
from learnd_daemon.model.text import quoted
from learnd_daemon.workspaces.checkout import Call
from learnd_daemon.writes.proof import Citing, Proof, Prover
from learnd_daemon.writes.sources import Cited, Examined, Examiner
from learnd_daemon.writes.written import Written
from learnd_proto.spelling import source_label


async def confirm(
    call: Call, proof: Proof, ids: Sequence[str], sources: Sequence[Cited], cues: Sequence[str]
) -> tuple[dict[str, Written | Refusal], list[str]]:
    """Confirm those that can be, in one transaction. Gives each outcome, and notes on the whole."""
    limits.at_most(len(ids), limits.CONFIRMED_AT_ONCE, "ids")
    limits.at_most(len(sources), limits.CONFIRMED_AT_ONCE, "sources")
    checkout, examiner, moves = call.checkout, Examiner(call), Moves(call.checkout)
    cues, given = authoring.checked_cues(cues), await examiner.locate(sources)
    if len(ids) > 1:  # Lines would point every finding on a file at the same place.
        given = [cited._replace(lines=None) for cited in given]
    proved: dict[str, tuple[Finding, list[Citing]]] = {}
    decisions: dict[str, Decision] = {}
    outcomes: dict[str, Written | Refusal] = {}
    for id_ in dict.fromkeys(ids):
        try:
            finding = authoring.live(checkout.ledger.find(id_))
            citings = await cite_again(examiner, moves, finding, given)
            if len(ids) == 1:
                _refuse_other_sources(finding, citings, given)
            await Prover(checkout, proof, given).require(citings)
            proved[id_] = finding, citings
        except Refusal as refusal:
            if refusal.code is Code.UNAVAILABLE:
                raise
            outcomes[id_] = refusal
    head = await examiner.commit()
    async with checkout.workspace.turn():
        actor, judge = checkout.workspace.actor(), checkout.judge
        for id_, (finding, citings) in proved.items():
            today = tuple(citing.today.source for citing in citings)
            try:
                decisions[id_] = recording.confirm(actor, judge, finding, today, cues, head)
            except Refusal as refusal:  # It was retracted or retired meanwhile.
                outcomes[id_] = refusal
        notes_on_all = await checkout.store([e for each in decisions.values() for e in each.events])
    for id_, (kind, live_id, made) in decisions.items():
        finding, citings = proved[id_]
        notes = notes_on(citings)
        if live_id != finding.id:
            notes.append(f"Its id is now {live_id}, which replaces {finding.id}.")
        outcomes[id_] = Written(kind, checkout.ledger.by_id[live_id], notes, [e.id for e in made])
    return {id_: outcomes[id_] for id_ in ids}, notes_on_all


async def whereabouts(moves: Moves, finding: Finding) -> list[tuple[Cited, Source]]:
    """Where each source is today, of the evidence that is nearest to the disk as it is now."""
    await moves.checkout.state(finding)
    recorded = moves.checkout.judge.evidence(finding).sources
    return [
        (Cited((to or old).path, (to or old).symbol, search=old.search), old)
        for old, to in zip(recorded, await moves.of_all(recorded), strict=True)
    ]


async def cite_again(
    examiner: Examiner, moves: Moves, finding: Finding, given: Sequence[Cited]
) -> list[Citing]:
    """A finding's own sources, where they are today. Lines in `given` move its deciding lines."""
    found = await whereabouts(moves, finding)
    today = [cited for cited, _ in found]
    for place, own in enumerate(today):
        if not own.search and sum(other.path == own.path for other in today) == 1:
            pointed = (cited.lines for cited in given if cited.lines and cited.path == own.path)
            today[place] = own._replace(lines=next(pointed, None))
    examined = await examiner.examine(today, stored=True)
    return [
        Citing(await examiner.keep_lines(each, old), _renamed(old, each, examined), old_words=True)
        for (_, old), each in zip(found, examined, strict=True)
    ]


def notes_on(citings: Sequence[Citing]) -> list[str]:
    """What the caller did not ask for: another name for a source, or another place."""
    notes = [today.note for today, _, _ in citings if today.note and not today.source.search]
    notes += [
        f"It now cites {_label(today.source)}, in place of {_label(old)}."
        for today, old, _ in citings
        if old and not old.search and events.location(old) != events.location(today.source)
    ]
    return list(dict.fromkeys(notes))


def _refuse_other_sources(
    finding: Finding, citings: Sequence[Citing], given: Sequence[Cited]
) -> None:
    """Digests may be those of a whole page of changes. Anything else is meant for this finding."""
    paths = {citing.today.source.path for citing in citings}
    if stray := [cited.path for cited in given if cited.path not in paths and not cited.digest]:
        raise Refusal(
            Code.INVALID_ARGUMENT,
            f"{finding.id} does not cite {quoted(stray[0])}. To move it to other sources, record "
            "it with `replaces_id`.",
        )


def _renamed(old: Source, today: Examined, examined: Sequence[Examined]) -> Source:
    """`old`, but a search of a moved file that finds the same lines there counts as unchanged."""
    path = today.source.path
    if not old.search or old.path == path:
        return old
    data = next(each.data for each in examined if each.source.path == path and each.target)
    same = search.fingerprint(search.matches(old.path, data, old.search)) == old.fingerprint
    return today.source if same else old


def _label(source: Source) -> str:
    return quoted(source_label(source.path, source.symbol))
