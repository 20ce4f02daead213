"""The real agent clients, wired by `learnd setup`, judged by what reaches the model."""

import json

import pytest

from learnd_daemon.model.text import NOTICE
from tests.clients.agents import Claude, Codex, Copilot, Gemini, OpenCode
from tests.clients.model import Call, text_of
from tests.conversations.conversation import CART, TAX
from tests.support import LEARND, state

pytestmark = pytest.mark.clients

ABOUT_TAX = "How does tax round in cart totals?"
TOOLS = ("get_context", "record_learning")


def clients(*kinds):
    return pytest.mark.parametrize("agent", kinds, indirect=True)


every_client = clients(Claude, Codex, Copilot, Gemini, OpenCode)


@pytest.fixture
def client(own_home, repo):
    return own_home.client(repo)


def record(client):
    return client.record("Tax rounding", TAX, [CART], as_is=True).id


@every_client
def test_a_finding_reaches_the_next_conversation_until_its_code_is_edited(agent, client):
    finding = {"topic": "Tax rounding", "statement": TAX, "sources": [{"path": CART}]}
    first, *_, last = agent.converse(
        "How is tax handled?", agent.read(CART), agent.tool("pathrule_record_learning", **finding)
    )
    assert all(f"pathrule_{tool}" in json.dumps(first["tools"]) for tool in TOOLS)
    assert "learnd-findings" not in text_of(first)
    (recorded,) = client.context().findings
    short_id = recorded.id[:8]
    assert short_id in text_of(last)

    script = agent.read(CART), agent.edit(CART, "TAX = 20", "TAX = 5")
    opening, read, edited = map(text_of, agent.converse(ABOUT_TAX, *script))
    assert TAX in opening and NOTICE in opening and read.count(TAX) == 1
    assert f"[{short_id}]" in edited and "now held" in edited
    assert state(client, recorded.id) == "stale"

    asked = agent.tool("pathrule_get_context", user_intent="tax rounding")
    last = text_of(agent.converse(ABOUT_TAX, agent.read(CART), asked)[-1])
    assert TAX not in last and short_id in last


@every_client
def test_what_a_tool_gave_is_not_given_again_and_its_retraction_is_news(agent, client):
    recorded = []

    def ask():
        recorded.append(record(client))
        return agent.tool("pathrule_get_context", user_intent="tax rounding")

    def read_after_retraction():
        client.retract(recorded[0])
        return agent.read("README.md")

    requests = agent.converse("Hello", ask, agent.read(CART), read_after_retraction)
    _, asked, read, last = map(text_of, requests)
    assert TAX in asked and NOTICE in asked
    assert read.count(TAX) == asked.count(TAX)
    assert f"[{recorded[0][:8]}] retracted" in last


@every_client
def test_a_finding_comes_again_after_compaction(agent, client):
    record(client)
    ask = agent.tool("pathrule_get_context", user_intent="tax rounding")
    *_, compacted, asked_again = map(text_of, agent.converse_across_compaction(ask))
    assert "Summary of the conversation" in compacted
    assert asked_again.count(TAX) == compacted.count(TAX) + 1


@clients(Claude, Gemini)
def test_a_resumed_conversation_keeps_its_prompt_and_its_one_copy(agent, client):
    record(client)
    agent.converse(f"My first prompt. {ABOUT_TAX}", agent.read(CART))
    resume = {"claude": ["--continue"], "gemini": ["--resume", "latest"]}[agent.name]
    request = text_of(agent.converse(ABOUT_TAX, agent.read(CART), options=resume)[-1])
    assert "My first prompt" in request and request.count(TAX) == 1


@clients(Claude, Copilot)
def test_a_subagent_is_given_the_findings_for_its_task(agent, client):
    record(client)
    task = {"description": "Look", "prompt": ABOUT_TAX}
    call = {
        "claude": Call("Agent", task | {"run_in_background": False}),
        "copilot": Call("task", task | {"agent_type": "explore", "name": "look"}),
    }[agent.name]
    parent, subagent, *_ = map(text_of, agent.converse("Hello, parent", call, "Looked."))
    assert TAX not in parent
    assert TAX in subagent and "Hello, parent" not in subagent


@every_client
def test_the_client_works_on_when_learnd_is_gone(agent, client):
    record(client)
    for pattern in ("*.json", "config.toml", "learnd.js"):
        for path in agent.home.rglob(pattern):
            path.write_text(path.read_text().replace(LEARND, "/gone/learnd"))
    agent.approve_hooks()
    last = text_of(agent.converse(ABOUT_TAX, agent.read(CART))[-1])
    assert "TAX = 20" in last and "learnd-findings" not in last


@every_client
def test_removal_after_use_leaves_a_working_client(agent, client, own_home):
    record(client)
    assert TAX in text_of(agent.converse(ABOUT_TAX, agent.read(CART)))
    agent.setup(own_home, "--remove")
    request = text_of(agent.converse(ABOUT_TAX, agent.read(CART)))
    assert TAX not in request and "pathrule" not in request
