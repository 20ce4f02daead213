"""Confirms findings: adds today's code to their evidence, following any that has moved.

A finding's id covers where it points, so following a move is a correction with the same text.
"""

from collections.abc import Sequence
from typing import NamedTuple

from learnd_daemon.changes.review.moves import Moves
from learnd_daemon.evidence import search
from learnd_daemon.model import authoring, events, limits, recording
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.events import Event, Source
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.recording import Decision
from learnd_daemon.model.text import quoted
from learnd_daemon.symbols import SymbolParser
from learnd_daemon.workspaces.checkout import Call, Checkout
from learnd_daemon.writes.proof import Citing, Proof, Prover
from learnd_daemon.writes.sources import Cited, Examined, Examiner
from learnd_daemon.writes.written import Written, store
from learnd_proto.spelling import source_label


class _Proved(NamedTuple):
    """A confirmation that has not been stored yet."""

    finding: Finding
    sources: tuple[Source, ...]
    notes: list[str]


class Confirmer:
    """For one request, whose digests and quotes serve all of its findings."""

    def __init__(self, call: Call, parser: SymbolParser, proof: Proof) -> None:
        self.notes: list[str] = []
        """About the write as a whole."""
        self._checkout = call.checkout
        self._proof = proof
        self._examiner = Examiner(call, parser)
        self._moves = Moves(call.checkout, parser)

    async def one(self, id_: str, sources: Sequence[Cited], cues: Sequence[str]) -> Written:
        checked_cues, given = authoring.checked_cues(cues), await self._locate(sources)
        proved = await self._prove(id_, given)
        cited = {source.path for source in proved.sources}
        # Digests may be those of a whole page of changes. Anything else is meant for this finding.
        if stray := [c.path for c in given if c.path not in cited and not c.digest]:
            raise Refusal(
                Code.INVALID_ARGUMENT,
                f"{proved.finding.id} does not cite {quoted(stray[0])}. To move it to other "
                "sources, record it with `replaces_id`.",
            )
        outcome = (await self._commit([proved], checked_cues))[proved.finding]
        if isinstance(outcome, Refusal):
            raise outcome
        return outcome._replace(notes=outcome.notes + self.notes)

    async def many(
        self, ids: Sequence[str], sources: Sequence[Cited]
    ) -> dict[str, Written | Refusal]:
        """By id as typed. Those that can be confirmed are, in one transaction."""
        limits.at_most(len(ids), limits.CONFIRMED_AT_ONCE, "ids")
        # Lines would point every finding on a file at the same place.
        given = [cited._replace(lines=None) for cited in await self._locate(sources)]
        proved: dict[str, _Proved | Refusal] = {}
        for id_ in dict.fromkeys(ids):
            try:
                proved[id_] = await self._prove(id_, given)
            except Refusal as refusal:
                if refusal.code is Code.UNAVAILABLE:
                    raise
                proved[id_] = refusal
        done = await self._commit([p for p in proved.values() if isinstance(p, _Proved)], ())
        return {id_: done[p.finding] if isinstance(p, _Proved) else p for id_, p in proved.items()}

    async def _locate(self, sources: Sequence[Cited]) -> list[Cited]:
        limits.at_most(len(sources), limits.CONFIRMED_AT_ONCE, "sources")
        return await self._examiner.locate(sources)

    async def _prove(self, id_: str, given: Sequence[Cited]) -> _Proved:
        finding = authoring.live(self._checkout.ledger.find(id_))
        citings = await cite_again(self._checkout, self._examiner, self._moves, finding, given)
        await Prover(self._checkout, self._proof, given).require(citings)
        return _Proved(finding, tuple(c.today.source for c in citings), notes_on(citings))

    async def _commit(
        self, proved: Sequence[_Proved], cues: tuple[str, ...]
    ) -> dict[Finding, Written | Refusal]:
        checkout, commit = self._checkout, await self._examiner.commit()
        decisions: dict[Finding, Decision] = {}
        outcomes: dict[Finding, Written | Refusal] = {}

        async def decide() -> list[Event]:
            actor = checkout.workspace.actor()
            for finding, sources, _ in proved:
                try:
                    decisions[finding] = recording.confirm(
                        actor, checkout.judge, finding, sources, cues, commit
                    )
                except Refusal as refusal:  # It was retracted meanwhile.
                    outcomes[finding] = refusal
            return [event for decision in decisions.values() for event in decision.events]

        self.notes = await store(checkout, decide)
        for finding, _, notes in proved:
            if decision := decisions.get(finding):
                confirmed = checkout.ledger.by_id[decision.finding]
                if confirmed is not finding:
                    notes.append(f"Its id is now {confirmed.id}, which replaces {finding.id}.")
                event_ids = [event.id for event in decision.events]
                outcomes[finding] = Written(decision.kind, confirmed, notes, event_ids)
        return outcomes


async def recorded_sources(checkout: Checkout, finding: Finding) -> Sequence[Source]:
    """Those of the evidence that is nearest to the disk as it is now."""
    await checkout.state(finding)
    return checkout.judge.evidence(finding).sources


async def cite_again(
    checkout: Checkout, examiner: Examiner, moves: Moves, finding: Finding, given: Sequence[Cited]
) -> list[Citing]:
    """A finding's own sources, where they are today. Lines in `given` move its deciding lines."""
    recorded = await recorded_sources(checkout, finding)
    today = []
    for old, move in zip(recorded, await moves.of_all(recorded), strict=True):
        path, symbol = move or (old.path, old.symbol)
        alone = not old.search and sum(other.path == old.path for other in recorded) == 1
        pointed = (cited.lines for cited in given if alone and cited.lines and cited.path == path)
        today.append(Cited(path, symbol, next(pointed, None), old.search))
    examined = await examiner.examine(today, stored=True)
    return [
        Citing(await examiner.keep_lines(each, old), _renamed(old, each, examined), old_words=True)
        for old, each in zip(recorded, examined, strict=True)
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
