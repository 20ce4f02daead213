"""Shows a search whose matches have changed: today's, and where git can tell, what is new."""

import os
from collections import Counter
from collections.abc import Mapping

from learnd_daemon.changes.review import pieces
from learnd_daemon.changes.review.pieces import Change
from learnd_daemon.evidence import git, search
from learnd_daemon.evidence.search import Line
from learnd_daemon.model import limits
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.workspaces.checkout import Checkout


async def digest(checkout: Checkout, path: str, text: str) -> str:
    found = await _today(checkout, path, text)
    return "" if isinstance(found, Refusal) else found.digest


async def change(checkout: Checkout, path: str, text: str, recorded: Mapping[str, str]) -> Change:
    """`recorded` has the fingerprints of earlier matches, each with the commit it was taken on."""
    found = await _today(checkout, path, text)
    if isinstance(found, Refusal):
        return Change(path, "code", [f"\\ It cannot be searched: {found.message}"], text)
    earlier = [await _recorded(checkout, path, text, *pair) for pair in recorded.items()]
    known = [lines for lines in earlier if lines is not None]
    if len(known) < len(earlier):
        known, note = [], "Today's matches. Git cannot tell which are new."
    else:
        note = "Today's matches: + is new, and - is gone."
    new = {line for lines in known for line in _lacking(found.lines, lines)}
    gone = {line for lines in known for line in _lacking(lines, found.lines)}
    # A line that may have changed is shown whole, since the change may be anywhere in it.
    doubted = {*new, *gone} if known else set(found.lines)
    rows = [_row("+" if line in new else " ", line, line in doubted) for line in found.lines]
    rows += sorted(_row("-", line, whole=True) for line in gone)
    shown = list(pieces.of_lines(rows)) or ["\\ Nothing matches."]
    if not all(line.whole for line in doubted):
        return Change(path, "code", shown, text, f"{note} A line is too long to show whole.")
    return Change(path, "code", shown, text, note, found.digest)


async def at_commit(root: str, commit: str, path: str, text: str) -> list[Line] | None:
    """The matches in a commit's files, or None if git lacks it or there are too many."""
    where = f":(literal){'' if path == '.' else path}"
    code, output, _ = await git.run(root, "grep", "-lzF", "-e", text, commit, "--", where)
    names = os.fsdecode(output).split("\0")[:-1]
    names = [name for name in names if "\n" not in name]
    if code > 1 or len(names) > limits.SEARCH_LINES:
        return None
    ids = await git.object_ids(root, names, "blob")
    blobs = await git.blobs(root, ids)
    return [
        line
        for name, id_ in zip(names, ids, strict=True)
        for line in search.matches(name.removeprefix(f"{commit}:"), blobs.get(id_, b""), text)
    ]


async def _today(checkout: Checkout, path: str, text: str) -> search.Found | Refusal:
    try:
        return await search.run(checkout.entry.root, path, text)
    except Refusal as refusal:
        if refusal.code is Code.UNAVAILABLE:
            raise
        return refusal


async def _recorded(
    checkout: Checkout, path: str, text: str, fingerprint: str, commit: str
) -> list[Line] | None:
    """The matches with that fingerprint. Work that was recorded first may be in HEAD by now."""
    for each in filter(None, (commit, "HEAD") if checkout.entry.object_format else ()):
        lines = await at_commit(checkout.entry.root, each, path, text)
        if lines is not None and search.fingerprint(lines) == fingerprint:
            return lines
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


def _row(mark: str, line: Line, whole: bool) -> str:
    return f"{mark} {line.path}:{line.number}: {(whole and line.whole) or line.text}"
