"""Answers the calls about teams, and keeps each team's workspace in sync."""

from learnd_daemon.rpc import Service
from learnd_daemon.service.daemon import Daemon


class Teams:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon

    def services(self) -> list[Service]:
        return []

    async def start(self) -> None:
        """Runs in the background once the daemon listens."""

    async def close(self) -> None:
        """Runs before the database closes."""
