"""`learnd hook CLIENT`: passes an agent client's event to the daemon, and its answer back.

A hook only adds context. It exits 0 whatever happens, prints nothing when it has nothing, and gives
up after `PATIENCE`. It runs on every file that an agent reads, so it imports next to nothing: the
C modules `_signal` and `_socket` save the 4 ms that their wrappers spend on building enums.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import json
import os
import sys
import time

from learnd.hooks.events import CLIENTS, translate
from learnd_proto.home import HOOK_SOCKET, MISSED_HOOKS, home, socket_path

# Seconds. With Python's own start, the process ends within 300 ms.
PATIENCE = 0.18

_USAGE = f"""usage: learnd hook {{{",".join(CLIENTS)}}}

Reads one hook event as JSON on stdin, and prints the findings to add to the conversation.
`learnd setup` makes the agent clients run it."""


def main(argv: list[str]) -> int:
    if "-h" in argv or "--help" in argv:
        print(_USAGE)
    elif not argv or argv[0].lower() not in CLIENTS or os.isatty(0):
        # Some clients show a hook's stderr to the user on every call.
        if os.isatty(2):
            print(_USAGE, file=sys.stderr)
    else:
        # One timer bounds everything: a stdin that stays open as well as a frozen daemon.
        _signal.signal(_signal.SIGALRM, lambda *_: os._exit(0))
        try:
            patience = float(os.environ.get("LEARND_HOOK_TIMEOUT") or 0) or PATIENCE
            _signal.setitimer(_signal.ITIMER_REAL, patience)
            _relay(argv[0].lower(), expires=time.time() + patience)
        except BaseException:
            if os.environ.get("LEARND_HOOK_DEBUG"):
                sys.excepthook(*sys.exc_info())
        _signal.setitimer(_signal.ITIMER_REAL, 0)
    return 0


def _relay(client: str, expires: float) -> None:
    translated = translate(
        client, json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "replace"))
    )
    if translated is None:
        return
    request, answer = translated
    reply = _ask({**request, "expires": expires})
    # Half an answer would be a parse error in the client.
    _signal.setitimer(_signal.ITIMER_REAL, 0)
    for line in answer(reply.get("context", ""), reply.get("message", "")):
        os.write(1, json.dumps(line).encode() + b"\n")
    if reply.get("upkeep"):
        from learnd.launch.start import start_upkeep

        start_upkeep(request["cwd"])


def _ask(request: dict[str, object]) -> dict[str, str]:
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        connection.connect(socket_path(home(), HOOK_SOCKET))
        # A lone surrogate, which JavaScript clients can send, becomes "?".
        line = json.dumps(request, ensure_ascii=False).encode(errors="replace")
        connection.sendall(line + b"\n")
        answer = b""
        while not answer.endswith(b"\n") and (part := connection.recv(65536)):
            answer += part
    except (FileNotFoundError, ConnectionRefusedError):
        _start_daemon(request)
        return {}
    finally:
        connection.close()
    return dict(json.loads(answer))


def _start_daemon(request: dict[str, object]) -> None:
    """Start it for the next event, and leave it this one if the next depends on it."""
    from learnd.launch.start import start_in_background

    os.makedirs(home(), 0o700, exist_ok=True)
    # These hold nothing that the user typed.
    if request["event"] in ("start", "compact", "call", "stop"):
        with open(os.path.join(home(), MISSED_HOOKS), "a") as missed:
            missed.write(json.dumps(request) + "\n")
    start_in_background(home())
