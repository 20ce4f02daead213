"""Holds conversations with an agent, under a deadline and a count of calls.

Only one client can cap its own cost, so both limits are enforced here, from what it prints.
"""

import contextlib
import os
import re
import signal
import time
from collections import deque
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from subprocess import Popen
from tempfile import TemporaryDirectory
from typing import NamedTuple

from learnd import Client, Refusal
from learnd.jobs import journal, process
from learnd.jobs.agents import Agent, Terms
from learnd.jobs.events import Activity
from learnd.setup.launcher import Launcher

CALLS = 200
"""Tool calls in one conversation, of any kind. A full piece takes about 70."""
CONVERSATION_MINUTES = 20
# Some clients retry a failing request for an hour, or for ever.
_ERRORS_IN_A_ROW = 5
# A client may start on its prompt while learnd's server is still starting.
_TOOLS_PATIENCE_SECONDS = 20
_QUOTED_CHARS = 300
_NO_LOGIN = re.compile(
    r"\b401\b|unauthori[sz]ed|authenticat|auth ?(?:method|error)|\b(?:log|sign)(?:ged|ed)? ?in\b"
    r"|api[ _-]?key|default credentials",
    re.IGNORECASE,
)
_RATE_LIMIT = re.compile(
    r"\b429\b|(?:rate|usage|hit your)[ _-]?(?:\w+ )?limit|quota|too many requests|exhausted|credit",
    re.IGNORECASE,
)
# Gemini CLI exits with 41 when it has no login, and with the low byte of an HTTP status.
_NO_LOGIN_EXITS = (41, 401 % 256)


class End(StrEnum):
    """How a conversation, or a whole job, ended."""

    DONE = "done"
    INTERRUPTED = "interrupted"
    OUT_OF_TIME = "out_of_time"
    RUNAWAY = "runaway"
    """One conversation went past its own limit of calls or minutes."""
    NO_LOGIN = "no_login"
    NO_TOOLS = "no_tools"
    """The client did not offer learnd's tools to its model."""
    RATE_LIMIT = "rate_limit"
    FAILED = "failed"
    NOTHING_DONE = "nothing_done"
    """Of a job only: the agent answered, and did none of the work."""


class Ending(NamedTuple):
    """How something ended, and for any way but `DONE` the cause and the next step."""

    end: End
    message: str = ""


