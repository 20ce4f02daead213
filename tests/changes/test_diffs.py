from hypothesis import given
from hypothesis import strategies as st

from learnd_daemon.changes.review import diffs
from learnd_daemon.model.lines import compare

TEXTS = st.lists(st.sampled_from(["", "}", *"abcdefgh"]), max_size=40)


@given(TEXTS, TEXTS)
def test_rows_hold_both_texts_under_their_numbers(old, new):
    rows = compare(old, new)
    assert [(row.old, row.text) for row in rows if row.mark != "+"] == list(enumerate(old, 1))
    assert [(row.new, row.text) for row in rows if row.mark != "-"] == list(enumerate(new, 1))


def test_edits_far_apart_in_a_long_file_stay_small():
    old = [f"line {number}" if number % 3 else "}" for number in range(60_000)]
    new = ["first", *old[:30_000], "middle", *old[30_001:], "last"]
    changed = [row.mark + row.text for row in compare(old, new) if row.mark != " "]
    assert changed == ["+first", "-}", "+middle", "+last"]


def test_a_replaced_line_comes_with_its_replacement():
    rows = compare(["a", "b", "c"], ["a", "x", "c"])
    [edit] = diffs.edits(rows, diffs.Focus({2}, set()))
    [hunk] = diffs.hunks(rows, edit)
    assert diffs.head(hunk) == "@@ -1,3 +1,3 @@"
    assert [row.mark + row.text for row in hunk] == [" a", "-b", "+x", " c"]
