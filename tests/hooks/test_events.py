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


def claude_showed(start, count, total):
    return {"tool_response": {"file": {"startLine": start, "numLines": count, "totalLines": total}}}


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


@pytest.mark.parametrize(
    ("arguments", "response", "lines"),
    [
        ({}, claude_showed(1, 6, 6), None),
        ({"limit": 500}, claude_showed(1, 6, 6), None),
        ({}, claude_showed(1, 405, 901), (1, 405)),
        ({"offset": 2, "limit": 2}, claude_showed(2, 2, 6), (2, 3)),
        ({}, {"tool_response": {"returnDisplay": "Read lines 1-2000 of 3001 from a"}}, (1, 2000)),
        ({}, {"tool_response": {"llmContent": "Read lines 1-2 ", "returnDisplay": ""}}, None),
        ({"view_range": [2, 4]}, copilot_said("def total(net):"), (2, 4)),
        ({"view_range": [2, -1]}, copilot_said("def total(net):"), (2, END)),
        (
            {"view_range": [3, 800]},
            copilot_said("x = 1\n\n[Output truncated. Use view_range=[100, ...] to continue.]"),
            (3, 98),
        ),
        ({"startLine": 5, "endLine": 9}, {}, (5, 9)),
        ({"offset": 7}, {}, (7, END)),
    ],
)
def test_a_read_says_which_lines_were_shown(arguments, response, lines):
    read = request(
        "claude", "PostToolUse", tool_name="Read", tool_input=FILE | arguments, **response
    )
    assert (read["event"], read["paths"], read["lines"]) == ("read", ["a.py"], lines)


@pytest.mark.parametrize(
    ("name", "tool", "outcome"),
    [
        ("PostToolUseFailure", "Read", {"error": "File does not exist."}),
        ("PostToolUseFailure", "Edit", {"error": "No match found"}),
        ("AfterTool", "replace", {"tool_response": {"error": {"type": "file_not_found"}}}),
        ("PostToolUse", "Read", copilot_said("File too large to read at once (35.9 KB).")),
    ],
)
def test_a_failed_read_or_edit_is_no_reading(name, tool, outcome):
    assert request("claude", name, tool_name=tool, tool_input=FILE, **outcome) is None


@pytest.mark.parametrize(
    ("outcome", "lines"),
    [
        ({"error": "Exit code 2"}, None),
        ({"tool_response": "TAX = 20\n"}, None),
        ({"tool_response": "Warning: truncated output (original token count: 47223)"}, (0, 0)),
        ({"tool_response": {"llmContent": "x" * 50_000}}, (0, 0)),
        (copilot_said("Output too large to read at once (184.5 KB)."), (0, 0)),
        ({"tool_response": {"stdout": "x", "persistedOutputPath": "/out.txt"}}, (0, 0)),
    ],
)
def test_a_command_whose_output_was_cut_showed_no_known_line(outcome, lines):
    command = {"command": "cat a.py && make"}
    shell = request("claude", "PostToolUse", tool_name="Bash", tool_input=command, **outcome)
    assert (shell["event"], shell.get("lines")) == ("shell", lines)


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
