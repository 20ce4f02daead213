"""The tools about findings. Every conversation pays for the first two descriptions."""

import time
from typing import Any

from google.protobuf.message import Message

from learnd import AsyncClient, Refusal
from learnd.mcp.arguments import Arguments
from learnd.mcp.guidance import GOOD_FINDING_IN_SHORT
from learnd.mcp.tool import STRING, STRINGS, Tool

# Where no hook tells what the agent read, it is only known that it read after the adapter started.
_STARTED = time.time()
_PAGE = 15

_SOURCE = {
    "path": STRING,
    "symbol": STRING,
    "lines": {"type": "array", "items": {"type": "integer"}},
    "search": STRING,
    "digest": STRING,
    "quote": STRING,
}
_SOURCES = {"type": "array", "items": {"type": "object", "properties": _SOURCE}}
_ACTIONS = ("recheck", "confirm", "retire", "inspect", "resolve")
_CITATION = ("repository", "pull", "comment", "digest")


def _sources(arguments: Arguments) -> list[dict[str, Any]]:
    return [
        {name: source.lines(name) if name == "lines" else source.text(name) for name in _SOURCE}
        for source in arguments.objects("sources", _SOURCE)
    ]


async def _get_context(client: AsyncClient, arguments: Arguments) -> Message:
    return await client.context(
        arguments.text("user_intent"),
        paths=arguments.texts("paths"),
        scope=arguments.text("node_path"),
        max_tokens=arguments.number("max_tokens"),
        with_text=True,
        ids=arguments.texts("ids"),
    )


async def _record(client: AsyncClient, arguments: Arguments) -> Message:
    return await client.record(
        arguments.text("topic"),
        arguments.text("statement"),
        _sources(arguments),
        cues=arguments.texts("cues"),
        read_since=_STARTED,
        category=arguments.text("category"),
        scope=arguments.text("node_path"),
        replaces_id=arguments.text("replaces_id"),
        contradicts_id=arguments.text("contradicts_id"),
        agrees_id=arguments.text("agrees_id"),
        citations=[
            {name: cited.number(name) if name == "pull" else cited.text(name) for name in _CITATION}
            for cited in arguments.objects("review_sources", _CITATION)
        ],
    )


async def _review(client: AsyncClient, arguments: Arguments) -> Message:
    match arguments.required("action").strip().lower():
        case "inspect":
            return await client.inspect(
                arguments.text("id"),
                state=arguments.text("state"),
                scope=arguments.text("node_path"),
                cursor=arguments.text("cursor"),
                page_size=_PAGE,
            )
        case "confirm":
            return await client.confirm(
                arguments.text("id"),
                _sources(arguments),
                ids=arguments.texts("ids"),
                cues=arguments.texts("cues"),
            )
        case "recheck":
            return await client.recheck(
                ids=arguments.texts("ids"),
                paths=arguments.texts("paths"),
                cursor=arguments.text("cursor"),
                with_text=True,
            )
        case "resolve":
            return await client.resolve(*map(arguments.required, ("id", "other_id", "verdict")))
        case "retire":
            ids = arguments.texts("ids") + arguments.texts("id")
            return await client.retire(ids, arguments.required("reason"))
    raise Refusal("invalid_argument", f"'action' must be one of {', '.join(_ACTIONS)}.")


async def _retract(client: AsyncClient, arguments: Arguments) -> Message:
    return await client.retract(arguments.required("id"))


def _one_of(*choices: str) -> dict[str, Any]:
    return STRING | {"enum": list(choices)}


TOOLS = [
    Tool(
        "pathrule_get_context",
        "Get findings by ids or user_intent. Ask before reading code, unless some came with the "
        "prompt.",
        {"user_intent": STRING, "ids": STRINGS},
        (),
        {"readOnlyHint": True, "openWorldHint": False},
        _get_context,
        always_loaded=True,
        unlisted=("paths", "node_path", "max_tokens"),
    ),
    Tool(
        "pathrule_record_learning",
        GOOD_FINDING_IN_SHORT,
        {
            "topic": STRING,
            "statement": STRING,
            "sources": _SOURCES,
            "cues": STRINGS,
            "replaces_id": STRING,
            "review_sources": {"type": "array", "items": {"type": "object"}},
        },
        (),
        {"destructiveHint": False, "idempotentHint": True, "openWorldHint": False},
        _record,
        always_loaded=True,
        unlisted=("contradicts_id", "agrees_id", "category", "node_path"),
    ),
    Tool(
        "pathrule_review_learning",
        "Bring held findings back. recheck: their statements and the changes that hold them, by "
        "`ids` or `paths` or all, paged by `cursor`. confirm: `ids` are still true; `sources` are "
        "the changes' {path, digest}. With one `id` it also sets `cues`. retire: `ids` are wrong "
        "or their subject is gone, with a `reason`. inspect: one `id` with its history, or a list "
        "by `state`. resolve: a `verdict` on `id` and `other_id`. To fix a wrong finding, record "
        "with replaces_id. If unsure, leave it held.",
        {
            "action": _one_of(*_ACTIONS),
            "id": STRING,
            "ids": STRINGS,
            "paths": STRINGS,
            "sources": _SOURCES,
            "cues": STRINGS,
            "reason": STRING,
            "other_id": STRING,
            "verdict": _one_of("agree", "distinct", "contradict"),
            "state": _one_of(
                "current", "held", "stale", "conflict", "replaced", "retired", "retracted"
            ),
            "node_path": STRING,
            "cursor": STRING,
        },
        ("action",),
        {"destructiveHint": False, "idempotentHint": True, "openWorldHint": False},
        _review,
    ),
    Tool(
        "pathrule_retract_learning",
        "Erase one of your own findings for the whole team, for good. For one that leaks "
        "something or should never have been saved. To fix a wrong one, record with replaces_id.",
        {"id": STRING},
        ("id",),
        {"destructiveHint": True, "idempotentHint": True, "openWorldHint": False},
        _retract,
    ),
]
