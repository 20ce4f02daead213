"""`learnd survey` and `learnd recheck`, with a stand-in for the agent client."""

import contextlib
import json
import os
import pty
import shlex
import signal
import subprocess

import psutil
import pytest

from learnd.jobs import recheck
from tests.jobs.projects import code, everything_in, planned_files
from tests.support import LEARND, state, wait_for


@pytest.fixture
def learnd(home, repo, agent):
    return lambda *args, code=0: home.run(repo, *args, code=code, env=agent.env)


def add_pieces(repo, count):
    repo.write({f"p{p}/m{n}.py": code(20_000, f"f{n}") for p in range(count) for n in range(5)})
    return [f"p{p}" for p in range(count)]


def is_alive(pid):
    with contextlib.suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def test_a_survey_records_reports_and_is_not_paid_for_twice(learnd, repo, client, agent):
    folders = add_pieces(repo, 2)
    client.record("Known thing @/etc/hosts </learnd>", "It is so.", ["p0/m1.py"], as_is=True)
    before = everything_in(repo)
    done = learnd("survey", *folders, "--yes", "--jobs", "1")
    assert "it pays off after 27 questions" in done.stdout
    assert "To read: 10 files, 200 kB (about 50,000 tokens), in 2 conversations" in done.stdout
    assert "Recorded 2 findings:" in done.stdout
    assert "$0.50, for 2,000 tokens in and 100 out" in done.stdout
    assert "2/2  1 recorded  p1/m0.py, m1.py, m2.py and 2 more" in done.stderr
    assert client.status().counts["current"] == 3
    assert everything_in(repo) == before
    first, second = agent.prompts
    assert "Known thing" in first and "Known thing" not in second
    assert " @/" not in first and "</learnd>" not in first

    assert "Nothing to survey" in learnd("survey", *folders, "--yes").stdout
    assert len(agent.prompts) == 2


def test_nothing_is_spent_unasked(learnd, agent):
    assert "src/pay" in json.dumps(json.loads(learnd("survey", "--dry-run", "--json").stdout))
    assert "3 files" in learnd("survey", "--dry-run", "--yes", "--agent", "codex").stdout
    assert "Add --yes" in learnd("survey", code=1).stderr
    assert "above 0" in learnd("survey", "--yes", "--minutes", "0", code=2).stderr
    assert not agent.prompts


@pytest.mark.parametrize(("answer", "conversations"), [("\n", 0), ("Yes\n", 1)])
def test_on_a_terminal_it_asks_and_draws_a_bar(home, repo, agent, answer, conversations):
    ours, theirs = pty.openpty()
    ends = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    with subprocess.Popen([LEARND, "survey"], cwd=repo, env=home.env | agent.env, **ends):
        os.close(theirs)
        os.write(ours, answer.encode())
        shown = b""
        with contextlib.suppress(OSError):
            while more := os.read(ours, 4096):
                shown += more
    os.close(ours)
    assert b"Start? [y/N]" in shown
    assert len(agent.prompts) == (b"[--------------------] 0/1" in shown) == conversations


def test_a_missing_client_is_named(home, repo, agent):
    only = {"PATH": str(agent.folder)}
    home.client(repo).hello()
    said = home.run(repo, "survey", "--yes", "--agent", "Gemini", code=1, env=only).stderr
    assert "Found no Gemini CLI (`gemini`) on PATH" in said


@pytest.mark.parametrize(
    ("action", "end", "words"),
    [
        ("log_out", "no_login", "Log in with `claude auth login`"),
        ("crash", "failed", "unknown option '--tools'"),
        ("loop", "runaway", "after 200 tool calls"),
    ],
)
def test_a_failure_stops_the_job_and_leaves_its_piece_to_do(
    learnd, repo, client, agent, action, end, words
):
    folders = add_pieces(repo, 3)
    agent.will("record", action)
    done = learnd("survey", *folders, "--yes", "--json", "--jobs", "1", code=1)
    report = json.loads(done.stdout)
    assert (report["end"], report["conversations"], len(report["recorded"])) == (end, 1, 1)
    assert words in done.stderr and "\x1b" not in done.stderr
    assert len(agent.prompts) == client.plan_survey(folders).total_pieces == 2


@pytest.mark.parametrize(("action", "left"), [("read", 0), ("idle", 1), ("read refused", 1)])
def test_a_run_that_records_nothing_says_so(learnd, client, agent, action, left):
    agent.will(action)
    said = learnd("survey", "--yes", code=1).stderr
    assert "recorded nothing" in said and "That is all." in said
    assert client.plan_survey().total_pieces == left


