"""With hooks, code counts as seen only if the conversation was shown that text, or wrote it."""

import time
import uuid

import pytest

from tests.conftest import FILES
from tests.conversations.conversation import CART, LOGIN, Conversation
from tests.support import LEARND, Adapter

REFUND = "src/pay/refund.py"
CHANGED = FILES[CART].replace("100 + TAX", "100 - TAX")
LONG = "".join(f"def step{n}(value):\n    return value + {n}\n\n\n" for n in range(30))
THEIRS = LONG.replace("value + 20", "value - 20")
STEP3, STEP20 = f"{CART}::step3", f"{CART}::step20"
HELPER = {"agent_id": "helper"}


@pytest.fixture
def record(agent, adapter):
    def call(*sources, by=agent, through=adapter, **more):
        words = {"topic": uuid.uuid4().hex, "statement": uuid.uuid4().hex}
        return by.call(through, "record_learning", words | {"sources": list(sources)} | more)

    return call


@pytest.fixture
def begin(agent, repo):
    """Start the conversation on this text."""

    def start(text=LONG):
        repo.write({CART: text})
        repo.commit()
        old_enough = (repo.root / CART).stat().st_ctime + 0.02  # File times are that coarse.
        time.sleep(max(0, old_enough - time.time()))
        agent.start()

    return start


def is_refused(reply):
    return reply.get("code") == "source_changed"


SCRIPT = """python3 - <<'EOF'
from pathlib import Path
file = Path("{}")
file.write_text(file.read_text().replace("value + 3\\n", "abs(value)\\n"))
EOF"""
PATCH = """cat >/dev/null <<'EOF'
*** Update File: {0}
@@
 def step3(value):
-    return value + 3
+    return value * 7
EOF
sed -i '14c\\    return value * 7' {0}"""
OWN_EDITS = {
    "part of a line": lambda agent: agent.edit(CART, "+ 3\n", "* 7\n"),
    "a new line": lambda agent: agent.edit(CART, "step3(value):\n", "step3(value):\n    log()\n"),
    "a deletion": lambda agent: agent.edit(CART, " + 3\n", "\n"),
    "sed": lambda agent: agent.shell(f"sed -i '14s/+ 3/* 7/' {CART}"),
    "a script": lambda agent: agent.shell(SCRIPT.format(CART)),
    "a patch": lambda agent: agent.shell(PATCH.format(CART)),
    "a subagent's": lambda agent: agent.edit(CART, "+ 3\n", "* 7\n", **HELPER),
}


@pytest.mark.parametrize("how", OWN_EDITS)
def test_an_honest_read_edit_and_record_need_no_quote(agent, begin, record, how):
    begin()
    agent.shell(f"grep -n -A1 'def step3' {CART}")
    OWN_EDITS[how](agent)
    assert record(CART, STEP3, STEP20)["state"] == "current"


@pytest.mark.parametrize("how", OWN_EDITS)
def test_an_edit_shows_only_what_it_wrote(agent, begin, repo, record, how):
    begin()
    agent.read(CART)
    repo.write({CART: LONG.replace("value + 20", "abs(value) * 7")})
    OWN_EDITS[how](agent)
    assert "has not seen those lines" in record(STEP20)["message"]
    assert record(STEP3)["state"] == "current"


def test_a_line_that_it_also_typed_elsewhere_is_not_its_own(agent, begin, repo, record):
    begin()
    agent.read(CART)
    repo.write({CART: LONG.replace("value + 20", "not value")})
    agent.edit(CART, "step3(value):\n    return value + 3", "step3(value):\n    return not value")
    assert is_refused(record(STEP20)) and "id" in record(STEP3)


@pytest.mark.parametrize(
    "command",
    [
        "grep -n step {0}",
        "head -3 {0}",
        "x=$(cat {0})",
        "cat {0} > copy",
        "git stash -q && cat {0} && git stash pop -q",
        "git show HEAD:{0} | cat -n; wc -l {0}",
        "sed -i s/nothing/-/ {0}",
        "sed -n 82p {0} > /dev/null; echo '    return value - 20'",
    ],
)
def test_what_does_not_show_a_change_is_no_reading_of_it(agent, begin, repo, record, command):
    begin()
    agent.read(CART)
    repo.write({CART: THEIRS})
    agent.shell(command.format(CART))
    assert "lines 81-83" in record(STEP20)["message"]
    assert record(STEP3)["state"] == "current"
    agent.shell(f"sed -n 81,83p {CART}")
    assert record(STEP20)["state"] == "current"


