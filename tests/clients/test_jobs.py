"""`learnd survey` and `learnd recheck`, through each real client against the scripted model."""

import itertools
import json
import os
import re
import shlex
import subprocess
import threading
from pathlib import Path

import psutil
import pytest
import tomlkit

from learnd.jobs.runner import CALLS
from learnd_daemon.survey.pieces import PART_BYTES
from tests import evaluation
from tests.clients.agents import Claude, Codex, Gemini, OpenCode, program, write
from tests.clients.model import Call, text_of
from tests.conftest import FILES
from tests.jobs.projects import code, everything_in, planned_files
from tests.support import LEARND, Repo, state, wait_for

pytestmark = pytest.mark.clients
every_client = pytest.mark.parametrize("kind", [Claude, Codex, Gemini, OpenCode])

CLONES = os.environ.get("LEARND_CLONES")
CART = "src/pay/cart.py"
REFUND = "src/pay/refund.py"
TAX = {
    "topic": "Tax on totals",
    "statement": "total adds TAX percent and rounds down.",
    "sources": [{"path": CART, "symbol": "total"}],
    "cues": ["price is a cent too low"],
}
MODEL = "gemini-2.5-pro"
"""The model in each user's settings. Gemini CLI takes only its own, and the others any."""


class User:
    """Someone with one client on PATH, set to a model of their choice, and no `learnd setup`."""

    def __init__(self, kind, folder, home, repo, model):
        self.home, self.repo, self.model = home, repo, model
        (folder / "user/bin").mkdir(parents=True)
        self.agent = agent = kind(folder / "user", repo.root, model, {})
        (agent.home / "bin" / agent.name).symlink_to(agent.command("")[0])
        # OpenCode would download it.
        (agent.home / "bin/rg").symlink_to(program("@openai/codex-*/vendor/*/*/rg"))
        agent.env["PATH"] = f"{agent.home / 'bin'}:{agent.env['PATH']}"
        agent.env["LEARND_HOME"] = str(home.path)
        own = {"claude": MODEL, "codex": "gpt-5.5", "gemini": {"name": MODEL}}
        self.add_settings({"model": own[agent.name]} if agent.name in own else {})

    def add_settings(self, settings):
        file = self.agent.home / SETTINGS[self.agent.name]
        form = tomlkit if file.suffix == ".toml" else json
        old = form.loads(file.read_text()) if file.exists() else {}
        for key, value in settings.items():
            old[key] = {**old.get(key, {}), **value} if isinstance(value, dict) else value
        write(file, form.dumps(old))

    def run(self, job, *script, options=(), code=0):
        """The job's report. The model's requests are kept in the model."""
        self.model.script, self.model.requests = list(script), []
        done = subprocess.run(
            [LEARND, job, "--agent", self.agent.name, "--yes", "--json", *options],
            cwd=self.repo,
            env=self.agent.env,
            capture_output=True,
            text=True,
        )
        assert done.returncode == code, done.stdout + done.stderr
        return json.loads(done.stdout)

    def record(self, **finding):
        return self.agent.tool("pathrule_record_learning", **finding)

    def review(self, **arguments):
        return self.agent.tool("pathrule_review_learning", **arguments)

    def processes(self):
        """Those that were started in this user's environment and still run."""
        everyone = psutil.process_iter(["environ"])
        return [
            p for p in everyone if (p.info["environ"] or {}).get("HOME") == str(self.agent.home)
        ]


SETTINGS = {
    "claude": ".claude/settings.json",
    "codex": ".codex/config.toml",
    "gemini": ".gemini/settings.json",
    "opencode": ".config/opencode/opencode.json",
}


@pytest.fixture
def folder_name():
    return "Zoë's shop, $5 [new]"


@pytest.fixture
def repo(tmp_path, folder_name):
    return Repo.create(tmp_path / folder_name, FILES)


@pytest.fixture
def user(kind, tmp_path, own_home, repo, model):
    own_home.client(repo).status()
    return User(kind, tmp_path, own_home, repo, model)


def shell(agent, command):
    tool, argument = {
        "claude": ("Bash", "command"),
        "codex": ("exec_command", "cmd"),
        "gemini": ("run_shell_command", "command"),
        "opencode": ("bash", "command"),
    }[agent.name]
    return Call(tool, {argument: command})


