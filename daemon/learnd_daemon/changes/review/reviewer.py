"""Shows what became of recorded sources: all that changed in what they cover, and no more.

Each file is read once, and its changes and its digest both come from those bytes.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from learnd_daemon.changes import texts
from learnd_daemon.changes.review import pieces, searches
from learnd_daemon.changes.review.comparison import Comparison, Doubt, Hunk
from learnd_daemon.changes.review.moves import Move, Moves, is_gone
from learnd_daemon.changes.review.pieces import Change
from learnd_daemon.evidence import files
from learnd_daemon.model.events import Source
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.text import clean
from learnd_daemon.symbols import SymbolParser
from learnd_daemon.workspaces.checkout import Checkout

_NO_OLD_TEXT = "Git never had the recorded text, so this is today's code."


class Target(NamedTuple):
    """A file, or a search under a path."""

    path: str
    search: str = ""


class Reviewer:
    """Works out the changes for one request."""

    def __init__(self, checkout: Checkout, parser: SymbolParser) -> None:
        self._checkout = checkout
        self._root = checkout.entry.root
        self._parser = parser
        self._moves = Moves(checkout, parser)
        self._recorded: dict[str, bytes | None] = {}

    async def doubts(self, finding: Finding, within: Target | None = None) -> list[Doubt]:
        """Its changed sources, or only those that were recorded in one file or search."""
        evidence = self._checkout.judge.evidence(finding)
        return [
            Doubt(source, evidence.commit, await self._moves.of(source))
            for source in self._checkout.judge.changed(evidence)
            if within in (None, (source.path, source.search))
        ]

    def is_lost(self, doubt: Doubt) -> bool:
        """Whether the source is gone, and was found nowhere else."""
        reading = self._checkout.judge.reading(doubt.source.path)
        return not doubt.move and is_gone(doubt.source, reading)

    async def fetch(self, sources: Iterable[Source]) -> None:
        """Get many recorded texts from git at once."""
        wanted = [source for source in sources if source.fingerprint not in self._recorded]
        found = await texts.recorded(self._root, wanted)
        self._recorded.update((s.fingerprint, found.get(s.fingerprint)) for s in wanted)

    async def digest(self, target: Target) -> str:
        """Today's, or "" if there can be none."""
        if target.search:
            return await searches.digest(self._checkout, *target)
        data = await texts.today(self._root, target.path)
        return "" if data is None else files.digest(data)

    async def changes(
        self, target: Target, batches: Sequence[Sequence[Doubt]], own_first: bool = False
    ) -> list[Change]:
        """One change for each batch, without what an earlier one shows. The last has the digest.

        The doubts of a batch share one recorded text. A search, and a file that cannot be shown,
        have one change for all.
        """
        if target.search:
            recorded = {d.source.fingerprint: d.commit for batch in batches for d in batch}
            return [await searches.change(self._checkout, *target, recorded)]
        data = await texts.today(self._root, target.path)
        if data is None or b"\0" in data:
            problem = self._checkout.judge.reading(target.path).problem or "cannot be read"
            why = problem if data is None else "is not text, so its change cannot be shown"
            return [Change(target.path, "diff", [f"\\ This file {why}."])]
        await self.fetch(batch[0].source for batch in batches)
        file = Comparison(self._parser, self._root, target.path, data)
        *earlier, last = [await self._change(file, batch, own_first) for batch in batches]
        if not any(change.pieces for change in (*earlier, last)):
            return [Change(target.path, "diff", ["\\ Only the encoding of this file differs."])]
        return [*earlier, replace(last, digest=files.digest(data))]

    async def _change(self, file: Comparison, doubts: Sequence[Doubt], own_first: bool) -> Change:
        old = self._recorded.get(doubts[0].source.fingerprint)
        notes = list(dict.fromkeys(_move_note(d.source, d.move) for d in doubts if d.move))
        if old is None:
            numbered = (f"{n}: {file.lines[n - 1]}" for n in await file.excerpt(doubts))
            code = await asyncio.to_thread(list, pieces.of_lines(numbered))
            shown = code if file.has_given_lines else ["\\ Nothing is left of the cited code."]
            return Change(file.path, "code", shown, note=" ".join([*notes, _NO_OLD_TEXT]))
        if old == file.text:
            shown = ["\\ Its text is the same."]
        elif old.removesuffix(b"\n") == file.text.removesuffix(b"\n"):
            shown = ["\\ Only the newline at the end of the file differs."]
        else:
            shown = await asyncio.to_thread(_pieces, await file.hunks(old, doubts, own_first))
        return Change(file.path, "diff", shown, note=" ".join(notes))


def by_target(doubts: Iterable[Doubt]) -> dict[Target, list[Doubt]]:
    """By the file or search that has each today."""
    found = defaultdict(list)
    for doubt in doubts:
        found[Target((doubt.move or doubt.source).path, doubt.source.search)].append(doubt)
    return found


def by_recorded_text(doubts: Iterable[Doubt]) -> list[list[Doubt]]:
    batches = defaultdict(list)
    for doubt in doubts:
        batches[doubt.source.path, doubt.source.fingerprint].append(doubt)
    return list(batches.values())


def _pieces(hunks: list[Hunk]) -> list[str]:
    return [piece for hunk in hunks for piece in pieces.of_hunk(*hunk)]


def _move_note(source: Source, move: Move) -> str:
    path, name = move.differences(source)
    moved = path and f"This code seems to have moved here from {source.path}. "
    renamed = name and f"{source.symbol} seems to have been renamed to {clean(name)}."
    return (moved + renamed).strip()
