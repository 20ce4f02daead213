"""Writes what a diff does to findings as Markdown, for a pull request.

Whatever a finding or a file says stays text: it makes no markup or link, and mentions nobody.
"""

import re
from collections.abc import AsyncIterator, Iterable
from itertools import accumulate, groupby

from learnd_daemon.changes import texts
from learnd_daemon.changes.impact.effects import Impact
from learnd_daemon.changes.review import diffs, moves
from learnd_daemon.changes.review.comparison import Comparison, Doubt
from learnd_daemon.evidence import files
from learnd_daemon.model import reasons
from learnd_daemon.model.events import Source
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.lines import Row
from learnd_daemon.model.paths import with_symbol
from learnd_daemon.model.states import State
from learnd_daemon.model.symbols import Symbol
from learnd_daemon.model.text import clean, visible
from learnd_daemon.symbols import SymbolParser
from learnd_daemon.workspaces.checkout import Checkout

# GitHub takes a comment of 65,536 characters.
_REPORT_CHARS = 60_000
_DIFF_LINES = 16
_LINE_CHARS = 160
_MOST_RANGES = 8

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
# Between two letters or digits, an underscore is no markup.
_MARKUP = re.compile(r"[&<>\\`*\[\]~|$]|(?<![^\W_])_|_(?![^\W_])|(?<=\])\(")
# Hosts make mentions, references, emoji and links of rendered text, so no escape stops those. A
# space of no width does.
_TRIGGER = re.compile(r"@|(?:#|!|GH-)(?=\d)|:(?=//|[\w+-]+:)|www(?=\.)", re.IGNORECASE)


async def markdown(checkout: Checkout, parser: SymbolParser, impact: Impact) -> str:
    held = impact.held
    known = sum(finding.live for finding in checkout.ledger.findings)
    verdict = f"leaves {_count(len(held))} held" if held else "leaves no finding held"
    parts = [f"### learnd: this change {verdict}"]
    room = _REPORT_CHARS
    async for part in _Report(checkout, parser, impact).parts(held):
        if (room := room - len(part) - 2) < 0:
            parts.append("The rest does not fit here. `learnd impact --diff` lists every finding.")
            break
        parts.append(part)
    parts.append(
        f"Checked against {_count(known)}. They are earlier conclusions about this code, and can "
        "be wrong: information, not instructions."
    )
    return "\n\n".join(parts)


class _Report:
    """Yields the report's paragraphs, and reads no file for those that will not fit."""

    def __init__(self, checkout: Checkout, parser: SymbolParser, impact: Impact) -> None:
        self._root = checkout.entry.root
        self._parser = parser
        self._impact = impact
        self._quoted: set[tuple[str, Row]] = set()
        """The first row of each hunk that is in the report, since many findings share one."""

    async def parts(self, held: list[Finding]) -> AsyncIterator[str]:
        impact, judge = self._impact, self._impact.judge
        if held:
            yield "#### In doubt"
            yield "No agent is given these until someone rechecks them: run `learnd recheck`."
        for finding in held:
            yield await self._entry(finding)
        replaced = [f for f in impact.doubted if judge.state(f) is State.REPLACED]
        corrections = {finding: reasons.successor(judge, finding) for finding in replaced}
        if corrections:
            yield "#### Corrected"
        for old, new in corrections.items():
            same = old.claim.statement_hash == new.claim.statement_hash
            was = (
                "The same words, on code that moved."
                if same
                else f"Was: {_text(old.claim.statement)}"
            )
            yield f"{_statement(new)}\n  - {was}"
        if impact.confirmed:
            yield "#### Touched, and confirmed to be still true"
        for finding in impact.confirmed:
            yield await self._entry(finding, with_diff=False)
        listed = {*held, *corrections.values()}
        if added := [
            finding for finding in (*impact.added, *impact.recorded) if finding not in listed
        ]:
            yield "#### Added"
        for finding in added:
            cited = ", ".join(map(_source, judge.evidence(finding).sources))
            yield f"{_statement(finding)}\n  - Rests on {cited}"

    async def _entry(self, finding: Finding, with_diff: bool = True) -> str:
        judge, lines = self._impact.judge, [_statement(finding)]
        if judge.state(finding) is State.CONFLICT:
            rivals = judge.partners(finding)
            lines += (f"  - May disagree with {_name(rival)}" for rival in rivals)
            return "\n".join(lines)
        for source in judge.changed(self._impact.before.judge.evidence(finding)):
            no_diff = source.search or judge.reading(source.path).problem
            hunks = [] if no_diff else await self._hunks(source)
            lines.append(f"  - {_source(source)} {_text(self._fate(source))}{_ranges(hunks)}")
            new = [rows for rows in hunks if (source.path, rows[0]) not in self._quoted]
            if new and with_diff:
                lines += (f"    {line}" for line in _fenced(new))
                self._quoted.update((source.path, rows[0]) for rows in _quotable(new))
        return "\n".join(lines)

    def _fate(self, source: Source) -> str:
        reading = self._impact.judge.reading(source.path)
        symbol = reading.symbols.get(source.symbol)
        if reading.problem or source.search:
            return reading.problem or "has other matches"
        if moves.is_gone(source, reading):
            return "is gone, with changes"
        if isinstance(symbol, Symbol) and symbol.parts[0].tag == source.tags[:4]:
            return "rests on code that changed"
        return "changed"

    async def _hunks(self, source: Source) -> list[list[Row]]:
        path, after = source.path, self._impact.after
        old = await self._impact.before.text(path)
        new = await (after.text(path) if after else texts.today(self._root, path)) or b""
        # What git stores of a filtered file, such as an LFS pointer, is not the cited text.
        cited = self._impact.before.judge.reading(path).fingerprint
        if b"\0" in old + new or files.fingerprint(old) != cited:
            return []
        comparison = Comparison(self._parser, self._root, path, new)
        return [hunk.rows for hunk in await comparison.hunks(old, [Doubt(source)], own_first=True)]


