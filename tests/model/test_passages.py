"""Which lines of a file a text shows. The forms are those of real tools and clients."""

import pytest

from learnd_daemon.model.passages import Passages

LINES = ["def a():", "    return 1", "", "def b():", "    return 1", "", "def c():", "    pass"]


@pytest.mark.parametrize(
    ("text", "spans"),
    [
        ("4\tdef b():\n5\t    return 1\n6\t\n7\tdef c():", [(4, 7)]),
        ("     5\t    return 1\r\n", [(5, 5)]),
        ("     5→    return 1", [(5, 5)]),
        ("5:     return 1", [(5, 5)]),
        ("5 │     return 1", [(5, 5)]),
        ("File: a.py\nL5:     return 1", [(5, 5)]),
        ("/a.py:\n  Line 5:     return 1", [(5, 5)]),
        ("my dir/v2-a.py-4-def b():\nmy dir/v2-a.py:5:    return 1", [(4, 5)]),
        ("@@ -4,2 +4,2 @@\n def b():\n-    return 0\n+    return 1\n", [(4, 5)]),
        ("$ cat\ndef b():\n    return 1\nDone", [(4, 5)]),
        ("\n".join(LINES), [(1, 8)]),
        # Each of these could be from elsewhere, or from an older text.
        ("    return 1", []),
        ("    return 1\n\n", []),
        ("6\t    return 1", []),
        ("@@ -4,2 +4,1 @@\n-def b():\n-    return 1\n+x", []),
        ("def c():\n    pass\ndef a():\n    return 1", []),
    ],
)
def test_a_line_counts_only_where_it_is_sure_to_be_that_line(text, spans):
    assert Passages(text).of(LINES) == spans