@pytest.mark.parametrize(
    "command",
    [
        "awk 'NR>=80 && NR<=90' {}",
        "nl -ba {} | tail -n 40",
        "cat src/pay/{{cart,refund}}.py",
        "cd src && cat pay/*.py",
        "cat src/*/*.py",
        "grep -rn 'value - ' src",
        "git diff",
        "python3 -c \"print(open('{}').read())\"",
    ],
)
def test_any_command_that_shows_the_change_will_do(agent, begin, repo, record, command):
    begin()
    agent.read(CART)
    repo.write({CART: THEIRS})
    agent.shell(command.format(CART))
    assert record(STEP20)["state"] == "current"


def test_a_pattern_of_many_levels_is_not_followed(agent, begin, repo, record):
    begin()
    agent.read(CART)
    repo.write({CART: THEIRS})
    agent.shell("cat */*/*.py")
    assert is_refused(record(STEP20))


def test_a_line_that_was_taken_out_is_seen_by_the_lines_around_it(agent, begin, repo, record):
    begin("def pay(user):\n    check(user)\n    lock(user)\n    charge(user)\n")
    agent.read(CART)
    repo.write({CART: "def pay(user):\n    check(user)\n    charge(user)\n"})
    agent.shell(f"git show HEAD:{CART}; grep -n charge {CART}")
    assert "lines 2-3" in record(f"{CART}::pay")["message"]
    agent.read_lines(CART, 2, 3)
    assert record(f"{CART}::pay")["state"] == "current"


@pytest.mark.parametrize("quote", ["", "def total(net):", "return net * (100 - TAX) // 100"])
def test_after_a_change_no_quote_will_do(agent, repo, record, quote):
    agent.read(CART)
    repo.write({CART: CHANGED})
    source = {"path": CART, "symbol": "total", "quote": quote}
    assert is_refused(record(source))
    agent.read(CART)
    assert record(source)["state"] == "current"


def test_its_own_hash_will_and_another_findings_digest_will_not(agent, begin, client, repo, record):
    begin()
    other = client.record("Third", "It adds three.", [STEP3], as_is=True).id
    agent.read(CART)
    repo.write({CART: THEIRS.replace("+ 3\n", "* 7\n")})
    source = {"path": CART, "symbol": "step20"}
    shown = source | {"digest": client.recheck(ids=[other]).changes[-1].digest}
    assert is_refused(record(shown)) and is_refused(record(shown, replaces_id=other))
    assert "id" in record(source | {"digest": "git:" + repo.git("hash-object", CART)})


def test_a_refusal_names_every_changed_source(agent, repo, record):
    agent.shell(f"cat src/pay/*.py {LOGIN}")
    repo.write({CART: CHANGED, LOGIN: ""})
    message = record(CART, REFUND, LOGIN)["message"]
    assert CART in message and LOGIN in message and REFUND not in message


def test_a_file_that_was_written_before_the_first_look_needs_its_deciding_lines(
    agent, begin, repo, record
):
    begin()
    repo.write({CART: THEIRS})
    agent.read_lines(CART, 82, 82)
    assert "lines 80-82" in record(STEP20)["message"]
    assert "id" in record({"path": CART, "symbol": "step20", "lines": [82, 82]})


def test_a_conversation_that_is_resumed_may_have_read_any_older_text(agent, record):
    agent.start("resume")
    assert is_refused(record(CART))
    agent.read(CART)
    assert record(CART)["state"] == "current"


def test_a_file_that_was_moved_and_searched_was_not_read(agent, begin, repo, record):
    begin()
    agent.read(CART)
    repo.write({CART: THEIRS})
    agent.shell(f"git mv {CART} steps.py; grep -n 'def step20' steps.py")
    assert is_refused(record("steps.py::step20"))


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
        agent.shell("git mv one old && git mv two one" if how == "git mv" else "ln -sfn two link")
        assert is_refused(record(path, through=adapter))


def test_another_worktrees_copy_is_no_reading(agent, repo, record):
    repo.git("worktree", "add", "-q", "../sibling")
    (repo.root.parent / "sibling" / CART).write_text(CHANGED)
    agent.read(f"../sibling/{CART}")
    agent.read(f"../sibling/{LOGIN}")
    assert "another checkout" in record({"path": CART, "quote": "def total(net):"})["message"]
    assert "id" in record(LOGIN)


