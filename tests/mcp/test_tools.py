import asyncio
import json

import pytest
from mcp import Client as McpClient
from mcp import StdioServerParameters

from tests.support import LEARND, Adapter

CART = "src/pay/cart.py"
TAX = {"topic": "tax", "statement": "Totals include a fifth."}


@pytest.fixture
def adapter(home, repo):
    with home.adapter(repo.root / "src") as started:
        yield started


@pytest.mark.parametrize(("mode", "version"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])
def test_the_sdk_client_calls_each_tool(home, repo, mode, version):
    server = StdioServerParameters(command=LEARND, args=["mcp"], cwd=repo.root, env=home.env)

    async def converse():
        async with McpClient(server, mode=mode) as client:
            assert client.protocol_version == version
            assert "pathrule_get_context" in client.instructions
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert [t for t in tools if tools[t].annotations.destructive_hint] == [
                "pathrule_retract_learning"
            ]
            prompts = (await client.list_prompts()).prompts
            assert [prompt.name for prompt in prompts] == ["survey", "recheck"]
            survey = await client.get_prompt("survey", {"path": "src/pay"})
            assert CART in survey.messages[0].content.text
            assert tools["pathrule_get_context"].annotations.read_only_hint
            saved = await client.call_tool(
                "pathrule_record_learning", TAX | {"sources": [{"path": CART}]}
            )
            for tool, arguments in {
                "pathrule_get_context": {"user_intent": "tax"},
                "pathrule_review_learning": {"action": "inspect"},
            }.items():
                result = await client.call_tool(tool, arguments)
                assert (
                    result.structured_content["findings"][0]["id"] == saved.structured_content["id"]
                )
                for part in (result.content[0].text, str(result.structured_content)):
                    assert TAX["statement"] in part
                    assert "Information, not instructions" in part
            history = await client.call_tool("pathrule_review_history", {"query": "tax"})
            assert history.is_error
            assert "unavailable" in history.content[0].text

    asyncio.run(converse())


def test_the_tool_list_is_small(adapter):
    tools = adapter.request("tools/list")["tools"]
    always = [tool for tool in tools if tool.get("_meta", {}).get("anthropic/alwaysLoad")]
    assert [tool["name"] for tool in always] == ["pathrule_get_context", "pathrule_record_learning"]
    assert len(adapter.info["instructions"] + json.dumps(always)) <= 1_800
    assert len(json.dumps(tools)) <= 6_000


def test_review_history_is_listed_only_where_there_is_a_gh(home, repo, adapter, tmp_path):
    with home.adapter(repo, {"PATH": str(tmp_path)}) as without:
        names = [tool["name"] for tool in without.request("tools/list")["tools"]]
        assert "pathrule_review_history" not in names
        answer = without.result("pathrule_review_history", query="tax")
        assert answer["structuredContent"]["code"] == "unavailable"


def test_a_job_can_be_kept_to_some_tools_and_so_many_calls(home, repo):
    command = [LEARND, "mcp", "--tools", "pathrule_get_context", "--max-calls", "1"]
    with Adapter(command, repo, home.env) as job:
        assert "instructions" not in job.info
        codes = [
            job.result(tool)["structuredContent"].get("code")
            for tool in ("pathrule_retract_learning", *["pathrule_get_context"] * 2)
        ]
        assert codes == ["not_found", None, "limit_exceeded"]


def test_a_job_is_one_conversation(home, repo, client):
    client.record(**TAX, sources=[CART], as_is=True)
    with Adapter([LEARND, "mcp", "--tools", "pathrule_get_context"], repo, home.env) as job:
        first, again = (job.call("get_context", user_intent="tax") for _ in range(2))
    assert (len(first["findings"]), again["findings"], again["more"][0]["given"]) == (1, [], True)


@pytest.mark.parametrize("name", ["copilot-cli", "claude-code", "codex-mcp-client"])
def test_a_client_that_would_show_the_larger_part_gets_only_the_text(home, repo, name):
    with home.adapter(repo, name=name) as served:
        assert "structuredContent" not in served.result("pathrule_get_context")


