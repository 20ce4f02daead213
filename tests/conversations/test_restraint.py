"""A hook is never in the way, and leaves nothing behind."""

import json
import os
import signal
import subprocess
import sys

import pytest

from tests.conversations.conversation import CART, TAX, Conversation
from tests.support import LEARND, wait_for

PROMPT = "tax rounding in cart totals"


def prompt_event(repo):
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "one", "cwd": str(repo.root)}
    return json.dumps(event | {"prompt": PROMPT})


@pytest.fixture
def lone_agent(own_home, repo):
    own_home.client(repo).record("Tax rounding", TAX, [CART], as_is=True)
    return Conversation(own_home, repo.root)


@pytest.mark.parametrize(
    ("arguments", "stdin"),
    [
        ([], "{}"),
        (["--no-such-option"], "{}"),
        (["emacs", "x"], "{}"),
        (["claude"], ""),
        (["claude"], "not json"),
        (["codex"], "[]"),
        (["gemini"], '{"hook_event_name": "AfterTool", "tool_name": "read_file", "tool_input": 3}'),
        (["claude"], '{"hook_event_name": "SessionStart", "cwd": "/no/such\\u0000folder"}'),
        (["claude"], '{"hook_event_name": "Stop"}'),
    ],
)
def test_bad_input_exits_0_in_silence(home, repo, tax, arguments, stdin):
    done = home.run(repo, "hook", *arguments, input=stdin)
    assert (done.stdout, done.stderr) == ("", "")


def test_huge_or_ill_formed_text_is_still_answered(agent, tax):
    assert TAX in agent.prompt("tax rounding in cart totals \ud83d " + "\0" * 2_000_000)


def test_it_does_not_wait_for_a_stdin_that_stays_open(home):
    with subprocess.Popen([LEARND, "hook", "claude"], env=home.env, stdin=subprocess.PIPE) as hook:
        assert hook.wait(30) == 0


def test_it_gives_up_on_a_frozen_daemon_and_loses_nothing(own_home, repo, lone_agent):
    pid = own_home.json(repo, "daemon", "status")["pid"]
    os.kill(pid, signal.SIGSTOP)
    try:
        done = own_home.run(repo, "hook", "claude", input=prompt_event(repo))
    finally:
        os.kill(pid, signal.SIGCONT)
    assert (done.stdout, done.stderr) == ("", "")
    lone_agent.id = "one"
    assert TAX in lone_agent.read(CART)


def test_it_starts_the_daemon_and_the_conversation_carries_on(own_home, repo, lone_agent):
    assert TAX in lone_agent.prompt(PROMPT)
    own_home.stop()
    repo.write({CART: ""})
    assert lone_agent.shell("ls") == ""
    wait_for((own_home.path / "hook.sock").exists)
    assert "now held" in wait_for(lambda: lone_agent.shell("ls"))


def test_a_brief_that_the_daemon_was_not_there_for_comes_later(own_home, lone_agent):
    own_home.stop()
    assert lone_agent.start() == ""
    wait_for((own_home.path / "hook.sock").exists)
    assert "1 finding" in wait_for(lambda: lone_agent.shell("ls"))


def test_it_registers_nothing_in_a_repository_without_findings(home, agent, repo, tmp_path):
    client = home.client()
    client.list_checkouts()
    assert agent.start() == agent.read(CART) == Conversation(home, tmp_path).start() == ""
    assert str(repo.root) not in [checkout.root for checkout in client.list_checkouts().checkouts]
    assert repo.git("status", "--porcelain", "--ignored") == ""


def test_a_new_clone_of_a_repository_with_findings_is_served(home, repo, tax, tmp_path):
    assert TAX in Conversation(home, repo.clone(tmp_path / "clone").root).prompt(PROMPT)


@pytest.mark.parametrize("mode", ["no-hooks", "off"])
def test_it_can_be_switched_off_for_a_checkout(home, agent, repo, tax, mode):
    home.run(repo, "checkout", "set", mode)
    assert agent.start() == agent.prompt(PROMPT) == ""
    home.run(repo, "checkout", "set", "on")
    assert TAX in agent.prompt(PROMPT)


def test_prompts_commands_and_code_are_not_kept(own_home, lone_agent):
    assert TAX in lone_agent.prompt("tax rounding in cart totals, zanzibar")
    lone_agent.shell(f"grep zanzibar {CART}")
    lone_agent.read(CART)
    own_home.stop()
    assert b"zanzibar" not in own_home.stored()
    assert b"(100 + TAX)" not in own_home.stored()


def test_it_imports_next_to_nothing(home, repo, tax):
    def imported(*arguments):
        command = [sys.executable, "-X", "importtime", *arguments]
        options = {
            "env": home.env,
            "input": prompt_event(repo),
            "capture_output": True,
            "text": True,
        }
        lines = subprocess.run(command, **options).stderr.splitlines()
        return {line.rpartition("|")[2].strip() for line in lines}

    extra = imported(LEARND, "hook", "claude") - imported("-c", "import json, socket")
    assert "learnd.hooks" in extra
    assert not extra & {"typing", "argparse", "dataclasses", "subprocess", "pathlib", "grpc"}