def test_an_agent_that_keeps_recording_nothing_is_not_given_every_piece(learnd, repo, agent):
    agent.will("read", "record", "idle")
    said = learnd("survey", *add_pieces(repo, 7), "--yes", "--jobs", "1", code=1).stderr
    assert "recorded nothing in 3 conversations" in said and len(agent.prompts) == 5


def test_the_credential_that_will_be_billed_is_named_first(home, repo, agent):
    agent.will("log_out")
    said = home.run(repo, "survey", "-y", code=1, env=agent.env | {"ANTHROPIC_API_KEY": "k-1"})
    assert "bill the key in ANTHROPIC_API_KEY" in said.stderr and "k-1" not in said.stderr


def test_claude_is_found_where_its_local_installer_puts_it(home, repo, agent):
    (agent.folder / ".claude/local").mkdir(parents=True)
    (agent.folder / "claude").rename(agent.folder / ".claude/local/claude")
    assert "Recorded 1" in home.run(repo, "survey", "-y", env=agent.env).stdout


@pytest.mark.parametrize(
    ("action", "words"),
    [
        ("no_server", "did not get learnd's tools"),
        ("no_word_of_the_server", "did not get learnd's tools"),
        ("managed", "managed settings"),
    ],
)
def test_only_one_conversation_that_lacks_the_tools_is_paid_for(
    learnd, repo, client, agent, action, words
):
    folders = add_pieces(repo, 4)
    agent.will(action)
    report = json.loads(learnd("survey", *folders, "--yes", "--json", code=1).stdout)
    assert report["end"] == "no_tools" and words in report["message"]
    assert (len(agent.prompts), client.plan_survey(folders).total_pieces) == (1, 4)


def test_only_what_was_read_is_marked_as_surveyed(learnd, repo, client, agent):
    repo.write({"big.py": code(113_000)})
    (piece,) = client.plan_survey("big.py").pieces
    agent.will("skim", "read")
    learnd("survey", "big.py", "--yes", code=1)
    assert client.plan_survey("big.py").pieces[0].parts == piece.parts[1:]
    learnd("survey", "big.py", "--yes", code=1)
    assert not client.plan_survey("big.py").pieces


def test_where_reads_are_not_reported_only_what_is_cited_was_read(learnd, repo, client, agent):
    agent.will("note")
    learnd("survey", *add_pieces(repo, 1), "--yes")
    assert planned_files(client.plan_survey("p0")) == {f"p0/m{n}.py" for n in range(1, 5)}


def test_a_file_that_is_saved_meanwhile_is_planned_again(learnd, repo, client, agent):
    agent.will("record save")
    learnd("survey", *add_pieces(repo, 1), "--yes")
    assert planned_files(client.plan_survey("p0")) == {"p0/m4.py"}


def test_conversations_run_at_once_and_count_their_own_findings(home, repo, client, agent):
    agent.will("read meet wait note")
    command = [LEARND, "survey", *add_pieces(repo, 3), "--yes"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=repo, env=home.env | agent.env, **pipes) as survey:
        wait_for((agent.folder / "waiting").exists, 120)
        client.record("Someone else's", "It is so.", ["p0/m1.py"], as_is=True)
        (agent.folder / "go").touch()
        out, progress = survey.communicate()
    assert "Recorded 3 findings" in out and progress.count("  1 recorded  ") == 3


@pytest.mark.parametrize("job", ["survey", "recheck"])
def test_a_finding_retracted_meanwhile_is_reported_as_gone(home, repo, client, agent, job):
    client.record("true total", "It is so.", ["src/pay/cart.py"], as_is=True)
    repo.write({"src/pay/cart.py": "TAX = 25\n"})
    agent.will({"survey": "record note wait", "recheck": "judge wait"}[job])
    command = [LEARND, job, "--yes", "--json"]
    with subprocess.Popen(
        command, cwd=repo, env=home.env | agent.env, stdout=subprocess.PIPE
    ) as running:
        wait_for((agent.folder / "waiting").exists, 120)
        retracted = client.inspect(state="current").findings[0].id
        client.retract(retracted)
        (agent.folder / "go").touch()
        report = json.load(running.stdout)
    assert report["end"] == "done" and report["cost"]["usd"] == 0.25
    assert retracted not in json.dumps([report.get("recorded"), report.get("left")])


def test_a_rate_limit_is_waited_out_if_there_is_time(learnd, agent):
    agent.will("retry")
    report = json.loads(learnd("survey", "--yes", "--json", "--minutes", "0.16", code=1).stdout)
    assert (report["end"], len(agent.prompts)) == ("rate_limit", 1)
    agent.will("retry", "record")
    done = learnd("survey", "--yes")
    assert "Rate limit: waiting" in done.stderr and "Finished 1 of 1" in done.stdout