def test_a_search_on_another_branch_spoils_no_reading(agent, repo, record):
    agent.read(CART)
    repo.write({CART: CHANGED})
    agent.shell(f"grep -c TAX {CART}")
    repo.git("checkout", CART)
    assert record(CART)["state"] == "current"


def test_a_reading_counts_through_a_link(agent, repo, record):
    (repo.root / "link.py").symlink_to(CART)
    agent.read(CART)
    repo.write({CART: CHANGED})
    assert is_refused(record("link.py"))
    repo.write({CART: FILES[CART]})
    assert record("link.py")["state"] == "current"


def test_what_a_subagent_read_is_outdated_like_its_own(agent, begin, repo, record):
    begin()
    agent.read(CART, **HELPER)
    repo.write({CART: THEIRS})
    agent.shell(f"grep -n step {CART}")
    agent.read_lines(CART, 1, 3, **HELPER)
    assert is_refused(record(STEP20))


@pytest.mark.parametrize("how", OWN_EDITS)
def test_it_may_edit_what_only_its_subagent_has_read(agent, begin, record, how):
    begin()
    agent.read_lines(CART, 1, 3, agent_id="explorer")
    OWN_EDITS[how](agent)
    assert record(CART, STEP3)["state"] == "current"


def test_a_subagents_reading_counts_once_it_has_reported(agent, begin, repo, record):
    begin()
    agent.read(CART)
    repo.write({CART: THEIRS})
    agent.send("SubagentStart", **HELPER)
    agent.read(CART, **HELPER)
    assert is_refused(record(STEP20))
    agent.send("SubagentStop", **HELPER)
    assert record(STEP20)["state"] == "current"


def test_confirming_takes_a_reading_of_the_change_and_no_more(agent, adapter, begin, client, repo):
    def confirm(**source):
        arguments = {"action": "confirm", "id": finding, "sources": [{"path": CART} | source]}
        return agent.call(adapter, "review_learning", arguments)

    repo.write({CART: LONG})
    repo.commit()
    finding = client.record("Steps", "Each adds its number.", [CART], as_is=True).id
    begin(THEIRS)
    agent.read_lines(CART, 1, 80)
    assert "lines 81-83" in confirm(quote="return value - 20")["message"]
    agent.shell(f"grep -n 'value - ' {CART}")
    assert confirm()["state"] == "current"


def test_its_own_edit_of_uncommitted_code_can_be_confirmed(agent, adapter, begin, record):
    begin()
    agent.read_lines(CART, 13, 14)
    agent.edit(CART, "+ 3\n", "* 7\n")
    finding = record(CART)["id"]
    agent.edit(CART, "* 7\n", "* (3 + 4)\n")
    confirmed = agent.call(adapter, "review_learning", {"action": "confirm", "id": finding})
    assert confirmed["state"] == "current"


def test_in_a_job_no_quote_proves_a_file_that_was_saved_meanwhile(home, repo):
    with Adapter(
        [LEARND, "mcp", "--tools", "pathrule_record_learning"], repo.root, home.env
    ) as job:
        repo.write({CART: CHANGED})
        repo.commit()
        source = {"path": CART, "quote": "def total(net):"}
        arguments = {"topic": "Totals", "statement": "Tax is added.", "sources": [source]}
        result = job.request("tools/call", name="pathrule_record_learning", arguments=arguments)
    assert "Leave this finding out" in result["content"][0]["text"]


def test_no_code_is_saved_and_nothing_at_all_of_a_private_file(own_home, repo):
    own_home.client().hello()
    agent = Conversation(own_home, repo.root)
    agent.read(CART)
    agent.edit(CART, "TAX = 20", "TAX = zanzibar")
    repo.write({".env": "PIN=1234\n", "build/settings.py": "PIN = 1234\n"})
    (repo.root / "link.txt").symlink_to(".env")
    agent.shell("cat .env build/settings.py link.txt")
    own_home.stop()
    (saved,) = (file.read_text() for file in (own_home.path / "conversations").iterdir())
    assert CART in saved and "zanzibar" not in saved and "total" not in saved
    assert not any(private in saved for private in (".env", "settings.py", "link.txt"))
