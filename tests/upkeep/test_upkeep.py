"""`learnd upkeep`, and what hooks, `status` and `doctor` say of held findings."""

import json
import os
import re
import subprocess
from datetime import datetime, timedelta

import pytest

from tests.support import LEARND, Repo, state, wait_for


@pytest.fixture
def learnd(home, repo, agent):
    agent.will("judge")
    return lambda *args, code=0: home.run(repo, *args, code=code, env=agent.env)


def hold(repo, client, *topics):
    """One finding for each topic, on a file of its own that a commit then changes."""
    paths = {topic: f"{topic.replace(' ', '_')}.py" for topic in topics}
    repo.write({path: f"NAME = {topic!r}\nA = 1\n" for topic, path in paths.items()})
    repo.commit()
    ids = [client.record(t, os.urandom(8).hex(), [p], as_is=True).id for t, p in paths.items()]
    change(repo, *paths.values())
    repo.commit()
    return ids


def change(repo, *paths):
    repo.write({path: (repo.root / path).read_text() + "A += 1\n" for path in paths})


def start(home, repo, agent):
    """What Claude Code's hook prints as a conversation starts, and then at its first prompt."""
    base = {"session_id": os.urandom(8).hex(), "cwd": str(repo.root)}
    events = [
        {"hook_event_name": "SessionStart", "source": "startup"},
        {"hook_event_name": "UserPromptSubmit", "prompt": "Hello"},
    ]
    env = agent.env | {"LEARND_HOOK_TIMEOUT": "30"}
    printed = [
        home.run(repo, "hook", "claude", input=json.dumps(base | e), env=env) for e in events
    ]
    return [json.loads(done.stdout or "{}") for done in printed]


def messages(answers):
    return [answer["systemMessage"] for answer in answers if "systemMessage" in answer]


def a_day_passes(home):
    home.stop()
    for file in (home.path / "upkeep").glob("*.json"):
        earlier = lambda at: (datetime.fromisoformat(at[0]) - timedelta(1)).isoformat()  # noqa: E731
        file.write_text(re.sub(r'\d{4}-\d\d-\d\dT[^"]+', earlier, file.read_text()))


def test_the_person_is_told_once_a_day_and_the_model_never(own_home, repo, agent):
    client = own_home.client(repo)
    hold(repo, client, "walrus tusks", "b", "c", "d")
    assert not client.status().upkeep.message and not messages(start(own_home, repo, agent))
    hold(repo, client, "e")
    client.context("walrus tusks", with_text=True)
    told = "5 of 5 findings are held until they are rechecked, and agents have wanted one once."
    assert told in own_home.run(repo, "status").stdout
    assert told in own_home.run(repo, "doctor", code=1, env=agent.env).stdout
    answers = start(own_home, repo, agent)
    assert messages(answers) == [f"learnd: {told} Run `learnd upkeep on`."]
    assert "upkeep" not in json.dumps([answer.get("hookSpecificOutput") for answer in answers])
    own_home.stop()
    client.status()
    assert not messages(start(own_home, repo, agent))
    a_day_passes(own_home)
    client.status()
    assert len(messages(start(own_home, repo, agent))) == 1
    assert not agent.prompts


def test_nothing_is_spent_without_consent(learnd, repo, client, agent):
    hold(repo, client, "true one")
    assert "Upkeep is off" in learnd("upkeep", "run", code=1).stderr
    assert "Add --yes" in learnd("upkeep", "on", code=1).stderr
    terms = learnd("upkeep", "on", "--yes", "--model", "small", "--minutes", "7").stderr
    assert "Claude Code with the model small, for at most 7 min a day" in terms
    assert "billed to your Claude Code login" in terms
    learnd("upkeep", "off")
    learnd("upkeep", "run", code=1)
    assert not agent.prompts and not client.upkeep_status().runs


def test_a_conversation_launches_one_run_a_day(own_home, repo, agent):
    client = own_home.client(repo)
    agent.will("judge")
    own_home.run(repo, "upkeep", "on", "--yes", env=agent.env)
    (first,) = hold(repo, client, "true one")
    client.status()
    start(own_home, repo, agent)
    wait_for(lambda: [run.end for run in client.upkeep_status().runs] == ["done"], 120)
    assert state(client, first) == "current"
    shown = own_home.run(repo, "upkeep", "status").stdout
    assert "done: 1 confirmed" in shown and "$0.25" in shown

    (second,) = hold(repo, client, "true two")
    client.status()
    start(own_home, repo, agent)
    a_day_passes(own_home)
    assert state(client, second) == "stale"
    start(own_home, repo, agent)
    wait_for(lambda: [run.end for run in client.upkeep_status().runs] == ["done"] * 2, 120)
    assert state(client, second) == "current" and len(agent.prompts) == 2


def test_what_was_wanted_goes_first_and_then_what_was_given(repo, client):
    rest, given, wanted = hold(repo, client, "rest", "penguin feet", "walrus tusks")
    repo.git("checkout", "-q", "HEAD~")
    for _ in range(2):
        client.context(ids=[given], with_text=True)
    repo.git("checkout", "-q", "main")
    client.status()
    client.context("walrus tusks", with_text=True)
    assert client.upkeep_due().ids == [wanted, given, rest]