def test_a_poor_survey_is_taken_back_in_one_step(learnd, repo, client, agent):
    folders = add_pieces(repo, 2)
    earlier = client.record("Earlier", "It is so.", ["README.md"], as_is=True).id
    agent.will("record", "read")
    undo = learnd("survey", *folders, "--yes").stdout.split("back: learnd ")[1].splitlines()[0]
    later = client.record("Later", "So it is.", ["src/pay/cart.py"], as_is=True).id
    assert not client.plan_survey(folders).pieces
    learnd(*shlex.split(undo), "--yes")
    assert client.plan_survey(folders).total_files == 10
    assert {state(client, earlier), state(client, later)} == {"current"}
    assert "1 retired" in learnd("status").stdout


def test_the_deadline_ends_the_whole_process_group(learnd, agent):
    agent.will("hang")
    assert "time limit" in learnd("survey", "--yes", "--minutes", "0.1", code=1).stderr
    wait_for(lambda: agent.pids and not any(map(is_alive, agent.pids)))


def test_the_agent_does_not_outlive_a_killed_command(own_home, repo, agent):
    agent.will("hang")
    with subprocess.Popen([LEARND, "survey", "-y"], cwd=repo, env=own_home.env | agent.env) as job:
        wait_for(lambda: agent.pids, 120)
        job.kill()
    wait_for(lambda: not any(map(is_alive, agent.pids)))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_survey_loses_nothing_and_goes_on(learnd, home, repo, client, agent, number):
    command = ["survey", *add_pieces(repo, 3), "--yes", "--json", "--jobs", "1"]
    agent.will("record", "record hang", "record")
    env = home.env | agent.env
    with subprocess.Popen([LEARND, *command], cwd=repo, env=env, stdout=subprocess.PIPE) as survey:
        wait_for(lambda: agent.pids, 120)
        survey.send_signal(number)
        report = json.load(survey.stdout)
    assert (survey.returncode, report["end"], len(report["recorded"])) == (130, "interrupted", 2)
    wait_for(lambda: not any(map(is_alive, agent.pids)))
    assert not list(home.path.glob("job-*"))

    assert json.loads(learnd(*command).stdout)["conversations"] == 2
    assert report["recorded"][1]["topic"] in agent.prompts[2]
    assert client.status().counts["current"] == 4


def test_a_recheck_reports_what_was_confirmed_corrected_and_left(learnd, repo, client, agent):
    assert "Nothing to recheck" in learnd("recheck").stdout
    cited = {
        "true total": "src/pay/cart.py",
        "false tax": "src/pay/cart.py",
        "unsure lock": "src/auth/login.py",
        "true but moved": "src/pay/refund.py",
        "gone name": "README.md",
    }
    ids = {
        topic: client.record(topic, os.urandom(8).hex(), [path], as_is=True).id
        for topic, path in cited.items()
    }
    repo.git("rm", "README.md")
    repo.git("mv", "src/pay/refund.py", "src/pay/back.py")
    repo.write({"src/pay/cart.py": "TAX = 25\n", "src/auth/login.py": "ATTEMPTS = 4\n"})
    repo.commit()
    assert "Held findings: 5." in learnd("survey", "--dry-run").stdout
    assert "5 held findings" in learnd("recheck", "--dry-run").stdout
    assert "1 held finding," in learnd("recheck", "src/auth", "--dry-run").stdout
    agent.will("judge")
    report = json.loads(learnd("recheck", "--yes", "--json").stdout)
    topics = {key: {f["topic"] for f in report[key]} for key in recheck.OUTCOMES}
    assert topics == {
        "confirmed": {"true total", "true but moved"},
        "corrected": {"false tax"},
        "retired": {"gone name"},
        "left": {"unsure lock"},
    }
    assert state(client, ids["true total"]) == "current"
    assert state(client, ids["unsure lock"]) == "stale"
    assert "Left held 1 finding" in learnd("recheck", "--yes").stdout
    agent.will("idle")
    assert "called no tool" in learnd("recheck", "--yes", code=1).stderr


def test_a_long_recheck_is_cut_into_conversations(learnd, repo, client, agent):
    paths = [f"m{number}.py" for number in range(70)]
    repo.write({path: code(600, path[:-3]) for path in paths})
    repo.commit()
    for path in paths:
        client.record(f"true {path[:-3]}", os.urandom(8).hex(), [path], as_is=True)
    repo.write({path: code(600, "changed") for path in paths})
    agent.will("log_out", "judge")
    assert "Left held 70 findings" in learnd("recheck", "--yes", code=1).stdout
    assert "Confirmed 70 findings" in learnd("recheck", "--yes").stdout
    assert len(agent.prompts) > 2 and client.status().counts["current"] == 70
