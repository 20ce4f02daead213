"""However clients come and go, there is one daemon, and nothing is left behind."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys

import psutil

from learnd_proto.home import GRPC_SOCKET, socket_path
from tests.conversations.conversation import PATIENT, Conversation
from tests.robustness.harness import (
    TAX,
    alive,
    assert_no_failures,
    daemon,
    frozen,
    kill,
    logged,
    python,
    started,
)
from tests.support import LEARND, PROJECT, Home, ids, wait_for

# For each line on stdin, connects anew and says which daemon answered.
CLIENT = """
import sys
from learnd import Client
print(flush=True)
for _ in sys.stdin:
    with Client("/") as client:
        print(client.hello().pid, flush=True)
"""


def test_thirty_clients_at_once_leave_one_daemon(own_home):
    with contextlib.ExitStack() as stack:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        command = [sys.executable, "-c", CLIENT]
        clients = [
            stack.enter_context(subprocess.Popen(command, env=own_home.env, **pipes))
            for _ in range(30)
        ]
        for client in clients:
            client.stdout.readline()

        def rush(midway=lambda: None):
            for number, client in enumerate(clients):
                client.stdin.write(b"\n")
                if number % 5 == 4:
                    midway()
            (pid,) = {int(client.stdout.readline()) for client in clients}
            assert list(filter(alive, started(own_home))) == [pid]
            return pid

        def delete(*names):
            for name in names:
                (own_home.path / name).unlink(missing_ok=True)

        first = rush()
        delete("daemon.sock", "hook.sock", "start.lock")
        assert rush() == first
        assert logged(own_home, "socket_lost")
        kill(own_home)
        assert rush(midway=lambda: delete("start.lock")) != first
        assert len(started(own_home)) == 2


def test_starts_that_do_not_wait_leave_one_daemon(own_home):
    home = str(own_home.path)
    code = (
        f"from learnd.launch import start\nfor _ in range(5): start.start_in_background({home!r})"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
    pid = wait_for(own_home.client().running).pid
    assert wait_for(lambda: started(own_home)) == [pid]


def test_a_hook_starts_the_first_daemon_on_a_python_without_setsid(own_home, repo):
    preamble = """
import os, sys
def spawn(*args, setsid=False, spawn=os.posix_spawn, **options):
    if setsid:
        raise NotImplementedError("setsid unavailable on this platform")
    return spawn(*args, **options)
os.posix_spawn, sys.argv[1:] = spawn, ["hook", "claude"]
"""
    event = json.dumps({"hook_event_name": "SessionStart", "cwd": str(repo.root)})
    options = {"env": own_home.env | PATIENT, "text": True, "start_new_session": True}
    with subprocess.Popen(python("learnd", preamble), stdin=subprocess.PIPE, **options) as hook:
        hook.communicate(event)
    # As a client may, to be rid of whatever its hook left running.
    with contextlib.suppress(ProcessLookupError):
        os.killpg(hook.pid, signal.SIGKILL)
    wait_for(own_home.client().running)


def test_in_a_sandbox_the_command_points_to_the_tools(own_home, repo):
    preamble = """
import errno, socket, sys
def forbidden(*_):
    raise OSError(errno.EPERM, "Operation not permitted")
socket.socket.connect, sys.argv[1:] = forbidden, ["context", "tax"]
"""
    command = python("learnd", preamble)
    done = subprocess.run(command, cwd=repo, env=own_home.env, capture_output=True, text=True)
    assert done.returncode == 1 and "MCP tools" in done.stderr and "LEARND_HOME" not in done.stderr


def test_a_write_under_way_at_a_stop_is_reported_as_stored(own_home, repo):
    stop_before_each_write = """
import asyncio, os, signal
from learnd_daemon.workspaces.workspace import Workspace
store = Workspace.store
async def late(*args, **options):
    os.kill(os.getpid(), signal.SIGTERM)
    await asyncio.sleep(0.1)
    return await store(*args, **options)
