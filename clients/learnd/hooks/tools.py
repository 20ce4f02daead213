"""What a client's tool call read, edited or asked of learnd, as part of the daemon's request.

The daemon takes a `read` as proof that the agent saw the code. So a read or an edit that failed is
not passed on, and one that showed part of a file says which lines.
"""

from __future__ import annotations

import json
import re

# Importing `typing` would add a fifth to the time of a hook.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]

# The daemon takes a line of 1 MiB.
MAX_TEXT = 150_000
_MAX_PATHS = 200

_KINDS = {
    "read": {"read", "readfile", "readmanyfiles", "view", "notebookread"},
    "edit": {
        *("edit", "multiedit", "write", "notebookedit", "delete", "strreplace", "create"),
        *("replace", "writefile", "applypatch", "patch", "editfiles", "createfile"),
        *("replacestringinfile", "multireplacestringinfile", "inserteditintofile"),
        "editnotebookfile",
    },
    "shell": {"bash", "shell", "runshellcommand", "runinterminal", "execcommand"},
}
_DELEGATING = {"agent", "task", "spawnagent"}
_PATH_KEYS = ("file_path", "filePath", "path", "notebook_path", "target_file", "absolute_path")
_PATH_LIST_KEYS = ("files", "paths", "include", "replacements")
_TEXT_KEYS = ("command", "cmd", "patchText", "input", "patch")
_FOLDER_KEYS = ("workdir", "dir_path", "working_directory", "cwd")

_END_OF_FILE = 2**31 - 1
_NO_LINES = (0, 0)
# How Codex and Copilot begin a command's output when they have cut it.
_CUT_OUTPUT = ("Warning: truncated output", "Output too large to read at once")
# Gemini CLI cuts an output to this many characters only after its hooks have run.
_GEMINI_SHOWS = 40_000


def before_tool(event: Json) -> Json | None:
    """Announces a call to one of learnd's tools, or the task of a subagent that is to start."""
    tool = first(event, "tool_name", "toolName")
    if plain(tool) in _DELEGATING:
        arguments = _arguments(event)
        task = both_ends(first(arguments, "prompt", "message"))
        kind = first(arguments, "subagent_type", "agent_type")
        return {"event": "delegate", "deliver": False, "text": task, "mark": kind}
    return {"event": "call", "deliver": False, **_identity(tool, event)} if _ours(tool) else None


def after_tool(event: Json) -> Json | None:
    tool = first(event, "tool_name", "toolName")
    kind = next((kind for kind, names in _KINDS.items() if plain(tool) in names), None)
    if kind is None and not _ours(tool):
        return None
    arguments, response = _arguments(event), _response(event)
    if kind is None:
        text = json.dumps([arguments, response])[:MAX_TEXT]
        cwd = first(arguments, "cwd")
        return {"event": "result", "text": text, "cwd": cwd, **_identity(tool, event)}
    # `cat a.py && make` has read the file even when it fails.
    if kind != "shell" and _failed(event, response):
        return None
    text = "\n".join(_texts(arguments)) if kind == "edit" else first(arguments, *_TEXT_KEYS)
    if kind == "shell" and _failed(event, response):
        text = text.rpartition("&&")[0] or text  # Its last step failed, or never ran.
    request = {
        "event": kind,
        "paths": _paths(arguments),
        "text": text[:MAX_TEXT],
        "cwd": first(arguments, *_FOLDER_KEYS),
    }
    if kind == "read":
        return request | {"lines": _lines_shown(arguments, response)}
    return request | {"lines": _NO_LINES} if kind == "shell" and _was_cut(response) else request


def first(fields: Json, *keys: str) -> str:
    """The first text that `fields` has under one of `keys`."""
    return next((found for key in keys if isinstance(found := fields.get(key), str) and found), "")


def both_ends(text: str) -> str:
    """A question may come before a long paste, or after it."""
    half = MAX_TEXT // 2
    return text if len(text) <= MAX_TEXT else f"{text[:half]}\n{text[-half:]}"


def plain(name: str) -> str:
    """In lower case and without underscores, in which the clients' names differ."""
    return name.lower().replace("_", "")


def _ours(tool: str) -> bool:
    return "pathrule_" in tool.lower()


def _identity(tool: str, event: Json) -> Json:
    from learnd_proto.calls import mark

    return {"call_id": first(event, "tool_use_id"), "mark": mark(tool, _arguments(event))}


def _arguments(event: Json) -> Json:
    arguments = event.get("tool_input") or event.get("toolInput") or {}
    if isinstance(arguments, str):
        return json.loads(arguments) if arguments.startswith("{") else {"input": arguments}
    return arguments


def _response(event: Json) -> Json:
    response = event.get("tool_response") or event.get("tool_result") or event.get("tool_output")
    return response if isinstance(response, dict) else {"text": response}


def _shown(response: Json) -> str:
    return first(response, "text", "llmContent", "text_result_for_llm")


def _paths(arguments: Json) -> list[str]:
    paths = [first(arguments, *_PATH_KEYS)]
    for key in _PATH_LIST_KEYS:
        items = arguments.get(key) or ()
        paths += [item if isinstance(item, str) else first(item, *_PATH_KEYS) for item in items]
    return [path for path in paths if path][:_MAX_PATHS]


def _texts(value: object) -> list[str]:
    """All that an edit's arguments spell out, whatever a client calls them, but its path."""
    if isinstance(value, dict):
        value = [item for key, item in value.items() if key not in _PATH_KEYS]
    if isinstance(value, list):
        return [text for item in value for text in _texts(item)]
    return [value] if isinstance(value, str) else []


def _failed(event: Json, response: Json) -> bool:
    # Copilot reports as a success a file that it declined to show.
    declined = _shown(response).startswith("File too large to read at once")
    return declined or bool(event.get("error") or response.get("error"))


def _was_cut(response: Json) -> bool:
    # Claude Code moves a long output to a file, and shows its beginning.
    flagged = response.get("persistedOutputPath") or response.get("truncated")
    too_long = len(first(response, "llmContent")) > _GEMINI_SHOWS
    return bool(flagged) or too_long or _shown(response).startswith(_CUT_OUTPUT)


def _lines_shown(arguments: Json, response: Json) -> tuple[int, int] | None:
    """None for the whole file. The response knows best: a client cuts a long file unasked."""
    match response:
        case {"file": {"startLine": int(start), "numLines": int(count), "totalLines": int(total)}}:
            return None if start <= 1 and count >= total else (start, start + count - 1)
        case {"returnDisplay": str(told)} if found := re.match(r"Read lines (\d+)-(\d+)", told):
            return int(found[1]), int(found[2])
    asked = _lines_asked(arguments)
    _, cut, rest = _shown(response).rpartition("\n[Output truncated. Use view_range=[")
    if cut and (resume_at := rest.partition(",")[0]).isdecimal():
        # Copilot says where to go on, having shown only part of the line before that.
        return asked[0] if asked else 1, int(resume_at) - 2
    return asked


def _lines_asked(arguments: Json) -> tuple[int, int] | None:
    match arguments:
        case {"view_range": [int(start), int(end)]} | {
            "startLine": int(start),
            "endLine": int(end),
        }:
            return start, end if end > 0 else _END_OF_FILE
        case {"offset": int(start), "limit": int(count)}:
            return start, start + count - 1
        case {"offset": int(start)}:
            return start, _END_OF_FILE
        case {"limit": int(count)}:
            return 1, count
    return None
