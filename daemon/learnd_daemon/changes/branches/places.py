"""Decides whether evidence that does not match here was taken on our code, or on someone else's.

It is someone else's if a branch that is not merged here has that code, or another open checkout
does, or if it came from outside and no commit here has touched its files since. Even then it is
ours if it ever matched in this history, or if the branch was squashed or rewritten into ours.
"""

import asyncio
import re
from collections import defaultdict
from collections.abc import Container, Sequence
from typing import NamedTuple

from learnd_daemon.changes.branches.history import Branch, History
from learnd_daemon.evidence import files, git
from learnd_daemon.freshness.pace import Pace
from learnd_daemon.model import events
from learnd_daemon.model.events import Evidence, Source
from learnd_daemon.model.symbols import Symbol
from learnd_daemon.model.text import clean
from learnd_daemon.symbols import SymbolParser

_MOST_VERSIONS_PARSED = 12
_MOST_VERSIONS_COMPARED = 64
# How much of a branch's edit to a file must be here for the branch to count as squashed into ours.
# Review and conflicts change some of it on the way.
_MERGED_SHARE = 0.7
# A formatter changes spacing, line ends, quotes, commas and brackets, and none of these.
_TOKEN = re.compile(rb"[\w\x80-\xff]+|[-+*/%<>=!&|^~]")

_Phrases = set[tuple[bytes, ...]]


class Case(NamedTuple):
    """One set of evidence that does not match here, with all but git that bears on its place."""

    evidence: Evidence
    changed: Sequence[Source]
    """Its files and symbols that do not match. Searches alone never place it elsewhere."""
    by_teammate: bool
    matching_checkout: str
    """The root of another checkout where all of it matches, if there is one."""

    @property
    def key(self) -> tuple[object, ...]:
        """Equal for cases that have the same answer while the refs stay as they are."""
        return self.evidence.id, self.matching_checkout, *map(events.location, self.changed)


