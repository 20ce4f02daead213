"""Taking learnd in and out of settings text, however it is laid out."""

import json
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from learnd.setup.files import GRACE_KEY, CodexConfig, JsonFile, Server
from learnd.setup.jsonc import Document
from learnd.setup.launcher import Launcher

ENTRY = {"command": "/opt/bin/learnd", "args": ["mcp"], "env": {"LEARND_HOME": "/state"}}
GROUP = {"hooks": [{"command": Launcher("/opt/bin/learnd").hook("claude")}]}
JSON = JsonFile(Path(), Server("mcpServers", ENTRY), {"Start": GROUP, "Tool": GROUP}, {"v": 1})
TOML = CodexConfig(Path(), Server("mcp_servers", ENTRY))

GAPS = st.sampled_from(["", "", " ", "\n", "\n\t", "\n\n  ", ' // a, "b" }\n', " /* ] , */ "])
LEAVES = st.sampled_from([1, None, "a // b", 'c", /* }', "é\\", [], {}, [1, {"x": 2}]])
OTHERS = st.lists(st.just({"hooks": [{"command": "lint"}]}), max_size=2)
SETTINGS = st.fixed_dictionaries(
    {},
    optional={
        "mcpServers": st.dictionaries(st.sampled_from("ab"), LEAVES),
        "hooks": st.fixed_dictionaries({}, optional={"Start": OTHERS, "Stop": OTHERS}),
        "other": LEAVES,
    },
)


def lay_out(value, draw):
    if isinstance(value, dict):
        items = [f"{json.dumps(k)}{draw(GAPS)}:{lay_out(v, draw)}" for k, v in value.items()]
    elif isinstance(value, list):
        items = [lay_out(v, draw) for v in value]
    else:
        return json.dumps(value, ensure_ascii=False)
    body = ",".join(draw(GAPS) + item + draw(GAPS) for item in items)
    body += draw(st.sampled_from(["", ","])) if items else ""
    return "{["[isinstance(value, list)] + body + draw(GAPS) + "}]"[isinstance(value, list)]


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(SETTINGS, st.data(), st.sampled_from(["\n", "\r\n"]))
def test_any_json_layout_gains_only_learnd_and_is_restored(value, data, eol):
    text = (data.draw(GAPS) + lay_out(value, data.draw) + data.draw(GAPS)).replace("\n", eol)
    receipt = {}
    wired = JSON.install(text, receipt)
    hooks = value.get("hooks", {})
    assert Document(wired).value == value | {
        "v": 1,
        "mcpServers": value.get("mcpServers", {}) | {"learnd": ENTRY},
        "hooks": hooks | {"Start": [*hooks.get("Start", []), GROUP], "Tool": [GROUP]},
    }
    assert JSON.install(wired, receipt) == wired
    assert JSON.remove(wired, receipt) == text
    assert "learnd" not in JSON.remove(wired, {})


@pytest.mark.parametrize("file", [JSON, TOML])
@pytest.mark.parametrize("text", [None, "", "\n", " \r\n"])
def test_a_missing_or_empty_file_is_restored(file, text):
    receipt = {}
    assert file.remove(file.install(text, receipt), receipt) == text


def test_a_file_of_comments_is_restored():
    receipt = {}
    assert JSON.remove(JSON.install("// later", receipt), receipt) == "// later"


@pytest.mark.parametrize("indent", [None, 2, 4, "\t"])
def test_plain_json_stays_plain_and_keeps_its_indentation(indent):
    wired = JSON.install(json.dumps({"a": {"b": 1}}, indent=indent), {})
    assert indent is None or wired == json.dumps(json.loads(wired), indent=indent)
    assert json.loads(wired)["a"] == {"b": 1}


