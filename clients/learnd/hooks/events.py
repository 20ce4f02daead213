"""Each agent client's hook events, as the daemon's one request, and its context as their answer.

Nothing is decided here. The request is described in `learnd_daemon.conversations.request`.
"""

from __future__ import annotations

import os

from learnd.hooks.tools import after_tool, before_tool, both_ends, first, plain

# Importing `typing` would add a fifth to the time of a hook.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Json = dict[str, Any]

CLIENTS = ("claude", "codex", "gemini", "opencode", "cursor", "copilot", "vscode")

# Names are compared as `plain` gives them. No two clients give one name different meanings, and
# VS Code and Cursor also run Claude Code's hooks, so one table serves.
_START = {"sessionstart", "subagentstart"}
_PROMPT = {"userpromptsubmit", "beforeagent", "beforesubmitprompt"}
_BEFORE_TOOL = {"pretooluse", "beforetool"}
_AFTER_TOOL = {"posttooluse", "posttoolusefailure", "aftertool"}
# Cursor documents no context with a prompt. Gemini CLI takes context at the start, but on resuming
# drops it, and a headless prompt with it.
_NO_CONTEXT = {("cursor", "prompt"), ("gemini", "start")}


def translate(client: str, event: Json) -> tuple[Json, Callable[[str, str], list[Json]]] | None:
    """The request for `event`, and what prints a context and a message. None if of no interest."""
    client = _host(client, event)
    # Copilot leaves the name out of this one event.
    unnamed = "SubagentStart" if "agentName" in event else ""
    name = first(event, "hook_event_name", "hookEventName") or unnamed
    request = _describe(plain(name), event)
    if request is None:
        return None
    if (client, request["event"]) in _NO_CONTEXT:
        request["deliver"] = False
    # Cursor shows a hook's message only when the hook blocks.
    if client != "cursor" and request["event"] in ("start", "prompt"):
        request["shows_message"] = True
    request["conversation"] = _conversation(event)
    # Cursor runs user hooks in its own folder.
    cwd = first(event, "cwd") or (event.get("workspace_roots") or [os.getcwd()])[0]
    request["cwd"] = os.path.abspath(os.path.join(cwd, request.get("cwd", "")))
    return request, lambda context, message: _answer(client, name, context, message)


def _host(client: str, event: Json) -> str:
    """The client that is running the hook, which may have found it in Claude Code's settings."""
    if client == "claude" and "cursor_version" in event:
        return "cursor"
    like_copilot = "hookEventName" in event or (
        "timestamp" in event and "permission_mode" not in event
    )
    return "copilot" if client == "vscode" or (client == "claude" and like_copilot) else client


def _conversation(event: Json) -> str:
    """A subagent shares its parent's session, but not what the parent has read."""
    # Copilot gives the parent's session at a subagent's start, and the subagent's own after that.
    keys = ("parent_agent_id", "conversation_id", "session_id", "sessionId", "transcript_path")
    session, subagent = first(event, *keys).replace("/", "_"), first(event, "agent_id")
    return f"{session}/{subagent}" if subagent else session


def _answer(client: str, name: str, context: str, message: str) -> list[Json]:
    """The lines to print."""
    if client == "cursor":
        return [{"additional_context": context}] if context else []
    answer: Json = {"systemMessage": message} if message else {}
    if context:
        answer["hookSpecificOutput"] = {"hookEventName": name, "additionalContext": context}
    # Copilot's runtime reads context only at the top level, and a message only as a line of
    # progress. VS Code's older harness takes Claude Code's form.
    if client == "copilot" and context:
        answer["additionalContext"] = context
    if client == "copilot" and message:
        return [{"type": "progress", "message": message}, answer]
    return [answer] if answer else []


def _describe(name: str, event: Json) -> Json | None:
    if name in _START:
        source = first(event, "source")
        return {
            "event": "compact" if source in ("compact", "clear") else "start",
            "resumed": source not in ("", "startup", "new", "clear"),
            "mark": first(event, "agent_type"),
        }
    if name == "subagentstop":
        return {"event": "stop", "deliver": False}
    if name in _PROMPT:
        # Headless Gemini CLI puts other start hooks' output in front of the prompt.
        prompt = first(event, "prompt")
        if prompt.startswith("<hook_context>"):
            prompt = prompt.partition("</hook_context>")[2]
        return {"event": "prompt", "text": both_ends(prompt)}
    if name in _BEFORE_TOOL:
        return before_tool(event)
    if name in _AFTER_TOOL:
        return after_tool(event)
    if name == "precompact" or (name == "precompress" and event.get("trigger") == "manual"):
        return {"event": "compact", "deliver": False, "resumed": True}
    if name == "beforemodel":
        return _gemini_summary(event["llm_request"]["messages"])
    return None


def _gemini_summary(messages: list[Json]) -> Json | None:
    """Gemini CLI sends PreCompress before every turn; only a new summary shows that it happened."""
    for message in messages[:3]:
        if message["role"] == "user" and "</state_snapshot>" in message["content"]:
            import zlib

            summary = str(zlib.crc32(message["content"].encode(errors="replace")))
            return {"event": "compact", "deliver": False, "resumed": True, "text": summary}
    return None
