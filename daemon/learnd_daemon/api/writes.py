"""Answers `Record`, `Confirm`, `Resolve` and `Retract`. A refusal stores nothing."""

import msgspec

from learnd_daemon.api import calls, reviews, views
from learnd_daemon.api.daemon import Daemon
from learnd_daemon.delivery import entries, neighbours
from learnd_daemon.model import limits
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.states import MOST_PARTNERS, State
from learnd_daemon.model.steps import Step
from learnd_daemon.model.text import NOTICE, clean
from learnd_daemon.writes import confirm as confirming
from learnd_daemon.writes import record as recording
from learnd_daemon.writes import repairs
from learnd_daemon.writes.sources import Cited
from learnd_daemon.writes.written import Written
from learnd_proto.v1 import learnd_pb2 as pb


async def record(daemon: Daemon, request: pb.RecordRequest) -> pb.WriteReply:
    limits.at_most(len(request.citations), limits.CITATIONS, "review citations")
    joined = await calls.join(daemon, request, [source.path for source in request.sources])
    sources = list(map(_cited, request.sources))
    proof = await joined.proof(request.proof.as_is, request.proof.read_since_ns)
    draft, notes = await recording.draft(joined.call, request, sources, request.cues, proof)
    citations = await reviews.checked_citations(joined.call, request, draft.claim.statement)
    written = await recording.commit(joined.call.checkout, draft._replace(citations=citations))
    reply = await _reply(joined, written._replace(notes=notes + written.notes))
    joined.recorded(written.finding)
    return reply


async def confirm(daemon: Daemon, request: pb.ConfirmRequest) -> pb.WriteReply:
    ids = [*filter(str.strip, [request.id]), *request.ids]
    if not ids or (request.cues and len(ids) > 1):
        raise Refusal(Code.INVALID_ARGUMENT, "Give `ids`, or one `id` with or without `cues`.")
    joined = await calls.join(daemon, request, [source.path for source in request.sources])
    checkout, sources = joined.call.checkout, list(map(_cited, request.sources))
    proof = await joined.proof(request.as_is)
    outcomes, notes = await confirming.confirm(joined.call, proof, ids, sources, request.cues)
    if request.cues or not request.ids:
        if isinstance(written := outcomes[ids[0]], Refusal):
            raise written
        joined.confirmed(written.finding)
        return await _reply(joined, written._replace(notes=written.notes + notes))
    reply = pb.WriteReply(kind="confirmed", notes=notes)
    for id_, outcome in outcomes.items():
        shown = reply.outcomes.add(id=clean(id_[:64]))
        if isinstance(outcome, Refusal):
            shown.code, shown.message = outcome.code, outcome.message
            continue
        shown.state = (await checkout.state(outcome.finding)).word
        shown.successor_id = outcome.finding.id if outcome.kind == "corrected" else ""
        shown.message = " ".join(outcome.notes)
        reply.event_ids.extend(outcome.event_ids)
        joined.confirmed(outcome.finding)
    return reply


async def resolve(daemon: Daemon, request: pb.ResolveRequest) -> pb.WriteReply:
    joined = await calls.join(daemon, request)
    pair = request.id, request.other_id
    return await _reply(joined, await repairs.resolve(joined.call.checkout, *pair, request.verdict))


async def retract(daemon: Daemon, request: pb.RetractRequest) -> pb.WriteReply:
    joined = await calls.join(daemon, request)
    return await _reply(joined, await repairs.retract(joined.call.checkout, request.id))


def _cited(source: pb.Source) -> Cited:
    if len(source.lines) > 2:
        raise Refusal(
            Code.INVALID_ARGUMENT, "`lines` is a first and a last line. Give two numbers."
        )
    lines = (source.lines[0], source.lines[-1]) if source.lines else None
    return Cited(source.path, source.symbol, lines, source.search, source.digest, source.quote)


async def _reply(joined: calls.Joined, written: Written) -> pb.WriteReply:
    checkout, (kind, finding, notes, event_ids) = joined.call.checkout, written
    state, related = await neighbours.around(checkout, finding, kind in ("recorded", "corrected"))
    reply = pb.WriteReply(id=finding.id, kind=kind, state=state.word, notes=notes)
    reply.event_ids.extend(event_ids)
    for number, (other, other_state, needs_verdict, may_show) in enumerate(related):
        view, reply.notice = reply.related.add(id=other.id, state=other_state.word), NOTICE
        if may_show:
            view.topic, view.review_only = other.claim.topic, other_state.held
            # A large dispute is named, and not told in full.
            if number < MOST_PARTNERS and other.id not in joined.given:
                view.statement = other.claim.statement
        else:
            held = entries.held(checkout.judge, other, other_state)
            view.MergeFrom(pb.Finding(sources=msgspec.to_builtins(held.sources)))
            view.cues.extend(filter(None, [held.cue]))
        if needs_verdict:
            views.add_steps(view, [Step("resolve", finding.id, other.id)])
    if state is State.CONFLICT:
        reply.notes.append(
            "It is saved, and held with the findings it conflicts with. Give a verdict on each "
            "pair (distinct if both are true, agree if they say the same), or correct one."
        )
    return reply
