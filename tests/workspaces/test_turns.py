"""Writes to a workspace take turns, even if a caller gives up halfway."""

import asyncio
import threading

from learnd_daemon.store.database import Database
from learnd_daemon.store.schema import SCHEMA
from learnd_daemon.workspaces.workspace import Workspace
from tests.team.hubs import record


def test_the_next_turn_sees_the_write_of_a_caller_that_gave_up(tmp_path):
    made, disk_answers = record("ana", "Kept all the same"), threading.Event()

    async def check(database):
        workspace, storing = Workspace("shop", database), asyncio.Event()
        await workspace.load()

        async def write():
            async with workspace.turn():
                storing.set()
                await workspace.store([made], None)

        async def look():
            async with workspace.turn():
                return list(workspace.ledger.by_id)

        slow_disk = asyncio.create_task(database.run(lambda _: disk_answers.wait(30)))
        writing = asyncio.create_task(write())
        await storing.wait()
        writing.cancel()
        await asyncio.wait([writing])
        assert workspace.is_in_use
        looking = asyncio.create_task(look())
        disk_answers.set()
        assert await looking == [made.finding]
        await slow_disk
        await database.close()

    asyncio.run(check(Database(str(tmp_path / "learnd.db"), SCHEMA)))
