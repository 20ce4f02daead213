"""Answers the hook socket, one event of a conversation at a time, and joins tool calls to them.

Two hooks that fire for one event therefore never give the same finding, and an answer that comes
too late for its hook is not counted as given.
"""

import asyncio
import contextlib
import time
import traceback
from pathlib import Path
from weakref import WeakValueDictionary

import msgspec
import structlog

from learnd_daemon.conversations import reads, reminder, tasks
from learnd_daemon.conversations.announcements import Announcements, Caller
from learnd_daemon.conversations.answer import Answer
from learnd_daemon.conversations.memory import Memory
from learnd_daemon.conversations.request import Reply, Request
from learnd_daemon.model.errors import Refusal
from learnd_daemon.semantic.meanings import Meanings
from learnd_daemon.upkeep.service import Opening, Upkeep
from learnd_daemon.workspaces.checkout import Checkout
from learnd_daemon.workspaces.registry import Registry
from learnd_proto.home import MISSED_HOOKS

log = structlog.get_logger()

_READ_SECONDS = 5
_MOST_MISSED = 100
# For the hook to wake up and print.
_MARGIN_SECONDS = 0.01


class Hooks:
    """The daemon's end of every agent client's hooks."""

    def __init__(
        self,
        home: str,
        registry: Registry,
        meanings: Meanings | None,
        upkeep: Upkeep,
        remind: bool,
    ) -> None:
        self.registry = registry
        self.memory = Memory(home)
        self._reads = reads.ReadTracker(registry, self.memory)
        self._meanings = meanings
        self._upkeep = upkeep
        self._remind = remind
        self._announcements = Announcements()
        self._missed_path = Path(home, MISSED_HOOKS)
        self._missed: dict[str, list[Request]] = {}
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer):
            try:
                async with asyncio.timeout(_READ_SECONDS):
                    request = msgspec.json.decode(await reader.readline(), type=Request)
            except (OSError, ValueError, msgspec.MsgspecError):
                return
            try:
                reply = await self._take(request)
            except Refusal:  # A checkout that cannot be read just now. What is due stays due.
                reply = Reply()
            except Exception as error:
                # Without its message, which could quote a prompt.
                where = "".join(traceback.format_tb(error.__traceback__))
                log.error("hook_failed", error=type(error).__name__, traceback=where)
                return
            writer.write(msgspec.json.encode(reply) + b"\n")

    async def announcement_of(self, caller: Caller) -> Request | None:
        """Once the conversation's earlier events, such as the reads before a record, are noted."""
        self._load_missed()
        found = self._announcements.take(caller)
        if found and found.conversation:
            async with self._turn(found.conversation):
                await self._catch_up(found.conversation)
        return found

    def close(self) -> None:
        """A call that waits for the user's approval may come after a restart."""
        self.memory.save()
        if waiting := self._announcements.waiting():
            with contextlib.suppress(OSError), self._missed_path.open("ab") as missed:
                missed.write(msgspec.json.Encoder().encode_lines(waiting))

    def _turn(self, conversation: str) -> asyncio.Lock:
        return self._locks.setdefault(conversation, asyncio.Lock())

    async def _take(self, request: Request) -> Reply:
        self._load_missed()
        request = self._announcements.note(request)
        if request.event in ("call", "delegate"):
            return Reply()
        async with self._turn(request.conversation):
            await self._catch_up(request.conversation)
            return await self._answer(request)

    def _load_missed(self) -> None:
        """Take up the events from before this daemon listened."""
        with contextlib.suppress(OSError):
            lines = self._missed_path.read_bytes().splitlines()
            self._missed_path.unlink()
            for line in lines[-_MOST_MISSED:]:
                with contextlib.suppress(msgspec.MsgspecError):
                    request = msgspec.json.decode(line, type=Request)
                    self._announcements.note(request)
                    silent = msgspec.structs.replace(request, deliver=False)
                    self._missed.setdefault(request.conversation, []).append(silent)

    async def _catch_up(self, conversation: str) -> None:
        for missed in self._missed.pop(conversation, []):
            await self._answer(missed)

    async def _answer(self, request: Request) -> Reply:
        conversation = self.memory.get(request.conversation)
        try:
            places = await self._reads.note(request, conversation)
            await reminder.note(request, conversation, places)
            await tasks.note(self._meanings, request, conversation, places)
            answer = Answer(request.conversation, conversation, self._remind)
            context = await answer.compose(places) if request.deliver else ""
            here = next((place.checkout for place in places if place.is_here), None)
            message, launch = await self._opening(request, here)
            if _seconds_left(request) < 0:
                return Reply()
            answer.arrived()
            if here and message:
                self._upkeep.told(here)
            return Reply(context, message, launch)
        finally:
            self.memory.changed(request.conversation, conversation)

    async def _opening(self, request: Request, here: Checkout | None) -> Opening:
        """At a prompt too, since a daemon that had to be started has missed the start."""
        seconds = min(_seconds_left(request) / 2, _READ_SECONDS)
        opens = request.event in ("start", "prompt") and not request.is_subagent
        if here and opens and seconds > 0:
            # The agent's findings must not come too late for the sake of this.
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    message, launch = await self._upkeep.opening(here)
                    return Opening(message if request.shows_message else "", launch)
        return Opening("", False)


def _seconds_left(request: Request) -> float:
    return request.expires - _MARGIN_SECONDS - time.time()
