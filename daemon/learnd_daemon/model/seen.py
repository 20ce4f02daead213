"""What a conversation has seen of the code: for each file, a hash and a mark for every line.

There is one rule. When a file changes, each changed line is *missed* until the conversation is
shown that very text, unless it wrote the line itself. Nothing is guessed: an edit is its own only
if undoing that edit gives back the lines that were there.

A line can also be taken out, so the gaps between lines have marks too. Lines and gaps are both
*positions*: line N is position 2N - 1, and the gap after it is position 2N.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace
from xxhash import xxh32_hexdigest

from learnd_daemon.model import lines, passages
from learnd_daemon.model.lines import Span

_UNSEEN, SHOWN, _MISSED = ".", "s", "m"
# The gap before lines that took the place of others. To be shown the new lines is enough.
_REPLACED = "r"
# Changed by its own edit, though it was not shown all of the line, or both sides of the gap.
EDITED = "e"
_BLANK = xxh32_hexdigest(b"")
_SURE_LINES = 7
_MOST_FILES = 500
_MOST_VERSIONS = 32
_MOST_TRIES = 2_000
# Where some known lines start and end, the lines that they became, and those that the edit typed.
_Splice = tuple[int, int, list[str], list[str]]


class Replacement(NamedTuple):
    """What an edit says that it did."""

    old: str
    new: str
    everywhere: bool = False


class SeenFile(Struct, frozen=True):
    """One file, as it was when the conversation last saw any of it."""

    hashes: str
    """Of its lines, with spaces between."""
    marks: str
    """One for each position."""
    versions: tuple[str, ...]
    """The fingerprints that it has had since the first look, with this one last."""
    written_ns: int
    """When it had last been written, at the first look."""


class Seen(Struct, omit_defaults=True):
    """All that one conversation has seen."""

    began_ns: int = 0
    """It saw nothing before this. 0 if hooks did not tell of its start."""
    files: dict[str, dict[str, SeenFile]] = {}
    """By checkout's root, and then by path."""
    subagents: dict[str, bool] = {}
    """By name, whether each has reported back."""

    def file(self, root: str, path: str) -> SeenFile | None:
        return self.files.get(root, {}).get(path)

    def keep(self, root: str, path: str, file: SeenFile) -> None:
        """Past the limit, the one that it saw longest ago is forgotten."""
        files = self.files.setdefault(root, {})
        files.pop(path, None)
        files[path] = file
        if len(files) > _MOST_FILES:
            del files[next(iter(files))]


class Version(NamedTuple):
    """A file's text."""

    fingerprint: str
    lines: list[str]


def first_look(version: Version, written_ns: int = 0) -> SeenFile:
    marks = _UNSEEN * (2 * len(version.lines) + 1)
    return SeenFile(" ".join(_hashes(version.lines)), marks, (version.fingerprint,), written_ns)


def followed(file: SeenFile, version: Version) -> SeenFile:
    """The same knowledge, of a later version. Whatever differs is missed."""
    if file.versions[-1] == version.fingerprint:
        return file
    hashes, old = _hashes(version.lines), file.marks
    marks = [old[0]]
    compared = lines.compare(file.hashes.split(), hashes)
    runs = [list(run) for _, run in groupby(compared, lambda row: row.mark == " ")]
    for number, rows in enumerate(runs):
        if rows[0].mark == " ":
            kept = old[2 * rows[0].old - 1 : 2 * rows[-1].old + 1]
            # A few lines between two changes may be alike by chance, or have come from elsewhere.
            if 0 < number < len(runs) - 1 and len(rows) < _SURE_LINES:
                kept = re.sub(f"[{SHOWN}{EDITED}]", _UNSEEN, kept)
            marks += kept
            continue
        added = [row.text for row in rows if row.mark == "+"]
        removed = [row for row in rows if row.mark == "-"]
        lost = sum(row.text != _BLANK for row in removed)
        gaps = [old[2 * row.old] for row in removed]
        if lost > len(added) - added.count(_BLANK) or _MISSED in (marks[-1], *gaps):
            marks[-1] = _MISSED
        elif lost:
            marks[-1] = _REPLACED
        for line in added:
            marks += _MISSED if lost or line != _BLANK else _UNSEEN, _UNSEEN
    versions = (*file.versions[-_MOST_VERSIONS:], version.fingerprint)
    return SeenFile(" ".join(hashes), "".join(marks), versions, file.written_ns)


def with_shown(file: SeenFile, shown: Iterable[Span]) -> SeenFile:
    """Each span was shown in one piece, and so with the gaps in it."""
    marks, count = list(file.marks), len(file.marks) // 2
    for first, last in shown:
        start = 0 if first == 1 else 2 * first - 1
        end = 2 * count if last == count else 2 * last - 1
        marks[start : end + 1] = SHOWN * (end + 1 - start)
    return replace(file, marks="".join(marks))


