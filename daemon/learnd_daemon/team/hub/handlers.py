"""Answers `hub.proto`. The token alone decides who calls and which workspace is meant."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator

import structlog

from learnd_daemon import rpc
from learnd_daemon.model import events, limits
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.team import protocol
from learnd_daemon.team.hub import log, members, metrics
from learnd_daemon.team.hub.allowance import Allowance
from learnd_daemon.team.hub.members import Member
from learnd_daemon.team.hub.storage import Storage, Transaction
from learnd_proto import __version__
from learnd_proto.v1 import hub_pb2

logger = structlog.get_logger()

_Read = tuple[hub_pb2.Page, set[str]]
"""A page, and the tokens that were valid after it was read, so a revoked one gets none later."""


class Hub:
    """All that a hub keeps in memory. Losing it loses nothing."""

    def __init__(self, storage: Storage, rate: int) -> None:
        self.stopping = asyncio.Event()
        self.service = rpc.Service(
            hub_pb2.DESCRIPTOR.services_by_name["Hub"],
            {"Identify": self._identify, "Push": self._push, "Pull": self._pull},
        )
        self._storage = storage
        self._allowances = defaultdict[tuple[str, str], Allowance](lambda: Allowance(rate))
        self._changes = defaultdict[str, asyncio.Event](asyncio.Event)
        """By workspace, the event that its next change sets."""
        self._reads: dict[tuple[asyncio.Event, int, bytes], asyncio.Task[_Read]] = {}
        """Those under way. Streams at one cursor share a read, if nothing has changed since."""

    def wake(self, workspace: str | None) -> None:
        """Have the workspace's streams read on, or with None all streams."""
        for name in list(self._changes) if workspace is None else [workspace]:
            if changed := self._changes.pop(name, None):
                changed.set()

    async def _identify(self, token: str, request: hub_pb2.IdentifyRequest) -> hub_pb2.Identity:
        _require_version(request.event_version)
        with _refusals():
            who = await self._member(token)
        return hub_pb2.Identity(
            workspace=who.workspace, member=who.name, team=who.team, event_version=events.VERSION
        )

    async def _push(self, token: str, request: hub_pb2.PushRequest) -> hub_pb2.PushReply:
        with _refusals(), metrics.PUSH_SECONDS.time():
            member = await self._member(token)
            limits.at_most(len(request.entries), protocol.BATCH_EVENTS, "events in a push")
            self._allowances[member.workspace, member.name].spend(len(request.entries))
            # A caller that gives up must not leave events stored and their streams asleep.
            return await asyncio.shield(self._store(member, request))

    async def _store(self, member: Member, request: hub_pb2.PushRequest) -> hub_pb2.PushReply:
        outcome = await self._storage.run(lambda tx: log.push(tx, member, request.entries))
        try:
            if outcome.has_retraction:
                await self._storage.scrub()
        finally:
            if outcome.added:
                self.wake(member.workspace)
        rejected = outcome.reply.rejections
        metrics.PUSHED.labels("added").inc(outcome.added)
        metrics.PUSHED.labels("rejected").inc(len(rejected))
        metrics.PUSHED.labels("known").inc(len(request.entries) - outcome.added - len(rejected))
        if codes := sorted({rejection.code for rejection in rejected}):
            logger.warning(
                "events_rejected", workspace=member.workspace, by=member.name, codes=codes
            )
        return outcome.reply

    async def _pull(self, token: str, request: hub_pb2.PullRequest) -> AsyncIterator[hub_pb2.Page]:
        _require_version(request.event_version)
        with _refusals():
            member, cursor = await self._member(token), request.after
            allowance = self._allowances[member.workspace, member.name]
            with allowance.stream(), metrics.STREAMS.track_inprogress():
                clock, due = asyncio.get_running_loop().time, 0.0
                while not self.stopping.is_set():
                    changed = self._changes[member.workspace]
                    page, valid_hashes = await self._read(member.workspace, cursor)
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

    async def _read(self, workspace: str, after: hub_pb2.Cursor) -> _Read:
        def work(tx: Transaction) -> _Read:
            return log.page(tx, workspace, after), members.valid_hashes(tx, workspace)

        key = self._changes[workspace], after.sequence, after.stamp
        if key not in self._reads:
            self._reads[key] = asyncio.create_task(self._storage.run(work))
            self._reads[key].add_done_callback(lambda _: self._reads.pop(key))
        return await asyncio.shield(self._reads[key])

    async def _member(self, token: str) -> Member:
        if not protocol.TOKEN.fullmatch(token):
            raise members.unknown_token()
        return await self._storage.run(lambda tx: members.identify(tx, token))


def token_of(context: rpc.Context) -> str:
    """What each handler is given first. It is not checked yet."""
    headers = (v for name, v in context.invocation_metadata() or () if name == "authorization")
    return str(next(headers, "")).removeprefix("Bearer ")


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
