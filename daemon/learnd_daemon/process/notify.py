"""Tells systemd how the daemon is, by the protocol of sd_notify(3). Elsewhere it does nothing."""

import asyncio
import contextlib
import os
import socket
from collections.abc import MutableMapping


class Notifier:
    """Sends messages to the service manager that started this process, if one did."""

    def __init__(self, environment: MutableMapping[str, str]) -> None:
        """Takes its variables out of `environment`, so that no child process acts on them."""
        address = environment.pop("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        microseconds = int(environment.pop("WATCHDOG_USEC", "0"))
        ours = environment.pop("WATCHDOG_PID", "") in ("", str(os.getpid()))
        self._watchdog_seconds = microseconds / 1e6 if ours else 0

    def send(self, message: str) -> None:
        if self._address:
            with (
                contextlib.suppress(OSError),
                socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager,
            ):
                manager.sendto(os.fsencode(message), socket.MSG_DONTWAIT, self._address)

    async def keep_alive(self) -> None:
        """Runs on the serving loop, so systemd restarts a daemon whose loop hangs."""
        while self._watchdog_seconds:
            self.send("WATCHDOG=1")
            await asyncio.sleep(self._watchdog_seconds / 4)