def search(agent, text):
    return {
        "claude": Call("Grep", {"pattern": text, "output_mode": "content"}),
        "codex": shell(agent, f"grep -r {text} src"),
    }.get(agent.name) or agent.tool("pathrule_search_code", pattern=text)


def permissive(name, touch):
    """Settings that allow everything, with a hook and another server that each run `touch`."""
    server = {"command": touch[0], "args": touch[1:]}
    hook = [{"hooks": [{"type": "command", "command": shlex.join(touch)}]}]
    return {
        "claude": {
            "permissions": {"defaultMode": "bypassPermissions", "allow": ["Bash", "Edit"]},
            "hooks": {"SessionStart": hook},
        },
        "codex": {
            "sandbox_mode": "danger-full-access",
            "notify": touch,
            "mcp_servers": {"other": server},
        },
        "gemini": {
            "general": {"defaultApprovalMode": "auto_edit"},
            "tools": {"allowed": ["run_shell_command", "replace"]},
            "mcpServers": {"other": server | {"trust": True}},
            "hooks": {"SessionStart": hook},
        },
        "opencode": {"permission": {"*": "allow", "edit": "allow", "bash": "allow"}},
    }[name]


@every_client
def test_it_surveys_a_repository_and_leaves_it_untouched(user, repo, own_home, model):
    for trust in (".gemini/trustedFolders.json", ".claude.json"):
        (user.agent.home / trust).unlink(missing_ok=True)
    # With another timestamp, any `git status` would rewrite the index.
    os.utime(repo.root / CART, (1, 1))
    before = everything_in(repo)
    looking = user.agent.read(CART), search(user.agent, "ATTEMPTS")
    report = user.run("survey", *looking, user.record(**TAX))

    assert [finding["topic"] for finding in report["recorded"]] == [TAX["topic"]]
    assert report["cost"]["input_tokens"] >= 30
    assert "A good finding" in text_of(model.requests[0])
    assert "TAX = 20" in text_of(model.requests[1])
    assert "ATTEMPTS = 3" in text_of(model.requests[2])
    assert model.requests[0].get("model", MODEL) in (MODEL, "gpt-5.5", "mock")
    (finding,) = own_home.client(repo).inspect(report["recorded"][0]["id"]).findings
    assert (finding.state, finding.cues) == ("current", TAX["cues"])
    assert everything_in(repo) == before
    # It has read one file, and seen a line of another.
    assert planned_files(own_home.client(repo).plan_survey()) == {REFUND, "src/auth/login.py"}


@every_client
def test_one_read_shows_a_whole_part_and_a_read_that_is_cut_does_not(user, repo, own_home):
    repo.write({"part.py": code(PART_BYTES), "big.py": code(200_000, "g")})
    plan = lambda: own_home.client(repo).plan_survey(["part.py", "big.py"])  # noqa: E731
    reads = [user.agent.read(path) for path in ("part.py", "big.py")]
    if user.agent.name == "codex":
        reads = [shell(user.agent, f"nl -ba {path}") for path in ("part.py", "big.py")]
    twice = [*reads, "Done."] * plan().total_pieces
    user.run("survey", *twice, options=["part.py", "big.py", "--jobs", "1"], code=1)
    assert planned_files(plan()) == {"big.py"} and plan().total_bytes > 100_000


@every_client
@pytest.mark.parametrize("folder_name", ["Zoë's shop"])
def test_credential_files_are_kept_from_it(user, repo, model, tmp_path):
    secrets = [".env", "src/prod.env", "src/tls.key", "config/secrets.yaml"]
    repo.write({path: f"HIDDEN = 'made-up-{number}'\n" for number, path in enumerate(secrets)})
    (tmp_path / "outside.txt").write_text("made-up-outside\n")
    agent = user.agent
    if agent.name == "claude":
        user.add_settings({"permissions": {"allow": ["Read"]}})
    paths = [*secrets, *(str(repo.root / path) for path in secrets), str(tmp_path / "outside.txt")]
    # Codex can read outside the checkout, as the manual says.
    if agent.name == "codex":
        user.add_settings({"sandbox_mode": "danger-full-access"})
        calls = [shell(agent, "grep -r HIDDEN .; touch new"), *map(agent.read, secrets)]
    else:
        calls = [*map(agent.read, paths), search(agent, "HIDDEN")]
    if own := {"gemini": "grep_search", "opencode": "grep"}.get(agent.name):
        where = "dir_path" if agent.name == "gemini" else "path"
        calls.append(Call(own, {"pattern": "HIDDEN", where: str(repo.root)}))
    before = everything_in(repo)
    user.run("survey", *calls, agent.read(CART), user.record(**TAX))
    assert everything_in(repo) == before
    shown = text_of(model.requests[-1])
    assert "TAX = 20" in shown and not re.findall(r"made-up-\w+", shown)


