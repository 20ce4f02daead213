"""With hooks, proof of reading is what the conversation saw."""

import pytest

from tests.conftest import FILES
from tests.conversations.conversation import CART, LOGIN, Conversation

REFUND = "src/pay/refund.py"
CHANGED = FILES[CART].replace("100 + TAX", "100 - TAX")
LONG = "".join(f"def step{n}(value):\n    return value + {n}\n\n\n" for n in range(30))


@pytest.fixture
def record(agent, adapter):
    def call(*sources, by=agent, through=adapter):
        arguments = {"topic": "Totals", "statement": "Tax is added.", "sources": list(sources)}
        return by.call(through, "record_learning", arguments)

    return call


def is_refused(reply):
    return reply.get("code") == "source_changed"


@pytest.mark.parametrize("how", ["pull", "switch and back", "own edit", "own edit in the shell"])
def test_a_file_just_read_needs_no_quote(agent, repo, record, how):
    if how != "pull":
        agent.read(CART)
    repo.write({CART: CHANGED})
    if how == "pull":
        agent.shell(f"sed -n 1,200p {CART}")
    elif how == "switch and back":
        repo.git("checkout", CART)
    elif how == "own edit":
        agent.edit(CART)
    else:
        agent.shell(f"sed -i s/+/-/ {CART}")
    assert record(CART, f"{CART}::total")["state"] == "current"


@pytest.mark.parametrize("quote", ["", ":", "def total(net):", "return net * (100 - TAX) // 100"])
def test_after_a_change_no_quote_will_do(agent, repo, record, quote):
    agent.read(CART)
    repo.write({CART: CHANGED})
    source = {"path": CART, "symbol": "total", "quote": quote}
    assert is_refused(record(source))
    agent.read(CART)
    assert record(source)["state"] == "current"


def test_a_digest_will(agent, repo, record):
    agent.read(CART)
    repo.write({CART: CHANGED})
    digest = "git:" + repo.git("hash-object", CART)
    assert record(CART, {"path": CART, "symbol": "TAX", "digest": digest})["state"] == "current"


def test_a_refusal_names_every_changed_source(agent, repo, record):
    agent.shell(f"cat src/pay/*.py {LOGIN}")
    repo.write({CART: CHANGED, LOGIN: ""})
    message = record(CART, REFUND, LOGIN)["message"]
    assert CART in message and LOGIN in message and REFUND not in message


def test_a_restart_of_the_adapter_or_the_daemon_forgets_nothing(own_home, repo, record):
    own_home.client().hello()
    agent = Conversation(own_home, repo.root)
    agent.read(CART)
    repo.write({CART: CHANGED})
    own_home.stop()
    with own_home.adapter(repo) as restarted:
        restarted.call("get_context")
        assert is_refused(record(CART, by=agent, through=restarted))


@pytest.mark.parametrize("hooks", [True, False])
@pytest.mark.parametrize("how", ["git mv", "link"])
def test_a_folder_that_was_swapped_was_not_read(home, agent, repo, record, how, hooks):
    repo.write({"one/a.py": "A = 1\n", "two/a.py": "A = 2\n"})
    (repo.root / "link").symlink_to("one")
    repo.commit()
    path = "one/a.py" if how == "git mv" else "link/a.py"
    with home.adapter(repo) as adapter:
        if hooks:
            agent.read(path)
        if how == "git mv":
            repo.git("mv", "one", "old")
            repo.git("mv", "two", "one")
            agent.shell("git mv one old && git mv two one")
        else:
            (repo.root / "link").unlink()
            (repo.root / "link").symlink_to("two")
        assert is_refused(record(path, through=adapter))


def test_a_symbol_that_is_as_it_was_seen_needs_no_new_reading(agent, repo, record):
    agent.read(CART)
    repo.write({CART: FILES[CART] + "\n\ndef other():\n    pass\n"})
    assert is_refused(record(CART))
    assert record(f"{CART}::total")["state"] == "current"


@pytest.mark.parametrize("command", ["grep -n step {}", "head -3 {}", "git checkout main -- {}"])
def test_a_glance_does_not_show_a_change_elsewhere_in_the_file(agent, repo, record, command):
    repo.write({CART: LONG})
    agent.read(CART)
    repo.write({CART: LONG.replace("value + 20", "value - 20")})
    agent.shell(command.format(CART))
    assert is_refused(record(f"{CART}::step20"))
    assert record(f"{CART}::step3")["state"] == "current"
    agent.read_lines(CART, 78, 85)
    assert "id" in record(f"{CART}::step20")


