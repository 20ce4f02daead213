"""Answers `Recheck` and `PlanRecheck`."""

from collections.abc import Sequence

import msgspec

from learnd_daemon.api import calls, review
from learnd_daemon.api.daemon import Daemon
from learnd_daemon.changes.impact import effects
from learnd_daemon.changes.recheck import pages, selection
from learnd_daemon.changes.review import pieces
from learnd_daemon.model import limits
from learnd_daemon.model.text import NOTICE
from learnd_daemon.rpc import Service
from learnd_daemon.workspaces.checkout import Call
from learnd_proto.v1 import learnd_pb2 as pb
from learnd_proto.v1 import recheck_pb2


async def recheck(daemon: Daemon, request: recheck_pb2.RecheckRequest) -> recheck_pb2.RecheckReply:
    call = await calls.locate(daemon, request, request.paths)
    if request.cursor:
        page = await pages.next_page(call.checkout, request.cursor)
    else:
        worklist = await _select(call, request.ids, request.paths)
        page = await pages.first_page(call.checkout, worklist)
    return recheck_pb2.RecheckReply(
        notice=NOTICE,
        changes=_changes(page),
        findings=msgspec.to_builtins(page.statements),
        next_cursor=page.next_cursor,
        text=page.text if request.with_text else "",
        total=page.total,
        next_step=page.next_step,
    )


async def plan(
    daemon: Daemon, request: recheck_pb2.PlanRecheckRequest
) -> recheck_pb2.PlanRecheckReply:
    call = await calls.locate(daemon, request, request.paths)
    findings = (await _select(call, request.ids, request.paths)).findings
    if not request.ids:
        findings = selection.in_reading_order(call.checkout, findings)
    reply = recheck_pb2.PlanRecheckReply(total=len(findings))
    most = request.batches or selection.MOST_BATCHES
    for batch in await selection.cut(call.checkout, findings, most):
        reply.batches.add(
            findings=msgspec.to_builtins(batch.statements),
            paths=[path for path, _ in batch.paths.most_common()],
            characters=batch.characters,
        )
    return reply


async def _select(call: Call, ids: Sequence[str], paths: Sequence[str]) -> selection.Worklist:
    limits.at_most(len(ids), limits.QUERY_PATHS, "ids")
    named = [call.checkout.ledger.find(id_) for id_ in ids]
    among = await effects.resting_on(call, paths) if paths else None
    if named:
        among = named if among is None else list(filter(set(among).__contains__, named))
    worklist = await selection.to_recheck(call.checkout, among)
    # A moved file's findings cite its old path, and its new one must not read as an all-clear.
    is_empty = paths and not (named or worklist.findings)
    if is_empty and (moved := await effects.moved_to(call, paths)):
        return await selection.to_recheck(call.checkout, moved)
    return worklist


def _changes(page: pages.Page) -> list[pb.Source]:
    """A digest goes with its file's last change, or alone if those were on an earlier page."""
    changes = []
    shown = pieces.joined(item for item in page.items if isinstance(item, pieces.Piece))
    for ((path, search), field, note), text in shown.items():
        changes.append(pb.Source(path=path, search=search, note=note))
        setattr(changes[-1], field, text)
    last = {(change.path, change.search): change for change in changes}
    for vouched in page.digests:
        if change := last.get((vouched.path, vouched.search)):
            change.digest = vouched.digest
        else:
            changes.append(pb.Source(**msgspec.to_builtins(vouched)))
    return changes


SERVICE = Service(
    recheck_pb2.DESCRIPTOR.services_by_name["Rechecks"],
    {"Review": review.review, "Recheck": recheck, "PlanRecheck": plan},
)
