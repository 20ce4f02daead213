"""Serves the tools over stdio on the official MCP SDK, to both protocol generations.

Some clients show the model only the structured part of a result and others only the text, so each
is complete.
"""

import asyncio
import contextlib
import gc
import json
import selectors
from dataclasses import dataclass
from typing import Any

import mcp_types as types
from google.protobuf.message import Message
from mcp import MCPError
from mcp.server import Server
from mcp.server.stdio import stdio_server

from learnd import AsyncClient, Refusal, to_dict
from learnd.jobs import journal
from learnd.mcp.arguments import Arguments
from learnd.mcp.caller import Context, caller_of
from learnd.mcp.prompts import PROMPTS, Prompt
from learnd.mcp.stdio import Stdio
from learnd.mcp.tool import STRING, Tool
from learnd_proto import __version__
from learnd_proto.calls import mark
from learnd_proto.framing import inert, inert_json
from learnd_proto.v1 import learnd_pb2 as pb

_INSTRUCTIONS = (
    "learnd keeps findings: what earlier agents worked out about this code. They come with a "
    "prompt, or from pathrule_get_context. Before you answer, record what you had to work out, "
    "unless a finding or topic has it."
)
# Given both parts, these show the model the structured one, which is larger, or even both.
_TEXT_ONLY_CLIENTS = {"claude-code", "codex-mcp-client", "copilot-cli"}
# Gemini CLI adds this to every tool's schema for its own scheduler, and passes it on.
_CLIENTS_ARGUMENTS = {"wait_for_previous"}


def _listed(tool: Tool) -> types.Tool:
    schema: dict[str, Any] = {"type": "object", "properties": tool.properties | {"cwd": STRING}}
    if tool.required:
        schema["required"] = list(tool.required)
    return types.Tool.model_validate(
        {
            "name": tool.name,
            "description": tool.description,
            "inputSchema": schema,
            "annotations": tool.annotations,
            "_meta": {"anthropic/alwaysLoad": True} if tool.always_loaded else None,
        }
    )


@dataclass
class _Adapter:
    """Answers each request of MCP with a call to the SDK."""

    client: AsyncClient
    tools: dict[str, Tool]
    max_calls: int | None
    is_job: bool
    calls: int = 0

    async def list_tools(self, *_: object) -> types.ListToolsResult:
        journal.note_tools_listed()
        return types.ListToolsResult(tools=[_listed(t) for t in self.tools.values() if t.listed])

    async def call_tool(
        self, context: Context, call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            reply = await self._call(context, call.name, call.arguments or {})
        except Refusal as refusal:
            data = inert_json({"code": refusal.code, "message": refusal.message})
            text, is_error = inert(str(refusal)), True
        else:
            if isinstance(reply, str):
                return types.CallToolResult(content=[types.TextContent(text=inert(reply))])
            data = inert_json(to_dict(reply))
            text, is_error = _text(reply, data), False
        handshake = context.session.client_params
        text_only = handshake is not None and handshake.client_info.name in _TEXT_ONLY_CLIENTS
        return types.CallToolResult(
            content=[types.TextContent(type="text", text=text)],
            structured_content=None if text_only else data,
            is_error=is_error,
        )

    async def list_prompts(self, *_: object) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=list(map(_listed_prompt, PROMPTS)))

    async def get_prompt(
        self, context: Context, wanted: types.GetPromptRequestParams
    ) -> types.GetPromptResult:
        prompt = next((prompt for prompt in PROMPTS if prompt.name == wanted.name), None)
        if prompt is None:
            raise MCPError(types.INVALID_PARAMS, "There is no such prompt.")
        client = self.client.on_behalf_of(await caller_of(context, "", self.client.cwd))
        try:
            text = await prompt.text(client, wanted.arguments or {})
        except Refusal as refusal:
            raise MCPError(types.INVALID_PARAMS, str(refusal)) from None
        message = types.PromptMessage(role="user", content=types.TextContent(text=inert(text)))
        return types.GetPromptResult(description=prompt.description, messages=[message])

    async def _call(self, context: Context, name: str, given: dict[str, Any]) -> Message | str:
        tool = self.tools.get(name)
        if tool is None:
            raise Refusal("not_found", f"There is no such tool. Use {', '.join(self.tools)}.")
        self.calls += 1
        if self.max_calls is not None and self.calls > self.max_calls:
            raise Refusal("limit_exceeded", f"This run may make {self.max_calls} calls. Stop now.")
        ours = {key: value for key, value in given.items() if key not in _CLIENTS_ARGUMENTS}
        arguments = Arguments(ours, [*tool.properties, *tool.unlisted, "cwd"])
        caller = await caller_of(context, mark(name, given), self.client.cwd)
        caller.alone = self.is_job
        reply = await tool.call(self.client.on_behalf_of(caller, arguments.text("cwd")), arguments)
        journal.note_reply(reply)
        return reply


def run(client: AsyncClient, tools: dict[str, Tool], max_calls: int | None, is_job: bool) -> None:
    """Serve until standard input closes. A job is one conversation, with its own instructions."""
    adapter = _Adapter(client, tools, max_calls, is_job)
    server: Server[Any] = Server(
        "learnd",
        version=__version__,
        instructions=None if is_job else _INSTRUCTIONS,
        on_list_tools=adapter.list_tools,
        on_call_tool=adapter.call_tool,
        on_list_prompts=None if is_job else adapter.list_prompts,
        on_get_prompt=None if is_job else adapter.get_prompt,
    )
    # Unlike epoll, select also takes a regular file as standard input.
    loop = asyncio.SelectorEventLoop(selectors.SelectSelector())
    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        runner.run(_serve(client, server))


async def _serve(client: AsyncClient, server: Server[Any]) -> None:
    gc.freeze()  # The SDK's import leaves much for every collection to walk.
    stdio: Any = Stdio()
    warming = asyncio.create_task(_warm(client))
    async with client, stdio_server(stdio, stdio) as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())
        warming.cancel()


async def _warm(client: AsyncClient) -> None:
    """Have the daemon up before the first call. If it cannot start, that call will say why."""
    with contextlib.suppress(Refusal):
        await client.hello()


def _listed_prompt(prompt: Prompt) -> types.Prompt:
    arguments = [
        types.PromptArgument(name=name, description=description, required=False)
        for name, description in prompt.arguments.items()
    ]
    return types.Prompt(name=prompt.name, description=prompt.description, arguments=arguments)


def _text(reply: Message, data: dict[str, Any]) -> str:
    """A reply's own `text`, or else its JSON. No tool takes `event_ids`, so no agent reads them."""
    if isinstance(reply, pb.WriteReply):
        data = {name: value for name, value in data.items() if value and name != "event_ids"}
    return getattr(reply, "text", "") or json.dumps(data, ensure_ascii=False, separators=(",", ":"))