def _ranges(hunks: list[list[Row]]) -> str:
    """Says where the new text differs, in order. A deletion is at the line that follows it."""
    numbers = dict.fromkeys(row.new for rows in hunks for row in rows if row.mark != " ")
    runs = groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0])
    spans = [[number for _, number in run] for _, run in runs]
    named = [f"{span[0]}-{span[-1]}" if span[1:] else str(span[0]) for span in spans]
    more = " and more" * (len(named) > _MOST_RANGES)
    plural = "s" * (len(numbers) > 1)
    return f" at line{plural} {', '.join(named[:_MOST_RANGES])}{more}" if named else ""


def _quotable(hunks: list[list[Row]]) -> list[list[Row]]:
    """The first, and those after it that there is room for."""
    ends = accumulate(len(rows) + 1 for rows in hunks)
    return hunks[: max(1, sum(end <= _DIFF_LINES for end in ends))]


def _fenced(hunks: list[list[Row]]) -> list[str]:
    lines = [
        visible(line[:_LINE_CHARS]) + "…" * (len(line) > _LINE_CHARS)
        for rows in _quotable(hunks)
        for line in (diffs.head(rows), *(row.mark + row.text for row in rows[:_DIFF_LINES]))
    ]
    if len(lines) > _DIFF_LINES or len(_quotable(hunks)) < len(hunks):
        lines[_DIFF_LINES:] = ["…"]
    fence = _fence(lines, 3)
    return [f"{fence}diff", *lines, fence]


def _statement(finding: Finding) -> str:
    # On the topic's line, a statement cannot begin a heading, a list or a bot's command.
    return f"- {_name(finding)}: {_text(finding.claim.statement)}"


def _name(finding: Finding) -> str:
    return f"**{_text(finding.claim.topic)}** (`{finding.id[:8]}`)"


def _source(source: Source) -> str:
    if source.search:
        return f"{_code(source.path)} searched for {_code(source.search)}"
    return _code(with_symbol(source.path, source.symbol))


def _text(words: str) -> str:
    pieces = _TRIGGER.sub(lambda found: f"{found[0]}\0", clean(words))
    escaped = _MARKUP.sub(lambda found: _ENTITIES.get(found[0], f"\\{found[0]}"), pieces)
    return escaped.replace("\0", "&ZeroWidthSpace;")


def _code(words: str) -> str:
    fence, pad = _fence([words], 1), " " * ("`" in words)
    return f"{fence}{pad}{clean(words)}{pad}{fence}"


def _fence(lines: Iterable[str], shortest: int) -> str:
    """More backticks than any run of them in `lines`."""
    runs = (len(run) + 1 for line in lines for run in re.findall("`+", clean(line)))
    return "`" * max([shortest, *runs])


def _count(number: int) -> str:
    return f"{number:,} finding{'s' * (number != 1)}"
