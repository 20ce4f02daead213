"""Leads a request to its checkout, and to the conversation that made it.

For a tool call the checkout is that of its `cwd`, or else of its absolute paths, or else of its
conversation, the client's roots or the adapter's folder, in that order.
"""

import contextlib
import os
from collections.abc import Container, Sequence
from typing import NamedTuple, Protocol

from learnd_daemon.api.daemon import Daemon
from learnd_daemon.conversations.announcements import Caller
from learnd_daemon.conversations.listener import Hooks
from learnd_daemon.conversations.memory import Conversation, Effort
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.text import quoted
from learnd_daemon.workspaces.checkout import Call
from learnd_daemon.writes.proof import Proof, Reader
from learnd_proto.v1 import learnd_pb2 as pb


class Request(Protocol):
    """Any request about a checkout. Those that a tool can make also have a `caller`."""

    cwd: str


class Joined(NamedTuple):
    """A call, with what its conversation knows. Without hooks, that is nothing."""

    call: Call
    hooks: Hooks
    name: str = ""
    is_job: bool = False

    @property
    def given(self) -> Container[str]:
        """The ids of the findings that are in the conversation's context."""
        return self.hooks.memory.get(self.name).given if self.name else ()

    def recorded(self, finding: Finding) -> None:
        conversation = self._following(finding)
        conversation.effort = Effort(recorded=True)
        conversation.given.add(finding.id)

    def confirmed(self, finding: Finding) -> None:
        self._following(finding)

    async def proof(self, as_is: bool, read_since_ns: int = 0) -> Proof:
        """With what it and its subagents have seen, here and in the workspace's other checkouts."""
        if self.is_job or not self.name:
            return Proof(as_is, read_since_ns, is_job=self.is_job)
        memory, here = self.hooks.memory, self.call.place.root
        own = memory.get(self.name).seen
        everyone = [(own, True), *((memory.get(n).seen, done) for n, done in own.subagents.items())]
        roots = {root for seen, _ in everyone for root in seen.files} - {here}
        copies = [here, *[root for root in roots if await self._is_of_this_workspace(root)]]

        def readers(path: str) -> list[Reader]:
            return [
                Reader(file, reported, root != here)
                for seen, reported in everyone
                for root in copies
                if (file := seen.file(root, path))
            ]

        return Proof(as_is, own.began_ns or read_since_ns, readers)

    async def _is_of_this_workspace(self, root: str) -> bool:
        with contextlib.suppress(Refusal):
            site = await self.hooks.registry.site(root)
            return site is not None and site.workspace == self.call.checkout.workspace.id
        return False

    def _following(self, finding: Finding) -> Conversation:
        conversation = self.hooks.memory.get(self.name)
        conversation.in_checkout(self.call.place.root).heard(finding.id)
        self.hooks.memory.changed(self.name, conversation)
        return conversation


async def locate(daemon: Daemon, request: Request, paths: Sequence[str] = ()) -> Call:
    """`paths` are the files that the request names, as typed."""
    return (await join(daemon, request, paths)).call


async def join(daemon: Daemon, request: Request, paths: Sequence[str] = ()) -> Joined:
    """As `locate`, for a handler that gives findings or takes proof of reading."""
    caller: pb.Caller | None = getattr(request, "caller", None)
    if caller is None or not caller.folder:
        return Joined(await daemon.registry.about(request.cwd, paths, explicit=False), daemon.hooks)
    daemon.parser.warm()  # An agent is at work, and its first record should not wait for a worker.
    known = Caller(caller.adapter, caller.call_id, caller.mark, [*caller.roots, caller.folder])
    announced = await daemon.hooks.announcement_of(known)
    # With `cwd` in its arguments, a call means the same whoever made it.
    if announced and not announced.cwd and not os.path.isabs(request.cwd):
        raise Refusal(
            Code.INVALID_ARGUMENT,
            "Agents in two folders made this same call at once. Repeat it with yours as `cwd`.",
        )
    own = announced.cwd if announced else ""
    if request.cwd:
        base = "/" if os.path.isabs(request.cwd) else own or await _folder(daemon, caller, ())
        cwd = os.path.abspath(os.path.join(base, request.cwd))
    else:
        cwd = (
            own if own and await daemon.registry.site(own) else await _folder(daemon, caller, paths)
        )
    call = await daemon.registry.about(cwd, paths, explicit=bool(request.cwd))
    name = announced.conversation if announced else caller.adapter if caller.alone else ""
    return Joined(
        call, daemon.hooks, name if call.checkout.entry.mode == "on" else "", caller.alone
    )


async def _folder(daemon: Daemon, caller: pb.Caller, paths: Sequence[str]) -> str:
    """The client's root that is a checkout, or else the adapter's folder."""
    if not caller.roots:
        return caller.folder
    sites = {
        folder: await daemon.registry.site(folder) for folder in (*caller.roots, caller.folder)
    }
    roots = {site.place.root: f for f in caller.roots if (site := sites[f])}
    own = sites[caller.folder]
    if not roots or (own and own.place.root in roots):
        return caller.folder
    absolute = [os.path.dirname(path) for path in paths[:1] if os.path.isabs(path)]
    if len(roots) > 1 and not (absolute and await daemon.registry.site(absolute[0])):
        named = " and ".join(quoted(root, 300) for root in list(roots)[:4])
        raise Refusal(Code.INVALID_ARGUMENT, f"{named} are open. Give the one you mean as `cwd`.")
    return next(iter(roots.values()))
