"""What a client's tool call showed, edited or asked of learnd, as part of the daemon's request.

The daemon takes `output` as proof that the agent saw that text. So it is cut as the client cuts it
for the model, where the client does that only after its hooks have run.
"""

from __future__ import annotations

import json

# Importing `typing` would add a fifth to the time of a hook.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]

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


def before_tool(event: Json) -> Json | None:
    """Announces a call to one of learnd's tools, or the task of a subagent that is to start."""
    tool, arguments = first(event, "tool_name", "toolName"), _arguments(event)
    if tool in ("Agent", "Task"):
        task, kind = both_ends(first(arguments, "prompt")), first(arguments, "subagent_type")
        return {"event": "delegate", "deliver": False, "text": task, "mark": kind}
    if "pathrule_" not in tool.lower():
        return None
    from learnd_proto.calls import mark

    call_id = first(event, "tool_use_id")
    return {"event": "call", "deliver": False, "call_id": call_id, "mark": mark(tool, arguments)}


def after_tool(event: Json) -> Json | None:
    tool = plain(first(event, "tool_name", "toolName"))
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
        "text": first(arguments, *_TEXT_KEYS)[:_MAX_TEXT],
        "cwd": first(arguments, *_FOLDER_KEYS),
    }
    if kind == "edit":
        return request | {"replacements": _replacements(arguments)}
    output = _output(kind, response) or first(event, "error")
    # A response with a `type` is Claude Code's, which has the text if any was shown.
    if kind == "read" and not output and "type" not in response:
        return request | {"lines": _lines_asked(arguments)}
    return request | {"output": output[:_MAX_TEXT]}


def first(fields: Json, *keys: str) -> str:
    """The first text that `fields` has under one of `keys`."""
    return next((found for key in keys if isinstance(found := fields.get(key), str) and found), "")


def both_ends(text: str) -> str:
    """A question may come before a long paste, or after it."""
    half = _MAX_TEXT // 2
    return text if len(text) <= _MAX_TEXT else f"{text[:half]}\n{text[-half:]}"


def plain(name: str) -> str:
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
    if not response and first(event, "tool_output"):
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
    return first(response, *_OUTPUT_KEYS)


def _paths(arguments: Json) -> list[str]:
    paths = [first(arguments, *_PATH_KEYS)]
    for key in _PATH_LIST_KEYS:
        items = arguments[key] if isinstance(arguments.get(key), list) else ()
        paths += [item if isinstance(item, str) else first(item, *_PATH_KEYS) for item in items]
    return [path for path in paths if path][:_MAX_PATHS]


def _replacements(arguments: Json) -> list[tuple[str, str, bool]]:
    found = []
    for edit in arguments.get("edits") or arguments.get("replacements") or [arguments]:
        old = first(edit, "old_string", "oldString", "old_str")
        new = first(edit, "new_string", "newString", "new_str")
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