def test_a_change_to_lines_that_were_never_read_is_no_obstacle(agent, repo, record):
    repo.write({CART: LONG})
    agent.read_lines(CART, 1, 20)
    repo.write({CART: LONG.replace("value + 20", "value - 20")})
    agent.read_lines(CART, 1, 20)
    assert record(CART)["state"] == "current"


def test_another_worktrees_copy_is_no_reading(home, agent, repo, record):
    repo.git("worktree", "add", "-q", "../sibling")
    (repo.root.parent / "sibling" / CART).write_text(CHANGED)
    agent.read(f"../sibling/{CART}")
    agent.read(f"../sibling/{LOGIN}")
    assert is_refused(record({"path": CART, "quote": "def total(net):"}))
    assert "id" in record(LOGIN)


def test_confirming_takes_a_reading_of_the_change(agent, adapter, repo, tax):
    def confirm(**source):
        arguments = {"action": "confirm", "id": tax, "sources": [{"path": CART} | source]}
        return agent.call(adapter, "review_learning", arguments)

    agent.read(CART)
    repo.write({CART: CHANGED})
    assert is_refused(confirm(quote="def total(net):"))
    agent.shell(f"grep TAX {CART}; head -4 {CART}; echo '# x' >> {CART}")
    assert is_refused(confirm())
    agent.read(CART)
    assert confirm()["state"] == "current"
    assert agent.shell("ls") == ""


@pytest.mark.parametrize("how", ["patch", "sed", "append", "edit"])
def test_an_edit_shows_only_what_it_wrote(agent, repo, record, how):
    repo.write({CART: LONG})
    agent.read(CART)
    theirs = LONG.replace("value + 20", "abs(value)")
    repo.write({CART: theirs + "# end\n" if how == "append" else theirs.replace("+ 3\n", "* 7\n")})
    if how == "edit":
        agent.tool("Edit", {"file_path": CART, "old_string": "+ 3", "new_string": "* 7"})
    else:
        patch = f"*** Update File: {CART}\n-    return value + 3\n+    return value * 7"
        commands = {"patch": patch, "sed": f"sed -i '14s/+ 3/* 7/' {CART}"}
        agent.shell(commands.get(how, f"echo '# end' >> {CART}"))
    assert "lines 82-82" in record(f"{CART}::step20")["message"]
    assert record(f"{CART}::step3")["state"] == "current"


@pytest.mark.parametrize(
    "later", ["rg -n import {}", "cat {} > copy", "sed 3q {}", "bat -r 1:3 {}", "head -1 {}"]
)
def test_what_a_search_showed_is_outdated_by_any_change(agent, repo, record, later):
    agent.shell(f"rg -A9 total {CART}")
    repo.write({CART: CHANGED})
    agent.shell(later.format(CART))
    assert is_refused(record(f"{CART}::total"))


@pytest.mark.parametrize(
    "command", ["awk 'NR>=1 && NR<=80' {}", "timeout 5 cat {}", "cat src/pay/{{cart,refund}}.py"]
)
def test_other_ways_to_read_again(agent, repo, record, command):
    agent.read(CART)
    repo.write({CART: CHANGED})
    agent.shell(command.format(CART))
    assert record(CART)["state"] == "current"


def test_a_search_on_another_branch_spoils_no_reading(agent, repo, record):
    agent.read(CART)
    repo.write({CART: CHANGED})
    agent.shell(f"grep TAX {CART}")
    repo.git("checkout", CART)
    assert record(CART)["state"] == "current"


@pytest.mark.parametrize("reader", ["subagent", "link"])
def test_a_reading_counts_through_a_subagent_or_a_link(agent, repo, record, reader):
    (repo.root / "link.py").symlink_to(CART)
    cited = "link.py" if reader == "link" else CART
    agent.read(CART, **({"agent_id": "helper"} if reader == "subagent" else {}))
    repo.write({CART: CHANGED})
    assert is_refused(record({"path": cited, "quote": "def total(net):"}))
    repo.write({CART: FILES[CART]})
    assert record(cited)["state"] == "current"
