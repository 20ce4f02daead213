"""Leads a request to its checkout, and to the conversation that made it.

For a tool call the checkout is that of its `cwd`, or else of its absolute paths, or else of its
conversation, the client's roots or the adapter's folder, in that order.
"""

import contextlib
import os
from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple, Protocol

from learnd_daemon.api.daemon import Daemon
from learnd_daemon.conversations.announcements import Caller
from learnd_daemon.conversations.listener import Hooks
from learnd_daemon.conversations.memory import Conversation
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.sightings import Seen
from learnd_daemon.model.text import quoted
from learnd_daemon.workspaces.checkout import Call
from learnd_daemon.writes.proof import Proof
from learnd_proto.v1 import learnd_pb2 as pb


class Request(Protocol):
    """Any request about a checkout. Those that a tool can make also have a `caller`."""

    cwd: str


class Joined(NamedTuple):
    """A call, with what its conversation knows. Without hooks, that is nothing."""

    call: Call
    hooks: Hooks
    name: str = ""

    @property
    def given(self) -> Container[str]:
        """The ids of the findings that are in the conversation's context."""
        return self.hooks.memory.get(self.name).given if self.name else ()

    def gave(self, findings: Iterable[Finding]) -> None:
        """Note that the reply gives these in full."""
        for finding in findings if self.name else ():
            self._changing().give(self.call.place.root, finding)

    def recorded(self, finding: Finding) -> None:
        self._changing().record()
        self.gave([finding])

    def confirmed(self, finding: Finding) -> None:
        self._changing().follow(self.call.place.root, finding)

    async def proof(self, as_is: bool, read_since_ns: int = 0) -> Proof:
        """With what it has seen: its own reading first, then its subagents', then other copies."""
        here, witness = self.call.place.root, self.hooks.witness
        conversations = self.hooks.memory.with_subagents(self.name)
        visited = [pair for each in conversations for pair in each.checkouts.items()]
        roots = {root for root, _ in visited} - {here}
        siblings = {root for root in roots if await self._is_of_this_workspace(root)}
        places = [("", dealings) for root, dealings in visited if root == here]
        places += [(root, dealings) for root, dealings in visited if root in siblings]

        def seen(path: str) -> Seen | None:
            for other, dealings in places:
                if found := witness.seen(dealings, path):
                    return found._replace(other_checkout=other)
            return None

        return Proof(as_is, read_since_ns, seen, witness.text)

    async def _is_of_this_workspace(self, root: str) -> bool:
        with contextlib.suppress(Refusal):
            site = await self.hooks.registry.site(root)
            return site is not None and site.workspace == self.call.checkout.workspace.id
        return False

    def _changing(self) -> Conversation:
        conversation = self.hooks.memory.get(self.name)
        conversation.in_checkout(self.call.place.root)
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
    if not name or call.checkout.entry.mode != "on":
        return Joined(call, daemon.hooks)
    return Joined(call, daemon.hooks, name)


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
