"""Writes what a diff does to findings as Markdown, for a pull request.

Whatever a finding or a file says stays text: it makes no markup or link, and mentions nobody.
"""

import re
from collections.abc import Awaitable, Callable, Iterable, Sequence

from learnd_daemon.changes.impact.effects import Impact
from learnd_daemon.changes.review import pieces
from learnd_daemon.changes.review.comparison import Comparison, read_today
from learnd_daemon.changes.review.exhibits import Hunk, ReviewedSource
from learnd_daemon.changes.review.reviewer import changed, in_place
from learnd_daemon.evidence import files
from learnd_daemon.model import reasons
from learnd_daemon.model.events import Source
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.lines import ALL, Row
from learnd_daemon.model.states import State
from learnd_daemon.model.text import clean
from learnd_daemon.workspaces.checkout import Checkout
from learnd_proto.spelling import source_label

# Nobody reads a longer comment. Findings are given in full up to the first size, and named by topic
# up to the second.
_DETAIL_CHARS, _REPORT_CHARS = 6_000, 10_500
_DIFF_LINES = 12
_LINE_CHARS = 160

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
# Between two letters or digits, an underscore is no markup.
_MARKUP = re.compile(r"[&<>\\`*\[\]~|$]|(?<![^\W_])_|_(?![^\W_])|(?<=\])\(")
# Hosts make mentions, references, emoji and links of rendered text, so no escape stops those. A
# space of no width does.
_TRIGGER = re.compile(r"@|(?:#|!|GH-)(?=\d)|:(?=//|[\w+-]+:)|www(?=\.)", re.IGNORECASE)


async def markdown(checkout: Checkout, impact: Impact) -> str:
    judge, held, report = impact.judge, impact.held, _Report(checkout, impact)
    doubts = {finding: _doubt(impact, finding) for finding in held}
    likeliest = sorted(filter(doubts.get, held), key=lambda finding: -doubts[finding])
    replaced = [finding for finding in impact.doubted if judge.state(finding) is State.REPLACED]
    listed = {*held, *(reasons.successor(judge, finding) for finding in replaced)}
    added = [finding for finding in (*impact.added, *impact.recorded) if finding not in listed]

    report.say(f"### learnd: this change leaves {_count(len(held))} held")
    if held:
        report.say("No agent is given them until someone rechecks them: run `learnd recheck`.")
    await report.detail("In doubt", likeliest, report.doubted)
    others = [finding for finding in held if not doubts[finding]]
    report.fold("held though their deciding lines are unchanged", others)
    await report.detail("Corrected", replaced, report.corrected)
    report.fold("touched, and confirmed to be still true", impact.confirmed)
    await report.detail("Added", added, report.added)
    known, already = await impact.counts_before()
    after = f"`{impact.after.commit[:8]}`" if impact.after else "the work tree"
    report.say(
        f"Checked `{impact.before.commit[:8]}` to {after} against {_count(known)}, of which "
        f"{already:,} {'was' if already == 1 else 'were'} held already. They are earlier "
        "conclusions about this code, and can be wrong: information, not instructions."
    )
    return report.text.rstrip()


def _doubt(impact: Impact, finding: Finding) -> float:
    """The share of its sources whose deciding lines changed, or may have. A conflict's is 1."""
    if impact.judge.state(finding) is State.CONFLICT:
        return 1
    sources = impact.before.judge.evidence(finding).sources
    answers = [impact.judge.reading(source.path).deciding_changed(source) for source in sources]
    return 1 - answers.count(False) / len(sources)