class Places:
    """The answers for one state of one checkout's refs."""

    def __init__(self, root: str, parser: SymbolParser) -> None:
        self.by_case: dict[tuple[object, ...], str | None] = {}
        """None if it is ours, and otherwise its branch or checkout, or "" if that is unknown."""
        self._history = History(root)
        self._parser = parser
        self._loaded = False
        self._blobs_at_head: set[str] | None = None
        self._deciding = asyncio.Lock()
        self._names: defaultdict[str, set[str]] = defaultdict(set)
        """By path, the symbols in question, so that one parse answers for all."""
        self._squashed: dict[tuple[str, ...], bool] = {}
        self._fingerprints: dict[tuple[str, str], str] = {}
        """By blob and symbol."""

    async def is_current(self) -> bool:
        return not self._loaded or await self._history.is_current()

    def is_busy(self) -> bool:
        return self._deciding.locked()

    async def decide(self, cases: list[Case]) -> None:
        """Add them to `by_case`."""
        async with self._deciding:
            if not self._loaded:
                await self._history.load()
                self._loaded = True
            cases = [case for case in cases if case.key not in self.by_case]
            pace, places = Pace(), {}
            for case in await self._doubtful(cases) if self._history.head else ():
                place = await self._place(case)
                places[case.key] = place and clean(place)
                await pace()
            self.by_case.update((case.key, places.get(case.key)) for case in cases)

    async def _doubtful(self, cases: list[Case]) -> list[Case]:
        """Drops those whose very files were committed here, and asks git in bulk about the rest."""
        history = self._history
        await history.sort_commits({case.evidence.commit for case in cases} - {""})
        forked = [
            (case, await history.fork(case.evidence.commit) or history.head) for case in cases
        ]
        await history.look_up(
            (commit, source.path)
            for case, fork in forked
            for source in case.changed
            for commit in (fork, history.head)
        )
        doubtful = {}
        for case, fork in forked:
            for source in case.changed:
                blobs = [await history.blob(commit, source.path) for commit in (fork, history.head)]
                if not _has_file(source, blobs):
                    doubtful[case.key] = case
                    self._names[source.path].add(source.symbol)
        if paths := {source.path for case in doubtful.values() for source in case.changed}:
            await history.trace(paths)
            await history.look_up((b.tip, path) for b in await history.branches() for path in paths)
        return list(doubtful.values())

    async def _place(self, case: Case) -> str | None:
        history, commit = self._history, case.evidence.commit
        fork = await history.fork(commit)
        unmerged = commit if fork not in ("", commit) else ""
        if (history.shallow and not fork) or (unmerged and await history.rewrote(unmerged)):
            return None
        unseen = [source for source in case.changed if not await self._has_had_file(source)]
        if not unseen:
            return None
        place, base = case.matching_checkout, fork
        if branch := await self._branch(unseen, unmerged):
            place, base = branch.name, await history.fork(branch.tip)
            if not base or await self._is_squashed(unseen, base, branch.tip, commit):
                return None
        elif not (place or await self._is_on_its_way(case, unseen, fork)):
            return None
        for source in unseen:
            if not await self._was_here(source, base):
                return place
        return None

    async def _is_on_its_way(self, case: Case, unseen: list[Source], fork: str) -> bool:
        """A hub brings findings at once, and their code comes only with a later fetch."""
        commit, seconds = case.evidence.commit, case.evidence.at // 1000
        if not (commit and (case.by_teammate or not fork)):
            return False
        return max([await self._history.last_changed(s.path) for s in unseen]) <= seconds

    async def _has_had_file(self, source: Source) -> bool:
        """Whether this history has had the very file, at its path or, if that is gone, at any."""
        history = self._history
        if _has_file(source, await history.versions(source.path)):
            return True
        if await history.blob(history.head, source.path):
            return False
        if self._blobs_at_head is None:
            entries = await git.records(history.root, "ls-tree", "-rz", history.head)
            self._blobs_at_head = {entry.split(maxsplit=3)[2] for entry in entries}
        return _has_file(source, self._blobs_at_head)

    async def _branch(self, sources: list[Source], unmerged: str) -> Branch | None:
        """A branch that has the `unmerged` commit, or else one that has the recorded code."""
        history = self._history
        if unmerged and (containing := await history.branches(unmerged)):
            return containing[0]
        for branch in await history.branches():
            for source in sources:
                blob = await history.blob(branch.tip, source.path)
                if blob in await history.versions(source.path) or not await self._matches(
                    source, blob
                ):
                    break
            else:
                return branch
        return None

    async def _was_here(self, source: Source, base: str) -> bool:
        """Whether it matched at `base` or soon after or, with no `base`, lately."""
        history, path = self._history, source.path
        versions = await history.versions(path, base)
        nearest = versions[:_MOST_VERSIONS_PARSED] if base else versions[-_MOST_VERSIONS_PARSED:]
        for blob in (await history.blob(base or history.head, path), *nearest):
            if await self._matches(source, blob):
                return True
        return False

    async def _is_squashed(self, sources: list[Source], base: str, tip: str, commit: str) -> bool:
        """Whether each file has had, since `base`, the edit that `tip` or `commit` made to it."""
        for path in {source.path for source in sources}:
            key = (path, base, tip, commit or tip)
            if key not in self._squashed:
                self._squashed[key] = await self._has_had_edit(*key)
            if not self._squashed[key]:
                return False
        return True

    async def _has_had_edit(self, path: str, base: str, *commits: str) -> bool:
        history = self._history
        if not (ours := (await history.versions(path, base))[:_MOST_VERSIONS_COMPARED]):
            return False
        start, *theirs = [await history.blob(commit, path) for commit in (base, *commits)]
        copies = await git.blobs(history.root, [id_ for id_ in (start, *theirs, *ours) if id_])
        before = _phrases(copies.get(start, b""))
        # A commit that this clone lacks has no file, which is no sign that it emptied one.
        edited = [_phrases(copies.get(id_, b"")) for id_ in set(theirs) if id_]
        versions = (_phrases(copies.get(id_, b"")) for id_ in ours)
        found = (_has_edit(version, before, after) for version in versions for after in edited)
        return await asyncio.to_thread(any, found)

    async def _matches(self, source: Source, blob: str) -> bool:
        if _has_file(source, [blob]):
            return True
        if not (blob and source.symbol_fingerprint):
            return False
        if (blob, source.symbol) not in self._fingerprints:
            root, names = self._history.root, self._names[source.path] | {source.symbol}
            text = files.with_lf((await git.blobs(root, [blob])).get(blob, b""))
            found = await self._parser.resolve(source.path, text, sorted(names - {""}), owner=root)
            for name, got in found.items():
                self._fingerprints[blob, name] = got.fingerprint if isinstance(got, Symbol) else ""
        return self._fingerprints[blob, source.symbol] == source.symbol_fingerprint


def _has_file(source: Source, blobs: Container[str]) -> bool:
    return any(id_ in blobs for id_ in (source.blob, source.crlf_blob) if id_)


def _phrases(data: bytes) -> _Phrases:
    """Each run of three tokens."""
    tokens = _TOKEN.findall(data)
    return set(zip([b"", b"", *tokens], [b"", *tokens, b""], [*tokens, b"", b""], strict=True))


def _has_edit(version: _Phrases, before: _Phrases, after: _Phrases) -> bool:
    """Whether `version` has the phrases that an edit added, and lacks those that it removed."""
    added, removed = after - before, before - after
    agreeing = len(added & version) + len(removed - version)
    return bool(added or removed) and agreeing >= _MERGED_SHARE * len(added | removed)
