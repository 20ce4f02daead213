"""The cited files as they are in one commit, read so that findings can be judged there."""

import asyncio
import contextlib
from collections.abc import Collection
from itertools import islice

from learnd_daemon.evidence import committed, files, git, search
from learnd_daemon.freshness.completing import complete, sources_in
from learnd_daemon.model import paths
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.readings import Reading
from learnd_daemon.model.states import Judge
from learnd_daemon.model.text import quoted
from learnd_daemon.workspaces.checkout import Checkout

_BLOBS_AT_ONCE = 200


class Snapshot:
    """One commit. Its `judge` knows the paths that were `read`, and takes all others as on disk."""

    def __init__(self, checkout: Checkout, commit: str) -> None:
        self.commit = commit
        self.judge = Judge(checkout.ledger, self._reading)
        self._checkout = checkout
        self._root = checkout.entry.root
        self._tree: dict[str, tuple[str, str]] = {}
        self._readings: dict[str, Reading] = {}

    async def load(self) -> "Snapshot":
        for record in await git.records(self._root, "ls-tree", "-rtz", self.commit):
            entry, _, path = record.partition("\t")
            mode, _, id_ = entry.split()
            self._tree[path] = mode, id_
        return self

    def entry(self, path: str) -> tuple[str, str]:
        """The mode and object id of a file or folder. Equal entries have equal contents."""
        return ("040000", self.commit) if path == "." else self._tree.get(path, ("", ""))

    def is_as_on_disk(self, path: str) -> bool:
        """Whether some evidence shows, with nothing read, that the file is the one on disk."""
        today, (_, blob) = self._checkout.judge.reading(path).fingerprint, self.entry(path)
        sources = (s for s in sources_in(self._checkout.ledger, path) if s.fingerprint == today)
        return bool(blob) and any(blob in (source.blob, source.crlf_blob) for source in sources)

    async def text(self, path: str) -> bytes:
        """As git stores it, with LF line ends."""
        _, blob = self.entry(path)
        found = await git.blobs(self._root, [blob]) if blob else {}
        return files.with_lf(found.get(blob, b""))

    async def read(self, wanted: Collection[str]) -> None:
        unread = [p for p in wanted if p not in self._readings and not self.is_as_on_disk(p)]
        regular = iter([path for path in unread if self.entry(path)[0].startswith("100")])
        while batch := {path: self.entry(path)[1] for path in islice(regular, _BLOBS_AT_ONCE)}:
            blobs = await git.blobs(self._root, list(batch.values()))
            converted = await committed.conversions(self._root, batch)
            jobs = (self._of_blob(path, blobs, path in converted) for path in batch)
            self._readings.update(zip(batch, await asyncio.gather(*jobs), strict=True))
        for path in unread:
            # Links, submodules and what lies beyond them are taken as they are today.
            modes = {self.entry(above)[0] for above in (path, *paths.ancestors(path)) if above}
            if modes & {"120000", "160000"}:
                continue
            if not self.entry(path)[0]:
                self._readings[path] = Reading(problem=files.MISSING)
            elif cited := {s.search for s in sources_in(self._checkout.ledger, path) if s.search}:
                self._readings[path] = await self._searched(path, cited)

    def _reading(self, path: str) -> Reading:
        return self._readings.get(path) or self._checkout.judge.reading(path)

    async def _of_blob(self, path: str, blobs: dict[str, bytes], converted: bool) -> Reading:
        _, blob = self.entry(path)
        if blob in blobs and (converted or committed.LFS_POINTER.match(blobs[blob])):
            return await self._stood_for(path, blob, blobs[blob])
        if blob in blobs:
            return await self._of_text(path, blobs[blob])
        if await git.object_ids(self._root, [blob], "blob") == [blob]:
            return Reading(problem=files.too_large(b"").problem)
        raise Refusal(
            Code.NOT_FOUND,
            f"This partial clone lacks {quoted(path)} as of {self.commit[:12]}. Have git fetch it "
            "by running `git diff` on the same commits, and try again.",
        )

    async def _of_text(self, path: str, data: bytes) -> Reading:
        today, reading = self._checkout.judge.reading(path), Reading(files.fingerprint(data))
        if reading.fingerprint == today.fingerprint:
            return today
        parser, ledger = self._checkout.parser, self._checkout.ledger
        return await complete(parser, ledger, self._root, path, data, reading)

    async def _stood_for(self, path: str, blob: str, data: bytes) -> Reading:
        """The file that git would make of `data`. No filter is run: one may go to the network."""
        evidence = (e for f in self._checkout.ledger.by_path.get(path, ()) for e in f.evidence)
        cited = [(e.commit, s) for e in evidence for s in e.sources if s.path == path]
        if pointer := committed.LFS_POINTER.match(data):
            with contextlib.suppress(Refusal):
                content = await committed.from_lfs(self._root, self.commit, path, pointer)
                if files.digest(content) == f"sha256:{pointer[1].decode()}":
                    return await self._of_text(path, content)
            reading = Reading(f"{files.SCHEME}:{pointer[1].decode()}")
            # That is the file's own fingerprint, unless the file has CRLF in it.
            cited = [(commit, source) for commit, source in cited if source.crlf_blob]
        else:
            reading = await self._of_text(path, data)
        if any(source.fingerprint == reading.fingerprint for _, source in cited):
            return reading
        # What is left to go by: evidence taken on a commit that stores the file just so.
        dated = [(f"{commit}:{path}", source.fingerprint) for commit, source in cited if commit]
        then = await git.object_ids(self._root, [name for name, _ in dated], "blob")
        for (_, fingerprint), id_ in zip(dated, then, strict=True):
            if id_ == blob:
                today = self._checkout.judge.reading(path)
                return today if today.fingerprint == fingerprint else Reading(fingerprint)
        return reading

    async def _searched(self, path: str, cited: set[str]) -> Reading:
        try:
            found = await committed.search(self._root, self.commit, path, cited)
        except files.Unreadable as fault:
            return Reading(problem=fault.problem)
        searches = {text: search.fingerprint(lines) for text, lines in found.items()}
        return self._readings.get(path, Reading())._replace(searches=searches)
