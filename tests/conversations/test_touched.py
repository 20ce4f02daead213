"""The files that shell commands and patches name."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from learnd_daemon.conversations.touched import by_command


def files(command):
    """The Python files touched, each edited one marked with a star."""
    touches = [touch for touch in by_command(command) if touch.path.endswith(".py")]
    return ["*" * t.edited + os.path.normpath(os.path.join(t.folder, t.path)) for t in touches]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cat a.py b.py", ["a.py", "b.py"]),
        ("sed -n '1,200p' src/a.py", ["src/a.py"]),
        ("nl -ba a.py | sed -n 10,20p; head -n 5 b.py", ["a.py", "b.py"]),
        ("cat 'my dir/é.py' \"b c.py\" d\\ e.py", ["my dir/é.py", "b c.py", "d e.py"]),
        ("rg -n 'def (a|b)' a.py 2>/dev/null || true", ["a.py"]),
        ("grep -rn setup.py docs", []),
        ("cd src && cat a.py && cd .. && tail b.py", ["src/a.py", "b.py"]),
        ("(cd src; cat a.py); cat b.py", ["src/a.py", "b.py"]),
        ("/bin/bash -lc \"cd src && /usr/bin/cat 'a.py'\"", ["src/a.py"]),
        ("LC_ALL=C env cat \\\n  a.py # not b.py", ["a.py"]),
        ("echo $(cat a.py) `cat b.py`", ["a.py", "b.py"]),
        ("wc -l < a.py", ["a.py"]),
        ("git -C src --no-pager diff -- a.py", ["src/a.py"]),
        ("cat src/*.py", ["src/*.py"]),
        ("ls a.py; pytest b.py; git add c.py; echo 'cat d.py'", []),
        ("sed -i.bak s/a/b/ a.py; perl -pi -e s/a/b/ b.py", ["*a.py", "*b.py"]),
        ("grep -i x a.py", ["a.py"]),
        ("echo x >> a.py 2>&1; echo y | tee b.py", ["*a.py", "*b.py"]),
        ("cp a.py b.py; git mv c.py d.py; rm -f e.py", ["*b.py", "*c.py", "*d.py", "*e.py"]),
        ("cat <<'EOF' > a.py\ndon't cat b.py\nEOF\ncat c.py", ["*a.py", "c.py"]),
        ("apply_patch <<EOF\n*** Update File: a.py\r\n*** Move to: b.py\nEOF", ["*a.py", "*b.py"]),
        ("cat a.py 'unclosed", ["a.py"]),
    ],
)
def test_command(command, expected):
    assert files(command) == expected


@given(st.lists(st.sampled_from([*" \n\r\t\\'\"#;|&()<>`-", "cat ", "cd ", "sh -c ", "git ", "a"])))
def test_any_text_can_be_parsed(parts):
    assert by_command("cat first.py\n" + "".join(parts))[0].path == "first.py"


END = 2**31 - 1


@pytest.mark.parametrize(
    ("command", "lines"),
    [
        ("cat a.py", None),
        ("cat a.py | tee log", None),
        ("cat a.py || head b.txt", None),
        ("sed -n '10,20p;40,+5p;90,$p' a.py", ((10, 20), (40, 45), (90, END))),
        ("nl -ba a.py | sed -n 10,20p", ((10, 20),)),
        ("head a.py", ((1, 10),)),
        ("head -n 50 a.py | tail -20", ((31, 50),)),
        ("tail -n +30 a.py | head -5", ((30, 34),)),
        ("tail -n 7 a.py", ((-7, -1),)),
        ("sed -n /def/p a.py", ()),
        ("cat a.py | grep def", ()),
        ("wc -l < a.py", ()),
        ("git diff a.py", ()),
    ],
)
def test_which_lines_a_command_shows(command, lines):
    assert [touch.lines for touch in by_command(command) if touch.path == "a.py"] == [lines]
