"""Answers `Impact`: which findings rest on some files, or match on only one side of a diff."""

from learnd_daemon.api import calls, views
from learnd_daemon.api.daemon import Daemon
from learnd_daemon.changes.branches import elsewhere
from learnd_daemon.changes.impact import report
from learnd_daemon.changes.impact.effects import of_diff, resting_on
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.states import State
from learnd_daemon.model.text import NOTICE
from learnd_daemon.workspaces.checkout import Call, Checkout
from learnd_proto.v1 import learnd_pb2 as pb


async def impact(daemon: Daemon, request: pb.ImpactRequest) -> pb.ImpactReply:
    if bool(request.paths) == bool(request.diff):
        raise Refusal(Code.INVALID_ARGUMENT, "Give either paths or a diff.")
    if request.markdown and request.paths:
        raise Refusal(
            Code.INVALID_ARGUMENT, "The Markdown report is of a diff. Give one, not paths."
        )
    call = await calls.locate(daemon, request, request.paths)
    if request.paths:
        return await _of_paths(call, request)
    return await _of_diff(call.checkout, request)


async def _of_paths(call: Call, request: pb.ImpactRequest) -> pb.ImpactReply:
    checkout, reply = call.checkout, pb.ImpactReply(notice=NOTICE)
    findings = await resting_on(call, request.paths)
    await checkout.sweep()
    places = await elsewhere.among(checkout, findings)
    for finding in findings:
        if (state := checkout.index.state(finding)) is not State.REPLACED:
            reply.findings.append(views.for_review(checkout, finding, state, places.get(finding)))
        if state.held and finding not in places:
            reply.held_ids.append(finding.id)
    return reply


async def _of_diff(checkout: Checkout, request: pb.ImpactRequest) -> pb.ImpactReply:
    found = await of_diff(checkout, request.diff)

    def after(finding: Finding) -> pb.Finding:
        if found.after:
            return views.as_judged(found.judge, finding, found.states[finding])
        return views.for_review(checkout, finding, found.states[finding])

    return pb.ImpactReply(
        notice=NOTICE,
        findings=list(map(after, found.doubted)),
        restored=list(map(after, found.added)),
        held_ids=[finding.id for finding in found.held],
        text=await report.markdown(checkout, found) if request.markdown else "",
    )
