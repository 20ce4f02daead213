"""Explains one stale finding: what became of each of its sources, and what can be done next."""

from itertools import accumulate, takewhile
from typing import NamedTuple

from msgspec.structs import replace

from learnd_daemon.changes import offers
from learnd_daemon.changes.review import pieces
from learnd_daemon.changes.review.comparison import Doubt
from learnd_daemon.changes.review.pieces import Change
from learnd_daemon.changes.review.reviewer import Reviewer, by_target
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.steps import Step, Vouched
from learnd_daemon.symbols import SymbolParser
from learnd_daemon.workspaces.checkout import Checkout

# With the finding itself and its history, that makes a page.
_WHOLE_CHARS = 16_000
# What cannot be shown whole is only a taste of the recheck that has to follow.
_CUT_CHARS = 6_000
_CUT = "It is cut short."


class Explanation(NamedTuple):
    """Why a finding is stale."""

    changes: list[tuple[Doubt, Change]]
    steps: list[Step]


async def explain(checkout: Checkout, parser: SymbolParser, finding: Finding) -> Explanation:
    reviewer = Reviewer(checkout, parser)
    shown: list[tuple[Doubt, Change]] = []
    for target, doubts in by_target(await reviewer.doubts(finding)).items():
        changes = await reviewer.changes(target, [[doubt] for doubt in doubts], own_first=True)
        digest = changes[-1].digest
        for doubt, change in zip(doubts, changes, strict=False):
            note = change.note if change.pieces else "Its change is shown above."
            shown.append((doubt, replace(change, note=note, digest=digest)))

    correct = Step("correct", finding.id)
    if sum(pieces.size(change.text) for _, change in shown) > _WHOLE_CHARS:
        cut = [(doubt, _cut(change, _CUT_CHARS // len(shown))) for doubt, change in shown]
        return Explanation(cut, [Step("recheck", finding.id), correct])
    for doubt, change in shown:
        if change.digest and not change.search:
            offers.note(checkout, change.digest, [doubt.source])
    if any(reviewer.is_lost(doubt) or not change.digest for doubt, change in shown):
        return Explanation(shown, [correct])
    vouched = dict.fromkeys(Vouched(c.path, c.digest, c.search) for _, c in shown)
    return Explanation(shown, [Step("confirm", finding.id, sources=tuple(vouched)), correct])


def _cut(change: Change, room: int) -> Change:
    lines = [line[:room] for piece in change.pieces[:4] for line in piece.split("\n")]
    fitting = len(list(takewhile(lambda used: used <= room, accumulate(map(pieces.size, lines)))))
    whole = "\n".join(lines[:fitting]) == change.text
    note = change.note if whole else f"{change.note} {_CUT}".strip()
    return replace(change, pieces=lines[:fitting], note=note, digest="")
