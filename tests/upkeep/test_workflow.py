"""The manual's GitHub Actions workflow, step by step, with a stand-in for the agent."""

import os
import shutil
import subprocess

import pytest
import yaml

from tests.support import GIT_ENV, LEARND, PROJECT, Home, state
from tests.team.hubs import Hub, SqliteDatabase

WORKFLOW = (PROJECT / "docs/upkeep.md").read_text().split("```yaml\n")[1].split("```")[0]


class Runner:
    """Runs the job on a fresh clone and home each time, and keeps only what it caches."""

    def __init__(self, folder, origin, agent, hub="", token=""):
        self.folder, self.origin, self.hub = folder, origin, hub
        path = f"{os.path.dirname(LEARND)}:{agent.env['PATH']}"
        self.env = GIT_ENV | agent.env | {"PATH": path, "LEARND_HUB": hub}
        self.secrets = {"LEARND_TOKEN": token, "ANTHROPIC_API_KEY": "dummy"}
        self.cache = {}

    def run(self):
        user = self.folder / os.urandom(4).hex()
        clone = self.origin.clone(user / "clone")
        steps = yaml.safe_load(WORKFLOW)["jobs"]["upkeep"]["steps"]
        (cached,) = (s["with"]["path"] for s in steps if "actions/cache" in s.get("uses", ""))
        cached = user / cached.removeprefix("~/")
        with Home(user / ".local/state/learnd") as home:
            env = self.env | {"HOME": str(user), "RUNNER_TEMP": str(user)}
            env["LEARND_HOME"] = str(home.path)
            if self.cache:
                cached.parent.mkdir(parents=True)
                cached.write_bytes(self.cache["left"])
            for step in filter(self._is_run, steps):
                secrets = {name: self.secrets[name] for name in step.get("env", ())}
                subprocess.run(
                    ["bash", "-ec", step["run"]], cwd=clone, env=env | secrets, check=True
                )
            self.cache["left"] = cached.read_bytes()

    def _is_run(self, step):
        skipped = "LEARND_HUB == ''" if self.hub else "LEARND_HUB != ''"
        return "run" in step and step["name"] != "Install" and skipped not in step.get("if", "")


def merge_a_change(repo, client):
    """Gives a finding that stays true, and one that the agent is unsure of."""
    true = client.record("true tax", "A fifth.", ["src/pay/cart.py"], as_is=True).id
    unsure = client.record("unsure lock", "Three tries.", ["src/auth/login.py"], as_is=True).id
    for path in ("src/pay/cart.py", "src/auth/login.py"):
        repo.write({path: (repo.root / path).read_text() + "MORE = 1\n"})
    repo.commit()
    return true, unsure


def test_with_a_committed_export(home, repo, client, agent, tmp_path):
    true, unsure = merge_a_change(repo, client)
    repo.write({"findings.jsonl": home.run(repo, "export").stdout})
    repo.commit()
    repo.git("config", "receive.denyCurrentBranch", "updateInstead")
    agent.will("judge")
    runner = Runner(tmp_path, repo, agent)
    runner.run()
    pushed = repo.git("rev-parse", "HEAD")
    runner.run()
    assert (len(agent.prompts), repo.git("rev-parse", "HEAD")) == (1, pushed)
    home.run(repo, "import", "findings.jsonl")
    assert (state(client, true), state(client, unsure)) == ("current", "stale")


def test_with_a_hub_no_member_pays_again(own_home, repo, agent, tmp_path):
    client = own_home.client(repo)
    with Hub(SqliteDatabase(tmp_path / "hub")) as hub:
        ana, ci = hub.database.invite("shop", "ana", "ci")
        client.join_team(hub.address, ana)
        _, unsure = merge_a_change(repo, client)
        client.sync_team()
        own_home.run(repo, "upkeep", "on", "--yes", env=agent.env)
        own_home.stop()
        agent.will("judge")
        Runner(tmp_path, repo, agent, hub.address, ci).run()
        report = own_home.json(repo, "upkeep", "run", env=agent.env)
        assert (report["confirmed"], [each["id"] for each in report["left"]]) == ([], [unsure])


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_accepts_it():
    subprocess.run(["actionlint", "-"], input=WORKFLOW, text=True, check=True)
