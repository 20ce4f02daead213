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


class Announcement(NamedTuple):
    """A hook's word that a conversation is about to make a call from `cwd`."""

    conversation: str
    cwd: str
    call_id: str
    mark: str
    at: float


class Announcements:
    """Those whose calls have not come yet."""

    def __init__(self) -> None:
        self._waiting: deque[Announcement] = deque(maxlen=_MOST_WAITING)
        self._served: dict[str, set[str]] = {}
        """The conversations that each adapter is known to serve."""
        self._tasks: deque[Request] = deque(maxlen=_MOST_TASKS)

    def note(self, request: Request) -> Request:
        """Gives the request back, with its task if it is a subagent's start."""
        name = request.conversation
        if request.event == "call":
            sent = min(time.time(), request.expires)
            self._waiting.append(
                Announcement(name, request.cwd, request.call_id, request.mark, sent)
            )
        elif request.event == "prompt":
            self._drop([waiting for waiting in self._waiting if waiting.conversation == name])
            # A call that was denied starts no subagent.
            for task in [task for task in self._tasks if task.conversation == name]:
                self._tasks.remove(task)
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
        """As they were sent, for the next daemon."""
        return [
            Request("call", a.cwd, a.conversation, call_id=a.call_id, mark=a.mark, expires=a.at)
            for a in self._waiting
            if a.conversation and time.time() - a.at < _WAIT_SECONDS
        ]

    def take(self, caller: Caller) -> Announcement | None:
        """The announcement of this call. If several match, what they differ in is left empty."""
        if not self._waiting:
            return None
        matches = [a for a in self._waiting if a.call_id and a.call_id == caller.call_id]
        matches = matches or self._with_same_arguments(caller)
        if not matches:
            return None
        last = matches[-1]
        self._drop([last])
        rivals = [a for a in matches if (a.conversation, a.cwd) != (last.conversation, last.cwd)]
        if rivals:
            # Which of them came cannot be told, so those that are left are in the same doubt.
            folder = "" if any(rival.cwd != last.cwd for rival in rivals) else last.cwd
            last = last._replace(conversation="", cwd=folder)
            self._drop(matches[:-1])
            self._waiting.extend(last._replace(at=time.time()) for _ in matches[:-1])
        if len(self._served) > _MOST_ADAPTERS:
            self._served.clear()
        self._served.setdefault(caller.adapter, set()).update(filter(None, [last.conversation]))
        return last

    def _with_same_arguments(self, caller: Caller) -> list[Announcement]:
        """Another client may have announced the same arguments, and a denied call leaves its own.

        So this adapter's conversations and folders go first, and then what was announced just now.
        """
        now, served = time.time(), self._served.get(caller.adapter, ())
        alike = [
            a
            for a in self._waiting
            if a.mark == caller.mark
            and not (a.call_id and caller.call_id)
            # One that was in doubt belongs to a call that was already on its way.
            and now - a.at < (_WAIT_SECONDS if a.conversation else _JUST_NOW_SECONDS)
        ]
        ours = [
            a
            for a in alike
            if a.conversation in served or any(a.cwd and _nested(a.cwd, f) for f in caller.folders)
        ] or alike
        return [a for a in ours if now - a.at < _JUST_NOW_SECONDS] or ours

    def _drop(self, announcements: Sequence[Announcement]) -> None:
        for announcement in announcements:
            self._waiting.remove(announcement)


def _nested(one: str, other: str) -> bool:
    outer, inner = sorted((one.rstrip("/") + "/", other.rstrip("/") + "/"), key=len)
    return inner.startswith(outer)
