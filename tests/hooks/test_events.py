"""What the daemon is told of a client's event. The events are cut from real runs."""

import pytest

from learnd.hooks.events import translate
from learnd_proto.calls import mark

FILE = {"file_path": "a.py"}
END = 2**31 - 1


def request(client, name, **fields):
    event = {"hook_event_name": name, "session_id": "s", "cwd": "/shop", **fields}
    translated = translate(client, event)
    return translated and translated[0]


def claude_showed(content, start):
    return {"tool_response": {"type": "text", "file": {"content": content, "startLine": start}}}


def copilot_said(text):
    return {"tool_result": {"result_type": "success", "text_result_for_llm": text}}


@pytest.mark.parametrize(
    ("client", "name", "tool"),
    [
        ("claude", "PreToolUse", "mcp__learnd__pathrule_get_context"),
        ("gemini", "BeforeTool", "mcp_learnd_pathrule_get_context"),
        ("copilot", "PreToolUse", "learnd-pathrule_get_context"),
        ("cursor", "preToolUse", "MCP:pathrule_get_context"),
    ],
)
def test_a_call_is_announced_from_the_conversations_folder(client, name, tool):
    arguments = {"user_intent": "täx", "cwd": "/elsewhere"}
    assert request(client, name, tool_name=tool, tool_input=arguments, tool_use_id="t1") == {
        "event": "call",
        "deliver": False,
        "call_id": "t1",
        "mark": mark("pathrule_get_context", arguments),
        "conversation": "s",
        "cwd": "/shop",
    }
    assert request(client, name, tool_name="Read", tool_input=FILE) is None


LONG = "x" * 50_000


@pytest.mark.parametrize(
    ("tool", "outcome", "output"),
    [
        ("Read", claude_showed("a\nb", 7), "7\ta\n8\tb"),
        ("Read", {"tool_response": {"type": "file_unchanged", "file": {}}}, ""),
        (
            "Read",
            {"tool_response": {"file": {"content": "a", "numLines": 1, "totalLines": 1}}},
            "a",
        ),
        ("Read", copilot_said("a\nb"), "a\nb"),
        ("read_file", {"tool_response": {"llmContent": LONG}}, LONG[:40_000]),
        ("Grep", {"tool_response": {"mode": "content", "content": "a.py:1:a"}}, "a.py:1:a"),
        ("Bash", {"error": "Exit code 1\na"}, "Exit code 1\na"),
        ("Bash", {"tool_response": "a\n"}, "a\n"),
        ("Bash", {"tool_response": {"stdout": LONG, "persistedOutputPath": "/o"}}, LONG[:2_000]),
        ("run_shell_command", {"tool_response": {"llmContent": "Output: a"}}, "\na"),
        ("run_shell_command", {"tool_response": {"llmContent": LONG}}, LONG[:8_000]),
        ("Shell", {"tool_output": '{"exitCode": 0, "stdout": "a"}'}, "a"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_the_daemon_is_told_what_the_model_was_shown(tool, outcome, output):
    told = request("claude", "PostToolUse", tool_name=tool, tool_input=FILE, **outcome)
    assert (told["paths"], told["output"], told.get("lines")) == (["a.py"], output, None)


@pytest.mark.parametrize(
    ("arguments", "lines"),
    [({}, (1, END)), ({"startLine": 5, "endLine": 9}, (5, 9)), ({"offset": 7}, (7, END))],
)
def test_a_read_without_its_text_says_which_lines_were_asked_for(arguments, lines):
    read = request("cursor", "postToolUse", tool_name="Read", tool_input=FILE | arguments)
    assert read["lines"] == lines


@pytest.mark.parametrize(
    "arguments",
    [
        {"old_string": "a", "new_string": "b", "replace_all": True},
        {"oldString": "a", "newString": "b", "replaceAll": True},
        {"edits": [{"old_string": "a", "new_string": "b", "replace_all": True}]},
    ],
)
def test_an_edit_says_what_it_replaced(arguments):
    edit = request("claude", "PostToolUse", tool_name="Edit", tool_input=FILE | arguments)
    assert edit["replacements"] == [("a", "b", True)]


@pytest.mark.parametrize(
    ("name", "tool", "outcome"),
    [
        ("PostToolUseFailure", "Read", {"error": "File does not exist."}),
        ("PostToolUseFailure", "Edit", {"error": "No match found"}),
        ("AfterTool", "replace", {"tool_response": {"error": {"type": "file_not_found"}}}),
    ],
)
def test_a_failed_read_or_edit_is_no_reading(name, tool, outcome):
    assert request("claude", name, tool_name=tool, tool_input=FILE, **outcome) is None


@pytest.mark.parametrize(
    ("client", "printed"),
    [
        ("claude", [{"systemMessage": "Hello"}]),
        ("gemini", [{"systemMessage": "Hello"}]),
        ("copilot", [{"type": "progress", "message": "Hello"}, {"systemMessage": "Hello"}]),
        ("cursor", []),
    ],
)
def test_a_message_is_for_the_person_and_not_the_model(client, printed):
    told, answer = translate(client, {"hook_event_name": "SessionStart", "cwd": "/shop"})
    assert (told.get("shows_message", False), answer("", "Hello")) == (bool(printed), printed)


def test_a_copilot_subagent_is_one_conversation_from_its_start():
    subagent = {"cwd": "/shop", "agent_id": "sub", "parent_agent_id": "main"}
    start, _ = translate("copilot", {"sessionId": "main", "agentName": "explore", **subagent})
    later = request("copilot", "UserPromptSubmit", session_id="sub", prompt="Look", **subagent)
    assert start["event"] == "start"
    assert start["conversation"] == later["conversation"] == "main/sub"


@pytest.mark.parametrize("wired_as", ["copilot", "vscode", "claude"])
def test_copilot_is_answered_at_the_top_level_too(wired_as):
    _, wrap = translate(wired_as, {"hook_event_name": "SessionStart", "timestamp": "now"})
    (answer,) = wrap("text", "")
    assert (
        answer["additionalContext"] == answer["hookSpecificOutput"]["additionalContext"] == "text"
    )
