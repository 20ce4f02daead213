"""Listens on loopback, prints the page's address, and serves until interrupted."""

import contextlib
import os
import secrets
import signal
import socket
import sys
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import uvicorn

from learnd import Client, Refusal
from learnd.ui.app import application
from learnd.ui.guard import LOOPBACK, Guard


def serve(client: Client, port: int, *, open_browser: bool) -> None:
    """Port 0 is any free one."""
    root = client.status().checkout.root or client.cwd
    with _listen(port) as listener, contextlib.ExitStack() as cleanup:
        port, token = listener.getsockname()[1], secrets.token_urlsafe(32)
        # A browser sends the part after # to no server, and puts it in no Referer.
        address = f"http://{LOOPBACK}:{port}/?checkout={quote(root)}#token={token}"
        config = uvicorn.Config(
            Guard(application(root, client.home), port, token),
            ws="none",
            log_level="error",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=2,
        )
        # These are the usual ways to end. uvicorn raises the signal again once it has stopped.
        for ending in (signal.SIGINT, signal.SIGTERM):
            signal.signal(ending, lambda *_: sys.exit())
        print(address, flush=True)
        print("Anyone here with this address can act as you. Ctrl-C ends it.", file=sys.stderr)
        if open_browser:
            signpost = cleanup.enter_context(_signpost(address))
            threading.Thread(target=webbrowser.open, args=[signpost], daemon=True).start()
        uvicorn.Server(config).run([listener])


def _listen(port: int) -> socket.socket:
    if not 0 <= port <= 65_535:
        raise Refusal("invalid_argument", f"{port} is not a port. Give one up to 65535.")
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise Refusal(
            "unavailable", f"Port {port} cannot be used ({cause}). Give another, or none."
        ) from None
    # asyncio does not set this on a socket made so, and each reply's body would wait for 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextlib.contextmanager
def _signpost(address: str) -> Iterator[str]:
    """A private file that leads to `address`. Other users can read a browser's command line."""
    with tempfile.TemporaryDirectory(prefix="learnd-ui-") as folder:
        file = Path(folder, "open.html")
        file.write_text(f'<!doctype html><meta http-equiv="refresh" content="0;url={address}">')
        yield file.as_uri()
