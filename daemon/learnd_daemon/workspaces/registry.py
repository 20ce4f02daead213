"""Leads each call's folder to its checkout and workspace, and opens and closes them.

A registration is read, changed and saved under one lock, so no change undoes another.
"""

import asyncio
import secrets
import time
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import NamedTuple

import structlog

from learnd_daemon.config import Config
from learnd_daemon.evidence.discovery import Discovery
from learnd_daemon.evidence.locate import Place, absolute
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.text import quoted
from learnd_daemon.store import checkouts as stored
from learnd_daemon.store import workspaces as stored_workspaces
from learnd_daemon.store.checkouts import Registration
from learnd_daemon.store.database import Database
from learnd_daemon.symbols.parser import SymbolParser
from learnd_daemon.workspaces import joining
from learnd_daemon.workspaces.checkout import Call, Checkout, is_there
from learnd_daemon.workspaces.finder import Finder
from learnd_daemon.workspaces.workspace import Workspace

log = structlog.get_logger()

MODES = ("on", "no-hooks", "off")
# A folder that is gone may only be moved or unmounted, so its mode is kept this long.
_FORGET_AFTER = 90 * 24 * 3600
_SAVE_USE_AFTER = 60
_JOIN_PATIENCE = 10
_NOT_REGISTERED = "learnd does not know this checkout. Run `learnd checkout add` in it."

is_passive_call = ContextVar("is_passive_call", default=False)
"""Whether the call that is being served must register no checkout."""


class Site(NamedTuple):
    """What a hook needs to know of a checkout, which need not be registered."""

    place: Place
    mode: str
    has_findings: bool
    """Whether its workspace has any event."""
    workspace: str
    """Empty if it has none yet."""


