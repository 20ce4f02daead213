"""Keeps the fingerprints of the searches that findings cite in one folder.

Each run lists the folder and takes every file's signature. It reads only the files whose signature
is new or cannot be trusted (see evidence/signatures.py), and reads each once for all the texts.
"""

import asyncio
import contextlib
from collections.abc import Mapping
from typing import NamedTuple

from learnd_daemon.evidence import disk, files, listing, mounts, search
from learnd_daemon.evidence.signatures import Signature, Signatures, is_flushed


class _File(NamedTuple):
    path: str
    signature: Signature
    """Empty where it cannot be trusted."""
    checksum: int
    matches: Mapping[str, bytes]
    """For each text that it contains, its share of that search's fingerprint."""


class FolderSearches:
    """The searches of one folder. No line of any file is kept."""

    def __init__(self, root: str, folder: str) -> None:
        self.folders: set[str] = set()
        """Those to watch, as `find_folders` last found them."""
        self.touched: set[str] = set()
        """Files that the next run must read, whatever their signatures say."""
        self.lock = asyncio.Lock()
        """To be held around `run`."""
        self._root = root
        self._folder = folder
        self._texts: set[str] = set()
        self._files: dict[str, _File] = {}

    async def run(self, texts: set[str]) -> dict[str, str]:
        """Each text's fingerprint. Raises `files.Unreadable`."""
        if not texts <= self._texts:
            self._files.clear()
        while self.touched:
            self._files.pop(self.touched.pop(), None)
        self._texts, signatures = texts, Signatures(self._root)
        listed = await listing.under(self._root, self._folder)
        present = await disk.steps(self._root, (self._file(path, signatures) for path in listed))
        self._files = {file.path: file for file in present}
        found = [file.matches for file in present if file.matches]
        return {text: search.combine(m[text] for m in found if text in m) for text in texts}

    async def find_folders(self) -> None:
        with contextlib.suppress(files.Unreadable):  # A run reports that.
            self.folders = await listing.folders(self._root, self._folder)

    def _file(self, path: str, signatures: Signatures) -> _File | None:
        old = self._files.get(path)
        if old and old.signature and signatures.is_still(path, old.signature):
            return old
        if (content := search.read_listed(self._root, path)) is None:
            return None
        is_remote = mounts.remote(f"{self._root}/{path}", below=False)
        is_trusted = is_flushed(content.status) and not is_remote
        signature, checksum = content.signature if is_trusted else (), content.checksum
        if old and old.checksum == checksum:
            return _File(path, signature, checksum, old.matches)
        found = {text: search.matches(path, content.data, text) for text in self._texts}
        matches = {text: search.file_checksum(lines) for text, lines in found.items() if lines}
        return _File(path, signature, checksum, matches)
