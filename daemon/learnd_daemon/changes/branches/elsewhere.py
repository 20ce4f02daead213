"""Tells a finding about another branch's code from one whose code has changed here.

Both are stale. But the first describes work that has not arrived in this checkout, so nobody here
should confirm or correct it. Nothing that is delivered depends on the answer.

Evidence is someone else's if a branch that is not merged here has that code, or another open
checkout does, or if it came from outside and no commit here has touched its files since. Even then
it is ours if it ever matched in this history, if the branch was squashed or rewritten into ours, or
if git cannot tell, as in a shallow clone.
"""

import asyncio
import re
from collections import defaultdict
from collections.abc import Container, Hashable, Iterable, Sequence
from typing import NamedTuple

from learnd_daemon.changes.branches.history import Branch, History
from learnd_daemon.changes.remembering import remembered
from learnd_daemon.evidence import files, git
from learnd_daemon.freshness.pace import Pace
from learnd_daemon.model.events import Evidence, Source, location
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.states import State
from learnd_daemon.model.symbols import Symbol
from learnd_daemon.model.text import clean
from learnd_daemon.workspaces.checkout import Checkout

_BLOBS_AT_ONCE = 100
_MOST_VERSIONS_PARSED = 12
_MOST_VERSIONS_COMPARED = 64
# How much of a branch's edit to a file must be here for the branch to count as squashed into ours.
# Review and conflicts change some of it on the way.
_MERGED_SHARE = 0.7
# A formatter changes spacing, line ends, quotes, commas and brackets, and none of these.
_TOKEN = re.compile(rb"[\w\x80-\xff]+|[-+*/%<>=!&|^~]")

_Phrases = set[tuple[bytes, ...]]


class _Case(NamedTuple):
    """All but git that bears on the place of one set of evidence that does not match here."""

    key: Hashable
    """Equal for cases that have the same answer while the refs stay as they are."""
    commit: str
    seconds: int
    changed: list[Source]
    """Its files and symbols that do not match. Searches alone never place it elsewhere."""
    by_teammate: bool
    matching_checkout: str
    """The root of another checkout where all of it matches, if there is one."""


class _Latest:
    """The answers for a checkout's refs as they last were."""

    places: "_Places | None" = None


async def among(
    checkout: Checkout, findings: Iterable[Finding], in_a_hurry: bool = False
) -> dict[Finding, str]:
    """Those of `findings` that are stale because they describe another branch's code.

    Each comes with that branch or checkout, or with "" if this machine does not know it. A caller
    may give up waiting: the work goes on, and is kept for the next call. One `in_a_hurry` gets a
    TimeoutError rather than a place in a queue: after a branch switch, every query would join it.
    """
    stale = [finding for finding in findings if checkout.index.state(finding) is State.STALE]
    if not (stale and checkout.entry.object_format):
        return {}
    others, latest = checkout.siblings(), checkout.part(_Latest)
    cases = {f: [_case(checkout, others, e) for e in checkout.judge.surviving(f)] for f in stale}
    places = latest.places
    if places is None or not await places.history.is_current():
        places = latest.places = _Places(checkout)
    if new := [case for some in cases.values() for case in some if case.key not in places.by_case]:
        if in_a_hurry and places.deciding.locked():
            raise TimeoutError
        await asyncio.shield(places.decide(new))
    answers = {f: [places.by_case[case.key] for case in some] for f, some in cases.items()}
    return {f: next(filter(None, some), "") for f, some in answers.items() if None not in some}


