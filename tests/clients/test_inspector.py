"""The official MCP inspector calls each tool, on both protocol generations."""

import json
import os
import subprocess

import pytest

from tests.clients.agents import MODULES, program
from tests.conversations.conversation import CART, TAX
from tests.support import LEARND

pytestmark = pytest.mark.clients


@pytest.mark.parametrize("era", ["legacy", "modern"])
def test_each_tool(era, own_home, repo, tmp_path):
    def inspect(*arguments, code=0):
        server = [LEARND, "mcp", "-e", f"LEARND_HOME={own_home.path}", "--protocol-era", era]
        command = [program(".bin/mcp-inspector"), "--cli", *server, *arguments]
        env = {"HOME": str(tmp_path), "PATH": f"{MODULES / '.bin'}:{os.defpath}"}
        done = subprocess.run(command, cwd=repo, env=env, capture_output=True, text=True)
        assert done.returncode == code, done.stdout + done.stderr
        return json.loads(done.stdout)

    def call(tool, code=0, **arguments):
        pairs = [word for pair in arguments.items() for word in ("--tool-arg", "=".join(pair))]
        return inspect(
            "--method", "tools/call", "--tool-name", f"pathrule_{tool}", *pairs, code=code
        )

    assert len(inspect("--method", "tools/list", "--strict")["tools"]) == 5
    sources = json.dumps([{"path": CART}])
    recorded = call("record_learning", topic="Tax", statement=TAX, sources=sources)
    id_ = recorded["structuredContent"]["id"]
    context = call("get_context", user_intent="tax on cart totals")
    assert context["structuredContent"]["findings"][0]["id"] == id_
    assert TAX in context["content"][0]["text"]
    inspected = call("review_learning", action="inspect", id=id_)
    assert inspected["structuredContent"]["findings"][0]["state"] == "current"
    assert call("retract_learning", id=id_)["structuredContent"]["state"] == "retracted"
    # The repository has no GitHub remote, so this is a refusal: exit code 5.
    history = call("review_history", code=5, query="tax")
    assert history["isError"] and "GitHub" in history["content"][0]["text"]
