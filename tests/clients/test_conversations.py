"""In the real clients, a tool call is joined to its conversation: its checkout, what it read."""

import json
import re

import pytest

from tests.clients.agents import Claude, Codex, Copilot, Gemini, OpenCode
from tests.clients.model import Call, text_of
from tests.conversations.conversation import CART, TAX
from tests.support import LEARND, state

pytestmark = pytest.mark.clients

QUARTER = "Cart totals add a quarter in tax."
FIFTH = "The rate constant is twenty per cent."
REMINDER = "learnd has no findings on"


def clients(*kinds):
    return pytest.mark.parametrize("agent", kinds, indirect=True)


every_client = clients(Claude, Codex, Copilot, Gemini, OpenCode)


@pytest.fixture
def client(own_home, repo):
    return own_home.client(repo)


def set_rate(repo, rate):
    path = repo.root / CART
    path.write_text(re.sub(r"TAX = \d+", f"TAX = {rate}", path.read_text()))


@clients(Claude)
@pytest.mark.parametrize("way", ["EnterWorktree", "subagent"])
def test_in_a_worktree_it_gets_and_records_only_what_is_true_there(agent, client, repo, way):
    client.record("Tax rounding", TAX, [CART], as_is=True)
    set_rate(repo, 25)  # Not committed, so a new worktree still has 20.
    client.record("Tax rate", QUARTER, [CART], as_is=True)
    ask = agent.tool("pathrule_get_context", user_intent="tax in cart totals")
    finding = {"topic": "Constants", "statement": FIFTH, "sources": [{"path": CART}]}
    there = [
        ask,
        Call("Read", {"file_path": CART}),
        agent.tool("pathrule_record_learning", **finding),
    ]
    if way == "EnterWorktree":
        script = [Call("EnterWorktree", {"name": "next"}), *there]
    else:
        task = {"description": "Look", "prompt": "Look", "run_in_background": False}
        script = [Call("Agent", task | {"isolation": "worktree"}), *there, "Looked.", ask]
    requests = agent.converse("Hello", *script, options=["--allowedTools=EnterWorktree"])

    in_worktree = text_of(requests[4])
    assert "TAX = 20" in in_worktree and TAX in in_worktree and QUARTER not in in_worktree
    if way == "subagent":
        assert QUARTER in text_of(requests[-1]) and TAX not in text_of(requests[-1])
    (recorded,) = [
        finding.id for finding in client.inspect().findings if finding.topic == "Constants"
    ]
    assert state(client, recorded) == "stale"
    set_rate(repo, 20)
    assert client.inspect(recorded).findings[0].statement == FIFTH
    assert state(client, recorded) != "stale"


@every_client
def test_a_record_rests_on_what_the_conversation_last_read(agent, client, repo):
    def record(**proof):
        finding = {"topic": "Tax rounding", "statement": TAX, "sources": [{"path": CART, **proof}]}
        return agent.tool("pathrule_record_learning", **finding)

    def record_after_someone_edits():
        set_rate(repo, 25)
        return record(quote="return net * (100 + TAX) // 100")

    def read_again():
        assert not client.inspect().findings
        return agent.read(CART)

    client.hello()
    script = [agent.read(CART), record_after_someone_edits, read_again, record()]
    assert "has not seen those lines" in text_of(agent.converse("Hello", *script)[2])
    assert [finding.statement for finding in client.context().findings] == [TAX]


@clients(Codex)
def test_codex_confirms_a_held_finding_unattended(agent, client, repo):
    held = client.record("Tax rounding", TAX, [CART], as_is=True).id
    set_rate(repo, 25)

    def confirm():
        digest = re.findall(
            r"\b[0-9a-f]{8}-[0-9a-f]{4}\b(?!-)", text_of(agent.model.requests[-1]["input"])
        )[-1]
        sources = [{"path": CART, "digest": digest}]
        return agent.tool("pathrule_review_learning", action="confirm", id=held, sources=sources)

    inspect = agent.tool("pathrule_review_learning", action="inspect", id=held)
    assert state(client, held) == "stale"
    assert "+TAX = 25" in text_of(agent.converse("Hello", inspect, confirm)[1])
    assert state(client, held) == "current"


@clients(Codex)
def test_in_codexs_sandbox_the_command_points_to_the_tools(agent, own_home):
    command = {"cmd": f"LEARND_HOME={own_home.path} {LEARND} context tax"}
    last = text_of(agent.converse("Hello", Call("exec_command", command))[-1])
    assert "Use learnd's MCP tools" in last


@every_client
def test_the_reminder_leaves_a_headless_runs_answer_as_it_is(agent, own_home, repo):
    files = {
        f"src/pay/step{number}.py": "".join(f"def step{n}():\n    return {n}\n" for n in range(20))
        for number in range(5)
    }
    repo.write(files)
    repo.commit()

    def run():
        own_home.client().hello()
        requests = agent.converse("Hello", *map(agent.read, files), "The answer is 42.")
        assert len(requests) == len(files) + 1
        return agent.printed, text_of(requests[-1]).count(REMINDER)

    reminded = run()
    (own_home.path / "config.toml").write_text("remind = false\n")
    own_home.stop()
    assert "The answer is 42." in reminded[0]
    assert (reminded, run()) == ((reminded[0], 1), (reminded[0], 0))


@clients(Claude)
def test_only_the_two_everyday_tools_are_always_loaded(agent):
    (request,) = agent.converse("Hello")
    loaded = [tool for tool in request["tools"] if not tool.get("defer_loading")]
    assert sorted(re.findall(r'"mcp__learnd__pathrule_(\w+)"', json.dumps(loaded))) == [
        "get_context",
        "record_learning",
    ]


@every_client
def test_its_own_edit_needs_no_quote_and_hides_no_other_change(agent, client, repo):
    def record(symbol):
        sources = [{"path": CART, "symbol": symbol}]
        return agent.tool("pathrule_record_learning", topic=symbol, statement=TAX, sources=sources)

    def edit_after_someone_else():
        repo.write({CART: (repo.root / CART).read_text().replace("100 + TAX", "100 - TAX")})
        return agent.edit(CART, "TAX = 20", "TAX = 25")

    client.hello()
    script = [agent.read(CART), edit_after_someone_else, record("total"), record("TAX")]
    assert "(lines 4-5) changed" in text_of(agent.converse("Hello", *script)[3])
    assert [finding.topic for finding in client.inspect().findings] == ["TAX"]


@clients(Gemini)
def test_the_argument_that_gemini_adds_to_every_tool_is_taken(agent, client):
    client.record("Tax rounding", TAX, [CART], as_is=True)
    ask = agent.tool("pathrule_get_context", user_intent="tax rounding", wait_for_previous=True)
    offered, answered = agent.converse("Hello", ask)
    assert "wait_for_previous" in json.dumps(offered["tools"]) and TAX in text_of(answered)
