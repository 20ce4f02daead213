"""Shows what became of recorded sources: all that changed in what they cover, and no more.

Each file is read once, and its changes and its digest both come from those bytes.
"""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

from learnd_daemon.changes.remembering import remembered
from learnd_daemon.changes.review.comparison import Comparison, read_today
from learnd_daemon.changes.review.exhibits import Exhibit, Fate, Hunk, ReviewedSource, Target
from learnd_daemon.changes.review.moves import Move, Moves, is_gone
from learnd_daemon.evidence import committed, files, recorded, search
from learnd_daemon.evidence.search import Line
from learnd_daemon.model import digests
from learnd_daemon.model.deciding import Region
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.events import Source
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.lines import Row, Span
from learnd_daemon.model.states import Judge
from learnd_daemon.model.text import clean
from learnd_daemon.workspaces.checkout import Checkout


class Reviewer:
    """Works out the reviews of one request, for findings that have just been judged."""

    def __init__(self, checkout: Checkout) -> None:
        self.checkout = checkout
        self._root = checkout.entry.root
        self._moves = Moves(checkout)
        self._recorded: dict[str, bytes | None] = {}

    async def sources(self, finding: Finding) -> list[ReviewedSource]:
        judge = self.checkout.judge
        sources = judge.evidence(finding).sources
        moves = await self._moves.of_all(sources)
        return [
            await self._moved(source, move) if move else in_place(judge, source)
            for source, move in zip(sources, moves, strict=True)
        ]

    async def exhibits(self, finding: Finding, sources: Sequence[ReviewedSource]) -> list[Exhibit]:
        """One for each file or search that has any of the finding's `sources` today."""
        commit = self.checkout.judge.evidence(finding).commit
        by_target = defaultdict(list)
        for each in sources:
            by_target[each.target].append(each)
        await self.fetch(each.source for each in changed(sources))
        return [
            await _of_search(self.checkout, some, commit)
            if target.search
            else await self._of_file(target, some)
            for target, some in by_target.items()
        ]

    async def fetch(self, sources: Iterable[Source]) -> None:
        """Get many recorded texts from git at once."""
        wanted = [s for s in sources if not s.search and s.fingerprint not in self._recorded]
        found = await recorded.texts(self._root, wanted)
        self._recorded.update((s.fingerprint, found.get(s.fingerprint)) for s in wanted)

    async def symbol_lines(self, each: ReviewedSource) -> Span | None:
        file = await self._file(each.path) if each.symbol else None
        return await file.symbol_lines(each.symbol) if file else None

    async def _moved(self, source: Source, move: Move) -> ReviewedSource:
        moved = ReviewedSource(source, "moved", *move)
        if not (source.landmarks and (file := await self._file(move.path))):
            return moved
        lines, differ = Region(file.text, await self.symbol_lines(moved)).follow(source.landmarks)
        return moved._replace(lines=lines, deciding_changed=differ)

    @remembered
    async def _file(self, path: str) -> Comparison | None:
        data = await read_today(self._root, path)
        return None if data is None else Comparison(self.checkout, path, data)

    async def _of_file(self, target: Target, sources: Sequence[ReviewedSource]) -> Exhibit:
        path = target.path
        if (file := await self._file(path)) is None:
            problem = self.checkout.judge.reading(path).problem or "cannot be read"
            return Exhibit(target, sources, problem=f"This file {problem}.")
        exhibit = Exhibit(target, sources, fingerprint=file.fingerprint, data=file.data)
        if b"\0" in file.data and changed(sources):
            return exhibit._replace(problem="This file is not text, so its change cannot be shown.")
        by_old_path = defaultdict(list)
        for each in changed(sources):
            by_old_path[each.source.path].append(each)
        hunks: list[Hunk] = []
        notes = [note for each in sources for note in _move_notes(each)]
        for some in by_old_path.values():
            old = self._recorded[some[0].source.fingerprint]
            found = await (file.covered_code(some) if old is None else file.hunks(old, some))
            hunks += found
            notes += filter(None, [_note(old, file, some, found)])
        return exhibit._replace(hunks=hunks, notes=list(dict.fromkeys(notes)))


def in_place(judge: Judge, source: Source) -> ReviewedSource:
    """What became of `source` in the code that `judge` knows, if it has not moved."""
    reading = judge.reading(source.path)
    fate: Fate = "unreadable" if reading.problem else "changed"
    if reading.matches(source):
        fate = "unchanged"
    elif is_gone(source, reading):
        fate = "gone"
    lines = None if fate == "gone" else reading.lines(source)
    deciding_changed = bool(reading.deciding_changed(source))
    return ReviewedSource(source, fate, source.path, source.symbol, lines, deciding_changed)


