"""Answers `Context`."""

import msgspec

from learnd_daemon.api import calls
from learnd_daemon.api.daemon import Daemon
from learnd_daemon.delivery import queries
from learnd_daemon.delivery.explaining import explain
from learnd_daemon.model.errors import Code, Refusal
from learnd_proto.v1 import learnd_pb2 as pb


async def context(daemon: Daemon, request: pb.ContextRequest) -> pb.ContextReply:
    joined = await calls.join(daemon, request, request.paths)
    checkout, explanation = joined.call.checkout, None
    explains = request.explain or request.explain_ids
    if request.ids:
        if explains:
            raise Refusal(Code.INVALID_ARGUMENT, "Ids are given without ranking. Explain a task.")
        chosen = await queries.by_ids(checkout, request.ids, request.max_tokens)
    else:
        query = await queries.read(
            joined.call, request.intent, request.paths, request.scope, request.max_tokens
        )
        ranked = await queries.rank(daemon.meanings, checkout, query)
        chosen = await queries.best_of(checkout, ranked, query.budget, joined.given)
        if not checkout.ledger.findings and (hint := await daemon.registry.join_hint(checkout)):
            chosen.add(hint)
        if explains:
            explanation = await explain(
                daemon.meanings, checkout, query, chosen, request.explain_ids
            )
    conversation = daemon.hooks.memory.get(joined.name)
    text = chosen.text(conversation.said) if request.with_text else ""
    # Only an answer that is worded for a prompt goes to an agent.
    if text and not explains:
        conversation.receive(checkout, joined.name or request.caller.adapter, chosen)
        daemon.hooks.memory.changed(joined.name, conversation)
    findings, more, held = msgspec.to_builtins((chosen.findings, chosen.more, chosen.held))
    return pb.ContextReply(
        notice=chosen.notice(),
        findings=findings,
        more=more,
        held=held,
        omitted=chosen.omitted,
        text=text,
        explanation=msgspec.to_builtins(explanation),
    )
