"""Answers `Review`, and `Inspect` for one finding, which gives the same review as text."""

from bisect import bisect
from itertools import accumulate

import msgspec

from learnd_daemon.api import calls, views
from learnd_daemon.api.daemon import Daemon
from learnd_daemon.changes.branches import elsewhere
from learnd_daemon.changes.review import actions, pieces
from learnd_daemon.changes.review.exhibits import Exhibit, Hunk, ReviewedSource
from learnd_daemon.changes.review.reviewer import Reviewer, changed, digest
from learnd_daemon.freshness.gate import Gate
from learnd_daemon.model import reasons, recording
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.states import State
from learnd_daemon.model.steps import Step
from learnd_daemon.model.text import NOTICE, visible
from learnd_daemon.workspaces.checkout import Checkout
from learnd_proto.spelling import source_label
from learnd_proto.v1 import learnd_pb2 as pb
from learnd_proto.v1 import recheck_pb2

_MOST_HISTORY = 30
_MOST_TEXT_BYTES = 1 << 20
_ROW_KINDS = {" ": "same", "-": "removed", "+": "added"}
_VERDICTS = ("agree", "distinct", "contradict")
# With the finding itself and its history, that makes a page.
_WHOLE_CHARS = 16_000
# What cannot be shown whole is only a taste of the recheck that has to follow.
_CUT_CHARS = 6_000


# A finding and those that it conflicts with, as the gate has just judged them.
_Described = tuple[pb.Finding, dict[Finding, pb.Finding]]


async def review(daemon: Daemon, request: recheck_pb2.ReviewRequest) -> recheck_pb2.ReviewReply:
    checkout, whole = (await calls.locate(daemon, request)).checkout, request.with_text
    finding, reviewer = checkout.ledger.find(request.id), Reviewer(checkout)
    view, partners = await _describe(checkout, finding)
    views.add_use(view, checkout, finding)
    sources = await reviewer.sources(finding) if finding.live else []
    exhibits = await reviewer.exhibits(finding, sources) if sources else []
    reply = recheck_pb2.ReviewReply(notice=NOTICE, finding=view)
    reply.exhibits.extend(_exhibit(exhibit, whole) for exhibit in exhibits)
    for each in sources:
        old = each.source
        today = pb.Source(path=each.path, symbol=each.symbol, lines=each.lines, search=old.search)
        reply.sources.add(
            label=source_label(old.path, old.symbol, search=old.search),
            fate=each.fate,
            today=None if each.fate == "gone" else today,
            symbol_lines=await reviewer.symbol_lines(each),
            deciding_changed=each.deciding_changed,
            exhibit=[exhibit.target for exhibit in exhibits].index(each.target),
        )
    for rival, rival_view in partners.items():
        relation = actions.relation(checkout.judge, finding, rival)
        verdicts = _VERDICTS if relation == "may_disagree" else _VERDICTS[:2]
        reply.rivals.add(finding=rival_view, relation=relation, verdicts=verdicts)
    for name, why_not, vouched in actions.on(checkout, finding, exhibits, view.elsewhere, whole):
        cited = msgspec.to_builtins(vouched)
        reply.actions.add(name=name, possible=not why_not, why_not=why_not, sources=cited)
    return reply


async def inspect(checkout: Checkout, finding: Finding) -> pb.InspectReply:
    view, partners = await _describe(checkout, finding)
    if view.state == State.STALE.word and not view.elsewhere:
        reviewer = Reviewer(checkout)
        sources = await reviewer.sources(finding)
        exhibits = await reviewer.exhibits(finding, changed(sources))
        is_whole = _add_changes(view, sources, exhibits)
        confirming, steps = actions.confirming(finding, exhibits), [Step("correct", finding.id)]
        if not is_whole:
            steps.insert(0, Step("recheck", finding.id))
        elif not confirming.why_not:
            steps.insert(0, Step("confirm", finding.id, sources=confirming.sources))
        if any(each.fate == "gone" for each in sources):
            steps.append(Step("retire", finding.id))
        views.add_steps(view, steps)
    findings = [view, *partners.values()]
    return pb.InspectReply(notice=NOTICE, findings=findings, total=len(findings))


async def _describe(checkout: Checkout, finding: Finding) -> _Described:
    await checkout.state(finding)
    place = (await elsewhere.among(checkout, [finding])).get(finding)

    def describe(gate: Gate) -> _Described:
        state = gate.state(finding)
        view = views.for_review(checkout, finding, state, place)
        view.version = recording.version(checkout.ledger, finding) if finding.live else ""
        if not view.elsewhere:
            view.reason = reasons.reason(checkout.judge, finding, state)
        partners = checkout.judge.partners(finding) if state is State.CONFLICT else []
        return view, {p: views.for_review(checkout, p, gate.state(p)) for p in partners}

    view, partners = await checkout.gated(describe)
    history = sorted(checkout.ledger.history(finding), key=lambda event: (event.at, event.id))
    del history[1:-_MOST_HISTORY]
    view.history.extend(views.happening(event, finding) for event in history)
    return view, partners


def _exhibit(exhibit: Exhibit, whole: bool) -> recheck_pb2.Exhibit:
    path, search = exhibit.target
    view = recheck_pb2.Exhibit(
        path=path,
        search=search,
        label=source_label(path, search=search),
        hunks=map(_hunk, exhibit.hunks),
        notes=exhibit.notes,
        problem=exhibit.problem,
        digest=digest(exhibit, whole),
    )
    if whole and len(exhibit.data) <= _MOST_TEXT_BYTES and b"\0" not in exhibit.data:
        view.text = visible(exhibit.data.decode("utf-8-sig", errors="replace"))
    elif whole and not exhibit.problem:
        view.notes.append("This file is not text, or is too large to show whole.")
    return view


def _hunk(hunk: Hunk) -> recheck_pb2.Hunk:
    path = hunk.path if hunk.kind == "matches" else ""
    view = recheck_pb2.Hunk(kind=hunk.kind, title=hunk.title)
    for mark, old, new, text in hunk.rows:
        view.rows.add(kind=_ROW_KINDS[mark], old=old, new=new, text=visible(text), path=path)
    return view


def _add_changes(view: pb.Finding, sources: list[ReviewedSource], exhibits: list[Exhibit]) -> bool:
    """A file's changes go with the first of its changed sources. Gives whether none was cut."""
    every = [pieces.of_exhibit(exhibit) for exhibit in exhibits]
    is_whole = sum(pieces.size(piece.text) for some in every for piece in some) <= _WHOLE_CHARS
    room = _WHOLE_CHARS if is_whole else _CUT_CHARS // len(exhibits)
    for exhibit, some in zip(exhibits, every, strict=True):
        for each in exhibit.sources:
            source = view.sources[sources.index(each)]
            source.moved_to, source.renamed_to = each.moved_to, each.renamed_to
            source.digest = digest(exhibit) if is_whole else ""
        first = view.sources[sources.index(exhibit.sources[0])]
        fitting = bisect(list(accumulate(pieces.size(piece.text) for piece in some)), room)
        for heading, text in pieces.joined(some[:fitting]).items():
            setattr(first, heading.field, text)
        cut = "It is cut short." if fitting < len(some) else ""
        first.note = f"{some[0].heading.note} {cut}".strip()
    return is_whole
