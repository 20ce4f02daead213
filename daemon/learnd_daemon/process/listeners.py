"""The daemon's two sockets: gRPC for clients, and JSON lines for hooks."""

import asyncio
import os
from collections.abc import Sequence
from pathlib import Path

import grpc
import structlog

from learnd_daemon import rpc
from learnd_daemon.api.daemon import Daemon
from learnd_daemon.workspaces import registry
from learnd_proto import home

log = structlog.get_logger()

_HOOK_LINE_BYTES = 1 << 20
_GRACE = 2.0


class Listeners:
    """Bind only under the daemon's lock: a second gRPC server would take a live socket silently."""

    def __init__(self, daemon: Daemon, services: Sequence[rpc.Service]) -> None:
        self._daemon = daemon
        self._services = services
        self._paths = [Path(daemon.home, name) for name in (home.GRPC_SOCKET, home.HOOK_SOCKET)]

    async def start(self) -> None:
        folder = self._daemon.home
        self._unlink()
        # This one first: if the folder cannot be used, Python says why and gRPC does not.
        self._lines = await asyncio.start_unix_server(
            self._daemon.hooks.serve,
            home.socket_path(folder, home.HOOK_SOCKET),
            limit=_HOOK_LINE_BYTES,
        )
        self._grpc = grpc.aio.server()
        self.report_health = await rpc.install(self._grpc, self._services, self._begin_call)
        self._grpc.add_insecure_port(home.grpc_target(folder))
        await self._grpc.start()

    async def restore(self) -> None:
        """Listen anew if a socket was deleted."""
        if not all(map(os.path.exists, self._paths)):
            log.warning("socket_lost")
            await self.stop()
            try:
                await self.start()
            except OSError:
                # Nobody can reach it. The next client's start will fail, and say why.
                self._daemon.stopping.set()

    async def stop(self) -> None:
        self._lines.close()
        await self._grpc.stop(_GRACE)
        self._unlink()

    def _begin_call(self, context: rpc.Context) -> Daemon:
        registry.is_passive_call.set(home.PASSIVE in (context.invocation_metadata() or ()))
        return self._daemon

    def _unlink(self) -> None:
        for path in self._paths:
            path.unlink(missing_ok=True)
