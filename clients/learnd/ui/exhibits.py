"""Colours the code and the changes in a finding's review. It alters no text."""

import itertools
import operator
import re
from collections.abc import Sequence

from msgspec import Struct

from learnd.ui import highlight
from learnd.ui.highlight import Line, Run
from learnd_proto.v1 import recheck_pb2


class Row(Struct, omit_defaults=True):
    """A row as recheck.proto describes it, with coloured runs in place of its text."""

    kind: str
    runs: Line
    old: int = 0
    new: int = 0
    path: str = ""


def coloured(exhibit: recheck_pb2.Exhibit) -> dict[str, object]:
    """The exhibit, with today's file as `lines`."""
    today = highlight.lines(exhibit.path, exhibit.text) if exhibit.text else []
    hunks = [
        [Row(row.kind, [Run(row.text)], row.old, row.new, row.path) for row in hunk.rows]
        for hunk in exhibit.hunks
    ]
    if not exhibit.search:
        _colour([row for rows in hunks for row in rows], exhibit.path, today)
        for rows in hunks:
            _mark_differences(rows)
    return {
        **{name: getattr(exhibit, name) for name in ("path", "search", "problem", "digest")},
        "notes": list(exhibit.notes),
        "lines": today,
        "hunks": [
            {"title": hunk.title, "kind": hunk.kind, "rows": rows}
            for hunk, rows in zip(exhibit.hunks, hunks, strict=True)
        ],
    }


def _colour(rows: Sequence[Row], path: str, today: list[Line]) -> None:
    """Removed lines are put back in today's file, so that each is lexed where it stood."""
    before: list[str] = []
    removed: dict[int, Row] = {}
    reached = 0
    for row in rows:
        text = highlight.text_of(row.runs)
        before += map(highlight.text_of, today[reached : row.new - 1])
        reached = row.new - 1 if row.kind == "removed" else row.new
        if row.kind == "removed":
            removed[len(before)] = row
        elif row.new <= len(today) and highlight.text_of(today[row.new - 1]) == text:
            row.runs = today[row.new - 1]
        if row.kind != "added":
            before.append(text)
    if removed:
        before += map(highlight.text_of, today[reached:])
        lines = highlight.lines(path, "\n".join(before) + "\n")
        for index, row in removed.items():
            row.runs = lines[index]


def _mark_differences(rows: list[Row]) -> None:
    """Where lines were replaced one for one, mark the part of each that differs."""
    groups = [list(group) for _, group in itertools.groupby(rows, lambda row: row.kind)]
    for removed, added in itertools.pairwise(groups):
        if (removed[0].kind, added[0].kind) == ("removed", "added") and len(removed) == len(added):
            for one, other in zip(removed, added, strict=True):
                _mark_pair(one, other)


def _mark_pair(one: Row, other: Row) -> None:
    old, new = (re.findall(r"\w+|\W", highlight.text_of(row.runs)) for row in (one, other))
    head = _same_start(old, new)
    tail = _same_start(old[len(head) :][::-1], new[len(head) :][::-1])
    if "".join(head + tail).strip():
        start, kept_after = len("".join(head)), len("".join(tail))
        for row in (one, other):
            end = len(highlight.text_of(row.runs)) - kept_after
            row.runs = highlight.marked(row.runs, start, end)


def _same_start(old: list[str], new: list[str]) -> list[str]:
    return old[: sum(itertools.takewhile(bool, map(operator.eq, old, new)))]
