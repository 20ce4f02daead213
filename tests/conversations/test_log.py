"""What `learnd log` says that agents were given, and what they missed."""

from tests.conversations.conversation import CART, LOCKOUT, LOGIN, TAX, Conversation
from tests.conversations.test_delivery import ABOUT_LOCKOUT, ABOUT_TAX, ABOUT_VOUCHERS, vouchers


def topics(findings):
    return [finding.topic for finding in findings]


def test_it_lists_conversations_newest_first_with_what_each_was_given_and_missed(own_home, repo):
    client = own_home.client(repo)
    tax = client.record("Tax rounding", TAX, [CART], as_is=True).id
    client.record("Account lockout", LOCKOUT, [LOGIN], as_is=True)
    assert "No agent" in own_home.run(repo, "log").stdout
    first, second = (Conversation(own_home, repo.root) for _ in range(2))
    first.prompt(f"{ABOUT_TAX} It is for zanzibar.")
    repo.write({CART: "TAX = 5\n"})
    for prompt in (ABOUT_TAX, ABOUT_TAX, ABOUT_LOCKOUT):
        second.prompt(prompt)
    own_home.run(repo, "context", "account lockout")
    own_home.stop()
    assert b"zanzibar" not in own_home.stored()

    newer, older = client.log().conversations
    assert (topics(newer.given), topics(newer.missed)) == (["Account lockout"], ["Tax rounding"])
    assert [(f.id, f.state) for f in older.given] == [(tax, "stale")] and not older.missed
    assert older.root == str(repo.root) and older.characters > len(TAX)
    assert client.status().deliveries.count == 2 and client.status().upkeep.wanted == 1
    assert f"missed  {tax[:8]}  Tax rounding" in own_home.run(repo, "log").stdout
    assert len(own_home.json(repo, "log", "-n", "1")["conversations"]) == 1
    assert len(own_home.json(repo, "log", newer.given[0].id[:6])["conversations"]) == 1

    client.retract(tax)
    assert "Tax rounding" not in own_home.run(repo, "log").stdout


def test_a_topic_that_was_opened_counts_as_given(agent, adapter, client, repo):
    vouchers(client, repo, 6)
    agent.prompt(ABOUT_VOUCHERS)
    [before] = client.log().conversations
    agent.call(adapter, "get_context", {"ids": [before.named[0].id]})
    [after] = client.log().conversations
    assert [(len(each.given), len(each.named)) for each in (before, after)] == [(4, 2), (5, 1)]


def test_without_hooks_a_conversation_is_one_run_of_the_server(adapter, client, tax):
    for intent in ("tax rounding", "account lockout"):
        adapter.call("get_context", user_intent=intent)
    [only] = client.log().conversations
    assert topics(only.given) == ["Tax rounding", "Account lockout"]


def test_a_start_tells_the_person_once_that_many_findings_are_held(agent, client, repo):
    vouchers(client, repo, 20)
    repo.write({"src/pay/refund.py": "", LOGIN: ""})
    repo.commit()
    assert "held until they are rechecked" in client.status().upkeep.message

    def message(**fields):
        event = {"session_id": agent.id, "cwd": str(repo.root), **fields}
        return (agent.run("claude", event) or {}).get("systemMessage", "")

    assert message(hook_event_name="SubagentStart", agent_id="one") == ""
    assert "learnd upkeep on" in message(hook_event_name="SessionStart")
    assert message(hook_event_name="UserPromptSubmit", prompt="Hello") == ""
