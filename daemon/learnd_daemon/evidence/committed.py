"""Searches a commit, by the rules of a search of the disk and with the same answer.

`git grep` would not do: it sees LFS pointers for files, and takes UTF-16 for binary.
"""

import asyncio
import os
import re
from collections.abc import Collection, Mapping

from learnd_daemon.evidence import disk, files, git, listing
from learnd_daemon.evidence.search import Line, is_text, matches
from learnd_daemon.model import limits
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.text import quoted

_BLOBS_AT_ONCE = 500
LFS_POINTER = re.compile(rb"version https://git-lfs\S+\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\n")
# With these attributes, what git stores is not what is on disk.
_CONVERSIONS = ("filter", "ident", "working-tree-encoding")


async def search(
    root: str, commit: str, path: str, texts: Collection[str]
) -> dict[str, list[Line]]:
    """Each text's matches in the file or folder at `path`, "." for the root.

    Raises `files.Unreadable` where a search of the disk would, and refuses if content is lacking.
    """
    rows = await git.records(root, "ls-tree", "-rz", commit, "--", f":(literal){path}")
    if not rows:
        raise files.Unreadable(Code.SOURCE_MISSING, files.MISSING)
    entries = {name: entry.split() for entry, _, name in (row.partition("\t") for row in rows)}
    names = listing.within_limit(list(entries))
    regular = [name for name in names if entries[name][0].startswith("100")]
    found: dict[str, list[Line]] = {text: [] for text in texts}
    for start in range(0, len(regular), _BLOBS_AT_ONCE):
        ids = {name: entries[name][2] for name in regular[start : start + _BLOBS_AT_ONCE]}
        await asyncio.to_thread(_add_matches, await _as_on_disk(root, commit, ids), found)
    return found


def _add_matches(contents: Mapping[str, bytes], found: dict[str, list[Line]]) -> None:
    for path, data in contents.items():
        if len(data) > limits.FILE_BYTES and is_text(data):
            raise files.too_large(data).inside(path)
        for text, lines in found.items():
            lines += matches(path, data, text)


async def _as_on_disk(root: str, commit: str, ids: Mapping[str, str]) -> dict[str, bytes]:
    """What a checkout would have for each path's blob. No filter is run: one may go online."""
    blobs, attributes = await git.blobs(root, list(ids.values())), await conversions(root, ids)
    filtered = [path for path in ids if "filter" in attributes.get(path, ())]
    staged = await git.object_ids(root, [f":0:{path}" for path in filtered], "blob")
    checked_out = {path for path, id_ in zip(filtered, staged, strict=True) if id_ == ids[path]}
    contents = {}
    for path, id_ in ids.items():
        data = blobs.get(id_)
        if path in attributes and path not in filtered:
            data = await git.git(root, "cat-file", "--filters", f"--path={path}", id_)
        elif data is None:  # It is large, or not here.
            data = await git.git(root, "cat-file", "blob", id_)
        if data is None:
            raise _lacks(path, commit, "running `git diff` on the same commits")
        if pointer := LFS_POINTER.match(data):
            data = await from_lfs(root, commit, path, pointer)
        elif path in checked_out:
            data = await _read(root, path) or data
        contents[path] = data
    return contents


async def conversions(root: str, wanted: Collection[str]) -> dict[str, set[str]]:
    asked = os.fsencode("".join(f"{path}\0" for path in wanted))
    said = await git.git(root, "check-attr", "-z", "--stdin", *_CONVERSIONS, stdin=asked)
    fields = iter(os.fsdecode(said or b"").split("\0"))
    found: dict[str, set[str]] = {}
    for path, attribute, value in zip(fields, fields, fields, strict=False):
        if value not in ("unspecified", "unset"):
            found.setdefault(path, set()).add(attribute)
    return found


async def from_lfs(root: str, commit: str, path: str, pointer: re.Match[bytes]) -> bytes:
    """From the work tree, or from the objects that git-lfs has fetched."""
    oid, today = pointer[1].decode(), await _read(root, path) or b""
    if files.digest(today) == f"sha256:{oid}":
        return today
    if not is_text(today) or LFS_POINTER.match(today):
        return pointer.string  # A picture, or a file that was never fetched, has no lines on disk.
    common = os.path.join(root, await git.line(root, "rev-parse", "--git-common-dir"))
    store = await disk.run(root, os.path.realpath, common, also=[common])
    fetched = await _read(store, f"lfs/objects/{oid[:2]}/{oid[2:4]}/{oid}")
    if fetched is None and today:
        raise _lacks(path, commit, f"running `git lfs fetch origin {commit[:12]}`")
    return fetched or b""


async def _read(root: str, path: str) -> bytes | None:
    """Of a file that is too large, only the start."""
    try:
        return (await disk.read(root, path)).data
    except files.Unreadable as fault:
        return fault.head or None


def _lacks(path: str, commit: str, how: str) -> Refusal:
    return Refusal(
        Code.NOT_FOUND,
        f"This clone lacks {quoted(path)} as of {commit[:12]}. Fetch it by {how}, and try again.",
    )
