"""Cuts a recheck into conversations, so that few changes have to be shown in more than one."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from learnd_daemon.changes.recheck import sections
from learnd_daemon.changes.recheck.pages import text_size
from learnd_daemon.changes.recheck.sections import Section, Statement
from learnd_daemon.model.findings import Finding
from learnd_daemon.workspaces.checkout import Checkout

# These leave an agent room to read code, and are more than an hour's work.
_MOST_CHARS, _MOST_FINDINGS, MOST_BATCHES = 80_000, 50, 20


class Batch(NamedTuple):
    """One conversation's work."""

    statements: list[Statement]
    paths: Counter[str]
    """How many of its findings each file or searched folder holds."""
    characters: int


async def cut(checkout: Checkout, findings: Sequence[Finding], most: int) -> list[Batch]:
    """Each batch begins with the first of `findings` that no earlier one has."""
    left: dict[int, Section] = {}
    placed: set[str] = set()
    async for section in sections.of_each(checkout, findings[: _MOST_FINDINGS * most]):
        if section.statements and section.statements[0].id not in placed:
            left[len(left)] = section
            placed.update(statement.id for statement in section.statements)
    needing = defaultdict(list)
    for number, section in left.items():
        for piece in section.pieces:
            needing[piece.changes].append(number)
    batches: list[Batch] = []
    while left and len(batches) < most:
        batches.append(_take(left, needing))
    return batches


def _take(left: dict[int, Section], needing: dict[frozenset[Hashable], list[int]]) -> Batch:
    """Goes on with the finding that shares the most with those taken, or else with the next."""
    statements: dict[str, Statement] = {}
    paths, shared, shown, characters = Counter[str](), Counter[int](), set[Hashable](), 0
    while left and len(statements) < _MOST_FINDINGS:
        number = shared.most_common(1)[0][0] if shared else next(iter(left))
        new = left[number].new_pieces(shown)
        needed = sum(map(text_size, new)) + sum(map(text_size, left[number].statements))
        if statements and characters + needed > _MOST_CHARS:
            break
        section = left.pop(number)
        del shared[number]
        characters += needed
        statements.update((statement.id, statement) for statement in section.statements)
        paths.update(exhibit.target.path for exhibit in section.exhibits)
        for piece in new:
            shown |= piece.changes
            shared.update({n: len(piece.text) for n in needing[piece.changes] if n in left})
    return Batch(list(statements.values()), paths, characters)
