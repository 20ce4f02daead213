"""Shows a search's matches today and, where git can tell, which are new and which are gone."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from learnd_daemon.changes.review.exhibits import Exhibit, Hunk, ReviewedSource
from learnd_daemon.evidence import committed, files, search
from learnd_daemon.evidence.search import Line
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.events import Source
from learnd_daemon.model.lines import Row
from learnd_daemon.workspaces.checkout import Checkout


async def exhibit(checkout: Checkout, sources: Sequence[ReviewedSource], commit: str) -> Exhibit:
    """`sources` are one search, as it was recorded on `commit`."""
    each, target = sources[0], sources[0].target
    try:
        found = await search.run(checkout.entry.root, *target)
    except Refusal as refusal:
        if refusal.code is Code.UNAVAILABLE:
            raise
        return Exhibit(target, sources, problem=f"It cannot be searched: {refusal.message}")
    notes = [] if found.lines else ["Nothing matches."]
    recorded: list[Line] | None = found.lines
    if found.fingerprint != each.source.fingerprint:
        recorded = await _recorded(checkout, each.source, commit)
    if recorded is None:
        notes.append("These are today's matches. Git cannot tell which are new.")
        hunks, doubted = _hunks([(line, " ", True) for line in found.lines]), found.lines
    else:
        if each.moved_to:
            recorded = [line._replace(path=each.path) for line in recorded]
        hunks, doubted = compared(recorded, found.lines)
    problem = "" if all(line.whole for line in doubted) else "A line is too long to show whole."
    return Exhibit(target, sources, hunks, notes, problem, found.fingerprint)


def compared(before: list[Line], after: list[Line]) -> tuple[list[Hunk], list[Line]]:
    """The matches of both, file by file, and the lines that only one has."""
    new, gone = _lacking(after, before), _lacking(before, after)
    marked = [(line, "+" if line in new else " ", line in new) for line in after]
    return _hunks([*marked, *((line, "-", True) for line in gone)]), [*new, *gone]


def _hunks(marked: list[tuple[Line, str, bool]]) -> list[Hunk]:
    """Each line has its mark, and whether to show it whole, as it may have changed anywhere."""
    rows = [
        (line.path, Row(mark, line.number, line.number, (whole and line.whole) or line.text))
        for line, mark, whole in sorted(marked, key=lambda each: (each[0][:2], each[1] != "-"))
    ]
    by_file = groupby(rows, lambda pair: pair[0])
    return [Hunk("matches", [row for _, row in pairs], path=path) for path, pairs in by_file]


async def _recorded(checkout: Checkout, source: Source, commit: str) -> list[Line] | None:
    """The matches that it had. Work that was recorded first may be in HEAD by now."""
    for each in filter(None, (commit, "HEAD") if checkout.entry.object_format else ()):
        lines = await at_commit(checkout.entry.root, each, source)
        if lines is not None and search.fingerprint(lines) == source.fingerprint:
            return lines
    return None


async def at_commit(root: str, commit: str, source: Source) -> list[Line] | None:
    """Its matches in a commit, or None if git cannot tell."""
    try:
        return (await committed.search(root, commit, source.path, [source.search]))[source.search]
    except (files.Unreadable, Refusal):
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