class Runner:
    """Starts the conversations of one job, in the checkout whose root is `client.cwd`.

    Several threads may each hold one.
    """

    def __init__(self, client: Client, agent: Agent, model: str | None, minutes: float) -> None:
        self.client = client
        self.agent = agent
        self.interrupted = False
        self.is_proven = False
        """Whether a model has answered, and had learnd's tools."""
        self.deadline = time.monotonic() + minutes * 60
        self.activities: list[Activity] = []
        """Of every conversation so far."""
        self._model = model
        self._minutes = minutes

    def must_stop(self) -> Ending | None:
        """Why no conversation may start or go on, if that is so."""
        if self.interrupted:
            return Ending(End.INTERRUPTED, "Interrupted. Nothing is lost: run it again to go on.")
        if time.monotonic() >= self.deadline:
            message = f"Stopped at the time limit, {self._minutes:.3g} min. Run it again to go on."
            return Ending(End.OUT_OF_TIME, message)
        return None

    def converse(self, prompt: str) -> tuple[Ending, Activity]:
        self.activities.append(activity := Activity())
        # Not in /tmp: clients take settings from the folders above the one they start in.
        home = self.client.home
        try:
            with TemporaryDirectory(prefix="job-", dir=home, ignore_cleanup_errors=True) as scratch:
                log = Path(scratch, ".journal")
                ending = self.must_stop() or self._hold(prompt, activity, log)
                activity.recorded_ids = journal.recorded_ids(log)
        except (OSError, Refusal) as error:
            ending = Ending(End.FAILED, f"{self.agent.title} cannot be started: {error}")
        return ending, activity

    def _hold(self, prompt: str, activity: Activity, log: Path) -> Ending:
        root, launcher = self.client.cwd, Launcher(Launcher.current().program, self.client.home)
        tools = ",".join(self.agent.tools)
        server = {
            "command": launcher.program,
            "args": ["-C", root, "mcp", "--tools", tools, "--max-calls", str(CALLS)],
            "env": launcher.env | {journal.VARIABLE: str(log)},
        }
        command = self.agent.command(Terms(root, log.parent, server))
        arguments = [self.agent.program or self.agent.name, *command.arguments]
        if self._model:
            arguments.append(f"--model={self._model}")
        # Clients run `git status`, which would otherwise rewrite the index.
        env = {**os.environ, **command.env, "GIT_OPTIONAL_LOCKS": "0", "PWD": str(command.folder)}
        with process.started(arguments, command.folder, env, command.preface + prompt) as client:
            return self._follow(client, activity, log)

    def _follow(self, client: Popen[bytes], activity: Activity, log: Path) -> Ending:
        last_lines: deque[str] = deque(maxlen=3)
        began = idle_at = time.monotonic()
        for lines in process.lines(client):
            for line in lines:
                self.agent.read_line(activity, line)
            last_lines += (line for line in lines if not line.startswith(("{", " ", "}")))
            if not activity.calls:
                idle_at = time.monotonic()
            elif log.exists():
                self.is_proven = True
            elif time.monotonic() - idle_at > _TOOLS_PATIENCE_SECONDS:
                return self._no_tools()
            if activity.lacks_tools:
                return self._no_tools()
            if ending := self.must_stop() or self._past_a_limit(activity, began):
                # Time that ran out while the client was retrying is not the cause to report.
                is_retrying = activity.error and ending.end is not End.INTERRUPTED
                return self._failure(activity.error) if is_retrying else ending
        if client.returncode or activity.error:
            said = activity.error or " ".join(last_lines) or f"exit code {client.returncode}"
            return self._failure(said, client.returncode)
        return Ending(End.DONE) if log.exists() else self._no_tools()

    def _no_tools(self) -> Ending:
        return Ending(
            End.NO_TOOLS,
            f"{self.agent.title} did not get learnd's tools, so it could record nothing. Run "
            "`learnd doctor`, and check that its settings allow the MCP server `learnd`.",
        )

    def _past_a_limit(self, activity: Activity, began: float) -> Ending | None:
        if activity.errors_in_a_row >= _ERRORS_IN_A_ROW:
            return self._failure(activity.error)
        if len(activity.calls) > CALLS:
            limit = f"{CALLS} tool calls"
        elif time.monotonic() - began > CONVERSATION_MINUTES * 60:
            limit = f"{CONVERSATION_MINUTES} minutes"
        else:
            return None
        return Ending(
            End.RUNAWAY,
            f"{self.agent.title} was stopped after {limit} in one conversation. "
            "Run it again to go on, perhaps with another --model.",
        )

    def _failure(self, said: str, exit_code: int = 0) -> Ending:
        title, quote = self.agent.title, quoted(said)
        if "enterprise MCP config" in said:
            return Ending(
                End.NO_TOOLS,
                f"Your organisation's managed settings let {title} use only the MCP servers that "
                "they list. Choose another --agent, or have learnd listed and use its MCP prompts.",
            )
        if _RATE_LIMIT.search(said):
            return Ending(
                End.RATE_LIMIT,
                f"{title} has reached a rate limit or quota: {quote}. Run it again later to go on.",
            )
        if _NO_LOGIN.search(said) or exit_code in _NO_LOGIN_EXITS:
            return Ending(
                End.NO_LOGIN,
                f"{title} is not logged in: {quote}. Log in with `{self.agent.login}`, "
                "or choose another --agent.",
            )
        return Ending(
            End.FAILED,
            f"{title} failed: {quote}. Check that `{self.agent.name}` works and is up to date, "
            "or choose another --agent.",
        )


def quoted(said: str) -> str:
    """A client's or a model's words, short and safe for a terminal."""
    plain = " ".join(re.sub(r"\x1b\[[0-9;]*m", "", said).split())
    shown = "".join(filter(str.isprintable, plain[:_QUOTED_CHARS]))
    return f'"{shown}…"' if len(plain) > _QUOTED_CHARS else f'"{shown}"'


@contextlib.contextmanager
def interruptible(runner: Runner) -> Iterator[None]:
    """Meanwhile, a signal to stop ends the runner's conversations, and not the process."""

    def interrupt(*_: object) -> None:
        runner.interrupted = True

    with contextlib.ExitStack() as stack:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            # Under nohup, a closed terminal is no reason to stop.
            if signal.getsignal(number) is not signal.SIG_IGN:
                stack.callback(signal.signal, number, signal.signal(number, interrupt))
        # Nor should an error in this thread leave them running.
        stack.callback(interrupt)
        yield