Workspace.store = late
"""
    with daemon(own_home, stop_before_each_write) as process:
        reply = own_home.client(repo).record(*TAX, as_is=True)
        assert (reply.state, process.wait(30)) == ("current", 0)
    assert started(own_home) == [process.pid]
    assert_no_failures(own_home)
    assert ids(own_home.client(repo).context("cart tax")) == [reply.id]


def test_starting_from_a_hook_imports_next_to_nothing():
    code = (
        "import sys, learnd.hooks; before = set(sys.modules); import learnd.launch.start\n"
        "print(*set(sys.modules) - before)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert sorted(loaded) == ["learnd.launch", "learnd.launch.start"]


def test_a_second_daemon_gives_way(own_home):
    pid = own_home.client().hello().pid
    assert "already running" in own_home.run("/", "daemon", "run", code=3).stderr
    assert own_home.client().running().pid == pid


def test_a_leftover_pid_is_never_trusted_or_signalled(own_home):
    dead = own_home.client().hello().pid
    kill(own_home)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        # As if it had been given the dead daemon's pid.
        log = own_home.path / "daemon.log"
        log.write_text(log.read_text().replace(str(dead), str(bystander.pid)))
        for name in ("daemon.pid", "start.lock"):
            (own_home.path / name).write_text(str(bystander.pid))
        assert own_home.json("/", "daemon", "status", code=1)["pid"] is None
        own_home.run("/", "daemon", "stop")
        assert own_home.json("/", "daemon", "start")["pid"] not in (dead, bystander.pid)
        own_home.run("/", "daemon", "stop")
        assert bystander.poll() is None


def test_the_daemon_gets_none_of_its_starters_secrets(own_home):
    secrets = {"GH_TOKEN": "hush", "AWS_ACCESS_KEY_ID": "hush", "db_password": "hush"}
    pid = own_home.json("/", "daemon", "start", env=secrets)["pid"]
    assert "hush" not in psutil.Process(pid).environ().values()


def test_a_daemon_whose_home_is_deleted_ends_and_spares_the_next(own_home, repo):
    client = own_home.client(repo)
    client.record(*TAX, as_is=True)
    with frozen(old := client.hello().pid):
        shutil.rmtree(own_home.path)
        new = own_home.client().hello().pid
    wait_for(lambda: not alive(old))
    assert client.hello().pid == new
    assert not logged(own_home, "socket_lost")


def test_sigterm_ends_it_cleanly_with_its_parser(own_home, repo):
    with daemon(own_home) as process:
        own_home.client(repo).record(*TAX[:2], ["src/pay/cart.py::total"], as_is=True)
        children = psutil.Process(process.pid).children()
        process.terminate()
        assert process.wait(30) == 0
    assert children and not any(alive(child.pid) for child in children)
    assert sorted(os.listdir(own_home.path)) == ["daemon.log", "learnd.db"]


def test_kill_9_leaves_no_parser_behind(own_home, repo):
    client = own_home.client(repo)
    client.record(*TAX[:2], ["src/pay/cart.py::total"], as_is=True)
    (parser,) = psutil.Process(client.hello().pid).children()
    kill(own_home)
    wait_for(lambda: not alive(parser.pid))


def test_the_adapter_exits_when_its_client_dies(home, repo):
    agent = f"""
import sys
from tests.support import Adapter
adapter = Adapter([{LEARND!r}, "mcp"], {str(repo.root)!r}, None)
adapter.call("get_context", user_intent="tax")
print(adapter.process.pid, flush=True)
sys.stdin.read()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", agent], cwd=PROJECT, env=home.env, **pipes) as run:
        adapter, pid = int(run.stdout.readline()), home.client().running().pid
        run.kill()
    wait_for(lambda: not alive(adapter))
    assert alive(pid)


def test_a_long_home_with_odd_characters_works(tmp_path, repo):
    odd = str(tmp_path / "50%25 off? é#日本")
    with Home(odd + "/" + "x" * (199 - len(odd))) as home:
        assert len(str(home.path)) == 200
        id_ = home.json(repo, "record", "--topic", TAX[0], "--statement", TAX[1], *TAX[2])["id"]
        assert TAX[1] in Conversation(home, repo.root).prompt(" ".join(TAX[:2]))
        with home.adapter(repo) as adapter:
            assert adapter.call("get_context", user_intent="cart tax")["findings"][0]["id"] == id_
        # The short way to its sockets is in /tmp, which gets cleaned.
        link = os.path.dirname(socket_path(str(home.path), GRPC_SOCKET))
        os.unlink(link)
        assert ids(home.client(repo).context("cart tax")) == [id_]
        assert len(started(home)) == 1
    os.unlink(link)
