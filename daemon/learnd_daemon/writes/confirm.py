"""Confirms findings: adds today's code to their evidence, following any that has moved.

A finding's id covers where it points, so following a move is a correction with the same text.
"""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from learnd_daemon.changes.review import diffs, moves
from learnd_daemon.evidence import search
from learnd_daemon.model import authoring, events, limits, recording
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.events import Event, Source
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.paths import with_symbol
from learnd_daemon.model.recording import Decision
from learnd_daemon.model.text import quoted
from learnd_daemon.symbols import SymbolParser
from learnd_daemon.workspaces.checkout import Call
from learnd_daemon.writes.proof import Proof, Prover
from learnd_daemon.writes.sources import Cited, Examined, Examiner
from learnd_daemon.writes.written import Written, store


class _Plan(NamedTuple):
    """A confirmation that has been proved, and not stored yet."""

    finding: Finding
    sources: tuple[Source, ...]
    notes: list[str]


class Confirmer:
    """For one request, whose digests and quotes serve all of its findings."""

    def __init__(self, call: Call, parser: SymbolParser, proof: Proof) -> None:
        self.notes: list[str] = []
        """About the write as a whole."""
        self._checkout = call.checkout
        self._parser = parser
        self._proof = proof
        self._examiner = Examiner(call, parser)
        self._moves = moves.Moves(call.checkout, parser)

    async def one(self, id_: str, sources: Sequence[Cited], cues: Sequence[str]) -> Written:
        checked_cues, given = authoring.checked_cues(cues), await self._locate(sources)
        plan = await self._plan(id_, given)
        cited = {source.path for source in plan.sources}
        # Digests may be those of a whole page of changes. Anything else is meant for this finding.
        if stray := [c.path for c in given if c.path not in cited and not c.digest]:
            raise Refusal(
                Code.INVALID_ARGUMENT,
                f"{plan.finding.id} does not cite {quoted(stray[0])}. To move it to other "
                "sources, record it with `replaces_id`.",
            )
        outcome = (await self._commit([plan], checked_cues))[plan.finding]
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
        plans: dict[str, _Plan | Refusal] = {}
        for id_ in dict.fromkeys(ids):
            try:
                plans[id_] = await self._plan(id_, given)
            except Refusal as refusal:
                if refusal.code is Code.UNAVAILABLE:
                    raise
                plans[id_] = refusal
        done = await self._commit([p for p in plans.values() if isinstance(p, _Plan)], ())
        return {id_: done[p.finding] if isinstance(p, _Plan) else p for id_, p in plans.items()}

    async def _locate(self, sources: Sequence[Cited]) -> list[Cited]:
        limits.at_most(len(sources), limits.CONFIRMED_AT_ONCE, "sources")
        return await self._examiner.locate(sources)

    async def _plan(self, id_: str, given: Sequence[Cited]) -> _Plan:
        checkout = self._checkout
        finding = authoring.live(checkout.ledger.find(id_))
        await checkout.state(finding)
        recorded = checkout.judge.evidence(finding).sources
        today = [await self._cite_again(source, recorded, given) for source in recorded]
        moved = {
            old.path: new.path for old, new in zip(recorded, today, strict=True) if not new.search
        }
        today = [c._replace(path=moved.get(c.path, c.path)) if c.search else c for c in today]
        examined = await self._examiner.examine(today, stored=True)
        # A moved file's digest may come under its old path.
        given = [*given, *(c._replace(path=moved[c.path]) for c in given if c.path in moved)]
        prover = Prover(checkout, self._parser, self._proof, given)
        await prover.require(examined, dict(enumerate(_with_searches_moved(recorded, examined))))
        notes = [each.note for each in examined if each.note and not each.source.search]
        notes += [
            f"It now cites {_place(each.source)}, in place of {_place(old)}."
            for old, each in zip(recorded, examined, strict=True)
            if events.location(old) != events.location(each.source)
        ]
        return _Plan(finding, tuple(each.source for each in examined), list(dict.fromkeys(notes)))

    async def _cite_again(
        self, source: Source, recorded: Sequence[Source], given: Sequence[Cited]
    ) -> Cited:
        """Where `source` is today."""
        if source.search:
            return Cited(source.path, search=source.search)
        reading = self._checkout.judge.reading(source.path)
        if moves.is_gone(source, reading) and (move := await self._moves.of(source)):
            # Only a caller that was shown where it went can vouch for it there.
            if any(cited.digest and cited.path in (move.path, source.path) for cited in given):
                return Cited(move.path, move.symbol, await self._lines(source, move.path))
            raise Refusal(
                Code.SOURCE_MISSING,
                f"{_place(source)} is gone, and seems to have become {_place(move)}. Recheck the "
                "finding, and confirm it with the digest given there.",
            )
        alone = sum(other.path == source.path for other in recorded) == 1
        pointed = [c.lines for c in given if alone and c.lines and c.path == source.path]
        if pointed:
            return Cited(source.path, source.symbol, pointed[0])
        if source.fingerprint == reading.fingerprint:
            return Cited(source.path, source.symbol, source.lines)
        return Cited(source.path, source.symbol, await self._lines(source, source.path))

    async def _lines(self, source: Source, path: str) -> tuple[int, int] | None:
        """Where its cited lines are in today's `path`. A symbol finds its own."""
        if source.symbol:
            return None
        return await diffs.follow(self._checkout.entry.root, replace(source, path=path))

    async def _commit(
        self, plans: Sequence[_Plan], cues: tuple[str, ...]
    ) -> dict[Finding, Written | Refusal]:
        checkout, commit = self._checkout, await self._examiner.commit()
        decisions: dict[Finding, Decision] = {}
        outcomes: dict[Finding, Written | Refusal] = {}

        async def decide() -> list[Event]:
            actor = checkout.workspace.actor()
            for finding, sources, _ in plans:
                try:
                    decisions[finding] = recording.confirm(
                        actor, checkout.judge, finding, sources, cues, commit
                    )
                except Refusal as refusal:  # It was retracted meanwhile.
                    outcomes[finding] = refusal
            return [event for decision in decisions.values() for event in decision.events]

        self.notes = await store(checkout, decide)
        for finding, _, notes in plans:
            if decision := decisions.get(finding):
                confirmed = checkout.ledger.by_id[decision.finding]
                outcomes[finding] = Written(decision.kind, confirmed, notes)
        return outcomes


def _with_searches_moved(recorded: Sequence[Source], examined: Sequence[Examined]) -> list[Source]:
    """`recorded`, where a search of a moved file that finds the same lines counts as unchanged."""
    data = {each.source.path: each.data for each in examined if not each.source.search}
    sources = list(recorded)
    for place, (old, new) in enumerate(zip(recorded, (e.source for e in examined), strict=True)):
        if old.search and old.path != new.path:
            under_old_name = search.matches(old.path, data[new.path], old.search)
            if search.fingerprint(under_old_name) == old.fingerprint:
                sources[place] = new
    return sources


def _place(source: Source | moves.Move) -> str:
    return quoted(with_symbol(source.path, source.symbol))
