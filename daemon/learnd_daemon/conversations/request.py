"""The hook socket's protocol: one `Request` as a JSON line, answered by one `Reply`.

A request is never stored or logged, except that a hook that finds no daemon appends a `start`,
`compact`, `call` or `stop` to `home.MISSED_HOOKS`.
"""

import math
from typing import Literal

import msgspec

from learnd_daemon.model.seen import Replacement


class Request(msgspec.Struct, frozen=True):
    """One event of a conversation, in the same form from every client."""

    event: Literal[
        "start", "compact", "prompt", "read", "edit", "shell", "call", "delegate", "stop"
    ]
    """A search tool counts as `shell`. `call` comes before one of learnd's own tools runs.
    `delegate` comes from a parent before its subagent's `start`, and `stop` when that reports."""
    cwd: str
    conversation: str = ""
    """The same for every hook of one conversation, whichever client's settings it came from.
    A subagent's is `PARENT/ID`."""
    resumed: bool = False
    """For a `start` or `compact`: whether it goes on from an earlier context."""
    paths: tuple[str, ...] = ()
    """The files that a tool was given, absolute or from `cwd`."""
    output: str = ""
    """What a read or a command showed the model, cut as the client cut it."""
    lines: tuple[int, int] | None = None
    """For a read whose output the client does not pass on: the first and last line asked for."""
    replacements: tuple[Replacement, ...] = ()
    """For an edit: each old text, the new one, and whether it was to be replaced everywhere."""
    call_id: str = ""
    """For a `call`: the client's id for the tool call, if it has one."""
    mark: str = ""
    """For a `call`: `learnd_proto.calls.mark` of the tool and its arguments.
    For a `delegate` or a subagent's `start`: the kind of subagent."""
    text: str = ""
    """By event: the prompt, a subagent's task, an edit's patch or whole file, or the shell command.
    For `compact`, a mark, if a client reports one compaction many times."""
    deliver: bool = True
    """False if the client takes no context at this event. What is due waits for the next."""
    expires: float = math.inf
    """The Unix time at which the hook gives up. A later answer has not been given."""
    shows_message: bool = False
    """Whether the client can show the person a message at this event."""

    @property
    def is_subagent(self) -> bool:
        return "/" in self.conversation


class Reply(msgspec.Struct, frozen=True):
    """What the hook is to do."""

    context: str = ""
    """For the model."""
    message: str = ""
    """For the person."""
    upkeep: bool = False
    """Whether to launch `learnd upkeep run`. The hook does, since it has the user's environment."""
