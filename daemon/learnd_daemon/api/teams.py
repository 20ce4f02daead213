"""Answers the calls about teams, and keeps each team's workspace in sync.

A workspace outside a team has no link, and so makes no connection.
"""

import asyncio
import contextlib
from collections.abc import Callable

import structlog

from learnd_daemon.api import sync_view
from learnd_daemon.api.daemon import Daemon
from learnd_daemon.model import events
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.rpc import Service
from learnd_daemon.store import teams as stored
from learnd_daemon.store.teams import Membership
from learnd_daemon.team.sync import existing, remote
from learnd_daemon.team.sync.link import Link
from learnd_daemon.workspaces.checkout import Checkout
from learnd_daemon.workspaces.sharing import Sharing
from learnd_daemon.workspaces.workspace import Workspace
from learnd_proto.v1 import learnd_pb2 as pb
from learnd_proto.v1 import team_pb2

log = structlog.get_logger()

_FIRST_ANSWER_SECONDS = 3.0


class Teams:
    """The link of each workspace that is in a team."""

    def __init__(self, daemon: Daemon) -> None:
        self._database = daemon.database
        self._registry = daemon.registry
        self._links: dict[str, Link] = {}
        """By workspace."""
        self._changing = asyncio.Lock()
        daemon.registry.preparers.append(self._attach)

    def services(self) -> list[Service]:
        handlers: dict[str, Callable[..., object]] = {
            "JoinTeam": self._join,
            "LeaveTeam": self._leave,
            "TeamStatus": self._status,
            "SyncTeam": self._sync,
            "ResumeTeam": self._resume,
            "DiagnoseTeams": self._diagnose,
        }
        return [Service(team_pb2.DESCRIPTOR.services_by_name["Teams"], handlers)]

    async def start(self) -> None:
        """Runs in the background once the daemon listens."""
        for id_ in await self._database.run(stored.joined):
            await self._registry.workspace(id_)

    async def close(self) -> None:
        """Runs before the database closes."""
        for link in list(self._links.values()):
            await link.close()

    def _attach(self, workspace: Workspace) -> None:
        if workspace.sharing:
            link = self._links[workspace.id] = Link(workspace, workspace.sharing)
            link.connect()

    async def _join(self, _: Daemon, request: team_pb2.JoinTeamRequest) -> team_pb2.Team:
        access = remote.access(request.hub, request.token, request.tls, request.ca)
        checkout = (await self._registry.call(request.cwd)).checkout
        async with contextlib.aclosing(remote.Remote(access)) as hub:
            membership = await hub.identify()
        # A caller that gives up must not leave a membership on disk that has no link.
        link = await asyncio.shield(self._enter(checkout.workspace, membership))
        await checkout.sweep()
        shared = await self._share_existing(checkout, link.sharing) if request.share_existing else 0
        reply = await self._describe(link, checkout)
        reply.shared, reply.private = shared, len(existing.local_findings(checkout.judge))
        return reply

    async def _enter(self, workspace: Workspace, membership: Membership) -> Link:
        async with self._changing:
            if link := self._links.get(workspace.id):
                old = link.sharing.membership
                if (old.team, old.member) != (membership.team, membership.member):
                    raise Refusal(
                        Code.INVALID_ARGUMENT,
                        f"This workspace is already in {old.name} on {old.access.hub}, as "
                        f"{old.member}. Run `learnd team leave` first.",
                    )
                await self._database.run(stored.save, workspace.id, membership)
                link.sharing.membership = membership
                link.connect()
            else:
                await workspace.join(membership)
                self._attach(workspace)
            log.info("team_joined", workspace=workspace.id, hub=membership.access.hub)
            return self._links[workspace.id]

    async def _share_existing(self, checkout: Checkout, sharing: Sharing) -> int:
        workspace, judge = checkout.workspace, checkout.judge
        async with workspace.turn():
            # What the member recorded in an earlier team has its name already.
            own = [f.id for f in workspace.ledger.findings if f.author == sharing.member]
            released = await self._database.run(sharing.release, own)
            copies = existing.copies(workspace.actor(), judge, existing.local_findings(judge))
            copied = await workspace.store(copies, checkout.entry)
        return released + sum(events.claim_of(event) is not None for event in copied)

    async def _leave(self, _: Daemon, request: team_pb2.LeaveTeamRequest) -> team_pb2.Team:
        checkout, link = await self._link(request.cwd)
        reply = await self._describe(link, checkout)
        if reply.sync.waiting and not request.force:
            with contextlib.suppress(Refusal):
                await link.sync()
            reply = await self._describe(link, checkout)
            if reply.sync.waiting:
                raise Refusal(
                    Code.UNAVAILABLE,
                    f"Not all has reached the team ({reply.sync.waiting:,} waiting). "
                    f"{reply.sync.problem} To leave without sending it, use --force.",
                )
        await asyncio.shield(self._exit(link))
        return reply

    async def _exit(self, link: Link) -> None:
        async with self._changing:
            await link.close()
            try:
                await link.workspace.leave()
            except Refusal:
                link.connect()
                raise
            self._links.pop(link.workspace.id, None)
            await self._database.scrub()
            log.info("team_left", workspace=link.workspace.id)

    async def _status(self, _: Daemon, request: team_pb2.TeamRequest) -> team_pb2.Team:
        checkout = (await self._registry.call(request.cwd)).checkout
        link = self._links.get(checkout.workspace.id)
        return await self._describe(link, checkout) if link else team_pb2.Team()

    async def _sync(self, _: Daemon, request: team_pb2.TeamRequest) -> team_pb2.Team:
        checkout, link = await self._link(request.cwd)
        await link.sync()
        reply = await self._describe(link, checkout)
        if reply.sync.state == "paused" and reply.sync.waiting:
            raise Refusal(Code.UNAVAILABLE, reply.sync.problem)
        return reply

    async def _resume(self, _: Daemon, request: team_pb2.TeamRequest) -> team_pb2.Team:
        checkout, link = await self._link(request.cwd)
        await self._database.run(link.sharing.resume, checkout.entry)
        link.sharing.may_push.set()
        return await self._describe(link, checkout)

    async def _diagnose(self, _: Daemon, request: pb.DiagnoseRequest) -> pb.DiagnoseReply:
        await self.start()
        reply = pb.DiagnoseReply()
        for link in list(self._links.values()):
            sync = (await self._describe(link, None)).sync
            detail = f"{sync.state}: {sync.workspace} on {sync.hub}, as {sync.member}"
            waiting = f"; {sync.waiting:,} waiting" if sync.waiting else ""
            reply.checks.add(name="team", detail=detail + waiting, fix=sync.problem)
        return reply

    async def _link(self, cwd: str) -> tuple[Checkout, Link]:
        checkout = (await self._registry.call(cwd)).checkout
        if checkout.workspace.id not in self._links:
            raise Refusal(
                Code.NOT_FOUND, "This workspace is in no team. Run `learnd team join HOST:PORT`."
            )
        return checkout, self._links[checkout.workspace.id]

    async def _describe(self, link: Link, checkout: Checkout | None) -> team_pb2.Team:
        await link.tried(_FIRST_ANSWER_SECONDS)
        reached, _ = await self._database.run(stored.cursor, link.workspace.id)
        pulled, total = (min(max(n, 0), 2**32 - 1) for n in (reached, link.head))
        entry = checkout.entry if checkout else None
        sync = await self._database.run(sync_view.read, link.sharing, entry)
        return team_pb2.Team(sync=sync, pulled=pulled, total=max(pulled, total))