def changed(sources: Iterable[ReviewedSource]) -> list[ReviewedSource]:
    return [each for each in sources if each.fate != "unchanged"]


def digest(exhibit: Exhibit, whole: bool = False) -> str:
    """The proof of having read it, or "" if it has none.

    It vouches only for the changes to its sources, unless the reader has the `whole` file.
    """
    if exhibit.problem and not (whole and exhibit.data):
        return ""
    if whole:
        of_search = "sha256" + exhibit.fingerprint.removeprefix(search.SCHEME)
        return of_search if exhibit.target.search else files.digest(exhibit.data)
    shown = [each.source for each in changed(exhibit.sources)]
    return digests.of_review(exhibit.fingerprint, shown) if shown else ""


def _move_notes(each: ReviewedSource) -> Iterable[str]:
    source = each.source
    if each.moved_to:
        yield f"{source.symbol or 'This code'} seems to have moved here from {source.path}."
    if each.renamed_to:
        yield f"{source.symbol} seems to have been renamed to {clean(each.symbol)}."


def _note(
    old: bytes | None, file: Comparison, sources: Sequence[ReviewedSource], hunks: Sequence[Hunk]
) -> str:
    """What the rows do not tell."""
    if old is None:
        shown = "this is today's code" if hunks else "nothing is left of the cited code"
        return f"Git never had the recorded text, and {shown}."
    if any(a.mark == "-" and a[1:] == b[1:] for hunk in hunks for a, b in pairwise(hunk.rows)):
        return "A line that is both removed and added has entered or left what the code rests on."
    if hunks:
        return ""
    if old == file.text or sources[0].moved_to:
        return "Its text is the same."
    return "Only the encoding, or the newline at the end of the file, differs."


async def _of_search(checkout: Checkout, sources: Sequence[ReviewedSource], commit: str) -> Exhibit:
    """Today's matches and, where git can tell, which are new and which are gone since `commit`."""
    each, target = sources[0], sources[0].target
    try:
        found = await search.run(checkout.entry.root, *target)
    except Refusal as refusal:
        if refusal.code is Code.UNAVAILABLE:
            raise
        return Exhibit(target, sources, problem=f"It cannot be searched: {refusal.message}")
    notes = [] if found else ["Nothing matches."]
    before: list[Line] | None = found
    if search.fingerprint(found) != each.source.fingerprint:
        before = await _recorded_matches(checkout, each.source, commit)
    if before is None:
        notes.append("These are today's matches. Git cannot tell which are new.")
        marks = [(line, " ") for line in found]
    else:
        if each.moved_to:
            before = [line._replace(path=each.path) for line in before]
        new = _lacking(found, before)
        marks = [(line, "-") for line in _lacking(before, found)]
        marks += ((line, "+" if line in new else " ") for line in found)
    # A line that may have changed is shown whole, since the change may be anywhere in it.
    doubted = {line for line, mark in marks if mark != " " or before is None}
    by_file = defaultdict(list)
    for line, mark in sorted(marks, key=lambda pair: (pair[0].path, pair[0].number)):
        text = line.whole if line in doubted and line.whole else line.text
        by_file[line.path].append(Row(mark, line.number, line.number, text))
    hunks = [Hunk("matches", rows, path=path) for path, rows in by_file.items()]
    problem = "" if all(line.whole for line in doubted) else "A line is too long to show whole."
    return Exhibit(target, sources, hunks, notes, problem, search.fingerprint(found))


async def _recorded_matches(checkout: Checkout, source: Source, commit: str) -> list[Line] | None:
    """The matches that it had. Work that was recorded first may be in HEAD by now."""
    for each in filter(None, (commit, "HEAD") if checkout.entry.object_format else ()):
        with contextlib.suppress(files.Unreadable, Refusal):
            found = await committed.search(checkout.entry.root, each, source.path, [source.search])
            if search.fingerprint(found[source.search]) == source.fingerprint:
                return found[source.search]
    return None


def _lacking(lines: list[Line], others: list[Line]) -> list[Line]:
    """Those of `lines` that `others` do not have, or have fewer times."""
    spare = Counter((line.path, line.checksum) for line in others)
    lacking = []
    for line in lines:
        spare[line.path, line.checksum] -= 1
        if spare[line.path, line.checksum] < 0:
            lacking.append(line)
    return lacking
