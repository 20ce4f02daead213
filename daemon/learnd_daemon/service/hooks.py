"""Answers the hook socket: one JSON line in, one out."""

import asyncio

from learnd_daemon.service.daemon import Daemon


class Hooks:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        writer.close()
