"""Chooses the held findings that a recheck shows, their order, and the conversations they go to."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from learnd_daemon.changes.branches import elsewhere
from learnd_daemon.changes.recheck import sections
from learnd_daemon.changes.recheck.sections import Section, Statement
from learnd_daemon.model import reasons
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.states import HELD
from learnd_daemon.workspaces.checkout import Checkout

# These leave an agent room to read code, and are more than an hour's work.
_MOST_CHARS, _MOST_FINDINGS, MOST_BATCHES = 80_000, 50, 20


class Worklist(NamedTuple):
    """The findings of one recheck."""

    findings: list[Finding]
    elsewhere: int
    """How many stale findings were left out as another branch's."""


async def to_recheck(checkout: Checkout, among: Iterable[Finding] | None = None) -> Worklist:
    """Those that can be judged in this checkout, in the order of `among`."""
    await checkout.sweep()
    if among is None:
        among = checkout.index.findings_in(HELD)
    held = [
        finding
        for finding in dict.fromkeys(among)
        if checkout.index.state(finding).held
        and not reasons.is_outside_sparse(checkout.judge, finding)
    ]
    foreign = await elsewhere.among(checkout, held)
    return Worklist([finding for finding in held if finding not in foreign], len(foreign))


def in_reading_order(checkout: Checkout, findings: list[Finding]) -> list[Finding]:
    """Those whose deciding lines changed come first, since nearly all false ones are among them.

    Then findings keep together by the file that holds them, and the most used files lead. One that
    cites a whole file waits for the others, which then each come straight after their own changes.
    """
    judge, usage = checkout.judge, checkout.workspace.usage
    changed = {finding: judge.changed(judge.evidence(finding)) for finding in findings}
    uses, held = Counter[str](), Counter[str]()
    for finding, sources in changed.items():
        use = usage.of(finding)
        for path in {source.path for source in sources}:
            uses[path] += use.given + use.missed
            held[path] += 1

    def rank(finding: Finding) -> tuple[object, ...]:
        places = ((-uses[s.path], -held[s.path], s.path, s.lines or ()) for s in changed[finding])
        cites_whole_file = any(not (s.symbol or s.search) for s in changed[finding])
        place = min(places, default=(0, 0, "", ()))
        is_doubted = any(judge.reading(s.path).deciding_changed(s) for s in changed[finding])
        return not is_doubted, cites_whole_file, place

    return sorted(findings, key=rank)


class Batch(NamedTuple):
    """One conversation's work."""

    statements: list[Statement]
    paths: Counter[str]
    """How many of its findings each file or searched folder holds."""
    characters: int


async def cut(checkout: Checkout, findings: Sequence[Finding], most: int) -> list[Batch]:
    """Few changes are shown in two batches. Each begins with the first finding that is left."""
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
        lines = (line for each in left[number].statements for line in sections.as_lines(each))
        needed = sum(len(line) + 1 for line in lines)
        needed += sum(len(piece.text) + len(piece.heading.target.path) for piece in new)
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
