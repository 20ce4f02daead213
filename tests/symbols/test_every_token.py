"""On each language's sample file: every token of a symbol counts, and no comment does."""

import random
import re

import pytest

from learnd_daemon.model.symbols import Symbol
from learnd_daemon.symbols.resolve import File, analyse
from tests.symbols.test_edits import CASES, cited

SAMPLES = sorted({(case.path, case.symbol, case.before) for case in CASES})


def leaves(file):
    stack = [file.catalogue.outline.tree]
    while stack:
        if "comment" not in (node := stack.pop()).type:
            stack += node.children
            if not node.child_count:
                yield node


def fingerprints(file):
    return {path: file.symbol_at(path).fingerprint for path in file.catalogue.units}


def unnoticed_edits(path, content, name):
    """The words and numbers of a symbol that can be changed without changing its fingerprint."""
    file = analyse(path, content)
    before = file.symbol(name)
    for unit in file.catalogue.bindings(file.catalogue.path_of(name)):
        code = [leaf for leaf in leaves(file) if unit.node.start_byte <= leaf.start_byte < unit.end]
        for leaf in code:
            if leaf.is_named and (word := re.search(rb"\w+", leaf.text)):
                at = leaf.start_byte + word.end()
                edited = analyse(path, content[:at] + b"7" + content[at:])
                after = edited.symbol(name) if isinstance(edited, File) else edited
                if isinstance(after, Symbol) and after.fingerprint == before.fingerprint:
                    yield leaf.text


def with_comments(path, content, seed):
    """With comments at the ends of some lines, and on lines of their own."""
    file, chance = analyse(path, content), random.Random(seed)
    mark = b"#" if path.endswith((".py", ".rb")) else b"//"
    for leaf in sorted(leaves(file), key=lambda leaf: -leaf.end_byte):
        end = leaf.end_byte
        is_text = re.search("string|jsx|heredoc|preproc|regex|text", leaf.type + leaf.parent.type)
        if content[end : end + 1] == b"\n" and not is_text and chance.random() < 0.3:
            comment = chance.choice([b" ", b"\n"]) + mark + b" total = rate(1)"
            content = content[:end] + comment + content[end:]
    return content


@pytest.mark.parametrize(("path", "name", "code"), SAMPLES, ids=[s[0] for s in SAMPLES])
def test_every_word_of_a_symbol_counts(path, name, code):
    assert not list(unnoticed_edits(path, code.encode(), cited(path, code, name).name))


@pytest.mark.parametrize(("path", "name", "code"), SAMPLES, ids=[s[0] for s in SAMPLES])
def test_no_comment_counts(path, name, code):
    before = fingerprints(analyse(path, code.encode()))
    for seed in range(3):
        assert fingerprints(analyse(path, with_comments(path, code.encode(), seed))) == before
