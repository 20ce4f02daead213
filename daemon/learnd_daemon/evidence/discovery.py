"""Finds the checkout around a folder, and the keys that lead to its workspace.

A discovery runs git. A few stat calls then tell whether it is still good.
"""

import os
import stat
from typing import NamedTuple

from learnd_daemon.evidence import disk, remotes, repository, roots
from learnd_daemon.evidence.locate import Place, in_case_on_disk
from learnd_daemon.evidence.repository import Repository, identity
from learnd_daemon.model import limits, paths
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.text import quoted

_LOCAL_ORIGIN_HOPS = 4

_Signature = list[tuple[int, int]]


class Discovery(NamedTuple):
    """What was found out about the checkout around one folder."""

    place: Place
    identity: str
    object_format: str
    """Empty where git cannot be run in the checkout: a plain folder, or a jj workspace."""
    origin: str
    superproject: str
    """The root of the checkout that has this one as a submodule, or ""."""
    keys: list[str]
    """The first that is known decides the workspace."""
    probes: list[str]
    """The paths whose change would make this out of date."""
    signature: _Signature

    def is_good(self) -> bool:
        if _signature(self.probes) != self.signature:
            return False
        return bool(self.object_format) or repository.is_still(self.place.root, self.identity)


def real_folder(cwd: str) -> str:
    """The real path of `cwd`, or of the folder that holds it if it is a file. Raises OSError."""
    if not cwd.startswith("/") or "\0" in cwd:
        raise Refusal(Code.INVALID_ARGUMENT, f"cwd must be an absolute path, not {quoted(cwd)}.")
    limits.at_most(len(cwd), 4 * limits.PATH_CHARS, "characters in cwd")
    folder = os.path.realpath(cwd, strict=True)
    folder = folder if os.path.isdir(folder) else os.path.dirname(folder)
    os.stat(f"{folder}/.")
    return "/" + in_case_on_disk("", folder[1:])


async def of_repository(cwd: str, folder: str, marked: str) -> Discovery | None:
    """`marked` is the root on disk around `folder`, or "". None if it has no repository."""
    found = await repository.around(folder, marked)
    if found is None:
        return None
    keys = await _keys(found, _LOCAL_ORIGIN_HOPS)
    probes = [f"{found.git_dir}/config"]
    if len(keys) == 1:
        # With nothing else to go by, look again once there is a first commit.
        probes.append(f"{found.git_dir}/logs")
    return await disk.run(folder, _discovery, cwd, folder, found, keys, probes, also=probes)


def of_folder(cwd: str, folder: str, root: str) -> Discovery:
    # A worktree's repository may yet be mounted.
    probes = [roots.git_dir(root)]
    return _discovery(cwd, folder, Repository(root), [f"folder:{identity(root)}"], probes)


def _discovery(
    cwd: str, folder: str, found: Repository, keys: list[str], probes: list[str]
) -> Discovery:
    below = os.path.relpath(folder, found.root)
    place = Place(found.root, "" if below.split("/")[0] in (".", "..") else below)
    # A new checkout may appear in any folder on the way up.
    markers = [f"{found.root}/.git"]
    for level in (place.folder, *paths.ancestors(place.folder))[:-1]:
        markers += [f"{found.root}/{level}/{marker}" for marker in roots.MARKERS]
    probes = [cwd, *markers, *probes]
    return Discovery(
        place,
        identity(found.root),
        found.object_format,
        found.origin,
        found.superproject,
        keys,
        probes,
        _signature(probes),
    )


async def _keys(found: Repository, hops: int) -> list[str]:
    keys = [f"folder:{await disk.run(found.git_dir, identity, found.git_dir)}"]
    if found.origin and not found.origin.startswith("/"):
        # As written first: that is the key that checkouts already using an alias are known by.
        spellings = dict.fromkeys([found.origin, await remotes.without_alias(found.url)])
        return keys + [f"origin:{spelling}" for spelling in spellings if spelling]
    if hops and found.origin and await disk.aside(found.origin, os.path.isdir, found.origin):
        if source := await _checkout_at(found.origin):
            return keys + await _keys(source, hops - 1)
        keys.append(f"folder:{await disk.run(found.origin, identity, found.origin)}")
    commit = await repository.root_commit(found.git_folder)
    return [*keys, f"commit:{commit}"] if commit else keys


async def _checkout_at(folder: str) -> Repository | None:
    try:
        found = await repository.around(folder, await disk.run(folder, roots.root_of, folder))
    except Refusal as refusal:  # It is bare, or another user's.
        if refusal.code != Code.NOT_A_CHECKOUT:
            raise
        return None
    return found if found and found.root == folder else None


def _signature(probes: list[str]) -> _Signature:
    signature = []
    for probe in probes:
        try:
            status = os.stat(probe)
            # A folder's times change with every file made in it.
            signature.append(
                (status.st_ino, 0 if stat.S_ISDIR(status.st_mode) else status.st_ctime_ns)
            )
        except OSError:
            signature.append((0, 0))
    return signature
