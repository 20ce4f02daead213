"""Each call that the page can make: its arguments, and how the SDK answers it."""

import asyncio

from msgspec import Struct, structs, to_builtins

from learnd import AsyncClient, to_dict
from learnd.ui import evidence
from learnd.ui.evidence import Vouched


class Call(Struct, forbid_unknown_fields=True):
    """The JSON body of a request. The class's name, in lower case, is its address."""

    async def answer(self, client: AsyncClient) -> object:
        raise NotImplementedError


class Checkouts(Call):
    """Every checkout, and the root of the one that `learnd ui` was run in."""

    async def answer(self, client: AsyncClient) -> object:
        return {**to_dict(await client.list_checkouts()), "root": client.cwd}


class Status(Call):
    """Counts and health."""

    async def answer(self, client: AsyncClient) -> object:
        return to_dict(await client.status())


class Overview(Call):
    """One folder's map, and the first few findings that are held in it."""

    folder: str = ""

    async def answer(self, client: AsyncClient) -> object:
        held = client.search(state="held", folder=self.folder, page_size=4)
        drawn, found = await asyncio.gather(client.map(self.folder), held)
        return {"root": client.cwd, "area": to_dict(drawn.area), "held": to_dict(found)}


class Search(Call):
    """A page of the list of findings."""

    text: str = ""
    state: str = ""
    folder: str = ""
    author: str = ""
    offset: int = 0
    page_size: int = 0
    through_id: str = ""

    async def answer(self, client: AsyncClient) -> object:
        return to_dict(await client.search(**to_builtins(self)))


class Finding(Call):
    """One finding, with its code and the changes that hold it."""

    id: str

    async def answer(self, client: AsyncClient) -> object:
        finding = (await client.inspect(self.id)).findings[0]
        gathered = await evidence.gather(client, finding)
        return to_dict(finding) | structs.asdict(gathered)


class Task(Call):
    """What an agent would be given, and why. It counts as no delivery."""

    intent: str = ""
    paths: list[str] = []
    scope: str = ""
    max_tokens: int = 0
    explain_ids: list[str] = []

    async def answer(self, client: AsyncClient) -> object:
        reply = await client.context(**to_builtins(self), explain=True, with_text=True)
        return {**to_dict(reply), "text": reply.text}


class Confirm(Call):
    """Vouches for the code that was shown, and never for the files as they happen to be."""

    id: str
    sources: list[Vouched]

    async def answer(self, client: AsyncClient) -> object:
        return to_dict(await client.confirm(**to_builtins(self)))


class Correct(Call):
    """Records a finding in another's place, on the code that was shown."""

    replaces_id: str
    topic: str
    statement: str
    sources: list[Vouched]
    cues: list[str] = []
    category: str = ""
    scope: str = ""

    async def answer(self, client: AsyncClient) -> object:
        return to_dict(await client.record(**to_builtins(self)))


class Resolve(Call):
    """Gives a verdict on a pair."""

    id: str
    other_id: str
    verdict: str

    async def answer(self, client: AsyncClient) -> object:
        return to_dict(await client.resolve(self.id, self.other_id, self.verdict))


class Retract(Call):
    """Erases a finding. The page has asked first."""

    id: str

    async def answer(self, client: AsyncClient) -> object:
        return to_dict(await client.retract(self.id))


CALLS = {kind.__name__.lower(): kind for kind in Call.__subclasses__()}