def _case(checkout: Checkout, others: list[Checkout], evidence: Evidence) -> _Case:
    judge = checkout.judge
    changed = [judge.reading(s.path).renewed(s) for s in judge.changed(evidence) if not s.search]
    matching = next((other.entry.root for other in others if other.judge.matches(evidence)), "")
    by_teammate = evidence.author not in checkout.ledger.own_names
    key = evidence.id, matching, *map(location, changed)
    return _Case(key, evidence.commit, evidence.at // 1000, changed, by_teammate, matching)


class _Places:
    """The answers for one state of one checkout's refs."""

    def __init__(self, checkout: Checkout) -> None:
        self.by_case: dict[Hashable, str | None] = {}
        """None if it is ours, and otherwise its branch or checkout, or "" if that is unknown."""
        self.history = History(checkout.entry.root)
        self.deciding = asyncio.Lock()
        self._parser, self._reading = checkout.parser, checkout.judge.reading
        self._names: defaultdict[str, set[str]] = defaultdict(set)
        """By path, the symbols in question, so that one parse answers for all."""
        self._fingerprints: dict[tuple[str, str], str] = {}
        """By blob and symbol."""

    async def decide(self, cases: list[_Case]) -> None:
        """Add them to `by_case`."""
        async with self.deciding:
            await self.history.load()
            cases = [case for case in cases if case.key not in self.by_case]
            pace, places = Pace(), {}
            for case in await self._doubtful(cases) if self.history.head else ():
                place = await self._place(case)
                places[case.key] = place and clean(place)
                await pace()
            self.by_case.update((case.key, places.get(case.key)) for case in cases)

    async def _doubtful(self, cases: list[_Case]) -> Iterable[_Case]:
        """Drops those whose very files were committed here, and asks git in bulk about the rest."""
        history = self.history
        await history.sort_commits({case.commit for case in cases})
        forks = {case.commit: await history.fork(case.commit) or history.head for case in cases}
        sources = [(case, forks[case.commit], source) for case in cases for source in case.changed]
        await history.look_up((at, s.path) for _, fork, s in sources for at in (fork, history.head))
        doubtful, before_branching = {}, set()
        for case, fork, source in sources:
            blobs = [await history.blob(commit, source.path) for commit in (fork, history.head)]
            if not _has_file(source, blobs):
                doubtful[case.key] = case
                self._names[source.path].add(source.symbol)
                if blobs[0] and source.symbol_fingerprint and case.commit not in ("", fork):
                    before_branching.add((blobs[0], source.path))
        if paths := {source.path for case in doubtful.values() for source in case.changed}:
            await history.trace(paths)
            await history.look_up((b.tip, path) for b in await history.branches() for path in paths)
            await self._parse_all(list(before_branching))
        return doubtful.values()

    async def _place(self, case: _Case) -> str | None:
        history, commit = self.history, case.commit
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
            theirs = branch.tip, commit or branch.tip
            if not base or all([await self._has_had_edit(s.path, base, *theirs) for s in unseen]):
                return None  # It was squashed into ours.
        elif not (place or await self._is_on_its_way(case, unseen, fork)):
            return None
        for source in unseen:
            if not await self._was_here(source, base):
                return place
        return None

    async def _is_on_its_way(self, case: _Case, unseen: list[Source], fork: str) -> bool:
        """A hub brings findings at once, and their code comes only with a later fetch."""
        if not (case.commit and (case.by_teammate or not fork)):
            return False
        return max([await self.history.last_changed(s.path) for s in unseen]) <= case.seconds

    async def _has_had_file(self, source: Source) -> bool:
        """Whether this history has had the very file, at its path or, if that is gone, at any."""
        history = self.history
        if _has_file(source, await history.versions(source.path)):
            return True
        is_gone = not await history.blob(history.head, source.path)
        return is_gone and _has_file(source, await history.blobs_at_head())

    async def _branch(self, sources: list[Source], unmerged: str) -> Branch | None:
        """A branch that has the `unmerged` commit, or else one that has the recorded code."""
        history = self.history
        if unmerged and (containing := await history.branches(unmerged)):
            return containing[0]
        for branch in await history.branches():
            for source in sources:
                blob = await history.blob(branch.tip, source.path)
                was_ours = blob in await history.versions(source.path)
                if was_ours or not await self._matches(source, blob):
                    break
            else:
                return branch
        return None

    async def _was_here(self, source: Source, base: str) -> bool:
        """Whether it matched at `base` or soon after or, with no `base`, lately."""
        history, path = self.history, source.path
        versions = await history.versions(path, base)
        nearest = versions[:_MOST_VERSIONS_PARSED] if base else versions[-_MOST_VERSIONS_PARSED:]
        for blob in (await history.blob(base or history.head, path), *nearest):
            if await self._matches(source, blob):
                return True
        return False

    @remembered
    async def _has_had_edit(self, path: str, base: str, *commits: str) -> bool:
        """Whether the file has had, since `base`, the edit that one of `commits` made to it."""
        history = self.history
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
            self._names[source.path].add(source.symbol)
            await self._parse_all([(blob, source.path)])
        return self._fingerprints[blob, source.symbol] == source.symbol_fingerprint

    async def _parse_all(self, versions: Sequence[tuple[str, str]]) -> None:
        """Each is a blob and its path."""
        for start in range(0, len(versions), _BLOBS_AT_ONCE):
            some = versions[start : start + _BLOBS_AT_ONCE]
            copies = await git.blobs(self.history.root, [blob for blob, _ in some])
            await asyncio.gather(*(self._parse(b, path, copies.get(b, b"")) for b, path in some))

    async def _parse(self, blob: str, path: str, data: bytes) -> None:
        names, root, today = self._names[path] - {""}, self.history.root, self._reading(path)
        found = today.symbols  # Most often it is the file on disk, which has been parsed.
        if today.fingerprint != files.fingerprint(data) or not names <= found.keys():
            found = await self._parser.resolve(path, files.with_lf(data), sorted(names), owner=root)
        for name, got in found.items():
            self._fingerprints[blob, name] = got.fingerprint if isinstance(got, Symbol) else ""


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
