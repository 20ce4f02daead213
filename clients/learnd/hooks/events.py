"""Each agent client's hook events, as the daemon's one request, and its context as their answer.

Nothing is decided here. The request is described in `learnd_daemon.conversations.request`.

The daemon takes `output` as proof that the agent saw that text. So it is cut as the client cuts it
for the model, where the client does that only after its hooks have run.
"""

from __future__ import annotations

import json
import os

# Importing `typing` would add a fifth to the time of a hook.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Json = dict[str, Any]

CLIENTS = ("claude", "codex", "gemini", "opencode", "cursor", "copilot", "vscode")

# Names are compared as `_plain` gives them. No two clients give one name different meanings, and
# VS Code and Cursor also run Claude Code's hooks, so one table serves.
_START = {"sessionstart", "subagentstart"}
_PROMPT = {"userpromptsubmit", "beforeagent", "beforesubmitprompt"}
_BEFORE_TOOL = {"pretooluse", "beforetool"}
_AFTER_TOOL = {"posttooluse", "posttoolusefailure", "aftertool"}
# Cursor documents no context with a prompt. Gemini CLI takes context at the start, but on resuming
# drops it, and a headless prompt with it.
_NO_CONTEXT = {("cursor", "prompt"), ("gemini", "start")}

# The daemon takes a line of 1 MiB.
_MAX_TEXT = 150_000
_MAX_PATHS = 200

_KINDS = {
    "read": {"read", "readfile", "readmanyfiles", "view", "notebookread"},
    "edit": {
        *("edit", "multiedit", "write", "notebookedit", "delete", "strreplace", "create"),
        *("replace", "writefile", "applypatch", "patch", "editfiles", "createfile"),
        *("replacestringinfile", "multireplacestringinfile", "inserteditintofile"),
        "editnotebookfile",
    },
    "shell": {
        *("bash", "shell", "runshellcommand", "runinterminal", "execcommand"),
        *("grep", "grepsearch", "rg"),
    },
}
_PATH_KEYS = ("file_path", "filePath", "path", "notebook_path", "target_file", "absolute_path")
_PATH_LIST_KEYS = ("files", "paths", "include", "replacements")
_TEXT_KEYS = ("cmd", "patchText", "input", "patch", "content", "contents", "file_text", "command")
_FOLDER_KEYS = ("workdir", "dir_path", "working_directory", "cwd")
_OUTPUT_KEYS = ("text", "text_result_for_llm", "stdout", "output", "content")
_EVERYWHERE_KEYS = ("replace_all", "replaceAll", "allow_multiple")

_END_OF_FILE = 2**31 - 1
# Claude Code moves a long output to a file, and shows this many characters of it.
_CLAUDE_PREVIEW = 2_000
# Past the first length, Gemini CLI shows only the start of a read, and less of a command's output.
_GEMINI_SHOWS, _GEMINI_PREVIEW = 40_000, 8_000


def translate(client: str, event: Json) -> tuple[Json, Callable[[str, str], list[Json]]] | None:
    """The request for `event`, and what prints a context and a message. None if of no interest."""
    client = _host(client, event)
    # Copilot leaves the name out of this one event.
    unnamed = "SubagentStart" if "agentName" in event else ""
    name = _first(event, "hook_event_name", "hookEventName") or unnamed
    request = _describe(_plain(name), event)
    if request is None:
        return None
    if (client, request["event"]) in _NO_CONTEXT:
        request["deliver"] = False
    # Cursor shows a hook's message only when the hook blocks.
    if client != "cursor" and request["event"] in ("start", "prompt"):
        request["shows_message"] = True
    request["conversation"] = _conversation(event)
    # Cursor runs user hooks in its own folder.
    cwd = _first(event, "cwd") or (event.get("workspace_roots") or [os.getcwd()])[0]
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
    session, subagent = _first(event, *keys).replace("/", "_"), _first(event, "agent_id")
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
        source = _first(event, "source")
        return {
            "event": "compact" if source in ("compact", "clear") else "start",
            "resumed": source not in ("", "startup", "new", "clear"),
            "mark": _first(event, "agent_type"),
        }
    if name == "subagentstop":
        return {"event": "stop", "deliver": False}
    if name in _PROMPT:
        # Headless Gemini CLI puts other start hooks' output in front of the prompt.
        prompt = _first(event, "prompt")
        if prompt.startswith("<hook_context>"):
            prompt = prompt.partition("</hook_context>")[2]
        return {"event": "prompt", "text": _both_ends(prompt)}
    if name in _BEFORE_TOOL:
        return _before_tool(event)
    if name in _AFTER_TOOL:
        return _after_tool(event)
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


