"""What a recheck shows for one held finding: the changes that hold it, and then its statement."""

from collections.abc import AsyncIterator, Hashable, Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from learnd_daemon.changes.review import actions, pieces
from learnd_daemon.changes.review.exhibits import Exhibit, ReviewedSource
from learnd_daemon.changes.review.pieces import Piece
from learnd_daemon.changes.review.reviewer import Reviewer, changed
from learnd_daemon.model import reasons
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.states import State
from learnd_daemon.model.steps import ShownSource
from learnd_daemon.workspaces.checkout import Checkout
from learnd_proto.spelling import source_label

_FETCHED_AHEAD = 40
_MOST_TITLES = 4
_ID_DIGITS = 8


class Statement(Struct, omit_defaults=True):
    """A finding that is shown so that it can be judged. The field names are the protocol's."""

    id: str
    topic: str
    statement: str
    state: str
    review_only: bool
    cues: Sequence[str]
    sources: list[ShownSource]
    deciding_changed: bool = False
    reason: str = ""
    partner_ids: Sequence[str] = ()


class Section(NamedTuple):
    """One finding, or a finding with those that it conflicts with."""

    pieces: list[Piece]
    statements: list[Statement]
    exhibits: list[Exhibit]

    def new_pieces(self, shown: set[Hashable]) -> list[Piece]:
        return [piece for piece in self.pieces if not piece.changes <= shown]


async def of_each(checkout: Checkout, findings: Sequence[Finding]) -> AsyncIterator[Section]:
    """One for each finding, which is empty if it is no longer held."""
    reviewer, judge, state = Reviewer(checkout), checkout.judge, checkout.index.state
    for number, finding in enumerate(findings):
        if number % _FETCHED_AHEAD == 0:
            ahead = (f for f in findings[number : number + _FETCHED_AHEAD] if f.live)
            await reviewer.fetch(s for f in ahead for s in judge.changed(judge.evidence(f)))
        section = Section([], [], [])
        partners = judge.partners(finding) if state(finding) is State.CONFLICT else []
        for each in (finding, *partners) if state(finding).held else ():
            await _add(section, reviewer, each)
        yield section


async def _add(section: Section, reviewer: Reviewer, finding: Finding) -> None:
    judge, state = reviewer.checkout.judge, reviewer.checkout.index.state(finding)
    sources = await reviewer.sources(finding)
    exhibits = await reviewer.exhibits(finding, changed(sources) if state is State.STALE else [])
    if not finding.live:  # It was retracted meanwhile.
        return
    claim, why_not = finding.claim, actions.confirming(finding, exhibits).why_not
    shown = Statement(finding.id, claim.topic, claim.statement, state.word, True, finding.cues, [])
    shown.deciding_changed = bool(exhibits and reasons.deciding_changed(judge, finding))
    # A correction keeps the other sources, so they are needed only where one must be cited anew.
    shown.sources = list(map(_cited, changed(sources) if exhibits and not why_not else sources))
    if state is State.CONFLICT:
        shown.partner_ids = [partner.id for partner in judge.partners(finding)]
    elif why_not:
        shown.reason = f"cannot be confirmed. {why_not.removesuffix('.')}"
    elif not exhibits or judge.evidence(finding).citations:
        shown.reason = reasons.short(judge, finding, state)
    elif not shown.deciding_changed:
        shown.reason = _where_to_look(exhibits)
    section.statements.append(shown)
    section.exhibits.extend(exhibits)
    section.pieces.extend(p for each in exhibits for p in pieces.of_exhibit(_only_changes(each)))


def _cited(each: ReviewedSource) -> ShownSource:
    source = each.source
    note: str = "" if each.fate == "unchanged" else each.fate
    if each.fate == "changed" and each.deciding_changed:
        note = "deciding lines changed"
    place = source.path, source.symbol, each.lines, source.search
    return ShownSource(*place, moved_to=each.moved_to, renamed_to=each.renamed_to, note=note)


def _where_to_look(exhibits: Sequence[Exhibit]) -> str:
    """What changed beside the cited symbols, since that may have come with an earlier finding."""
    cited = {each.symbol for exhibit in exhibits for each in exhibit.sources}
    titles = (hunk.title for exhibit in exhibits for hunk in exhibit.hunks)
    names = list(dict.fromkeys(t.rpartition(".")[2] for t in titles if t and t not in cited))
    more = " and more" if len(names) > _MOST_TITLES else ""
    return f"changes in {', '.join(names[:_MOST_TITLES])}{more}" if names else ""


def _only_changes(exhibit: Exhibit) -> Exhibit:
    """Without the matches of a search that are known to be as they were."""
    marked = [h._replace(rows=[row for row in h.rows if row.mark != " "]) for h in exhibit.hunks]
    if not (exhibit.target.search and any(hunk.rows for hunk in marked)):
        return exhibit
    note = "+ is a new match, and - a lost one. The others are as they were."
    return exhibit._replace(hunks=[h for h in marked if h.rows], notes=[*exhibit.notes, note])


def as_lines(shown: Statement) -> Iterator[str]:
    yield f"\n[{shown.id[:_ID_DIGITS]}] {shown.topic}: {shown.statement}"
    if shown.cues:
        yield f"Cues: {'; '.join(shown.cues)}"
    by_note: dict[str, list[str]] = {}
    for source in shown.sources:
        by_note.setdefault(source.note or "unchanged", []).append(_source(source))
    yield from (f"{note.capitalize()}: {', '.join(labels)}" for note, labels in by_note.items())
    if shown.partner_ids:
        yield f"In conflict with {', '.join(id_[:_ID_DIGITS] for id_ in shown.partner_ids)}."
    elif shown.reason:
        yield f"Held: {shown.reason}."


def _source(source: ShownSource) -> str:
    label = source_label(source.path, source.symbol, source.lines or (), source.search)
    today = source_label(source.moved_to or source.path, source.renamed_to or source.symbol)
    return f"{label} (now {today})" if source.moved_to or source.renamed_to else label