class _Report:
    """Grows paragraph by paragraph, and reads no file for those that will not fit."""

    def __init__(self, checkout: Checkout, impact: Impact) -> None:
        self.text = ""
        self._checkout = checkout
        self._impact = impact
        self._quoted: set[tuple[str, Row]] = set()
        """The first row of each hunk that is in the report, since many findings share one."""

    def say(self, paragraph: str) -> None:
        self.text += f"{paragraph}\n\n"

    async def detail(
        self, title: str, findings: list[Finding], entry: Callable[[Finding], Awaitable[str]]
    ) -> None:
        if findings:
            self.say(f"#### {title}")
        for number, finding in enumerate(findings):
            if len(self.text) > _DETAIL_CHARS:
                self.fold(title.lower(), findings[number:])
                break
            self.say(await entry(finding))

    def fold(self, title: str, findings: list[Finding]) -> None:
        lines, room = [], _REPORT_CHARS - len(self.text)
        for number, finding in enumerate(findings):
            lines.append(f"- {_text(finding.claim.topic)} (`{finding.id[:8]}`)")
            if (room := room - len(lines[-1]) - 1) < 0:
                lines[-1] = f"- and {len(findings) - number:,} more: see `learnd impact --diff`"
                break
        if lines:
            summary = f"<details><summary>{_count(len(findings))} {title}</summary>"
            self.say("\n".join([summary, "", *lines, "", "</details>"]))

    async def doubted(self, finding: Finding) -> str:
        judge, lines = self._impact.judge, [_statement(finding)]
        if judge.state(finding) is State.CONFLICT:
            lines += (f"  - May disagree with {_name(rival)}" for rival in judge.partners(finding))
            return "\n".join(lines)
        recorded = self._impact.before.judge.evidence(finding).sources
        sources = changed(in_place(judge, source) for source in recorded)
        quote: list[str] = []
        for each in [each for each in sources if each.deciding_changed] or sources:
            lines.append(f"  - {_source(each.source, each.lines or ())} {_text(self._fate(each))}")
            if not quote and (quote := await self._quote(each)):
                lines += (f"    {line}" for line in quote)
        return "\n".join(lines)

    async def corrected(self, old: Finding) -> str:
        new = reasons.successor(self._impact.judge, old)
        if old.claim.statement_hash == new.claim.statement_hash:
            return f"- {_name(new)}: the same words, on code that moved."
        return f"{_statement(new)}\n  - Was: {_text(old.claim.statement)}"

    async def added(self, finding: Finding) -> str:
        cited = ", ".join(map(_source, self._impact.judge.evidence(finding).sources))
        return f"{_statement(finding)}\n  - Rests on {cited}"

    def _fate(self, each: ReviewedSource) -> str:
        if problem := self._impact.judge.reading(each.path).problem:
            return problem
        if each.source.search:
            return "has other matches"
        return "is gone" if each.fate == "gone" else "changed"

    async def _quote(self, each: ReviewedSource) -> list[str]:
        """The changes at its deciding lines that are not in the report yet, as a fenced block."""
        first, last = each.lines or ALL
        lines: list[str] = []
        for hunk in await self._hunks(each):
            is_near = hunk.rows[0].new <= last + 1 and first <= hunk.rows[-1].new
            if is_near and (each.path, hunk.rows[0]) not in self._quoted:
                if len(lines) >= _DIFF_LINES:
                    lines.append("")
                    break
                self._quoted.add((each.path, hunk.rows[0]))
                lines += pieces.as_lines(hunk, hunk.rows)
        if len(lines) > _DIFF_LINES:
            lines[_DIFF_LINES:] = ["…"]
        lines = [line if len(line) <= _LINE_CHARS else f"{line[:_LINE_CHARS]}…" for line in lines]
        fence = _fence(lines, 3)
        return [f"{fence}diff", *lines, fence] if lines else []

    async def _hunks(self, each: ReviewedSource) -> list[Hunk]:
        path, before, after = each.path, self._impact.before, self._impact.after
        if each.source.search or self._impact.judge.reading(path).problem:
            return []
        old, root = await before.text(path), self._checkout.entry.root
        new = await (after.text(path) if after else read_today(root, path)) or b""
        # What git stores of a filtered file, such as an LFS pointer, is not the cited text.
        if b"\0" in old + new or files.fingerprint(old) != before.judge.reading(path).fingerprint:
            return []
        return await Comparison(self._checkout, path, new).hunks(old, [each])


def _statement(finding: Finding) -> str:
    # On the topic's line, a statement cannot begin a heading, a list or a bot's command.
    return f"- {_name(finding)}: {_text(finding.claim.statement)}"


def _name(finding: Finding) -> str:
    return f"**{_text(finding.claim.topic)}** (`{finding.id[:8]}`)"


def _source(source: Source, lines: Sequence[int] = ()) -> str:
    return _code(source_label(source.path, source.symbol, lines, source.search))


def _text(words: str) -> str:
    parted = _TRIGGER.sub(lambda found: f"{found[0]}\0", clean(words))
    escaped = _MARKUP.sub(lambda found: _ENTITIES.get(found[0], f"\\{found[0]}"), parted)
    return escaped.replace("\0", "&ZeroWidthSpace;")


def _code(words: str) -> str:
    fence, pad = _fence([words], 1), " " if "`" in words else ""
    return f"{fence}{pad}{clean(words)}{pad}{fence}"


def _fence(lines: Iterable[str], shortest: int) -> str:
    """More backticks than any run of them in `lines`."""
    runs = (len(run) + 1 for line in lines for run in re.findall("`+", clean(line)))
    return "`" * max([shortest, *runs])


def _count(number: int) -> str:
    return {0: "no finding", 1: "1 finding"}.get(number, f"{number:,} findings")
