"""Tells which conversation made a tool call, and which task a subagent was given.

One MCP adapter serves a conversation and all its subagents, and stays in the folder where it was
started. A hook knows better, and runs just before each of learnd's tools. It announces the call,
and the call is matched to that by the client's id for it, or else by its arguments.

A subagent's start does not say its task. The parent's call that makes it does, just before.
"""

import time
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from learnd_daemon.conversations.request import Request

# A call may wait for the user's approval, and one that is denied never comes.
_WAIT_SECONDS = 900
_JUST_NOW_SECONDS = 5
_MOST_WAITING = 512
_MOST_ADAPTERS = 256
_MOST_TASKS = 32


class Caller(NamedTuple):
    """What the adapter knows of a call."""

    adapter: str
    call_id: str
    mark: str
    folders: Sequence[str]
    """The client's roots, and the adapter's own folder."""


class Announcements:
    """The `call` events whose calls have not come yet. Each one's `expires` is when it was sent."""

    def __init__(self) -> None:
        self._waiting: deque[Request] = deque(maxlen=_MOST_WAITING)
        self._served: dict[str, set[str]] = {}
        """The conversations that each adapter is known to serve."""
        self._tasks: deque[Request] = deque(maxlen=_MOST_TASKS)

    def note(self, request: Request) -> Request:
        """Gives the request back, with its task if it is a subagent's start."""
        name = request.conversation
        if request.event == "call":
            self._waiting.append(replace(request, expires=min(time.time(), request.expires)))
        elif request.event == "prompt":
            # A call that was denied never comes, and starts no subagent.
            for queue in (self._waiting, self._tasks):
                for denied in [each for each in queue if each.conversation == name]:
                    queue.remove(denied)
        elif request.event == "delegate":
            self._tasks.append(request)
        elif request.event == "start" and request.is_subagent:
            return replace(request, text=self._take_task(request))
        return request

    def _take_task(self, start: Request) -> str:
        """Only their session and kind link the two, so those of one kind are taken in order."""
        session = start.conversation.partition("/")[0]
        for task in self._tasks:
            if task.conversation.partition("/")[0] == session and task.mark in ("", start.mark):
                self._tasks.remove(task)
                return task.text
        return ""

    def waiting(self) -> list[Request]:
        """For the next daemon."""
        return [a for a in self._waiting if a.conversation and _age(a) < _WAIT_SECONDS]

    def take(self, caller: Caller) -> Request | None:
        """The announcement of this call. If several match, what they differ in is left empty."""
        matches = [a for a in self._waiting if a.call_id and a.call_id == caller.call_id]
        matches = matches or self._with_same_arguments(caller)
        if not matches:
            return None
        *others, last = matches
        self._waiting.remove(last)
        if any((a.conversation, a.cwd) != (last.conversation, last.cwd) for a in others):
            # Which of them came cannot be told, so those that are left are in the same doubt.
            folder = last.cwd if all(a.cwd == last.cwd for a in others) else ""
            last = replace(last, conversation="", cwd=folder, expires=time.time())
            for other in others:
                self._waiting.remove(other)
                self._waiting.append(last)
        if len(self._served) > _MOST_ADAPTERS:
            self._served.clear()
        self._served.setdefault(caller.adapter, set()).update(filter(None, [last.conversation]))
        return last

    def _with_same_arguments(self, caller: Caller) -> list[Request]:
        """Another client may have announced the same arguments, and a denied call leaves its own.

        So this adapter's conversations and folders go first, and then what was announced just now.
        """
        served = self._served.get(caller.adapter, ())
        alike = [
            a
            for a in self._waiting
            if a.mark == caller.mark
            and not (a.call_id and caller.call_id)
            # One that was in doubt belongs to a call that was already on its way.
            and _age(a) < (_WAIT_SECONDS if a.conversation else _JUST_NOW_SECONDS)
        ]
        ours = [
            a
            for a in alike
            if a.conversation in served or any(a.cwd and _nested(a.cwd, f) for f in caller.folders)
        ] or alike
        return [a for a in ours if _age(a) < _JUST_NOW_SECONDS] or ours


def _age(announcement: Request) -> float:
    return time.time() - announcement.expires


def _nested(one: str, other: str) -> bool:
    outer, inner = sorted((one.rstrip("/") + "/", other.rstrip("/") + "/"), key=len)
    return inner.startswith(outer)
