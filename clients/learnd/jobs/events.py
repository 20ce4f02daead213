"""Reads what each agent client prints as it works: its calls, reads, cost and failures."""

import json
import operator
import re
from collections.abc import Callable
from dataclasses import astuple, dataclass, field
from typing import Any

# Of a long output, so many characters from each end.
_CODEX_SHOWS = 20_000
_GEMINI_SHOWS_LINES = 2_000


@dataclass(frozen=True)
class Cost:
    """What a client says it used. Only some put a price on it."""

    input_tokens: int = 0
    """Cached ones included."""
    output_tokens: int = 0
    usd: float = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(*map(operator.add, astuple(self), astuple(other)))


@dataclass
class Activity:
    """What a client has reported of one conversation so far."""

    calls: list[str] = field(default_factory=list)
    """The name of each tool that was called."""
    cost: Cost = field(default_factory=Cost)
    answer: str = ""
    """The model's latest words."""
    error: str = ""
    """Set while the latest request to the model is one that failed."""
    errors_in_a_row: int = 0
    lacks_tools: bool = False
    """Whether the client says that it has none of learnd's."""
    outputs: list[str] = field(default_factory=list)
    """What tools have shown the model, from a client that prints it."""
    reads: list[tuple[str, int, int]] = field(default_factory=list)
    """From one that does not: each file that was read, with its first and last line."""
    recorded_ids: list[str] = field(default_factory=list)
    """These come from learnd's own server, at the end."""

    def called(self, tool: str) -> None:
        self.calls.append(tool)
        self.said("")

    def said(self, text: str) -> None:
        self.answer, self.error, self.errors_in_a_row = text, "", 0

    def failed(self, error: str) -> None:
        self.error = error
        self.errors_in_a_row += 1


Reader = Callable[[Activity, str], None]
"""Takes in one line of a client's output or error output. What it does not know, it skips."""


def _event(line: str) -> Any:
    try:
        return json.loads(line)
    except ValueError:
        return None


def _count(counts: dict[str, Any], *names: str) -> int:
    return sum(counts.get(name) or 0 for name in names)


def claude(activity: Activity, line: str) -> None:
    match event := _event(line):
        case {"type": "assistant", "message": {"content": list(blocks)}}:
            for block in blocks:
                match block:
                    case {"type": "tool_use", "name": str(tool)}:
                        activity.called(tool)
                    case {"type": "text", "text": str(text)}:
                        activity.said(text)
        case {"type": "user", "message": {"content": list(blocks)}}:
            activity.outputs += (str(block.get("content")) for block in blocks)
        case {"subtype": "init", "tools": list(tools), "mcp_servers": list(servers)}:
            is_starting = any(server.get("status") == "pending" for server in servers)
            activity.lacks_tools = not (is_starting or any("pathrule_" in t for t in tools))
        case {"subtype": "api_retry", "error": error}:
            activity.failed(f"{event.get('error_status') or ''} {error}")
        case {"type": "result"}:
            usage = event.get("usage") or {}
            cached = _count(usage, "cache_creation_input_tokens", "cache_read_input_tokens")
            activity.cost += Cost(
                _count(usage, "input_tokens") + cached,
                _count(usage, "output_tokens"),
                event.get("total_cost_usd") or 0,
            )
            if event.get("is_error"):
                activity.failed(str(event.get("result") or event.get("subtype")))


def codex(activity: Activity, line: str) -> None:
    match _event(line):
        case {"type": "item.started", "item": {"type": "mcp_tool_call", "tool": str(tool)}}:
            activity.called(tool)
        case {"type": "item.started", "item": {"type": "command_execution"}}:
            activity.called("shell")
        case {"type": "item.completed", "item": {"aggregated_output": str(output)}}:
            activity.outputs.append(output[:_CODEX_SHOWS] + output[_CODEX_SHOWS:][-_CODEX_SHOWS:])
        case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
            activity.said(text)
        case {"type": "error", "message": str(error)} | {"error": {"message": str(error)}}:
            activity.failed(error)
        case {"type": "turn.completed", "usage": dict(usage)}:
            activity.cost += Cost(_count(usage, "input_tokens"), _count(usage, "output_tokens"))
        # A call that the sandbox refuses, such as a patch, shows only in the log.
        case None if " ERROR codex_core::tools::router: " in line:
            activity.called("refused")


def gemini(activity: Activity, line: str) -> None:
    match event := _event(line):
        case {"type": "tool_use", "tool_name": str(tool)}:
            activity.called(tool)
            given = event.get("parameters") or {}
            if tool == "read_file" and isinstance(first := given.get("start_line", 1), int):
                last = given.get("end_line")
                last = last if isinstance(last, int) else first + _GEMINI_SHOWS_LINES - 1
                activity.reads.append((str(given.get("file_path")), first, last))
        case {"type": "message", "role": "assistant", "content": str(text)}:
            activity.said(activity.answer + text)
        case {"type": "result"}:
            stats = event.get("stats") or {}
            activity.cost += Cost(_count(stats, "input_tokens"), _count(stats, "output_tokens"))
            if error := event.get("error"):
                activity.failed(str(error.get("message")))
        case None if retry := re.match(r"Attempt \d+ failed\W*(.*)", line):
            activity.failed(retry[1])


def opencode(activity: Activity, line: str) -> None:
    match event := _event(line):
        case {"type": "tool_use", "part": {"tool": str(tool)}}:
            activity.called(tool)
            activity.outputs.append(str(event["part"].get("state", {}).get("output")))
        case {"type": "text", "part": {"text": str(text)}}:
            activity.said(text)
        case {"type": "step_finish", "part": {"tokens": dict(tokens)}}:
            activity.cost += Cost(
                _count(tokens, "input") + _count(tokens.get("cache") or {}, "read", "write"),
                _count(tokens, "output", "reasoning"),
                event["part"].get("cost") or 0,
            )
        case {"type": "error", "error": {"name": str(name), "data": dict(data)}}:
            activity.failed(f"{name} {data.get('statusCode', '')} {data.get('message', '')}")
        case None if retry := re.search(r'message="stream error".* error\.error=(.*)', line):
            activity.failed(retry[1].strip('"'))