def test_it_leaves_uncommitted_edits_and_a_rebase_alone(learnd, repo, client, agent):
    clean, *_ = hold(repo, client, "true clean", "true edited", "true staged")
    learnd("upkeep", "on", "--yes")
    repo.git("-c", "sequence.editor=echo break >", "rebase", "-q", "-i", "HEAD")
    assert "Waiting: 3 until the rebase" in learnd("upkeep", "run").stdout
    repo.git("rebase", "--continue")
    change(repo, "true_edited.py", "true_staged.py")
    repo.git("add", "true_staged.py")
    os.utime(repo.root / "true_clean.py", (1, 1))
    report = json.loads(learnd("upkeep", "run", "--json").stdout)
    assert [finding["id"] for finding in report["confirmed"]] == [clean]
    assert client.upkeep_due().waiting == {"uncommitted": 2} and len(agent.prompts) == 1


def test_what_was_left_waits_for_its_code_and_what_is_gone_is_retired(learnd, repo, client, agent):
    unsure, gone = hold(repo, client, "unsure", "gone")
    repo.git("rm", "gone.py")
    repo.commit()
    learnd("upkeep", "on", "--yes")
    assert "Left held 1" in learnd("upkeep", "run").stdout
    assert state(client, gone) == "retired"
    change(repo, "README.md")
    repo.commit()
    assert "Nothing is due" in learnd("upkeep", "run").stdout
    assert len(agent.prompts) == len(client.upkeep_status().runs) == 1
    change(repo, "unsure.py")
    repo.commit()
    assert client.upkeep_due().ids == [unsure]


def test_it_stops_after_repeated_failures_and_says_why(learnd, home, repo, client, agent):
    hold(repo, client, "true one")
    agent.will("log_out")
    learnd("upkeep", "on", "--yes")
    for _ in range(4):
        learnd("upkeep", "run", code=1)
    assert len(agent.prompts) == 3
    for said in (learnd("status").stdout, *messages(start(home, repo, agent))):
        assert "stopped after 3 failed runs. Claude Code is not logged in" in said
    agent.will("judge")
    learnd("upkeep", "on", "--yes")
    assert "Confirmed 1" in learnd("upkeep", "run").stdout


def test_another_credential_is_never_billed(learnd, home, repo, client, agent):
    hold(repo, client, "true one")
    learnd("upkeep", "on", "--yes")
    home.run(repo, "upkeep", "run", code=1, env=agent.env | {"ANTHROPIC_API_KEY": "k"})
    assert "would bill the key in ANTHROPIC_API_KEY" in learnd("upkeep", "status").stdout
    assert not agent.prompts


def test_one_run_at_a_time_until_it_is_switched_off(learnd, home, repo, client, agent, tmp_path):
    hold(repo, client, "true one")
    repo.git("worktree", "add", "-q", str(tmp_path / "other"))
    agent.will("hang")
    learnd("upkeep", "on", "--yes")
    with subprocess.Popen([LEARND, "upkeep", "run"], cwd=repo, env=home.env | agent.env) as run:
        wait_for(lambda: agent.pids, 120)
        second = home.run(Repo(tmp_path / "other"), "upkeep", "run", env=agent.env)
        assert "under way" in second.stdout
        learnd("upkeep", "off")
    assert run.returncode == 130 and len(agent.prompts) == 1
    assert [each.end for each in client.upkeep_status().runs] == ["interrupted"]


def test_uninstalling_ends_a_run_under_way(own_home, repo, agent, tmp_path):
    client = own_home.client(repo)
    hold(repo, client, "true one")
    agent.will("hang")
    own_home.run(repo, "upkeep", "on", "--yes", env=agent.env)
    scratch = {"HOME": str(tmp_path), "PATH": str(tmp_path), "LEARND_HOME": str(own_home.path)}
    env = own_home.env | agent.env
    with subprocess.Popen([LEARND, "upkeep", "run"], cwd=repo, env=env) as run:
        wait_for(lambda: agent.pids, 120)
        with subprocess.Popen([LEARND, "uninstall", "--yes"], env=scratch) as uninstall:
            assert run.wait(120) == 130
    assert uninstall.returncode == 0 and not client.running()
    assert [each.end for each in client.upkeep_status().runs] == ["interrupted"]


def test_a_killed_run_blocks_no_other(own_home, repo, agent):
    home, client = own_home, own_home.client(repo)
    hold(repo, client, "true one")
    agent.will("hang", "judge")
    home.run(repo, "upkeep", "on", "--yes", env=agent.env)
    with subprocess.Popen([LEARND, "upkeep", "run"], cwd=repo, env=home.env | agent.env) as run:
        wait_for(lambda: agent.pids, 120)
        run.kill()
    home.run(repo, "upkeep", "run", env=agent.env)
    assert [each.end for each in client.upkeep_status().runs] == ["done", "failed"]


def test_the_limit_is_for_the_whole_day(learnd, repo, client, agent):
    hold(repo, client, "true one")
    agent.will("hang")
    learnd("upkeep", "on", "--yes", "--minutes", "0.05")
    assert "time limit" in learnd("upkeep", "run", code=1).stderr
    assert "used up" in learnd("upkeep", "run").stdout
