"""Decides whether evidence that does not match here was taken on our code, or on someone else's.

It is ours if it ever matched in this history, or if its branch has been merged, squashed or
rewritten into ours. Otherwise it is placed on an unmerged branch, in another checkout, or, while
the cited code has stood still here, somewhere unknown. All else is ours too.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

from learnd_daemon.changes import texts
from learnd_daemon.changes.branches.history import Branch, History
from learnd_daemon.changes.review import searches
from learnd_daemon.evidence import files, git, search
from learnd_daemon.freshness.pace import Pace
from learnd_daemon.model.events import Evidence, Source
from learnd_daemon.model.symbols import Symbol
from learnd_daemon.model.text import clean
from learnd_daemon.symbols import SymbolParser

_MOST_VERSIONS_PARSED = 12
_MOST_VERSIONS_COMPARED = 64
_BLOBS_AT_ONCE = 100
_MOST_FINGERPRINTS = 50_000
# How much of a branch's edit to a file must be here for the branch to count as squashed into ours.
# Review and conflicts change some of it on the way.
_MERGED_SHARE = 0.7
_CROWDED_SECONDS = 1.0


class Case(NamedTuple):
    """One set of evidence that does not match here, with all but git that bears on its origin."""

    evidence: Evidence
    changed: Sequence[Source]
    """Its files and symbols that do not match."""
    searches: Sequence[Source]
    """Its searches that do not."""
    by_teammate: bool
    matching_checkout: str
    """The root of another checkout where all of it matches, if there is one."""
    fuller_checkout: str
    """The root of another checkout that has a file or symbol of it that is missing here."""
    today: tuple[str, ...]
    """The fingerprint of each of `changed` on this disk, or "" for one that is gone."""

    @property
    def key(self) -> tuple[object, ...]:
        """Equal for cases that have the same answer while the refs stay as they are."""
        cited = (source.path for source in (*self.changed, *self.searches))
        return self.evidence.id, self.matching_checkout, self.fuller_checkout, self.today, *cited


class Origins:
    """The answers for one state of one checkout's refs."""

    def __init__(self, root: str, parser: SymbolParser, earlier: "Origins | None") -> None:
        self.places: dict[tuple[object, ...], str | None] = {}
        """By case: None if it is ours, and otherwise its branch or checkout, or "" if unknown."""
        self._history = History(root)
        self._parser = parser
        self._loaded = False
        self._blobs_at_head: set[str] | None = None
        self._deciding = asyncio.Lock()
        self._crowded_until = 0.0
        self._names: defaultdict[str, set[str]] = defaultdict(set)
        """By path, the symbols in question, so that one parse answers for all."""
        self._squashed: dict[tuple[str, ...], bool] = {}
        # By blob and symbol. No commit changes these.
        known: dict[tuple[str, str], str] = earlier._fingerprints if earlier else {}
        self._fingerprints: dict[tuple[str, str], str] = (
            known if len(known) < _MOST_FINGERPRINTS else {}
        )

    async def is_current(self) -> bool:
        return not self._loaded or await self._history.is_current()

    def is_crowded(self) -> bool:
        """Whether this asker, or another just now, found git already at work."""
        if self._deciding.locked():
            self._crowded_until = time.monotonic() + _CROWDED_SECONDS
        return time.monotonic() < self._crowded_until

    async def decide(self, cases: list[Case]) -> None:
        """Add them to `places`."""
        async with self._deciding:
            if not self._loaded:
                await self._history.load()
                self._loaded = True
            cases = [case for case in cases if case.key not in self.places]
            pace, places = Pace(), {}
            for case in await self._doubtful(cases) if self._history.head else ():
                place = await self._place(case)
                places[case.key] = place and clean(place)
                await pace()
            self.places.update((case.key, places.get(case.key)) for case in cases)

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
        doubtful, from_outside = [], {}
        for case, fork in forked:
            unseen = False
            for source in case.changed:
                blobs = [await history.blob(commit, source.path) for commit in (fork, history.head)]
                if not _has_file(source, blobs):
                    unseen = True
                    self._names[source.path].add(_name(source))
                    if case.evidence.commit not in ("", fork):
                        from_outside[blobs[0]] = source.path
            if unseen or case.searches:
                doubtful.append(case)
        if paths := {source.path for case in doubtful for source in case.changed}:
            await history.trace(paths)
            await history.look_up((b.tip, path) for b in await history.branches() for path in paths)
            await self._fingerprint_all(from_outside.items())
        return doubtful

    async def _place(self, case: Case) -> str | None:
        history, commit = self._history, case.evidence.commit
        fork = await history.fork(commit)
        unmerged = commit if fork not in ("", commit) else ""
        if (history.shallow and not fork) or (unmerged and await history.rewrote(unmerged)):
            return None
        # A commit that this clone lacks is placed by the time of its evidence.
        base = fork or await history.head_at(case.evidence.at // 1000)
        from_outside = bool(commit and base and (commit != fork or case.by_teammate))
        unseen = [source for source in case.changed if not await self._has_had_file(source)]
        if not unseen:
            return await self._place_of_searches(case, base, unmerged, from_outside)
        if branch := await self._branch(unseen, unmerged):
            base = await history.fork(branch.tip)
            if not base or await self._is_squashed(unseen, base, branch.tip, commit):
                return None
            place = branch.name
        elif case.matching_checkout:
            place = case.matching_checkout
        # Where we have the commit, our own uncommitted edits may be what became of the work.
        elif (from_outside or (fork and case.fuller_checkout)) and await self._stood_still(
            case, base, on_disk_too=bool(fork)
        ):
            place = case.fuller_checkout
        else:
            return None
        for source in unseen:
            if not await self._was_here(source, base, exact=bool(branch or fork)):
                return place
        return None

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

    async def _was_here(self, source: Source, base: str, exact: bool) -> bool:
        """Whether it matched at `base` or soon after. If that is only a guess, also just before."""
        history, path = self._history, source.path
        blobs = [await history.blob(base or history.head, path)]
        blobs += (await history.versions(path, base))[:_MOST_VERSIONS_PARSED] if base else []
        blobs += [] if exact else (await history.versions(path))[-_MOST_VERSIONS_PARSED:]
        for blob in blobs:
            if await self._matches(source, blob):
                return True
        return False

    async def _stood_still(self, case: Case, base: str, on_disk_too: bool) -> bool:
        """Whether some code that the work changed is as at `base`, so that it has not come."""
        history = self._history
        # Part of the work has come, so the rest is not on its way: it was dropped or changed.
        for source in case.evidence.sources:
            arrived = source not in case.changed and not source.search
            if arrived and not await self._matches(source, await history.blob(base, source.path)):
                return False
        for source, today in zip(case.changed, case.today, strict=True):
            blob = await history.blob(base, source.path)
            then = await self._fingerprint(source, blob)
            now = await self._fingerprint(source, await history.blob(history.head, source.path))
            same = then == now and (then == today or not on_disk_too)
            if same and not await self._matches(source, blob):
                return True
        return False

    async def _place_of_searches(
        self, case: Case, base: str, unmerged: str, from_outside: bool
    ) -> str | None:
        """For evidence whose files are ours: its place, if a search is still as at `base`."""
        history = self._history
        for source in case.searches if base and (from_outside or case.matching_checkout) else ():
            then, now = [await self._search(source, commit) for commit in (base, history.head)]
            still = then == now and then not in ("", source.fingerprint)
            if still and not await self._search_was_here(source, base):
                branches = await history.branches(unmerged) if unmerged else []
                return branches[0].name if branches else case.matching_checkout
        return None

    async def _search_was_here(self, source: Source, base: str) -> bool:
        """Whether a commit since `base` that added or removed the text had the recorded matches."""
        root, where = self._history.root, f":(literal){source.path.removesuffix('.')}"
        since = await git.git(
            root, "rev-list", f"-{_MOST_VERSIONS_COMPARED}", f"{base}..HEAD", "--", where
        )
        options = ("--stdin", "-r", "-s", "--format=%H", f"-S{source.search}")
        touching = await git.git(root, "diff-tree", *options, stdin=since or b"") or b""
        for commit in touching.decode().split()[:_MOST_VERSIONS_PARSED]:
            if await self._search(source, commit) == source.fingerprint:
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
        lines = {id_: set(texts.lines(copies.get(id_, b""))) for id_ in (start, *theirs, *ours)}
        # A commit that this clone lacks has no file, which is no sign that it emptied one.
        return any(_has_edit(lines[o], lines[start], lines[t]) for o in ours for t in theirs if t)

    async def _matches(self, source: Source, blob: str) -> bool:
        if _has_file(source, [blob]):
            return True
        recorded = source.symbol_fingerprint
        return bool(recorded) and await self._fingerprint(source, blob) == recorded

    async def _fingerprint(self, source: Source, blob: str) -> str:
        """The fingerprint of what `source` cites in that blob, or "" if it is not there."""
        if (blob, _name(source)) not in self._fingerprints:
            self._names[source.path].add(_name(source))
            await self._fingerprint_all([(blob, source.path)])
        return self._fingerprints.get((blob, _name(source)), "")

    async def _fingerprint_all(self, versions: Iterable[tuple[str, str]]) -> None:
        """Each of `versions` is a blob and its path."""
        known = self._fingerprints
        new = [
            (b, p) for b, p in versions if b and any((b, n) not in known for n in self._names[p])
        ]
        for start in range(0, len(new), _BLOBS_AT_ONCE):
            some = new[start : start + _BLOBS_AT_ONCE]
            copies = await git.blobs(self._history.root, [blob for blob, _ in some])
            await asyncio.gather(*(self._parse(b, path, copies.get(b, b"")) for b, path in some))

    async def _parse(self, blob: str, path: str, data: bytes) -> None:
        whole, names = files.fingerprint(data), sorted(self._names[path] - {""})
        text, root = files.with_lf(data), self._history.root
        for name, found in (await self._parser.resolve(path, text, names, owner=root)).items():
            if isinstance(found, Symbol):
                self._fingerprints[blob, name] = found.fingerprint
            else:
                self._fingerprints[blob, name] = "" if found.kind == "unknown" else whole
        self._fingerprints[blob, ""] = whole

    async def _search(self, source: Source, commit: str) -> str:
        """The fingerprint of its matches in that commit, or "" if git cannot tell."""
        key = (f"{commit}:{source.path}", source.search)
        if key not in self._fingerprints:
            lines = await searches.at_commit(self._history.root, commit, source)
            self._fingerprints[key] = "" if lines is None else search.fingerprint(lines)
        return self._fingerprints[key]


def _name(source: Source) -> str:
    """The symbol whose fingerprint counts, or "" if the whole file's does."""
    return source.symbol if source.symbol_fingerprint else ""


def _has_file(source: Source, blobs: Container[str]) -> bool:
    return any(id_ in blobs for id_ in (source.blob, source.crlf_blob) if id_)


def _has_edit(version: set[str], before: set[str], after: set[str]) -> bool:
    """Whether `version` has the lines that an edit added, and lacks those that it removed."""
    added, removed = after - before, before - after
    agreeing = len(added & version) + len(removed - version)
    return bool(added or removed) and agreeing >= _MERGED_SHARE * len(added | removed)