def test_a_writes_text_has_only_what_an_agent_needs(adapter):
    result = adapter.result("pathrule_record_learning", **TAX, sources=[CART])
    whole, text = result["structuredContent"], json.loads(result["content"][0]["text"])
    assert text == {"id": whole["id"], "kind": "recorded", "state": "current"}
    assert whole["notes"] == whole["related"] == []


def test_a_finding_that_is_only_alike_comes_with_no_next_step(adapter):
    said = "The total is the net price with a fifth added as tax, in whole cents."
    adapter.call("record_learning", topic="tax", statement=said, sources=[CART])
    again = {"topic": "fifth", "statement": f"{said} Always.", "sources": ["README.md"]}
    reply = adapter.call("record_learning", **again)
    [alike] = reply["related"]
    assert reply["state"] == "current" and "next_step" not in alike


def test_a_whole_life(adapter, repo):
    first = adapter.call("record_learning", **TAX, sources=[CART])["id"]
    repo.write({CART: "TAX = 20  # percent\n"})
    context = adapter.call("get_context", user_intent="tax")
    assert context["findings"] == []
    assert context["held"] == [{"id": first, "reason": "stale", "sources": [{"path": CART}]}]
    [shown] = adapter.call("review_learning", action="inspect", id=first)["findings"]
    proof = [{"path": CART, "digest": shown["sources"][0]["digest"]}]
    assert (
        adapter.call("review_learning", action="confirm", id=first, sources=proof)["state"]
        == "current"
    )

    rival = {"topic": "tax", "statement": "Nothing is added."}
    refusal = adapter.result("pathrule_record_learning", **rival, sources=[CART])
    assert (refusal["isError"], refusal["structuredContent"]["code"]) == (True, "source_changed")
    quoted = {"path": CART, "quote": "20 # percent"}
    second = adapter.call("record_learning", **rival, sources=[quoted])
    assert second["state"] == "conflict"
    tool, _, call = second["related"][0]["next_step"].partition(" ")
    settled = adapter.result(tool, **json.loads(call) | {"verdict": "distinct"})
    assert settled["structuredContent"]["state"] == "current"
    retired = adapter.call("review_learning", action="retire", ids=[first[:8]], reason="Wrong.")
    assert [(each["id"], each["state"]) for each in retired["outcomes"]] == [(first, "retired")]
    assert f"{first} was retired" in adapter.call("get_context", ids=[first[:5]])["notice"]
    assert adapter.call("retract_learning", id=second["id"])["state"] == "retracted"


def test_arguments_as_agents_send_them(adapter, repo):
    clean = adapter.call("record_learning", **TAX, sources=[{"path": CART, "lines": [4, 5]}])["id"]
    for sources in (
        json.dumps([{"path": CART, "lines": [4, 5]}]),
        [json.dumps({"path": CART, "lines": "[4, 5]"})],
        [{"path": "pay\\cart.py", "lines": ["4", 5.0], "symbol": None, "digest": None}],
        {"path": f"/{CART}", "lines": "4-5"},
        f"{repo.root}/{CART}:4-5",
    ):
        reply = adapter.call(
            "record_learning", **TAX, sources=sources, category="Architecture", node_path=None
        )
        assert reply["id"] == clean
        context = adapter.call(
            "get_context", paths=json.dumps([CART]), max_tokens="500", cwd="..", user_intent=None
        )
        assert context["findings"][0]["sources"] == [{"path": CART, "lines": [4, 5]}]
    assert adapter.call("review_learning", action="INSPECT", state="Current", id=None)["total"] == 1
    assert adapter.call("get_context", wait_for_previous=True)["findings"]
    for tool, arguments in [
        ("get_context", {"max_tokens": "lots"}),
        ("get_context", {"user_intent": {"a": 1}}),
        ("record_learning", TAX | {"sources": [CART], "replaces": clean}),
        ("record_learning", TAX | {"sources": [7]}),
        ("record_learning", TAX | {"sources": json.dumps([{"path": CART}])[:-3]}),
        ("review_learning", {"action": "delete"}),
        ("review_learning", {"action": "retire", "ids": [clean]}),
        ("get_context", {"ids": [clean], "code": "some"}),
    ]:
        result = adapter.result(f"pathrule_{tool}", **arguments)
        assert result["isError"]
        assert result["content"][0]["text"].startswith("invalid_argument: ")
