import json

import pytest

from tests.changes.shop import functions, record, shown

DEEP = "src/" + "a_long_folder_name/" * 6


def test_a_reason_in_a_list_is_one_short_line_and_show_has_every_cause(client, repo):
    paths = [f"{DEEP}{name}.py" for name in "abcde"]
    repo.write(dict.fromkeys(paths, functions("pay")))
    finding = record(client, *(f"{path}::pay" for path in paths))
    repo.write(dict.fromkeys(paths, functions(pay="1")))
    for brief in (client.status().held[0], client.inspect().findings[0]):
        assert len(brief.reason) <= 88
        assert brief.reason.endswith("/a.py changed (+4 more)")
    assert all(path in shown(client, finding).reason for path in paths)


def test_status_points_to_survey_and_to_recheck(home, client, repo):
    assert "`learnd survey`" in home.run(repo, "status").stdout
    for _ in range(3):
        record(client, "README.md")
    assert "learnd recheck" not in home.run(repo, "status").stdout
    repo.write({"README.md": ""})
    assert "`learnd recheck`" in home.run(repo, "status").stdout


@pytest.mark.parametrize("encoding", ["ascii", "latin-1"])
def test_commands_print_in_any_encoding(home, client, repo, encoding):
    finding = record(client, "README.md", statement="Prices are in € or 円.")
    repo.write({"README.md": "円\n"})
    env = {"PYTHONIOENCODING": encoding}
    assert "* 1 stale" in home.run(repo, "status", env=env).stdout
    assert "\\u5186" in home.run(repo, "show", finding, env=env).stdout
    printed = home.run(repo, "show", finding, "--json", env=env).stdout
    assert json.loads(printed)["findings"][0]["statement"] == "Prices are in € or 円."


def test_show_leads_to_the_whole_of_a_long_change(home, client, repo):
    finding = record(client, "README.md")
    repo.write({"README.md": "".join(f"line {number}\n" for number in range(5_000))})
    cut = home.run(repo, "show", finding).stdout
    assert (f"learnd show {finding[:8]} --full" in cut, "learnd confirm" in cut) == (True, False)
    whole = home.run(repo, "show", finding, "--full").stdout
    assert (whole.count(" +line "), f"learnd confirm {finding[:8]}" in whole) == (5_000, True)
