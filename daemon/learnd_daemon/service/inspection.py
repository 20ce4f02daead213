"""Answers `Inspect`: a page of the whole layer, or one finding with its history and diffs."""

import numpy as np

from learnd_daemon.evidence import changes
from learnd_daemon.model import reasons
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.states import SHOWN, State
from learnd_daemon.model.symbols import Symbol
from learnd_daemon.model.text import quoted
from learnd_daemon.service import views
from learnd_daemon.service.checkout import Call, Checkout
from learnd_daemon.service.daemon import Daemon
from learnd_daemon.watch.gate import Gate
from learnd_proto.v1 import learnd_pb2 as pb

_PAGE, _LARGEST_PAGE = 20, 1_000
_MOST_HISTORY = 30
_MOST_DIFFS = 4
_FILTERS = {
    "": SHOWN,
    "all": SHOWN,
    "held": (State.STALE, State.CONFLICT),
    **{state.word: (state,) for state in SHOWN},
}


async def inspect(daemon: Daemon, request: pb.InspectRequest) -> pb.InspectReply:
    call = await daemon.registry.call(request.cwd)
    if request.id:
        return await _explain(call.checkout, call.checkout.ledger.find(request.id))
    return await _page(call, request)


async def _page(call: Call, request: pb.InspectRequest) -> pb.InspectReply:
    checkout, ledger = call.checkout, call.checkout.ledger
    wanted = _FILTERS.get(request.state.strip().lower())
    if wanted is None:
        choices = ", ".join(filter(None, _FILTERS))
        raise Refusal(
            Code.INVALID_ARGUMENT, f"{quoted(request.state)} is not a state. Use {choices}."
        )
    scope = call.place.scope(request.scope)
    if request.cursor and request.cursor not in ledger.by_id:
        raise Refusal(Code.INVALID_ARGUMENT, "That cursor is not from this list. Start again.")
    # A later page continues the picture that the first one took.
    await (checkout.worker.judge() if request.cursor else checkout.worker.sweep())
    slots = np.flatnonzero(np.isin(np.frombuffer(checkout.index.states, np.uint8), wanted))
    if request.scope:
        slots = slots[checkout.workspace.ranking.in_scope(slots, scope)]
    left = slots[slots < ledger.by_id[request.cursor].slot] if request.cursor else slots
    page = left[::-1][: min(request.page_size or _PAGE, _LARGEST_PAGE)].tolist()
    reply = pb.InspectReply(notice=views.NOTICE, total=len(slots))
    for finding in map(ledger.findings.__getitem__, page):
        reply.findings.add(**views.for_review(checkout, finding, checkout.index.state(finding)))
    if len(page) < len(left):
        reply.next_cursor = reply.findings[-1].id
    return reply


async def _explain(checkout: Checkout, finding: Finding) -> pb.InspectReply:
    def describe(gate: Gate) -> list[pb.Finding]:
        in_conflict = gate.state(finding) is State.CONFLICT
        partners = checkout.judge.partners(finding) if in_conflict else []
        return [
            pb.Finding(**views.for_review(checkout, each, gate.state(each)))
            for each in (finding, *partners)
        ]

    shown, *partners = await checkout.gated(describe)
    history = sorted(checkout.ledger.history(finding), key=lambda event: (event.at, event.id))
    del history[1:-_MOST_HISTORY]
    shown.history.extend(views.happening(event, finding) for event in history)
    if shown.state == State.STALE.word:
        await _add_changes(checkout, finding, shown)
    return pb.InspectReply(
        notice=views.NOTICE, findings=[shown, *partners], total=1 + len(partners)
    )


async def _add_changes(checkout: Checkout, finding: Finding, shown: pb.Finding) -> None:
    judge, entry = checkout.judge, checkout.entry
    digests: dict[str, str] = {}
    diffs: set[str] = set()
    complete = True
    for source, view in zip(judge.evidence(finding).sources, shown.sources, strict=True):
        reading = judge.reading(source.path)
        if reading.matches(source):
            continue
        if len(diffs) == _MOST_DIFFS:
            view.note, complete = "Changed too. Read it before you confirm.", False
            continue
        symbol = reading.symbols.get(source.symbol)
        parts = reasons.changed_parts(source, reading)
        focus = [part.lines for part in parts]
        if not focus and isinstance(symbol, Symbol) and not entry.object_format:
            focus = [symbol.lines]
        change = await changes.describe(entry.root, bool(entry.object_format), source, focus)
        if change.diff in diffs:
            change = change._replace(diff="", note="The same diff as above.")
        diffs.add(change.diff or change.code or source.path)
        view.MergeFrom(pb.Source(**change._asdict()))
        digests[source.path] = change.digest
    if complete and all(digests.values()):
        shown.next_step = f"If it is still true: {views.confirming_call(finding.id, digests)} "
    else:
        shown.next_step = ""
    shown.next_step += f"To correct or move it: pathrule_record_learning, replaces_id {finding.id}."
