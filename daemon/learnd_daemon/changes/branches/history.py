"""What git knows of a checkout's past and of its other branches.

A `History` answers for one state of the refs, and keeps each answer. `is_current` tells when to
make a new one, without starting a process.
"""

import contextlib
import os
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from learnd_daemon.changes.remembering import remembered
from learnd_daemon.evidence import disk, git, signatures

_MOST_COMMITS = 2_000
_MOST_BRANCHES = 40
_PATHS_AT_ONCE = 500
_BRANCHES = ("refs/heads", "refs/remotes")
_BRANCH_FORMAT = "--format=%(objectname) %(refname:lstrip=2) %(symref)"


class Branch(NamedTuple):
    """A local or remote branch, and its newest commit."""

    name: str
    tip: str


class History:
    """The commits behind one checkout's HEAD, and the branches that are not merged into it."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.head = ""
        """Empty before the first commit."""
        self.shallow = self._is_loaded = False
        self._ref_files: list[str] = []
        self._stamp: list[signatures.Signature] = []
        self._blobs: dict[tuple[str, str], str] = {}
        self._forks = {"": ""}
        self._times: dict[str, int] = {}
        self._versions: dict[str, dict[str, str]] = {}

    async def load(self) -> None:
        if self._is_loaded:
            return
        facts = await self._lines(
            "rev-parse", "--is-shallow-repository", "--git-dir", "--git-common-dir"
        )
        if len(facts) == 3:
            own, common = (os.path.join(self.root, folder) for folder in facts[1:])
            self.shallow = facts[0] == "true"
            self._ref_files = await disk.run(self.root, _ref_files, own, common)
            self._stamp = await disk.run(self.root, _stamp, self._ref_files)
            self.head = await git.line(self.root, "rev-parse", "--verify", "--quiet", "HEAD")
        self._is_loaded = True

    async def is_current(self) -> bool:
        is_same = self._stamp == await disk.run(self.root, _stamp, self._ref_files)
        return not self._is_loaded or (is_same and bool(self.head))

    async def look_up(self, pairs: Iterable[tuple[str, str]]) -> None:
        """Ask git at once for many of the (commit, path) pairs that `blob` will be asked for."""
        if wanted := list({pair for pair in pairs if pair not in self._blobs}):
            ids = await git.object_ids(self.root, [f"{at}:{path}" for at, path in wanted], "blob")
            self._blobs.update(zip(wanted, ids, strict=True))

    async def blob(self, commit: str, path: str) -> str:
        """The id of the file in that commit, or "" if it has none."""
        if (commit, path) not in self._blobs:
            await self.look_up([(commit, path)])
        return self._blobs[commit, path]

    @remembered
    async def blobs_at_head(self) -> set[str]:
        entries = await git.records(self.root, "ls-tree", "-rz", self.head)
        return {entry.split(maxsplit=3)[2] for entry in entries}

    async def sort_commits(self, commits: Collection[str]) -> None:
        """Ask git at once which of the commits that `fork` will be asked for are behind HEAD."""
        if not (wanted := [commit for commit in commits if commit not in self._forks]):
            return
        ids = await git.object_ids(self.root, wanted, "commit")
        asked = "".join(f"{id_}\n" for id_ in (*ids, f"^{self.head}") if id_).encode()
        ahead = set((await git.git(self.root, "rev-list", "--stdin", stdin=asked) or b"").split())
        for commit, id_ in zip(wanted, ids, strict=True):
            if id_.encode() not in ahead:
                self._forks[commit] = id_

    async def fork(self, commit: str) -> str:
        """The newest commit that HEAD shares with `commit`, or "" if git cannot tell."""
        if commit not in self._forks:
            self._forks[commit] = await git.line(self.root, "merge-base", self.head, commit)
        return self._forks[commit]

    async def trace(self, paths: Collection[str]) -> None:
        """Ask git at once for the versions of many paths."""
        if not (wanted := [path for path in paths if path not in self._versions]):
            return
        options: tuple[str, ...] = ("--timestamp", "--parents", f"-{_MOST_COMMITS}")
        log = [line.split() for line in await self._lines("rev-list", *options, self.head)]
        self._times = {commit: int(time) for time, commit, *_ in log}
        # Each commit is compared with its first parent alone.
        pairs = "".join(" ".join(fields[1:3]) + "\n" for fields in log)
        for start in range(0, len(wanted), _PATHS_AT_ONCE):
            some = wanted[start : start + _PATHS_AT_ONCE]
            options = ("--stdin", "-r", "-z", "--root", "--no-renames", "--")
            literal = (f":(literal){path}" for path in some)
            raw = await git.git(self.root, "diff-tree", *options, *literal, stdin=pairs.encode())
            versions = _versions(raw or b"")
            self._versions.update((path, versions[path]) for path in some)

    @remembered
    async def versions(self, path: str, since: str = "") -> list[str]:
        """The blobs that HEAD's history has had at `path`, after `since` if given. Oldest first."""
        await self.trace([path])
        versions = self._versions[path]
        if since and versions:
            later = set(await self._lines("rev-list", f"-{_MOST_COMMITS}", f"{since}..{self.head}"))
            versions = {commit: blob for commit, blob in versions.items() if commit in later}
        return list(dict.fromkeys(reversed(versions.values())))

    async def last_changed(self, path: str) -> int:
        """The time of the newest commit that changed it, in seconds, or 0 if none is in sight."""
        await self.trace([path])
        return max(map(self._times.__getitem__, self._versions[path]), default=0)

    @remembered
    async def branches(self, containing: str = "") -> list[Branch]:
        """The newest that have commits which HEAD lacks. Short names, such as main, come first."""
        filters = [f"--no-merged={self.head}"]
        if containing:
            filters.append(f"--contains={containing}")
        newest = ("--sort=-committerdate", f"--count={_MOST_BRANCHES}")
        listed = await self._lines("for-each-ref", _BRANCH_FORMAT, *newest, *filters, *_BRANCHES)
        rows = (row.split(" ") for row in listed)
        found = [Branch(name, tip) for tip, name, alias_of in rows if not alias_of]
        return sorted(found, key=lambda branch: len(branch.name))

    @remembered
    async def rewrote(self, commit: str) -> bool:
        """Whether this branch had `commit`, and replaced it in a rebase or an amendment."""
        branch = await self._lines("symbolic-ref", "--quiet", "HEAD")
        had = branch and commit in await self._lines("rev-list", "--walk-reflogs", *branch, "--")
        return bool(had) and await self.fork(commit) not in (commit, self.head)

    @remembered
    async def _lines(self, *args: str) -> list[str]:
        return os.fsdecode(await git.git(self.root, *args) or b"").split("\n")[:-1]


def _versions(raw: bytes) -> defaultdict[str, dict[str, str]]:
    """By path, and then by commit: the blob that the commit put there. `raw` is from diff-tree."""
    versions: defaultdict[str, dict[str, str]] = defaultdict(dict)
    fields, commit = iter(os.fsdecode(raw).split("\0")), ""
    for field in fields:
        if field.startswith(":"):
            blob = field.split()[3]
            versions[next(fields)][commit] = blob if blob.strip("0") else ""
        else:
            commit = field
    return versions


def _ref_files(own: str, common: str) -> list[str]:
    """What git touches when a ref moves. It renames a lock file, which changes the ref's folder."""
    folders = [folder for top in _BRANCHES for folder, _, _ in os.walk(f"{common}/{top}")]
    shared = [f"{common}/{name}" for name in ("refs", "packed-refs", "shallow", "reftable")]
    return [f"{own}/HEAD", f"{own}/FETCH_HEAD", f"{own}/reftable", *shared, *folders]


def _stamp(paths: list[str]) -> list[signatures.Signature]:
    found = []
    for path in paths:
        with contextlib.suppress(OSError):
            found.append(signatures.of(os.stat(path)))
    return found
