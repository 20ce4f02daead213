"""A tool call is joined to its conversation: its checkout, and what it has been given."""

import pytest

from tests.conversations.conversation import CART, LOCKOUT, TAX, Conversation
from tests.support import Repo

ASK = {"user_intent": "tax rounding in cart totals"}


@pytest.fixture(params=["build/tree", "../sibling"])
def tree(repo, request):
    """A worktree in which the finding on CART is stale."""
    repo.git("worktree", "add", "-q", "-b", "other", request.param)
    made = Repo((repo.root / request.param).resolve())
    made.write({CART: "TAX = 5\n"})
    return made


def statements(reply):
    return [finding["statement"] for finding in reply["findings"]]


def test_a_call_follows_its_conversation_into_a_worktree(home, adapter, client, tax, tree):
    inside = Conversation(home, tree.root)
    assert statements(inside.call(adapter, "get_context", ASK)) == []
    inside.read(CART)
    record = {"topic": "Rate", "statement": "It is five.", "sources": [CART]}
    saved = inside.call(adapter, "record_learning", record)
    assert saved["state"] == "current"
    assert client.inspect(saved["id"]).findings[0].state == "stale"
    assert statements(adapter.call("get_context", **ASK)) == [TAX]


def test_cwd_goes_before_absolute_paths_and_those_before_the_conversation(
    home, adapter, repo, tax, tree
):
    def ask(**more):
        return statements(Conversation(home, tree.root).call(adapter, "get_context", ASK | more))

    assert ask(paths=[str(repo.root / CART)]) == ask(cwd=str(repo.root)) == [TAX]
    assert ask(cwd=".") == ask(cwd=str(tree.root), paths=[CART]) == []


def test_without_an_id_a_call_is_known_by_its_arguments(home, adapter, tax, tree):
    Conversation(home, tree.root).announce("get_context", ASK)
    assert statements(adapter.call("get_context", user_intent="account lockout")) == [LOCKOUT]
    assert statements(adapter.call("get_context", **ASK)) == []
    assert statements(adapter.call("get_context", **ASK)) == [TAX]


def test_the_same_call_from_two_folders_at_once_is_not_guessed_at(home, agent, adapter, repo, tax):
    repo.git("worktree", "add", "-q", "build/tree")
    agent.announce("get_context", ASK)
    Conversation(home, repo.root / "build/tree").announce("get_context", ASK)
    for _ in range(2):
        assert "`cwd`" in adapter.result("pathrule_get_context", **ASK)["content"][0]["text"]
    assert statements(adapter.call("get_context", **ASK)) == [TAX]


def test_roots_go_before_the_adapters_folder(home, repo, tax, tree, tmp_path):
    with home.adapter(tmp_path, roots=[repo.root]) as adapter:
        assert statements(adapter.call("get_context", **ASK)) == [TAX]
        adapter.roots = [tree.root]
        assert statements(adapter.call("get_context", **ASK)) == []
        adapter.roots = [tree.root, repo.root]
        assert "`cwd`" in adapter.result("pathrule_get_context", **ASK)["content"][0]["text"]
        assert statements(adapter.call("get_context", paths=[str(repo.root / CART)])) == [TAX]


def test_nothing_is_given_twice_by_hooks_and_tools_together(agent, adapter, tax):
    assert statements(agent.call(adapter, "get_context", ASK)) == [TAX]
    assert agent.read(CART) == ""
    again = agent.call(adapter, "get_context", ASK)
    assert (statements(again), again["more"][0]["id"]) == ([], tax)
    assert statements(agent.call(adapter, "get_context", {"ids": [tax]})) == [TAX]
    assert LOCKOUT in agent.prompt("account lockout after failed login attempts")
    assert statements(agent.call(adapter, "get_context", {"user_intent": "account lockout"})) == []


def test_a_subagent_or_a_compacted_conversation_starts_afresh(agent, adapter, tax):
    agent.prompt(TAX)
    assert statements(agent.call(adapter, "get_context", ASK, agent_id="helper")) == [TAX]
    assert statements(agent.call(adapter, "get_context", ASK)) == []
    agent.start("compact")
    assert statements(agent.call(adapter, "get_context", ASK)) == [TAX]


def test_a_call_announced_while_no_daemon_ran_is_still_joined(own_home, repo, tree):
    own_home.client(repo).record("Tax rounding", TAX, [CART], as_is=True)
    with own_home.adapter(repo) as adapter:
        assert statements(adapter.call("get_context", **ASK)) == [TAX]
        own_home.stop()
        assert statements(Conversation(own_home, tree.root).call(adapter, "get_context", ASK)) == []


def test_a_rival_that_the_conversation_has_is_not_spelled_out_again(agent, adapter, tax):
    agent.prompt(TAX)
    agent.read(CART)
    rival = {"topic": "Tax rounding", "statement": "Totals round up.", "sources": [CART]}
    [related] = agent.call(adapter, "record_learning", rival)["related"]
    assert (related["id"], related["topic"], "statement" in related) == (tax, "Tax rounding", False)


def test_a_call_that_waited_through_a_restart_is_still_joined(own_home, repo, tree):
    own_home.client(repo).record("Tax rounding", TAX, [CART], as_is=True)
    with own_home.adapter(repo) as adapter:
        adapter.call("get_context")
        Conversation(own_home, tree.root).announce("get_context", ASK)
        own_home.stop()
        assert statements(adapter.call("get_context", **ASK)) == []