def with_edits(file: SeenFile, version: Version, edits: Sequence[Replacement]) -> SeenFile:
    """With those of the conversation's own edits made that `version` shows to have happened."""
    if not edits or file.versions[-1] == version.fingerprint:
        return file
    hashes, marks = file.hashes.split(), file.marks
    changes = [row for row in lines.compare(hashes, _hashes(version.lines)) if row.mark != " "]
    splices = sorted(s for edit in edits for s in _splices(edit, hashes, version.lines, changes))
    free = len(hashes)
    for start, end, written, typed in reversed(splices):
        if end <= free:
            hashes[start:end], free = _hashes(written), start
            before = marks[2 * start : 2 * end + 1].replace(_UNSEEN, EDITED)
            # A line that it wrote only part of is no better known than it was.
            own = [
                SHOWN if line in typed else before[1 if number == 0 else -2]
                for number, line in enumerate(written)
            ]
            gap = _MISSED if _MISSED in before[2:-1:2] else SHOWN
            marks = (
                marks[: 2 * start] + before[0] + gap.join(own) + before[-1] + marks[2 * end + 1 :]
            )
    return replace(file, hashes=" ".join(hashes), marks=marks)


def marked(files: Iterable[SeenFile], wanted: str) -> set[int]:
    """The positions that have that mark in any of these copies of one version."""
    return {at for file in files for at, mark in enumerate(file.marks) if mark == wanted}


def missed(file: SeenFile, within: Iterable[Span]) -> set[int]:
    """The positions to be shown, so as to know what has changed in these lines."""
    found = set()
    for first, last in within:
        # A definition of several lines may have lost its first or its last.
        reach = 1 if first < last or len(file.marks) == 3 else 0
        for position in range(2 * first - 1 - reach, min(2 * last + reach, len(file.marks))):
            if file.marks[position] == _MISSED:
                found.add(position)
            elif file.marks[position : position + 2] == _REPLACED + _MISSED:
                found.add(position + 1)
    return found


def positions(version: Version, spans: Iterable[Span]) -> set[int]:
    """Those of the lines that are not blank."""
    numbers = lines.numbers(spans)
    return {2 * n - 1 for n, line in enumerate(version.lines, 1) if line and n in numbers}


def to_read(version: Version, unseen: Iterable[int]) -> tuple[Span, ...]:
    """The lines that show these positions, with one more on each side."""
    around = ((max(1, p // 2), min(len(version.lines), (p + 1) // 2 + 1)) for p in unseen)
    return lines.spans(lines.numbers(around))


def _splices(
    edit: Replacement, known: list[str], today: list[str], changes: Sequence[lines.Row]
) -> list[_Splice]:
    """Where undoing `edit` in today's changed lines gives known lines that have changed."""
    old, new = (re.sub(r"[ \t\r]+\n", "\n", text) for text in edit[:2])
    changed = {n for row in changes for n in (row.old - 2, row.old - 1)}
    starts: dict[str, list[int]] = {}
    for start, line in enumerate(known):
        starts.setdefault(line, []).append(start)
    found: dict[int, _Splice] = {}
    for before, after in _undone(old, new, today, changes):
        wanted = _hashes(passages.split(before + "\n"))
        for start in starts.get(wanted[0], ()):
            end = start + len(wanted)
            if known[start:end] == wanted and not changed.isdisjoint(range(start, end)):
                found[start] = start, end, after.split("\n"), new.split("\n")
    return list(found.values()) if edit.everywhere or len(found) == 1 else []


def _undone(
    old: str, new: str, today: list[str], changes: Sequence[lines.Row]
) -> Iterator[tuple[str, str]]:
    """Whole lines near a change that have `new` in them: with `old` in its place, and as is."""
    margin = new.count("\n") + 1
    near = lines.numbers((max(1, row.new - margin), row.new + margin) for row in changes)
    for first, last in lines.spans(near):
        text = "\n".join(today[first - 1 : last]) + "\n"
        for at in [match.start() for match in re.finditer(re.escape(new), text)][:_MOST_TRIES]:
            start = text.rfind("\n", 0, at) + 1
            end = text.find("\n", at + len(new.removesuffix("\n")))
            after = text[start:end]
            before = text[start:at] + old + text[at + len(new) : end + 1]
            yield before.removesuffix("\n"), after
            if new and after.count(new) > 1:
                yield after.replace(new, old), after


def _hashes(texts: Iterable[str]) -> list[str]:
    return list(map(xxh32_hexdigest, map(str.encode, texts)))
