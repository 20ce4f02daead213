"""The reminder to record."""

import itertools

import pytest

from tests.conversations.conversation import CART, REMINDER, Conversation
from tests.support import Home


@pytest.fixture
def work(repo):
    """Has an agent read so many new files in one command, and gives what it was told."""
    numbers = itertools.count()

    def read(agent, count, command="cat", folder="src"):
        names = [f"{folder}/part{next(numbers)}.py" for _ in range(count)]
        repo.write(dict.fromkeys(names, "A = 1\n" * 40))
        return agent.shell(f"{command} {' '.join(names)}")

    return read


def test_it_comes_after_five_files_also_in_an_empty_workspace(agent, work):
    assert work(agent, 4) == ""
    told = work(agent, 1)
    assert "pathrule_record_learning" in told and len(told.splitlines()) <= 3
    assert all(f"src/part{n}.py" in told for n in range(5))


def test_it_comes_once_a_prompt_and_less_often_if_ignored(agent, work):
    assert REMINDER in work(agent, 5)
    assert work(agent, 10) == ""
    assert REMINDER in agent.prompt("go on")
    agent.prompt("and now the rest")
    assert work(agent, 19) == ""
    assert REMINDER in work(agent, 1)


def test_it_never_comes_after_a_glance(agent, work):
    assert work(agent, 9, "grep -n -m3 A") == work(agent, 9, "head -5") == ""
    assert work(agent, 9, folder="tests") == work(agent, 9, folder="node_modules/x") == ""
    assert work(agent, 1) == agent.shell("git commit -m x") == ""


def test_files_that_findings_cover_do_not_count(agent, work, tax):
    agent.read(CART)
    assert work(agent, 4) == ""


def test_a_commit_brings_it_sooner(agent, work):
    assert work(agent, 3) == ""
    assert REMINDER in agent.shell("git add -A && git commit -m 'Lower the tax'")


def test_it_stops_once_the_agent_has_recorded(agent, adapter, work):
    work(agent, 4)
    record = {"topic": "Parts", "statement": "Each sets A.", "sources": ["src/part0.py"]}
    assert agent.call(adapter, "record_learning", record)["state"] == "current"
    assert work(agent, 9) == agent.shell("git commit -m x") == agent.prompt("thanks") == ""


def test_a_setting_turns_it_off(tmp_path, repo, work):
    with Home(tmp_path / "quiet", "remind = false") as home:
        home.client().hello()
        assert work(Conversation(home, repo.root), 9) == ""
