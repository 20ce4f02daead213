"""Answers `undo.proto`. A refusal stores nothing."""

from learnd_daemon.api import calls, views
from learnd_daemon.api.daemon import Daemon
from learnd_daemon.model import events
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.states import State
from learnd_daemon.rpc import Service
from learnd_daemon.writes import repairs
from learnd_proto.v1 import learnd_pb2 as pb
from learnd_proto.v1 import undo_pb2

_MOST_LISTED = 2_000


async def retire(daemon: Daemon, request: undo_pb2.RetireRequest) -> pb.WriteReply:
    checkout = (await calls.locate(daemon, request)).checkout
    written, retired = await repairs.retire(checkout, request.ids, request.reason)
    state = State.RETIRED.word
    return pb.WriteReply(
        id=written.finding.id,
        kind=written.kind,
        state=state,
        notes=written.notes,
        event_ids=written.event_ids,
        outcomes=[pb.Outcome(id=finding.id, state=state) for finding in retired],
    )


async def undo(daemon: Daemon, request: undo_pb2.UndoRequest) -> undo_pb2.UndoReply:
    checkout = (await calls.locate(daemon, request)).checkout
    wanted = repairs.Wanted(
        request.ids,
        request.by.strip(),
        request.since_ms,
        request.until_ms,
        frozenset(request.event_ids),
        request.asked_ms,
    )
    actions, notes = await repairs.undo(checkout, wanted, request.dry_run)
    reply = undo_pb2.UndoReply(total=len(actions), notes=notes)
    for action in actions[:_MOST_LISTED]:
        finding = checkout.ledger.by_id[action.finding]
        reply.undone.add(
            event_id=action.id,
            id=finding.id,
            topic=finding.claim.topic,
            kind=events.kind(action),
            author=events.shown(action.author),
            at=views.timestamp(action.at),
            state="" if request.dry_run else (await checkout.state(finding)).word,
        )
    return reply


async def edit(daemon: Daemon, request: undo_pb2.EditRequest) -> pb.WriteReply:
    checkout = (await calls.locate(daemon, request)).checkout
    texts = {field.name: value for field, value in request.ListFields() if isinstance(value, str)}
    cues = request.cues.cues if request.HasField("cues") else None
    written = await repairs.edit(checkout, request.id, texts, cues, request.if_version)
    return pb.WriteReply(
        id=written.finding.id,
        kind=written.kind,
        state=(await checkout.state(written.finding)).word,
        notes=written.notes,
        event_ids=written.event_ids,
    )


async def plan_retraction(daemon: Daemon, request: pb.RetractRequest) -> undo_pb2.RetractionPlan:
    checkout = (await calls.locate(daemon, request)).checkout
    plan = await repairs.plan_retraction(checkout, checkout.ledger.find(request.id))

    def named(finding: Finding) -> pb.Finding:
        author, state = events.shown(finding.author), plan.states[finding].word
        return pb.Finding(id=finding.id, topic=finding.claim.topic, author=author, state=state)

    return undo_pb2.RetractionPlan(
        erased=map(named, plan.erased),
        restored=map(named, plan.restored),
        kept=map(named, plan.kept),
    )


SERVICE = Service(
    undo_pb2.DESCRIPTOR.services_by_name["Repairs"],
    {"Retire": retire, "Undo": undo, "Edit": edit, "PlanRetraction": plan_retraction},
)
