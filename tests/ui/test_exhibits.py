"""Colouring never alters the code that someone vouches for."""

import difflib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from learnd.ui import exhibits, highlight
from learnd_proto.v1.recheck_pb2 import Exhibit, Hunk, Row

PIECES = [
    '"""',
    "'",
    "def f(x):",
    "    ",
    "\t",
    "# é",
    "/*",
    "*/",
    "`${",
    "<b>",
    "\\",
    "@@",
    "-",
    "+",
]
files = st.lists(
    st.lists(st.sampled_from(PIECES), max_size=4).map("".join), min_size=1, max_size=12
)


def exhibit_of(old, new, path, text):
    hunks = []
    for group in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(1):
        rows = []
        for tag, start, end, new_start, new_end in group:
            if tag != "equal":
                gone = enumerate(old[start:end], start + 1)
                rows += (Row(kind="removed", old=n, new=new_start + 1, text=t) for n, t in gone)
            kind = "same" if tag == "equal" else "added"
            kept = enumerate(new[new_start:new_end], new_start + 1)
            rows += (Row(kind=kind, new=n, text=t) for n, t in kept)
        hunks.append(Hunk(kind="diff", rows=rows))
    return Exhibit(path=path, hunks=hunks, text=text)


def rows_of(exhibit):
    return [row for hunk in exhibits.coloured(exhibit)["hunks"] for row in hunk["rows"]]


@pytest.mark.parametrize("path", ["a.py", "a.tsx", "a.c", "a.md", "no-extension"])
@given(old=files, new=files, has_text=st.booleans())
def test_each_row_and_line_keeps_its_text(path, old, new, has_text):
    exhibit = exhibit_of(old, new, path, "\n".join(new) + "\n" if has_text else "")
    written = [row.text for hunk in exhibit.hunks for row in hunk.rows]
    assert [highlight.text_of(row.runs) for row in rows_of(exhibit)] == written
    lines = exhibits.coloured(exhibit)["lines"]
    assert list(map(highlight.text_of, lines)) == (new if has_text else [])


def test_a_change_inside_a_docstring_is_coloured_as_one():
    old = ['"""', "a", "b", "import this", "c", '"""']
    new = [line.replace("this", "that") for line in old]
    rows = rows_of(exhibit_of(old, new, "a.py", "\n".join(new)))
    assert [row.runs for row in rows if row.kind in ("removed", "added")] == [
        [("import ", "comment"), (word, "comment mark")] for word in ("this", "that")
    ]
