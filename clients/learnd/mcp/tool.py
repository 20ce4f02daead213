"""What a tool is, to the adapter."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from google.protobuf.message import Message

from learnd import AsyncClient
from learnd.mcp.arguments import Arguments

STRING = {"type": "string"}
STRINGS = {"type": "array", "items": STRING}


class Tool(NamedTuple):
    """A tool as it is listed, and the function that answers it."""

    name: str
    description: str
    properties: dict[str, Any]
    """The JSON Schema of each argument but `cwd`, which every tool takes."""
    required: tuple[str, ...]
    annotations: dict[str, bool]
    call: Callable[[AsyncClient, Arguments], Awaitable[Message | str]]
    always_loaded: bool = False
    """Whether every conversation pays for its description. A client may defer the others."""
    unlisted: tuple[str, ...] = ()
    """Arguments that it also takes. Few calls need them, so no conversation pays for them."""
    listed: bool = True
    """A tool that is not listed is still answered."""


def described(schema: dict[str, Any], description: str) -> dict[str, Any]:
    return schema | {"description": description}
