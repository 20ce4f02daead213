"""The cited files as they are in one commit, read so that findings can be judged there."""

import asyncio
import os
import re
from collections.abc import Collection, Iterator
from itertools import islice

from learnd_daemon.changes import texts
from learnd_daemon.changes.review import searches
from learnd_daemon.evidence import disk, files, git, search
from learnd_daemon.freshness.tracker import with_symbols
from learnd_daemon.model import limits, paths
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.events import Evidence, Source
from learnd_daemon.model.readings import Reading
from learnd_daemon.model.states import Judge
from learnd_daemon.model.text import quoted
from learnd_daemon.symbols import SymbolParser
from learnd_daemon.workspaces.checkout import Checkout

_BLOBS_AT_ONCE = 200
_LFS_POINTER = re.compile(rb"version https://git-lfs\S+\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\n")
# With these, what git stores is not what is on disk.
_CONVERSIONS = ("filter", "ident", "working-tree-encoding")


class Snapshot:
    """One commit. Its `judge` knows the paths that were `read`, and takes all others as on disk."""

    def __init__(self, checkout: Checkout, parser: SymbolParser, commit: str) -> None:
        self.commit = commit
        self.judge = Judge(checkout.ledger, self._reading)
        self._checkout = checkout
        self._root = checkout.entry.root
        self._parser = parser
        self._tree: dict[str, tuple[str, str]] = {}
        self._readings: dict[str, Reading] = {}
        self._texts: dict[str, bytes] = {}

    async def load(self) -> None:
        for record in await git.records(self._root, "ls-tree", "-rtz", self.commit):
            entry, _, path = record.partition("\t")
            mode, _, id_ = entry.split()
            self._tree[path] = mode, id_

    def entry(self, path: str) -> tuple[str, str]:
        """The mode and object id of a file or folder. Equal entries have equal contents."""
        return ("040000", self.commit) if path == "." else self._tree.get(path, ("", ""))

    def is_as_on_disk(self, path: str) -> bool:
        """Whether some evidence shows, with nothing read, that the file is the one on disk."""
        today, (_, blob) = self._checkout.judge.reading(path).fingerprint, self.entry(path)
        sources = (source for _, source in self._cited(path) if source.fingerprint == today)
        return bool(blob) and any(blob in (source.blob, source.crlf_blob) for source in sources)

    async def text(self, path: str) -> bytes:
        """As git stores it, with LF line ends."""
        if path not in self._texts:
            _, blob = self.entry(path)
            found = await git.blobs(self._root, [blob]) if blob else {}
            self._texts[path] = files.with_lf(found.get(blob, b""))
        return self._texts[path]

    async def read(self, wanted: Collection[str]) -> None:
        unread = [p for p in wanted if p not in self._readings and not self.is_as_on_disk(p)]
        regular = iter([path for path in unread if self.entry(path)[0].startswith("100")])
        while batch := {path: self.entry(path)[1] for path in islice(regular, _BLOBS_AT_ONCE)}:
            blobs = await git.blobs(self._root, list(batch.values()))
            converted = await self._converted(batch)
            jobs = (self._of_blob(path, blobs, path in converted) for path in batch)
            self._readings.update(zip(batch, await asyncio.gather(*jobs), strict=True))
        for path in unread:
            # Links, submodules and what lies beyond them are taken as they are today.
            modes = {self.entry(above)[0] for above in (path, *paths.ancestors(path)) if above}
            if not (self.entry(path)[0] or modes & {"120000", "160000"}):
                self._readings[path] = Reading(problem=files.MISSING)
            elif cited := {source.search for _, source in self._cited(path)} - {""}:
                found = {text: await self._search(path, text) for text in cited}
                self._readings[path] = self._reading(path)._replace(searches=found)

    def _reading(self, path: str) -> Reading:
        return self._readings.get(path) or self._checkout.judge.reading(path)

    def _cited(self, path: str) -> Iterator[tuple[Evidence, Source]]:
        for finding in self._checkout.ledger.by_path.get(path, ()):
            for evidence in finding.evidence:
                yield from ((evidence, s) for s in evidence.sources if s.path == path)

    async def _of_blob(self, path: str, blobs: dict[str, bytes], converted: bool) -> Reading:
        _, blob = self.entry(path)
        if blob not in blobs:
            return await self._without_text(path, blob)
        if converted or _LFS_POINTER.match(blobs[blob]):
            return await self._stood_for(path, blob, blobs[blob])
        return await self._of_text(path, blobs[blob])

    async def _of_text(self, path: str, data: bytes) -> Reading:
        today, reading = self._checkout.judge.reading(path), Reading(files.fingerprint(data))
        if reading.fingerprint == today.fingerprint:
            return today
        ledger = self._checkout.ledger
        return await with_symbols(self._parser, ledger, path, data, reading, owner=self._root)

    async def _without_text(self, path: str, blob: str) -> Reading:
        if await git.object_ids(self._root, [blob], "blob") == [blob]:
            return Reading(problem=f"is larger than {limits.FILE_BYTES >> 20} MiB")
        raise Refusal(
            Code.NOT_FOUND,
            f"This partial clone lacks {quoted(path)} as of {self.commit[:12]}. Have git fetch it "
            "by running `git diff` on the same commits, and try again.",
        )

    async def _converted(self, wanted: Collection[str]) -> set[str]:
        asked = "".join(f"{path}\0" for path in wanted).encode()
        said = await git.git(self._root, "check-attr", "-z", "--stdin", *_CONVERSIONS, stdin=asked)
        fields = (said or b"").decode(errors="replace").split("\0")
        rows = zip(fields[::3], fields[2::3], strict=False)
        return {path for path, value in rows if value not in ("unspecified", "unset")}

    async def _stood_for(self, path: str, blob: str, data: bytes) -> Reading:
        """The file that git would make of `data`. No filter is run: one may go to the network."""
        cited = list(self._cited(path))
        if pointer := _LFS_POINTER.match(data):
            if (content := await self._lfs_content(path, pointer[1].decode())) is not None:
                return await self._of_text(path, content)
            reading = Reading(f"{files.SCHEME}:{pointer[1].decode()}")
            # That is the file's own fingerprint, unless the file has CRLF in it.
            cited = [(evidence, source) for evidence, source in cited if source.crlf_blob]
        else:
            reading = await self._of_text(path, data)
        if any(source.fingerprint == reading.fingerprint for _, source in cited):
            return reading
        # What is left to go by: evidence taken on a commit that stores the file just so.
        dated = [(f"{e.commit}:{path}", source.fingerprint) for e, source in cited if e.commit]
        then = await git.object_ids(self._root, [name for name, _ in dated], "blob")
        for (_, fingerprint), id_ in zip(dated, then, strict=True):
            if id_ == blob:
                today = self._checkout.judge.reading(path)
                return today if today.fingerprint == fingerprint else Reading(fingerprint)
        return reading

    async def _lfs_content(self, path: str, oid: str) -> bytes | None:
        """From the work tree, or from the objects that git-lfs has fetched."""
        on_disk = await texts.today(self._root, path)
        if on_disk is not None and files.digest(on_disk) == f"sha256:{oid}":
            return on_disk
        common = await git.line(self._root, "rev-parse", "--git-common-dir")
        folder = os.path.join(self._root, common)
        real = await disk.run(self._root, os.path.realpath, folder, also=[folder])
        return await texts.today(real, f"lfs/objects/{oid[:2]}/{oid[2:4]}/{oid}")

    async def _search(self, path: str, text: str) -> str:
        lines = await searches.at_commit(self._root, self.commit, path, text)
        return "" if lines is None else search.fingerprint(lines)
