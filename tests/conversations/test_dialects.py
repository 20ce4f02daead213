"""Each client's own event and answer formats. Cursor's and VS Code's follow their documents."""

import pytest

from tests.conversations.conversation import CART, LOCKOUT, LOGIN, TAX

PROMPT = "Why does the tax rounding in cart totals lose cents?"


def test_gemini(agent, tax):
    def read():
        call = {
            "tool_name": "run_shell_command",
            "tool_input": {"command": "cat cart.py", "dir_path": "src/pay"},
            "tool_response": {"llmContent": f"Output: {(agent.cwd / CART).read_text()}"},
        }
        return agent.send("AfterTool", "gemini", **call)

    def before_model(text):
        request = {"messages": [{"role": "user", "content": text}]}
        assert agent.send("BeforeModel", "gemini", llm_request=request) == ""

    echoed = f"<hook_context>{LOCKOUT}</hook_context>\n\n{PROMPT}"
    context = agent.send("BeforeAgent", "gemini", prompt=echoed)
    assert TAX in context and LOCKOUT not in context
    assert agent.send("PreCompress", "gemini", trigger="auto") == ""
    before_model(PROMPT)
    assert read() == ""
    before_model("<state_snapshot>one</state_snapshot>")
    assert TAX in read()
    before_model("<state_snapshot>one</state_snapshot>")
    assert read() == ""


@pytest.mark.parametrize("order", [("cursor", "claude"), ("claude", "cursor")])
def test_cursor_also_runs_claudes_hooks(agent, repo, tax, order):
    def both(name, **fields):
        event = {"hook_event_name": name, "conversation_id": agent.id, "cursor_version": "3.1"}
        event |= {"workspace_roots": [str(repo.root)], **fields}
        return [agent.run(client, event) for client in order]

    assert both("beforeSubmitPrompt", prompt=PROMPT) == [None, None]
    first, second = both("postToolUse", tool_name="Read", tool_input={"file_path": LOGIN})
    assert list(first) == ["additional_context"] and second is None
    assert TAX in first["additional_context"] and LOCKOUT not in first["additional_context"]
    assert both("preCompact") == [None, None]
    first, second = both("sessionStart")
    assert "2 findings" in first["additional_context"] and second is None


@pytest.mark.parametrize("order", [("vscode", "claude"), ("claude", "vscode")])
@pytest.mark.parametrize(
    "keys", [("hookEventName", "sessionId"), ("hook_event_name", "session_id")]
)
def test_vscode_also_runs_claudes_hooks_for_every_tool(agent, repo, tax, order, keys):
    def both(name, **fields):
        event = {keys[0]: name, keys[1]: agent.id, "timestamp": "now", "cwd": str(repo.root)}
        return [agent.run(client, event | fields) for client in order]

    first, second = both("UserPromptSubmit", prompt=PROMPT)
    assert TAX in first["additionalContext"] and second is None
    file = {"filePath": str(repo.root / CART)}
    assert both("PostToolUse", tool_name="list_dir", tool_input=file) == [None, None]
    repo.write({CART: ""})
    first, second = both("PostToolUse", tool_name="editFiles", tool_input={"files": [CART]})
    assert "now held" in first["hookSpecificOutput"]["additionalContext"] and second is None