class Registry:
    """The registered checkouts, the open ones among them, and the loaded workspaces."""

    def __init__(self, database: Database, parser: SymbolParser, config: Config) -> None:
        self.open: dict[str, Checkout] = {}
        """By identity."""
        self.preparers: list[Callable[[Workspace], None]] = []
        """Run on each workspace once it has loaded, before anyone uses it."""
        self._database = database
        self._parser = parser
        self._config = config
        self._finder = Finder(self.entries)
        self._entries: dict[str, Registration] | None = None
        self._workspaces: dict[str, asyncio.Task[Workspace]] = {}
        self._closing: dict[asyncio.Task[None], str] = {}
        """With the workspace of the checkout that each will close."""
        self._changing = asyncio.Lock()

    @property
    def loaded(self) -> list[Workspace]:
        tasks = self._workspaces.values()
        return [t.result() for t in tasks if t.done() and not t.cancelled() and not t.exception()]

    async def call(self, cwd: str) -> Call:
        """The checkout around `cwd`. A git or jj checkout registers on first use."""
        return await self._call(await self._finder.around(cwd))

    async def about(self, cwd: str, typed: Sequence[str], explicit: bool = False) -> Call:
        """The checkout that the absolute paths among `typed` lie in, or else the one around `cwd`.

        An `explicit` cwd is one that the caller chose. If it is in a checkout, that one wins.
        """
        if not any(map(absolute, typed)):
            return await self.call(cwd)
        near = await self._finder.maybe_around(cwd)
        if near and explicit:
            return await self._call(near)
        # Beside a relative path, a file of another project is only a library being read.
        paths_decide = near is None or all(map(absolute, typed))
        root = near.place.root if near else ""
        for other in await self._finder.holding(typed, root, strict=paths_decide):
            if paths_decide or (near and await self._share_a_workspace(near, other)):
                return await self._call(other)
        return await (self._call(near) if near else self.call(cwd))

    async def site(self, folder: str) -> Site | None:
        """None outside a checkout. It registers and opens nothing."""
        found = await self._finder.maybe_around(folder)
        if found is None:
            return None
        if (checkout := self.open.get(found.identity)) and _describes(checkout.entry, found):
            has_findings = bool(checkout.ledger.findings)
            return Site(found.place, checkout.entry.mode, has_findings, checkout.workspace.id)
        entry, workspace = (await self.entries()).get(found.identity), await self._known(found)
        events = await self._database.run(stored_workspaces.bodies, workspace, 0, 1)
        return Site(found.place, entry.mode if entry else "on", bool(events), workspace)

    async def add(self, cwd: str, mode: str = "") -> Registration:
        """Register the folder, even outside git. An empty `mode` leaves the mode as it is."""
        entry = await self._register(await self._finder.around(cwd, any_folder=True), mode)
        if entry.mode != "off":
            (await self._open(entry)).used_at = time.time()
        return entry

    async def join(self, cwd: str, other: str) -> None:
        """Merge the workspace of `cwd` into `other`: a workspace's id, or a folder in it."""
        if absolute(other):
            target = (await self._register(await self._finder.around(absolute(other)))).workspace
        else:
            target = await joining.named(self._database, other)
        entry = await self._register(await self._finder.around(cwd, any_folder=True))
        # A caller that gives up must not leave the registrations half moved.
        await asyncio.shield(self._join(entry.identity, target))

    async def join_hint(self, checkout: Checkout) -> str:
        """Advice to join a workspace that has findings and the same root commit, or ""."""
        return await checkout.part(joining.Relatives).hint(checkout, await self.entries())

    async def remove(self, cwd: str) -> Registration:
        found = await self._finder.around(cwd)
        entry = (await self.entries()).get(found.identity)
        if entry is None:
            raise Refusal(Code.NOT_FOUND, f"{quoted(cwd)} is not registered. Nothing was done.")
        await self._forget(entry)
        self._finder.forget()
        return entry

    async def entries(self) -> dict[str, Registration]:
        """Every registration by identity, those whose folder is gone included."""
        if self._entries is None:
            rows = await self._database.run(stored.everything)
            self._entries = self._entries or {entry.identity: entry for entry in rows}
        return self._entries

    async def workspace(self, id_: str) -> Workspace:
        """The workspace, loaded once however many ask."""
        if id_ not in self._workspaces:
            self._workspaces[id_] = asyncio.create_task(self._load(id_))
        task = self._workspaces[id_]
        try:
            return await asyncio.shield(task)
        except Exception:
            if self._workspaces.get(id_) is task:
                del self._workspaces[id_]
            raise

    async def reopen(self) -> None:
        """After a start: watch again what was in use."""
        entries = (await self.entries()).values()
        in_use = [e for e in entries if e.mode != "off" and not self._is_idle(e.used_at)]
        there = await asyncio.gather(*map(is_there, in_use))
        for entry, found in zip(in_use, there, strict=True):
            if found:
                await self._open(entry)

    async def tick(self) -> None:
        """Close the checkouts that are gone or idle. Called about once a second."""
        for identity, checkout in list(self.open.items()):
            idle = self._is_idle(checkout.used_at) and not checkout.index.listeners
            if idle or checkout.is_gone():
                self._close(identity)
            else:
                checkout.worker.tick()

    async def tidy(self) -> None:
        """Save what is kept in memory, and unload the workspaces that no checkout uses."""
        async with self._changing:
            for checkout in list(self.open.values()):
                if checkout.used_at - checkout.entry.used_at > _SAVE_USE_AFTER:
                    await self._save(checkout.entry._replace(used_at=int(checkout.used_at)))
            for workspace in self.loaded:
                await workspace.save_usage()
                if not workspace.is_in_use:
                    del self._workspaces[workspace.id]
        for entry in list((self._entries or {}).values()):
            if time.time() - entry.used_at > _FORGET_AFTER and await is_there(entry) is False:
                await self._forget(entry)

    async def close_all(self) -> None:
        """End the streams at once, and close each checkout when its calls have ended."""
        for identity in list(self.open):
            self._close(identity)
        await asyncio.gather(*self._closing)

    def _is_idle(self, used_at: float) -> bool:
        return time.time() - used_at > self._config.idle_hours * 3600

    async def _call(self, found: Discovery) -> Call:
        checkout = self.open.get(found.identity)
        if not (checkout and _describes(checkout.entry, found)):
            checkout = await self._open(await self._register(found))
        checkout.used_at = time.time()
        if caller := asyncio.current_task():
            checkout.callers.add(caller)
        return Call(checkout, found.place)

    async def _known(self, found: Discovery) -> str:
        """The workspace that `found` leads to, or "" if it would get a new one."""
        entry = (await self.entries()).get(found.identity)
        # A folder keeps its findings when it becomes a repository, or loses its git directory.
        if entry and not (entry.object_format and found.object_format):
            return entry.workspace
        return await self._database.run(stored.workspace_for, found.keys)

    async def _share_a_workspace(self, one: Discovery, other: Discovery) -> bool:
        if not set(one.keys).isdisjoint(other.keys):
            return True
        return await self._known(one) == await self._known(other) != ""

    async def _register(self, found: Discovery, mode: str = "") -> Registration:
        async with self._changing:
            old = (await self.entries()).get(found.identity)
            if old is None and is_passive_call.get():
                raise Refusal(Code.NOT_A_CHECKOUT, _NOT_REGISTERED)
            entry = Registration(
                identity=found.identity,
                root=found.place.root,
                workspace=await self._known(found) or secrets.token_hex(8),
                object_format=found.object_format,
                origin=found.origin,
                keys=found.keys,
                mode=mode or (old.mode if old else "on"),
                used_at=old.used_at if old else int(time.time()),
            )
            if entry != old:
                await self._save(entry)
                log.info("checkout_registered", root=entry.root, workspace=entry.workspace)
            return entry

    async def _save(self, entry: Registration) -> None:
        """Only under the lock, with `entry` made from the latest."""
        await self._database.run(stored.save, entry)
        (await self.entries())[entry.identity] = entry
        if checkout := self.open.get(entry.identity):
            moved = (checkout.entry.root, checkout.entry.workspace) != (entry.root, entry.workspace)
            if moved or entry.mode == "off":
                self._close(entry.identity)
            else:
                checkout.entry = entry

    async def _forget(self, entry: Registration) -> None:
        async with self._changing:
            await self._database.run(stored.remove, entry.identity)
            (await self.entries()).pop(entry.identity, None)
            self._close(entry.identity)

    async def _join(self, identity: str, target: str) -> None:
        async with self._changing:
            entries = await self.entries()
            source = entries[identity].workspace
            if source == target:
                return
            await joining.refuse_if_shared(self._database, source)
            moving = [entry for entry in entries.values() if entry.workspace == source]
            for entry in moving:
                self._close(entry.identity)
            draining = [task for task, workspace in self._closing.items() if workspace == source]
            if draining and (await asyncio.wait(draining, timeout=_JOIN_PATIENCE))[1]:
                raise Refusal(Code.UNAVAILABLE, "A call is still at work here. Try again.")
            by = entries[identity]._replace(workspace=target)
            await joining.merge(await self.workspace(source), await self.workspace(target), by)
            entries.update({e.identity: e._replace(workspace=target) for e in moving})
            del self._workspaces[source]
            log.info("workspace_joined", workspace=source, into=target)

    async def _open(self, entry: Registration) -> Checkout:
        while entry.mode != "off":
            # Loading can take seconds, so it is done outside the lock, and checked inside.
            workspace = await self.workspace(entry.workspace)
            async with self._changing:
                entries = await self.entries()
                if entry.identity not in entries and is_passive_call.get():
                    raise Refusal(Code.NOT_A_CHECKOUT, _NOT_REGISTERED)
                entry = entries.get(entry.identity, entry)
                still = entry.workspace == workspace.id and workspace in self.loaded
                if still and entry.mode != "off":
                    if entry.identity not in self.open:
                        self.open[entry.identity] = Checkout(
                            entry, workspace, self._parser, self._config.watch, self.open.values()
                        )
                    return self.open[entry.identity]
        raise Refusal(
            Code.NOT_A_CHECKOUT,
            f"learnd is switched off in {quoted(entry.root)}. Go on without it; the user can "
            "run `learnd checkout set on`.",
        )

    def _close(self, identity: str) -> None:
        if checkout := self.open.pop(identity, None):
            checkout.closed.set()
            log.info("checkout_closed", root=checkout.entry.root)
            closing = asyncio.create_task(checkout.close())
            self._closing[closing] = checkout.workspace.id
            closing.add_done_callback(self._closing.pop)

    async def _load(self, id_: str) -> Workspace:
        workspace = Workspace(id_, self._database)
        await workspace.load()
        for prepare in self.preparers:
            prepare(workspace)
        log.info("workspace_loaded", workspace=id_, findings=len(workspace.ledger.findings))
        return workspace


def _describes(entry: Registration, found: Discovery) -> bool:
    return entry.root == found.place.root and entry.keys == found.keys
