"""Shows a search's matches today and, where git can tell, which are new and which are gone."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Sequence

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
    notes = [] if found else ["Nothing matches."]
    before: list[Line] | None = found
    if search.fingerprint(found) != each.source.fingerprint:
        before = await _recorded(checkout, each.source, commit)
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


async def _recorded(checkout: Checkout, source: Source, commit: str) -> list[Line] | None:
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
