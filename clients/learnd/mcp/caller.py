"""What the client says of a call, so that the daemon can tell whose it is, and where."""

import asyncio
import contextlib
import secrets
from typing import Any
from urllib.parse import unquote, urlsplit

import mcp_types as types
from mcp import MCPError
from mcp.server import ServerRequestContext

from learnd_proto.v1 import learnd_pb2 as pb

Context = ServerRequestContext[Any, Any]
_ADAPTER = secrets.token_hex(8)
_ROOTS_SECONDS = 1.0
_CALL_ID_KEYS = ("claudecode/toolUseId", "callId")


async def caller_of(context: Context, mark: str, folder: str) -> pb.Caller:
    meta: dict[str, Any] = dict(context.meta or {})
    call_id = next((meta[key] for key in _CALL_ID_KEYS if isinstance(meta.get(key), str)), "")
    roots = await _roots(context)
    return pb.Caller(adapter=_ADAPTER, call_id=call_id, mark=mark, roots=roots, folder=folder)


async def _roots(context: Context) -> list[str]:
    """Asked for each time: Claude Code moves its root to a worktree, and sends no word of it."""
    session = context.session
    capabilities = session.client_capabilities
    if capabilities and capabilities.roots is not None and session.can_send_request:
        with contextlib.suppress(MCPError, TimeoutError, ValueError):
            async with asyncio.timeout(_ROOTS_SECONDS):
                listed = await session.send_request(types.ListRootsRequest(), types.ListRootsResult)
            return [unquote(urlsplit(str(root.uri)).path) for root in listed.roots]
    return []
