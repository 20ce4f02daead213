"""What the hook does with the daemon's reply, against a stand-in for the daemon."""

import json
import socket
import subprocess

from learnd_proto.home import HOOK_SOCKET, socket_path
from tests.conversations.conversation import PATIENT
from tests.support import LEARND, wait_for


def test_it_shows_a_message_and_launches_upkeep_without_waiting(own_home, repo):
    own_home.path.mkdir(exist_ok=True)
    event = json.dumps({"hook_event_name": "SessionStart", "cwd": str(repo.root)})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with socket.socket(socket.AF_UNIX) as daemon:
        daemon.bind(socket_path(str(own_home.path), HOOK_SOCKET))
        daemon.listen()
        hook = subprocess.Popen([LEARND, "hook", "claude"], env=own_home.env | PATIENT, **pipes)
        with hook:
            hook.stdin.write(event)
            hook.stdin.close()
            with daemon.accept()[0] as connection:
                connection.recv(65536)
                connection.sendall(b'{"context": "", "message": "Rechecking.", "upkeep": true}\n')
            printed = hook.stdout.read()
    assert json.loads(printed) == {"systemMessage": "Rechecking."}
    # Only `learnd upkeep run` can have started a real daemon, and made it open this checkout.
    client = own_home.client()
    wait_for(client.running)
    wait_for(lambda: str(repo.root) in own_home.run("/", "checkout", "list").stdout)
