"""Answers `hub.proto`. The token alone decides who calls and which workspace is meant."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from typing import NamedTuple

import structlog

from learnd_daemon import rpc
from learnd_daemon.model import events, limits
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.events import Retracted
from learnd_daemon.team import protocol
from learnd_daemon.team.hub import log, members, metrics
from learnd_daemon.team.hub.allowance import Allowance
from learnd_daemon.team.hub.feed import Feed
from learnd_daemon.team.hub.members import Member
from learnd_daemon.team.hub.storage import Storage
from learnd_proto import __version__
from learnd_proto.v1 import hub_pb2

logger = structlog.get_logger()

_PARSED_IN_LINE = 16


class Hub:
    """All that a hub keeps in memory. Losing it loses nothing."""

    def __init__(self, storage: Storage, rate: int) -> None:
        self.storage = storage
        self.feed = Feed(storage)
        self.allowances: defaultdict[tuple[str, str], Allowance] = defaultdict(
            lambda: Allowance(rate)
        )
        self.stopping = asyncio.Event()

    def caller(self, context: rpc.Context) -> "Caller":
        header = next(
            (v for k, v in context.invocation_metadata() or () if k == "authorization"), ""
        )
        return Caller(self, str(header).removeprefix("Bearer "))


class Caller(NamedTuple):
    """One call's token, not yet checked."""

    hub: Hub
    token: str

    async def identify(self) -> tuple[Member, Allowance]:
        if not protocol.TOKEN.fullmatch(self.token):
            raise members.unknown_token()
        member = await self.hub.storage.run(lambda tx: members.identify(tx, self.token))
        return member, self.hub.allowances[member.workspace, member.name]


@contextlib.contextmanager
def _refusals() -> Iterator[None]:
    """Counts them, and keeps what is wrong with the database between it and the operator."""
    try:
        yield
    except Refusal as refusal:
        metrics.REFUSALS.labels(refusal.code).inc()
        if refusal.code is not Code.UNAVAILABLE:
            raise
        logger.error("database_failed", error=refusal.message)
        raise Refusal(
            Code.UNAVAILABLE,
            "The hub cannot use its database. Its operator will find why in its log.",
        ) from None


def _require_version(callers: int) -> None:
    """An older daemon would miss corrections and retirements, and deliver what they took away.

    It shows the words of only a few codes, and under this one keeps its outbox and tries again.
    """
    if callers < events.VERSION:
        raise Refusal(
            Code.UNAVAILABLE,
            f"The hub runs learnd {__version__}, and this machine an earlier one. Upgrade learnd "
            "here. What you record waits until then.",
        )


async def identify(caller: Caller, request: hub_pb2.IdentifyRequest) -> hub_pb2.Identity:
    _require_version(request.event_version)
    with _refusals():
        member, _ = await caller.identify()
    return hub_pb2.Identity(
        workspace=member.workspace,
        member=member.name,
        team=member.team,
        event_version=events.VERSION,
    )


async def push(caller: Caller, request: hub_pb2.PushRequest) -> hub_pb2.PushReply:
    with _refusals(), metrics.PUSH_SECONDS.time():
        member, allowance = await caller.identify()
        limits.at_most(len(request.entries), protocol.BATCH_EVENTS, "events in a push")
        allowance.spend(len(request.entries))
        # A caller that gives up must not leave events stored and their streams asleep.
        return await asyncio.shield(_store(caller.hub, member, request))


async def _store(hub: Hub, member: Member, request: hub_pb2.PushRequest) -> hub_pb2.PushReply:
    if len(request.entries) > _PARSED_IN_LINE:
        pushed, rejected = await asyncio.to_thread(log.parse, request.entries)
    else:
        pushed, rejected = log.parse(request.entries)
    outcome = await hub.storage.run(
        lambda tx: log.Writer(tx, member.workspace).push(member, pushed)
    )
    rejected |= outcome.rejected
    try:
        if any(isinstance(each.event, Retracted) for each in pushed):
            await hub.storage.scrub()
    finally:
        if outcome.added:
            hub.feed.wake(member.workspace)
    metrics.PUSHED.labels("added").inc(outcome.added)
    metrics.PUSHED.labels("rejected").inc(len(rejected))
    metrics.PUSHED.labels("known").inc(len(request.entries) - outcome.added - len(rejected))
    reply = hub_pb2.PushReply(head=outcome.head)
    for index, refusal in sorted(rejected.items()):
        reply.rejections.add(index=index, code=refusal.code, message=refusal.message)
    if rejected:
        codes = sorted({refusal.code for refusal in rejected.values()})
        logger.warning("events_rejected", workspace=member.workspace, by=member.name, codes=codes)
    return reply


async def pull(caller: Caller, request: hub_pb2.PullRequest) -> AsyncIterator[hub_pb2.Page]:
    hub, cursor = caller.hub, request.after
    _require_version(request.event_version)
    with _refusals():
        member, allowance = await caller.identify()
        with allowance.stream(), metrics.STREAMS.track_inprogress():
            clock, due = asyncio.get_running_loop().time, 0.0
            while not hub.stopping.is_set():
                (page, valid_hashes), changed = await hub.feed.read(member.workspace, cursor)
                if member.token_hash not in valid_hashes:
                    raise members.unknown_token()
                if page.restored:
                    metrics.RESTORES.inc()
                    yield page
                    return
                if page.entries or clock() >= due:
                    metrics.PULLED.inc(len(page.entries))
                    yield page
                    cursor, due = page.cursor, clock() + protocol.HEARTBEAT
                if not page.entries or cursor.sequence >= page.head:
                    with contextlib.suppress(TimeoutError):
                        async with asyncio.timeout_at(due):
                            await changed.wait()


SERVICE = rpc.Service(
    hub_pb2.DESCRIPTOR.services_by_name["Hub"], {"Identify": identify, "Push": push, "Pull": pull}
)
