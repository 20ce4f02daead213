"""The MCP prompts, as an editor asks for them."""

from tests.jobs.projects import code


def prompt(adapter, name, **arguments):
    (message,) = adapter.request("prompts/get", name=name, arguments=arguments)["messages"]
    return message["content"]["text"]


def test_the_survey_prompt_gives_one_piece_after_another(home, repo):
    repo.write({f"src/pay/m{number}.py": code(20_000) for number in range(6)})
    with home.adapter(repo) as adapter:
        first = prompt(adapter, "survey", path="src/pay")
        assert '"src/pay/cart.py"' in first and "login.py" not in first and "1 more" in first
        assert prompt(adapter, "survey", path="src/pay") == first, "asking is not reading"
        tax = {"topic": "Tax", "statement": "A fifth.", "sources": ["src/pay/cart.py"]}
        adapter.call("record_learning", **tax)
        second = prompt(adapter, "survey", path="src/pay")
        assert "m5.py" in second and "m0.py" not in second, "what was passed over goes last"
        assert "no code left" in prompt(adapter, "survey", path="src/pay/cart.py")


def test_the_recheck_prompt_has_the_call_ready(home, repo, client):
    client.record("Tax", "A fifth.", ["src/pay/cart.py"], as_is=True)
    with home.adapter(repo) as adapter:
        assert "no held findings" in prompt(adapter, "recheck")
        repo.write({"src/pay/cart.py": "TAX = 25\n"})
        assert '{"action": "recheck"}' in prompt(adapter, "recheck")
        assert '"paths": ["src/pay"]' in prompt(adapter, "recheck", path="src/pay")
        assert "no held findings" in prompt(adapter, "recheck", path="src/auth")