def test_what_the_user_adds_later_survives_removal():
    receipt = {}
    value = json.loads(JSON.install(None, receipt))
    value["mcpServers"]["db"] = {"command": "db"}
    value["hooks"]["Start"][0]["hooks"].append({"command": "lint"})
    value["hooks"]["Tool"].append({"hooks": [{"command": "learnd hook claude"}]})
    assert json.loads(JSON.remove(json.dumps(value), receipt)) == {
        "v": 1,
        "mcpServers": {"db": {"command": "db"}},
        "hooks": {
            "Start": [{"hooks": [{"command": "lint"}]}],
            "Tool": [{"hooks": [{"command": "learnd hook claude"}]}],
        },
    }


def test_removal_never_moves_code_into_a_comment():
    text = '{"mcpServers": {"a": 1, // one\n "learnd": ' + json.dumps(ENTRY) + ', "b": 2}}'
    assert Document(JSON.remove(text, {})).value == {"mcpServers": {"a": 1, "b": 2}}


@pytest.mark.parametrize("text", ["{", "[]", '{"hooks": []}', '{"mcpServers": null}', "{,}"])
def test_json_of_another_shape_is_refused(text):
    with pytest.raises(ValueError):
        JSON.install(text, {})


@pytest.mark.parametrize("eol", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "text",
    [
        'model = "m"',
        "#:schema x\n# mine\nmodel = 'm'  # why\n\n\n",
        '[mcp_servers.db]\ncommand = "db"\n\n[tui]\nx = 1\n[mcp_servers.web]\nurl = "u"\n# end\n',
        'mcp_servers.db.command = "db"\n',
        'mcp_servers = { db = { command = "db" } }\n',
        "[mcp_servers]\n",
        f"{GRACE_KEY} = 0\n",
    ],
)
def test_any_toml_layout_gains_only_learnd_and_is_restored(text, eol):
    text, receipt = text.replace("\n", eol), {}
    before = tomllib.loads(text)
    wired = TOML.install(text, receipt)
    servers = before.get("mcp_servers", {}) | {"learnd": ENTRY}
    assert tomllib.loads(wired) == {GRACE_KEY: 5000} | before | {"mcp_servers": servers}
    assert TOML.install(wired, receipt) == wired
    assert TOML.remove(wired, receipt) == text


def test_toml_that_follows_our_table_survives_with_its_comments():
    approval = '\n[mcp_servers.learnd.tools.x]\napproval_mode = "approve"\n'
    later = "\n# my theme\n[tui]\ntheme = 'dark'\n"
    wired = TOML.install("a = 1\n", {}) + approval + later
    assert TOML.remove(wired, {}) == "a = 1\n" + later


@pytest.mark.parametrize("env", [Launcher("/new/learnd").env, Launcher("/new/learnd", "/new").env])
def test_a_moved_learnd_is_followed_and_the_users_options_stay(env):
    moved = {"command": "/new/learnd", "args": ["mcp"], "env": env}
    text = TOML.install("", {}).replace("args =", "enabled = false\nargs =") + "\n# mine\n[tui]\n"
    text = CodexConfig(Path(), Server("mcp_servers", moved)).install(text, {})
    assert tomllib.loads(text)["mcp_servers"]["learnd"] == moved | {"enabled": False}
    assert "# mine" in text

    group = {"hooks": [{"command": Launcher("/new/learnd").hook("claude")}]}
    text = JSON.install("", {}).replace('"args"', '"enabled": false, "args"')
    text = JsonFile(Path(), Server("mcpServers", moved), {"Start": group}).install(text, {})
    assert json.loads(text)["mcpServers"]["learnd"] == moved | {"enabled": False}
    assert json.loads(text)["hooks"]["Start"] == [group]


def test_a_server_that_the_user_wrote_stays_theirs():
    text = '{"mcpServers": {"learnd": {"command": "uvx", "args": ["learnd", "mcp"]}}}'
    receipt = {}
    wired = JSON.install(text, receipt)
    assert json.loads(wired)["mcpServers"] == json.loads(text)["mcpServers"]
    assert JSON.remove(wired, receipt) == text
