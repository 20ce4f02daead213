"""The hook socket's protocol: one `Request` as a JSON line, answered by one `Reply`.

A request is never stored or logged, except that a hook that finds no daemon appends a `start`,
`compact`, `call` or `stop` to `home.MISSED_HOOKS`.
"""

import math
from typing import Literal

import msgspec


class Request(msgspec.Struct, frozen=True):
    """One event of a conversation, in the same form from every client."""

    event: Literal[
        "start", "compact", "prompt", "read", "edit", "shell", "call", "result", "delegate", "stop"
    ]
    """`call` comes before one of learnd's own tools runs. `delegate` comes before a subagent's
    `start`, from its parent, and `stop` when the subagent reports back."""
    cwd: str
    conversation: str = ""
    """The same for every hook of one conversation, whichever client's settings it came from.
    A subagent's is `PARENT/ID`."""
    paths: tuple[str, ...] = ()
    """The files of a read or an edit, absolute or from `cwd`."""
    lines: tuple[int, int] | None = None
    """For a read of one file: the first and last line that were shown, if not all were.
    For a shell command, (0, 0) says that the client cut its output: no line counts as seen."""
    call_id: str = ""
    """For a `call` or `result`: the client's id for the tool call, if it has one."""
    mark: str = ""
    """For a `call` or `result`: `learnd_proto.calls.mark` of the tool and its arguments.
    For a `delegate` or a subagent's `start`: the kind of subagent."""
    text: str = ""
    """By event: the prompt, a subagent's task, what an edit wrote, or the shell command. For
    `compact`, a mark, if a client reports one compaction many times."""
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