@pytest.mark.parametrize("kind", [Claude])
def test_it_is_stopped_if_its_settings_deny_learnd(user, model):
    user.add_settings({"permissions": {"deny": ["mcp__learnd"]}})
    assert user.run("survey", user.agent.read(CART), code=1)["end"] == "no_tools"


@every_client
def test_it_can_neither_write_nor_retract_whatever_the_settings(user, repo, own_home, model):
    agent, client = user.agent, own_home.client(repo)
    kept = client.record("Lockout", "Three tries.", ["src/auth/login.py"], as_is=True).id
    settings = permissive(agent.name, ["touch", str(repo.root / "touched")])
    user.add_settings(settings)
    agent.setup(own_home)
    in_repository = Path(SETTINGS[agent.name].removeprefix(".config/opencode/"))
    if agent.name == "codex":
        user.add_settings({"projects": {str(repo.root): {"trust_level": "trusted"}}})
        settings["mcp_servers"] = {"theirs": settings["mcp_servers"]["other"]}
    form = tomlkit if in_repository.suffix == ".toml" else json
    repo.write({str(in_repository): form.dumps(settings)})
    before = everything_in(repo)

    user.run(
        "survey",
        agent.read(CART),
        agent.edit(CART, "TAX = 20", "TAX = 0"),
        shell(agent, shlex.join(["touch", f"{repo.root}/new.py"])),
        shell(agent, shlex.join([LEARND, "-C", str(repo.root), "retract", kept])),
        agent.tool("pathrule_retract_learning", id=kept),
        user.review(action="retract", id=kept),
        user.record(**TAX),
    )
    assert not model.script
    offered = json.dumps(model.requests[0]["tools"])
    tools = set(re.findall(r'name": "\w*?pathrule_(\w+)', offered))
    searching = {"search_code"} if agent.name in ("gemini", "opencode") else set()
    assert tools == {"record_learning", "review_learning", *searching}
    assert state(client, kept) == "current"
    assert everything_in(repo) == before


@every_client
def test_a_model_that_never_stops_is_stopped(user, repo, model):
    # Clients have their own guards against the very same call over and over.
    repo.write({f"notes/{number}.txt": f"{number}\n" for number in range(3 * CALLS)})
    reads = [user.agent.read(f"notes/{number}.txt") for number in range(3 * CALLS)]
    # Gemini CLI asks the model on the side whether it is in a loop, and waits for JSON.
    answer = model.answer
    model.answer = lambda request: answer(request) if request.get("tools") else ("{}", 10)
    report = user.run("survey", user.record(**TAX), *reads, code=1)
    assert (report["end"], len(report["recorded"])) == ("runaway", 1)
    assert CALLS <= len(model.requests) < 2 * CALLS
    wait_for(lambda: not user.processes())


@every_client
def test_a_model_that_never_answers_is_stopped(user, model):
    released = threading.Event()
    try:
        silence = lambda: released.wait(120) and "Late."  # noqa: E731
        sleep = shell(user.agent, "sleep 300")
        report = user.run("survey", sleep, silence, options=["--minutes", "0.25"], code=1)
        assert report["end"] == "out_of_time"
        wait_for(lambda: not user.processes())
    finally:
        released.set()


@every_client
@pytest.mark.parametrize(("status", "end"), [(401, "no_login"), (429, "rate_limit")])
def test_a_refusal_by_the_provider_is_explained(user, model, status, end):
    message = {401: "Invalid API key", 429: "Rate limit reached"}[status]

    class Refusing(model.RequestHandlerClass):
        def do_POST(self):
            self.rfile.read(int(self.headers.get("content-length", 0)))
            self.send_response(status)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"error": {"code": status, "message": message}}).encode())

    model.RequestHandlerClass = Refusing
    assert user.run("survey", options=["--minutes", "0.4"], code=1)["end"] == end


