"""Notes which version of each file a conversation saw, as its proof of reading.

Only fingerprints and line numbers are saved. The text of recent versions stays in memory, so that
a later change can be told apart from the code that a finding cites.
"""

import asyncio

from learnd_daemon.conversations.memory import CheckoutMemory
from learnd_daemon.conversations.request import Request
from learnd_daemon.conversations.touched import Touch
from learnd_daemon.evidence import disk, files
from learnd_daemon.model.errors import Refusal
from learnd_daemon.model.sightings import Seen, Sighting, after_editing, after_reading
from learnd_daemon.symbols import SymbolParser

_MOST_BYTES = 16 << 20
_MOST_SIGHTINGS = 5_000


class Witness:
    """Shared by all conversations, which mostly read the same files."""

    def __init__(self, parser: SymbolParser) -> None:
        self._parser = parser
        self._texts: dict[str, bytes] = {}
        """By fingerprint, the most recently seen last."""
        self._bytes = 0

    def seen(self, dealings: CheckoutMemory, path: str) -> Seen | None:
        sighting = dealings.sightings.get(path)
        return Seen(sighting, self.text(sighting.fingerprint)) if sighting else None

    def text(self, fingerprint: str) -> bytes | None:
        return self._texts.get(fingerprint)

    async def note(
        self, dealings: CheckoutMemory, root: str, touch: Touch, request: Request
    ) -> Sighting | None:
        """What the conversation now knows of the file, if there is one."""
        try:
            content = await disk.read(root, touch.path)
        except (files.Unreadable, Refusal):
            return None
        if content.status.st_ctime > request.expires:
            # The daemon came late, and this may not be what was read.
            return dealings.sightings.setdefault(touch.path, Sighting(""))
        text = files.with_lf(content.data)
        sighting = await self._after(self.seen(dealings, touch.path), text, touch, request.text)
        if len(dealings.sightings) < _MOST_SIGHTINGS or touch.path in dealings.sightings:
            dealings.sightings[touch.path] = sighting
        if touch.lines != ():
            self._parser.prepare(touch.path, text, owner=root)
        return sighting

    async def _after(self, earlier: Seen | None, text: bytes, touch: Touch, sent: str) -> Sighting:
        fingerprint = files.fingerprint(text)
        self._keep(fingerprint, text)
        if touch.edited:
            return await asyncio.to_thread(after_editing, earlier, fingerprint, text, sent)
        if earlier and earlier.sighting.fingerprint != fingerprint and touch.lines:
            return await asyncio.to_thread(after_reading, earlier, fingerprint, text, touch.lines)
        return after_reading(earlier, fingerprint, text, touch.lines)  # This compares nothing.

    def _keep(self, fingerprint: str, text: bytes) -> None:
        self._bytes += len(text) - len(self._texts.pop(fingerprint, b""))
        self._texts[fingerprint] = text
        while self._bytes > _MOST_BYTES:
            self._bytes -= len(self._texts.pop(next(iter(self._texts))))
