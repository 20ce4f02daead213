"""Each call that the page can make: its arguments, and how the SDK answers it."""

import asyncio
import re
from typing import Annotated

from msgspec import Meta, Struct, to_builtins

from learnd import AsyncClient, Refusal, to_dict
from learnd.ui import exhibits
from learnd_proto.spelling import source_label

_NotBlank = Annotated[str, Meta(pattern=r"\S")]


class Source(Struct, forbid_unknown_fields=True):
    """A source as a write takes it, with the digest of what the page showed of it."""

    path: str
    digest: str = ""
    symbol: str = ""
    search: str = ""
    lines: list[int] = []


class Call(Struct, forbid_unknown_fields=True):
    """The JSON body of a request. Its fields are all that the page may pass."""

    async def answer(self, client: AsyncClient) -> object:
        """By default, the SDK's call of the same name."""
        return to_dict(await getattr(client, _name(type(self)))(**to_builtins(self)))


class Checkouts(Call):
    """Every checkout, and the root of the one that `learnd ui` was run in."""

    async def answer(self, client: AsyncClient) -> object:
        return {**to_dict(await client.list_checkouts()), "root": client.cwd}


class Status(Call):
    """Counts and health."""


class Overview(Call):
    """One folder's map, the first few findings that are held in it, and how upkeep stands."""

    folder: str = ""

    async def answer(self, client: AsyncClient) -> object:
        drawn, held, upkeep = await asyncio.gather(
            client.map(self.folder),
            client.search(state="held", folder=self.folder, page_size=3),
            client.upkeep_status(),
        )
        return to_dict(drawn) | {
            "root": client.cwd,
            "held": to_dict(held),
            "upkeep": to_dict(upkeep),
        }


class Search(Call):
    """A page of the list of findings."""

    text: str = ""
    state: str = ""
    folder: str = ""
    author: str = ""
    offset: int = 0
    page_size: int = 0
    through_id: str = ""


class Review(Call):
    """One finding, with its code, the changes that hold it, and what can be done."""

    id: str

    async def answer(self, client: AsyncClient) -> object:
        review = await client.review(self.id, with_text=True)
        coloured = await asyncio.to_thread(list[object], map(exhibits.coloured, review.exhibits))
        del review.exhibits[:]
        actions = {action.name: to_dict(action) for action in review.actions}
        return to_dict(review) | {"exhibits": coloured, "actions": actions}


class Log(Call):
    """What recent conversations were given and missed."""

    id: str = ""
    limit: int = 0


class Task(Call):
    """What an agent would be given, and why. It counts as no delivery."""

    intent: str = ""
    paths: list[str] = []
    scope: str = ""
    max_tokens: int = 0
    explain_ids: list[str] = []

    async def answer(self, client: AsyncClient) -> object:
        reply = await client.context(**to_builtins(self), explain=True, with_text=True)
        labels = {
            finding.id: [source_label(s.path, s.symbol, s.lines, s.search) for s in finding.sources]
            for finding in reply.findings
        }
        return to_dict(reply) | {"text": reply.text, "source_labels": labels}


class Confirm(Call):
    """Vouches for the code that was shown, and never for the files as they happen to be."""

    id: str
    sources: list[Source]


class Save(Call):
    """Changes what is given of a finding, unless someone else has changed it since it was shown."""

    id: str
    if_version: str
    topic: _NotBlank | None = None
    statement: _NotBlank | None = None
    category: str | None = None
    cues: list[str] | None = None
    sources: list[Source] | None = None
    """With these, the words are about the code that was shown. Without, no code is vouched for."""
    scope: str | None = None

    async def answer(self, client: AsyncClient) -> object:
        given = {name: value for name, value in to_builtins(self).items() if value is not None}
        if self.sources is None:
            return to_dict(await client.edit(**given))
        if not self.sources:
            raise Refusal("invalid_argument", "A finding needs a source. Keep one, or retire it.")
        given = {"topic": "", "statement": "", "replaces_id": given.pop("id")} | given
        reply = await client.record(**given)
        if self.cues == []:  # A record takes no cues to mean the old ones.
            reply.event_ids.extend((await client.edit(reply.id, cues=[])).event_ids)
        return to_dict(reply)


class Resolve(Call):
    """Gives a verdict on a pair."""

    id: str
    other_id: str
    verdict: str


class Retire(Call):
    """Takes a finding out of use."""

    id: str
    reason: str

    async def answer(self, client: AsyncClient) -> object:
        reply = await client.retire(self.id, self.reason)
        return to_dict(reply) | {"id": reply.outcomes[0].id, "state": reply.outcomes[0].state}


class Undo(Call):
    """Takes back some events, or else the latest action on some findings."""

    event_ids: list[str] = []
    ids: list[str] = []


class PlanRetraction(Call):
    """All that a retraction would erase or bring back."""

    id: str


class Retract(Call):
    """Erases a finding. The page has asked first."""

    id: str


def _name(kind: type[Call]) -> str:
    return re.sub("(?<=.)(?=[A-Z])", "_", kind.__name__).lower()


CALLS = {_name(kind): kind for kind in Call.__subclasses__()}
