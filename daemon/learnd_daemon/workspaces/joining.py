"""Joins two workspaces, such as a fork's and its upstream's, and tells where that would help."""

import asyncio
import contextlib
from collections.abc import Mapping

from learnd_daemon.evidence import git, repository
from learnd_daemon.model import events
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.text import quoted
from learnd_daemon.store import checkouts as stored
from learnd_daemon.store import teams
from learnd_daemon.store.checkouts import Registration
from learnd_daemon.store.database import Database
from learnd_daemon.workspaces.checkout import Checkout
from learnd_daemon.workspaces.workspace import Workspace


async def named(database: Database, prefix: str) -> str:
    """The workspace whose id starts with `prefix`."""
    ids = await database.run(stored.workspaces)
    found = [id_ for id_ in ids if id_.startswith(prefix.strip().lower())]
    if len(found) != 1:
        raise Refusal(
            Code.NOT_FOUND,
            f"{quoted(prefix)} is neither an absolute path nor the id of one workspace. "
            "`learnd checkout list` shows both.",
        )
    return found[0]


async def refuse_if_shared(database: Database, workspace: str) -> None:
    if await database.run(teams.membership, workspace):
        raise Refusal(
            Code.INVALID_ARGUMENT,
            "This checkout's workspace is shared with a team. Join the other checkout to this one "
            "instead, or run `learnd team leave` first.",
        )


async def merge(source: Workspace, target: Workspace, by: Registration) -> None:
    """Move everything of `source`, which nobody writes to any more, into `target`.

    The source is given up only once all is copied, so a crash loses nothing. `by` is the
    checkout that asks.
    """
    async for bodies in source.pages():
        await target.import_events(list(map(events.decode, bodies)), by)
    await target.note_lapses(source.ledger.lapses)
    await target.database.run(stored.move, source.id, target.id)
    # The source may have had the text of a finding that the target has retracted.
    await target.database.scrub()


class Relatives:
    """The checkouts whose repository began with the same commit as one checkout's, as forks do."""

    def __init__(self) -> None:
        self._root_commit = ""
        self._related: dict[str, bool] = {}
        """By identity."""

    async def hint(self, checkout: Checkout, entries: Mapping[str, Registration]) -> str:
        """Advice to join a relative's workspace, or ""."""
        own, run = checkout.entry, checkout.workspace.database.run
        others = [e for e in entries.values() if e.workspace != own.workspace and e.object_format]
        if not (own.object_format and others):
            return ""
        # A repository that is too slow to ask gives no hint, and fails no call.
        with contextlib.suppress(Refusal):
            self._root_commit = self._root_commit or await repository.root_commit(own.root)
            unasked = [other for other in others if other.identity not in self._related]
            await asyncio.gather(*map(self._ask, unasked if self._root_commit else ()))
        for other in (other for other in others if self._related.get(other.identity)):
            # Spares the upstream the advice to join a fork that has next to nothing.
            if await run(stored.knows_as_much, other.workspace, own.workspace):
                return (
                    f"{quoted(other.root, 400)} has the same root commit, and findings in "
                    "another workspace. If it is the same project, the user can share them: "
                    f"`learnd checkout join {other.workspace}`."
                )
        return ""

    async def _ask(self, other: Registration) -> None:
        # Looking one object up is quick, whereas a walk to the root of a long history is not.
        self._related[other.identity] = False
        if await git.git(other.root, "cat-file", "-e", self._root_commit) is not None:
            self._related[other.identity] = True
