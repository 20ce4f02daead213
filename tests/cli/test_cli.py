import json
import subprocess

import pytest

from tests.support import LEARND

CART = "src/pay/cart.py"


@pytest.fixture
def finding(home, repo):
    words = "record", "--topic", "tax", "--statement", "Totals include a fifth.", f"{CART}::total"
    return home.json(repo, *words)["id"]


def test_status_names_the_file_the_time_and_the_next_step(home, repo, finding):
    repo.write({CART: "TAX = 25\n\n\ndef total(net):\n    return net * (100 + TAX) // 100\n"})
    shown = home.run("/", "-C", repo.root, "status").stdout
    assert "1 stale" in shown
    assert f"TAX, which total rests on, changed in {CART} · just now" in shown
    assert f"learnd show {finding[:8]}" in shown
    assert "+TAX = 25" in home.run("/", "show", finding[:4], "-C", repo.root).stdout
    assert "1 finding made stale" in home.run(repo, "impact").stdout
    assert "it is current" in home.run(repo, "confirm", finding[:4]).stdout
    status = home.json(repo, "status")
    assert (status["counts"]["current"], status["held"], status["healthy"]) == (1, [], True)


def test_json_has_the_fields_of_mcp(home, repo, finding):
    with home.adapter(repo) as adapter:
        assert home.json(repo, "context", "tax") == adapter.call("get_context", user_intent="tax")
        assert home.json(repo, "list") == adapter.call("review_learning", action="inspect")
        assert home.json(repo, "show", finding) == adapter.call(
            "review_learning", action="inspect", id=finding
        )


def test_a_conflict_is_settled_by_the_command_that_is_printed(home, repo, finding):
    shown = home.run(repo, "record", "--topic", "Tax", "--statement", "None is added.", CART).stdout
    command = shown[shown.index("learnd resolve") :].split()[1:4]
    assert home.json(repo, "list", "--state", "conflict")["total"] == 2
    home.run(repo, *command, "--distinct")
    assert home.json(repo, "retract", finding)["state"] == "retracted"
    assert home.json(repo, "list", "--state", "current")["total"] == 1


def test_a_correction_is_made_by_the_command_that_is_printed(home, repo, finding):
    repo.write({CART: "TAX = 25\n\n\ndef total(net):\n    return net * (100 + TAX) // 100\n"})
    shown = home.run(repo, "show", finding).stdout
    command = shown[shown.index("learnd record") :].split()[1:5]
    assert "give a SOURCE" in home.run(repo, *command[:3], code=2).stderr
    assert home.json(repo, *command, "Totals include a quarter.")["kind"] == "corrected"
    (now,) = home.json(repo, "context", "tax")["findings"]
    assert (now["statement"], now["sources"][0]["symbol"]) == ("Totals include a quarter.", "total")


def test_a_finding_that_is_only_alike_is_shown_with_no_command(home, repo):
    said = "The total is the net price with a fifth added as tax, in whole cents."
    home.run(repo, "record", "--topic", "tax", "--statement", said, CART)
    again = "record", "--topic", "fifth", "--statement", f"{said} Always.", "README.md"
    shown = home.run(repo, *again).stdout
    assert "Compare it with" in shown and said in shown and "learnd resolve" not in shown


def test_exit_codes(home, repo, tmp_path):
    assert "not_found" in home.run(repo, "show", "feed", code=1).stderr
    assert home.json(tmp_path, "status", code=1)["code"] == "not_a_checkout"
    assert "usage" in home.run(repo, "resolve", "a", "b", code=2).stderr
    assert "usage" in home.run(repo, code=2).stderr


def test_status_watch_follows_an_edit(home, repo, finding):
    command = [LEARND, "status", "--watch", "--json"]
    with subprocess.Popen(command, cwd=repo, env=home.env, stdout=subprocess.PIPE) as watch:
        try:
            assert json.loads(watch.stdout.readline())["counts"]["current"] == 1
            (repo.root / CART).unlink()
            change = json.loads(watch.stdout.readline())
        finally:
            watch.terminate()
    assert change == {
        "id": finding,
        "state": "stale",
        "previous": "current",
        "reason": f"{CART} is missing",
    }


def test_daemon_and_checkout_commands(own_home, tmp_path):
    (tmp_path / "plain").mkdir()
    assert own_home.json("/", "daemon", "status", code=1)["running"] is False
    assert (
        own_home.json("/", "daemon", "start")["pid"]
        == own_home.json("/", "daemon", "status")["pid"]
    )
    added = own_home.json(tmp_path, "checkout", "add", "plain")
    assert own_home.json("/", "checkout", "list")["checkouts"] == [
        {k: v for k, v in added.items() if v}
    ]
    assert own_home.json(tmp_path / "plain", "checkout", "set", "no-hooks")["mode"] == "no-hooks"
    own_home.run(tmp_path, "checkout", "remove", "plain")
    assert own_home.json("/", "checkout", "list")["checkouts"] == []
    assert own_home.json("/", "daemon", "stop")["running"] is False


def test_completion_knows_commands_and_options(home):
    script = home.run("/", "completion", "bash").stdout
    subprocess.run(["bash", "-n"], input=script, text=True, check=True)
    assert "--contradicts" in script


def test_the_demo_runs_and_leaves_the_home_alone(own_home):
    shown = own_home.run("/", "demo").stdout
    assert "Pass allow_nan=False" in shown.split("── Give")[1].split("── Hold")[0]
    assert "allow_nan=False, sort_keys" in shown
    assert not own_home.path.exists()
