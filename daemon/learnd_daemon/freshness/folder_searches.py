"""Keeps the fingerprints of the searches that findings cite in one folder.

Each run lists the folder and takes every file's signature. It reads only the files whose signature
is new or cannot be trusted (see evidence/signatures.py), and reads each once for all the texts.
"""

import asyncio
import contextlib
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from learnd_daemon.evidence import disk, files, listing, mounts, search
from learnd_daemon.evidence.signatures import Signature, Signatures, is_flushed

_NO_MATCHES: Mapping[str, bytes] = {}


class _File(NamedTuple):
    signature: Signature
    """Empty where it cannot be trusted."""
    checksum: int
    matches: Mapping[str, bytes]
    """For each text that it contains, its share of that search's fingerprint."""


class FolderSearches:
    """The searches of one folder. No line of any file is kept."""

    def __init__(self, root: str, folder: str) -> None:
        self.texts: set[str] = set()
        self.folders: set[str] = set()
        """Those to watch, as `find_folders` last found them."""
        self.touched: set[str] = set()
        """Files that the next run must read, whatever their signatures say."""
        self.lock = asyncio.Lock()
        """To be held around `run`."""
        self._root = root
        self._folder = folder
        self._searched: frozenset[str] = frozenset()
        self._files: dict[str, _File] = {}

    async def run(self) -> dict[str, str]:
        """Each text's fingerprint, including any added meanwhile. Raises `files.Unreadable`."""
        for path in self.touched & self._files.keys():
            self._files[path] = self._files[path]._replace(signature=())
        self.touched.clear()
        listed = await listing.under(self._root, self._folder)
        while True:
            texts, present = frozenset(self.texts), dict[str, _File]()
            known = self._files if texts <= self._searched else {}
            await disk.steps(self._root, self._scan(listed, texts, known, present))
            self._searched, self._files = texts, present
            if self.texts <= texts:
                return _fingerprints(texts, present)

    async def find_folders(self) -> None:
        with contextlib.suppress(files.Unreadable):  # A run reports that.
            self.folders = await listing.folders(self._root, self._folder, self._files)

    def _scan(
        self,
        listed: list[str],
        texts: frozenset[str],
        known: Mapping[str, _File],
        present: dict[str, _File],
    ) -> Iterator[None]:
        signatures = Signatures(self._root)
        for path in listed:
            old = known.get(path)
            if old and old.signature and signatures.is_still(path, old.signature):
                present[path] = old
            elif new := self._read(path, texts, old):
                present[path] = new
            yield

    def _read(self, path: str, texts: frozenset[str], old: _File | None) -> _File | None:
        if (content := search.read_listed(self._root, path)) is None:
            return None
        is_remote = mounts.remote(f"{self._root}/{path}", below=False)
        is_trusted = is_flushed(content.status) and not is_remote
        signature, checksum = content.signature if is_trusted else (), content.checksum
        if old and old.checksum == checksum:
            return _File(signature, checksum, old.matches)
        found = {text: search.matches(path, content.data, text) for text in texts}
        matches = {text: search.file_checksum(lines) for text, lines in found.items() if lines}
        return _File(signature, checksum, matches or _NO_MATCHES)


def _fingerprints(texts: frozenset[str], present: Mapping[str, _File]) -> dict[str, str]:
    shares: dict[str, list[bytes]] = {text: [] for text in texts}
    for file in present.values():
        if file.matches:
            for text in texts.intersection(file.matches):
                shares[text].append(file.matches[text])
    return {text: search.combine(found) for text, found in shares.items()}
