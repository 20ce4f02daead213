"""The command, and whom its server answers."""

import http.client
import json
import signal
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import unquote, urlencode, urlsplit

import psutil
import pytest

from learnd import Client
from learnd.ui.answers import CALLS
from tests.support import Repo, refused, state
from tests.ui import shop
from tests.ui.browser import Ui, stand_in_browser


def ask(ui, path, body=None, **headers):
    """With the token, unless `Authorization` says otherwise. Gives the response, read."""
    given = {"Authorization": f"Bearer {ui.token}"} | headers
    connection = http.client.HTTPConnection("127.0.0.1", ui.port, timeout=60)
    data = body if body is None or isinstance(body, bytes) else json.dumps(body)
    connection.request("POST" if data else "GET", path, data, {k: v for k, v in given.items() if v})
    response = connection.getresponse()
    response.text = response.read().decode()
    connection.close()
    return response


def api(name, repo):
    return f"/api/{name}?{urlencode({'checkout': repo.root})}"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Authorization": ""}, 401),
        ({"Authorization": "Bearer "}, 401),
        ({"Authorization": "Bearer wröng"}, 401),
        ({"Host": "other.example"}, 403),
        ({"Host": "127.0.0.1.other.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
    ids=str,
)
def test_a_stranger_reads_and_changes_nothing(ui, client, repo, headers, status):
    tax = shop.tax(client)
    for name in CALLS:
        response = ask(ui, api(name, repo), {"id": tax}, **headers)
        assert (response.status, json.loads(response.text).keys()) == (status, {"code", "message"})
    assert state(client, tax) == "current"
    assert ask(ui, api("retract", repo), {"id": tax}, Origin=ui.origin).status == 200
    assert state(client, tax) == "retracted"


def test_the_pages_files_tell_nothing_and_carry_a_strict_policy(ui):
    for path in ("/", "/findings/abc", "/static/js/main.js"):
        response = ask(ui, path, Authorization="")
        assert (response.status, ui.token in response.text) == (200, False)
        policy = response.headers["Content-Security-Policy"]
        assert "default-src 'none'; script-src 'self';" in policy
        assert "unsafe" not in policy
        assert response.headers["Referrer-Policy"] == "no-referrer"
        assert "Set-Cookie" not in response.headers
    assert ask(ui, "/", Host="other.example").status == 403
    assert ask(ui, "/static/../guard.py").status == 404


def test_a_write_cannot_vouch_for_code_without_its_digest(ui, client, repo):
    fee = shop.fee(client)
    shop.edit(repo, shop.REFUND, "- order.fee", "")
    correction = {"id": fee, "if_version": "", "statement": "No fee."}
    for name, body in [
        ("confirm", {"id": fee, "sources": []}),
        ("confirm", {"id": fee, "sources": [], "as_is": True}),
        ("save", correction),
        ("save", correction | {"sources": [{"path": shop.REFUND}], "as_is": True}),
        ("save", correction | {"sources": [{"path": shop.REFUND}], "read_since": 4e9}),
        ("save", correction | {"sources": []}),
        ("save", correction | {"sources": [{"path": shop.REFUND}]}),
    ]:
        assert ask(ui, api(name, repo), body).status == 400
    assert state(client, fee) == "stale"


@pytest.mark.parametrize(
    "body",
    [
        b"{",
        b"[]",
        b'{"text": 1}',
        b'{"text": "\xff"}',
        b'{"offset": -1}',
        b"[" * 100_000,
        b'{"text":' * 100_000,
        b'{"x": 1}',
    ],
    ids=range(8),
)
def test_a_malformed_request_is_refused_with_its_cause(ui, body):
    response = ask(ui, "/api/search", body)
    assert (response.status, json.loads(response.text)["code"]) == (400, "invalid_argument")


def test_an_address_cannot_register_a_checkout(ui, client, tmp_path):
    other = Repo.create(tmp_path / "other", {"a.py": ""})
    assert "not_a_checkout" in ask(ui, api("status", other), b"{}").text
    assert str(other.root) not in [each.root for each in client.list_checkouts().checkouts]


def test_a_call_under_way_does_not_undo_the_removal_of_its_checkout(own_home, repo):
    def poll():
        while not done.is_set():
            ask(ui, api("overview", repo), {"folder": ""})

    client, done = own_home.client(repo), threading.Event()
    with Ui(own_home, repo) as ui, ThreadPoolExecutor() as tabs:
        polling = [tabs.submit(poll) for _ in range(4)]
        try:
            for _ in range(30):
                client.status()
                client.remove_checkout()
                assert "not_a_checkout" in ask(ui, api("overview", repo), {"folder": ""}).text
                assert not client.list_checkouts().checkouts
        finally:
            done.set()
        assert [each.result() for each in polling] == [None] * 4


def test_a_passive_client_registers_no_checkout(own_home, repo):
    client = own_home.client(repo)
    client.hello()
    with Client(repo, home=own_home.path, passive=True) as passive:
        with refused("not_a_checkout", "does not know"):
            passive.map()
        client.status()
        assert passive.map().area.files


def test_outside_a_checkout_it_opens_no_other_project(ui, home, tmp_path):
    done = home.run(tmp_path, "ui", "--no-open", code=1)
    assert (done.stdout, "not_a_checkout" in done.stderr) == ("", True)


def test_it_listens_on_loopback_only_and_names_a_port_in_use(ui, home, repo):
    listening = [
        c for c in psutil.Process(ui.process.pid).net_connections() if c.status == "LISTEN"
    ]
    assert [tuple(each.laddr) for each in listening] == [("127.0.0.1", ui.port)]
    done = home.run(repo, "ui", "--no-open", "--port", ui.port, code=1)
    assert (done.stdout, f"Port {ui.port} cannot be used" in done.stderr) == ("", True)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_the_token_is_not_on_the_browsers_command_line(home, repo, tmp_path, ending):
    browser, given = stand_in_browser(tmp_path)
    with Ui(home, repo, arguments=(), env={"BROWSER": browser}) as ui:
        opened = given()
        signpost = Path(unquote(urlsplit(opened).path))
        assert (ui.token in opened, ui.address in signpost.read_text()) == (False, True)
        assert stat.S_IMODE(signpost.parent.stat().st_mode) == 0o700
        assert "Traceback" not in ui.stop(ending)
    assert (ui.process.returncode, signpost.exists()) == (0, False)