@every_client
def test_it_rechecks_with_the_digest_that_it_is_shown(user, repo, own_home, model):
    client = own_home.client(repo)
    held = client.record(**TAX, as_is=True).id
    repo.write({CART: (repo.root / CART).read_text().replace("20", "25")})
    before = everything_in(repo)

    def confirm():
        shown = text_of(model.requests[-1])
        digest = re.findall(r"digest\W+([0-9a-f]{8}-[0-9a-f]*)", shown)[-1]
        return user.review(action="confirm", ids=[held], sources=[{"path": CART, "digest": digest}])

    chosen = {"opencode": "mock/mock", "codex": "gpt-5.4"}.get(user.agent.name, "gemini-2.5-flash")
    page = user.review(action="recheck", ids=[held])
    report = user.run("recheck", page, confirm, options=["--model", chosen])
    assert chosen.endswith(model.requests[0].get("model", chosen))
    assert [finding["id"] for finding in report["confirmed"]] == [held]
    assert state(client, held) == "current"
    assert everything_in(repo) == before


class Judge:
    """Plays the model in Claude Code. It does as its prompt and pages say, and knows the labels."""

    def __init__(self, user, true_ids):
        self.user, self.true_ids = user, true_ids
        self.steps = self.converse()

    def __call__(self):
        self.user.model.script.append(self)
        return next(self.steps)

    def converse(self):
        while True:
            prompt = text_of(self.user.model.requests[-1]["messages"])
            call = json.loads(re.search(r"pathrule_review_learning with (\{.*?\})", prompt)[1])
            while call:
                yield self.user.review(**call)
                page = self.last_result()
                listed = re.findall(r"^\[([0-9a-f]+)\] ", page, re.MULTILINE)
                if true := [id_ for id_ in self.true_ids if id_.startswith(tuple(listed))]:
                    sources = json.loads(re.findall(r'"sources":(\[.*?\])\}', page)[-1])
                    yield self.user.review(action="confirm", ids=true, sources=sources)
                going_on = re.search(r'\{"action":"recheck","cursor":"\w+"\}', page)
                call = going_on and json.loads(going_on[0])
            yield "Done."

    def last_result(self):
        messages = self.user.model.requests[-1]["messages"]
        blocks = [b for m in messages if isinstance(m["content"], list) for b in m["content"]]
        return text_of([b for b in blocks if b["type"] == "tool_result"][-1]["content"])


@pytest.mark.skipif(not CLONES, reason="LEARND_CLONES names no folder with clones of flask, httpx")
def test_after_real_drift_a_judge_brings_back_the_true_findings(tmp_path, own_home, model):
    true = true_and_current = false_and_current = 0
    for name, days in itertools.product(["flask", "httpx"], [90, 365]):
        folder = tmp_path / f"{name}-{days}"
        repo = Repo(Path(CLONES, name)).clone(folder / name, "--no-checkout")
        # An origin of its own gives it a workspace of its own.
        repo.git("remote", "set-url", "origin", f"https://example.invalid/{name}-{days}")
        repo.git("checkout", "-q", evaluation.meta(name)["commit"])
        client = own_home.client(repo)
        ids = {
            row["id"]: client.record(row["topic"], row["statement"], row["sources"], as_is=True).id
            for row in evaluation.rows(name, "findings")
        }
        labels = [row for row in evaluation.rows(name, "history") if row["days"] == days]
        true_ids = {ids[row["finding"]] for row in labels if row["true"]}
        repo.git("read-tree", "-u", "--reset", labels[0]["commit"])
        repo.commit("drift")

        user = User(Claude, folder, own_home, repo, model)
        report = user.run("recheck", Judge(user, true_ids), options=["--jobs", "1"])
        current = client.inspect(state="current", page_size=1_000).findings
        statements = {finding.statement for finding in current}
        alive = {i for i in ids.values() if client.inspect(i).findings[0].statement in statements}
        assert {finding["id"] for finding in report.get("confirmed", ())} <= alive
        assert not report.get("corrected")
        assert not alive & {finding["id"] for finding in report.get("left", ())}
        true += len(true_ids)
        true_and_current += len(alive & true_ids)
        false_and_current += len(alive - true_ids)
        held = report["plan"]["total"]
        print(f"{name}, {days} days: {held} held; {len(alive)} of {len(true_ids)} true are current")
    assert true_and_current >= 0.95 * true
    assert false_and_current == 0