def _before_tool(event: Json) -> Json | None:
    """Announces a call to one of learnd's tools, or the task of a subagent that is to start."""
    tool, arguments = _first(event, "tool_name", "toolName"), _arguments(event)
    if tool in ("Agent", "Task"):
        task, kind = _both_ends(_first(arguments, "prompt")), _first(arguments, "subagent_type")
        return {"event": "delegate", "deliver": False, "text": task, "mark": kind}
    if "pathrule_" not in tool.lower():
        return None
    from learnd_proto.calls import mark

    call_id = _first(event, "tool_use_id")
    return {"event": "call", "deliver": False, "call_id": call_id, "mark": mark(tool, arguments)}


def _after_tool(event: Json) -> Json | None:
    tool = _plain(_first(event, "tool_name", "toolName"))
    kind = next((kind for kind, names in _KINDS.items() if tool in names), None)
    if kind is None:
        return None
    arguments, response = _arguments(event), _response(event)
    # `cat a.py && make` has shown the file even when it fails.
    if kind != "shell" and (event.get("error") or response.get("error")):
        return None
    request = {
        "event": kind,
        "paths": _paths(arguments),
        "text": _first(arguments, *_TEXT_KEYS)[:_MAX_TEXT],
        "cwd": _first(arguments, *_FOLDER_KEYS),
    }
    if kind == "edit":
        return request | {"replacements": _replacements(arguments)}
    output = _output(kind, response) or _first(event, "error")
    # A response with a `type` is Claude Code's, which has the text if any was shown.
    if kind == "read" and not output and "type" not in response:
        return request | {"lines": _lines_asked(arguments)}
    return request | {"output": output[:_MAX_TEXT]}


def _first(fields: Json, *keys: str) -> str:
    """The first text that `fields` has under one of `keys`."""
    return next((found for key in keys if isinstance(found := fields.get(key), str) and found), "")


def _both_ends(text: str) -> str:
    """A question may come before a long paste, or after it."""
    half = _MAX_TEXT // 2
    return text if len(text) <= _MAX_TEXT else f"{text[:half]}\n{text[-half:]}"


def _plain(name: str) -> str:
    """In lower case and without underscores, in which the clients' names differ."""
    return name.lower().replace("_", "")


def _arguments(event: Json) -> Json:
    arguments = event.get("tool_input") or event.get("toolInput") or {}
    if isinstance(arguments, str):
        return json.loads(arguments) if arguments.startswith("{") else {"input": arguments}
    return arguments


def _response(event: Json) -> Json:
    # Cursor's is JSON in a string.
    response = event.get("tool_response") or event.get("tool_result")
    if not response and _first(event, "tool_output"):
        response = json.loads(event["tool_output"])
    return response if isinstance(response, dict) else {"text": response}


def _output(kind: str, response: Json) -> str:
    match response:
        case {"file": {"content": str(content), "numLines": n, "totalLines": total}} if n == total:
            return content  # The daemon knows a whole file at once, without its numbers.
        case {"file": {"content": str(content), "startLine": int(start)}}:
            return "\n".join(f"{n}\t{line}" for n, line in enumerate(content.split("\n"), start))
        case {"persistedOutputPath": str(), "stdout": str(text)}:
            return text[:_CLAUDE_PREVIEW]
        case {"llmContent": str(text)} if kind == "read":
            return text[:_GEMINI_SHOWS]
        case {"llmContent": str(text)}:
            shown = text if len(text) <= _GEMINI_SHOWS else text[:_GEMINI_PREVIEW]
            return shown.replace("Output: ", "\n", 1)
    return _first(response, *_OUTPUT_KEYS)


def _paths(arguments: Json) -> list[str]:
    paths = [_first(arguments, *_PATH_KEYS)]
    for key in _PATH_LIST_KEYS:
        items = arguments[key] if isinstance(arguments.get(key), list) else ()
        paths += [item if isinstance(item, str) else _first(item, *_PATH_KEYS) for item in items]
    return [path for path in paths if path][:_MAX_PATHS]


def _replacements(arguments: Json) -> list[tuple[str, str, bool]]:
    found = []
    for edit in arguments.get("edits") or arguments.get("replacements") or [arguments]:
        old = _first(edit, "old_string", "oldString", "old_str")
        new = _first(edit, "new_string", "newString", "new_str")
        if old or new:
            found.append((old, new, any(map(edit.get, _EVERYWHERE_KEYS))))
    return found if sum(len(old + new) for old, new, _ in found) <= _MAX_TEXT else []


def _lines_asked(arguments: Json) -> tuple[int, int]:
    match arguments:
        case {"startLine": int(start), "endLine": int(end)}:
            return start, end
        case {"offset": int(start), "limit": int(count)}:
            return start, start + count - 1
        case {"offset": int(start)}:
            return start, _END_OF_FILE
        case {"limit": int(count)}:
            return 1, count
    return 1, _END_OF_FILE
