"""Each call that the page can make, and how the SDK answers it."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from learnd import AsyncClient, Refusal, to_dict
from learnd.ui import exhibits
from learnd_proto.spelling import source_label

# The page makes these as the SDK has them. None of them can vouch for code.
_PASSED_ON = ("status", "search", "log", "resolve", "undo", "plan_retraction", "retract")
_Sources = list[dict[str, Any]]
"""As a write takes them, each with the digest of what the page showed of it."""


async def passed_on(name: str, client: AsyncClient, /, **arguments: Any) -> object:
    return to_dict(await getattr(client, name)(**arguments))


async def checkouts(client: AsyncClient) -> object:
    """Every checkout, and the root of the one that `learnd ui` was run in."""
    return to_dict(await client.list_checkouts()) | {"root": client.cwd}


async def overview(client: AsyncClient, folder: str) -> object:
    """One folder's map, the first few findings that are held in it, and how upkeep stands."""
    drawn, held, upkeep = await asyncio.gather(
        client.map(folder),
        client.search(state="held", folder=folder, page_size=3),
        client.upkeep_status(),
    )
    return to_dict(drawn) | {"root": client.cwd, "held": to_dict(held), "upkeep": to_dict(upkeep)}


async def review(client: AsyncClient, id: str) -> object:
    """One finding, with its code, the changes that hold it, and what can be done."""
    reply = await client.review(id, with_text=True)
    coloured = await asyncio.to_thread(list[object], map(exhibits.coloured, reply.exhibits))
    del reply.exhibits[:]
    actions = {action.name: to_dict(action) for action in reply.actions}
    return to_dict(reply) | {"exhibits": coloured, "actions": actions}


async def task(client: AsyncClient, **query: Any) -> object:
    """What an agent would be given, and why. It counts as no delivery."""
    reply = await client.context(**query, explain=True, with_text=True)
    labels = {
        finding.id: [source_label(s.path, s.symbol, s.lines, s.search) for s in finding.sources]
        for finding in reply.findings
    }
    return to_dict(reply) | {"text": reply.text, "source_labels": labels}


async def confirm(client: AsyncClient, id: str, sources: _Sources) -> object:
    """Vouches for the code that was shown, and never for the files as they happen to be."""
    return to_dict(await client.confirm(id, sources))


async def save(
    client: AsyncClient, id: str, sources: _Sources | None = None, scope: str = "", **edits: Any
) -> object:
    """With `sources`, the words are about the code that was shown. Without, none is vouched for."""
    if not edits.keys() <= {"if_version", "topic", "statement", "category", "cues"}:
        raise Refusal("invalid_argument", "Only a finding's words and sources can be saved.")
    if sources is None:
        return to_dict(await client.edit(id, **edits))
    if not sources:
        raise Refusal("invalid_argument", "A finding needs a source. Keep one, or retire it.")
    words: dict[str, Any] = {"topic": "", "statement": ""} | edits
    reply = await client.record(**words, sources=sources, scope=scope, replaces_id=id)
    if edits.get("cues") == []:  # A record takes no cues to mean the old ones.
        reply.event_ids.extend((await client.edit(reply.id, cues=[])).event_ids)
    return to_dict(reply)


async def retire(client: AsyncClient, id: str, reason: str) -> object:
    reply = await client.retire(id, reason)
    return to_dict(reply) | {"id": reply.outcomes[0].id, "state": reply.outcomes[0].state}


CALLS: dict[str, Callable[..., Awaitable[object]]] = {
    **{name: partial(passed_on, name) for name in _PASSED_ON},
    **{call.__name__: call for call in (checkouts, overview, review, task, confirm, save, retire)},
}
"""Each takes the client, and the fields of the request's body."""
