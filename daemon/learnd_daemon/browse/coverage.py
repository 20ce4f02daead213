"""Maps a folder: how large each part of it is, and how much of that findings cover."""

import asyncio
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import Literal, NamedTuple

from msgspec import Struct

from learnd_daemon.browse.picture import HELD_HERE, Picture
from learnd_daemon.evidence import disk, git
from learnd_daemon.evidence.files import MISSING
from learnd_daemon.freshness.pace import Pace
from learnd_daemon.model import paths
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.states import State
from learnd_daemon.model.text import quoted
from learnd_daemon.survey import kinds
from learnd_daemon.survey.listing import code_files
from learnd_daemon.workspaces.checkout import Checkout

# A map stays small however large the repository is. A folder with less than this share of the
# whole is not divided, and beyond so many parts of one folder the rest are taken together.
_SMALLEST_DIVIDED = 1 / 150
_MOST_PARTS, _MOST_INNER_PARTS = 300, 60
_DEEPEST = 6


class File(NamedTuple):
    """A file of code, or anything else that is cited."""

    path: str
    size: int
    current: Sequence[int]
    """The slots of the current findings that cite it."""
    held: Sequence[int]
    is_missing: bool = False


_AreaKind = Literal["file", "missing", "folder", "rest"]


class Area(Struct):
    """A part of the map. browse.proto describes the fields."""

    path: str
    kind: _AreaKind
    files: int
    size: int
    current_size: int
    held_size: int
    current: int
    held: int
    parts: list["Area"] = []


async def chart(picture: Picture, folder: str) -> Area:
    """`folder` is "" for the root."""
    checkout, root = picture.checkout, picture.checkout.entry.root
    listing = await code_files(checkout, [folder])
    files = {path: File(path, size, (), ()) for path, size in listing.sizes.items()}
    pace = Pace()
    for path in picture.cited_in(folder):
        findings = checkout.ledger.by_path.get(path, ())
        standings = [(finding.slot, picture.standing(finding)) for finding in findings]
        current = [slot for slot, standing in standings if standing == State.CURRENT.word]
        held = [slot for slot, standing in standings if standing in HELD_HERE]
        if current or held:
            files[path] = File(path, listing.sizes.get(path, 0), current, held)
        await pace()
    missing = {path for path, file in files.items() if file.held and _is_missing(checkout, path)}
    for path, size in (await _recorded_sizes(checkout, missing)).items():
        files[path] = files[path]._replace(size=size, is_missing=True)
    if folder and not files and not await disk.run(root, os.path.lexists, f"{root}/{folder}"):
        raise Refusal(Code.NOT_FOUND, f"{quoted(folder)} is not in this checkout.")
    return await asyncio.to_thread(_draw, folder, list(files.values()))


def _is_missing(checkout: Checkout, path: str) -> bool:
    return checkout.judge.reading(path).problem == MISSING


async def _recorded_sizes(checkout: Checkout, missing: set[str]) -> dict[str, int]:
    """A file that was moved or deleted keeps its room on the map while it holds findings."""
    blob_ids = {
        source.path: source.blob
        for finding in checkout.ledger.citing(missing)
        for source in finding.sources
        if source.blob and source.path in missing and kinds.is_code(source.path)
    }
    blobs = await git.blobs(checkout.entry.root, list(blob_ids.values())) if blob_ids else {}
    return {path: len(blobs.get(blob_ids.get(path, ""), b"")) for path in missing}


def _draw(folder: str, cited_or_code: Sequence[File]) -> Area:
    # A search of a folder counts among the findings, but says too little of any file to cover it.
    direct = {paths.folder(file.path) for file in cited_or_code}
    folders = direct.union([".", folder], *map(paths.ancestors, direct))
    files = [file for file in cited_or_code if file.path not in folders]
    whole = _measure(folder, "folder", cited_or_code)
    whole.files = _count(files)
    whole.parts = _divide(folder, files, whole.size * _SMALLEST_DIVIDED, depth=0)
    return whole


def _divide(folder: str, files: Sequence[File], smallest: float, depth: int) -> list[Area]:
    groups = sorted(_by_entry(folder, files).values(), key=_size, reverse=True)
    most = _MOST_INNER_PARTS if depth else _MOST_PARTS
    parts = [_part(group, folder, smallest, depth) for group in groups[:most]]
    if rest := [file for group in groups[most:] for file in group]:
        parts.append(_measure(folder, "rest", rest))
    return parts


def _by_entry(folder: str, files: Sequence[File]) -> Mapping[str, list[File]]:
    """The files, by the name that `folder` lists them under."""
    start = len(folder) + 1 if folder else 0
    groups = defaultdict(list)
    for file in files:
        groups[file.path[start:].partition("/")[0]].append(file)
    return groups


def _part(files: Sequence[File], parent: str, smallest: float, depth: int) -> Area:
    folder = _common_folder(files)
    if folder == parent:
        return _measure(files[0].path, "missing" if files[0].is_missing else "file", files)
    area = _measure(folder, "folder", files)
    if area.size > smallest and depth < _DEEPEST:
        area.parts = _divide(folder, files, smallest, depth + 1)
    return area


def _common_folder(files: Sequence[File]) -> str:
    """The deepest folder that holds them all, so that a chain such as src/app is one step."""
    all_paths = list(map(attrgetter("path"), files))
    folder, last = paths.folder(min(all_paths)), max(all_paths)
    while folder and not last.startswith(f"{folder}/"):
        folder = paths.folder(folder)
    return folder


def _measure(path: str, kind: _AreaKind, files: Sequence[File]) -> Area:
    cited = [file for file in files if file.current or file.held]
    held_size = sum(f.size * len(f.held) // (len(f.held) + len(f.current)) for f in cited)
    return Area(
        path,
        kind,
        files=_count(files),
        size=_size(files),
        current_size=_size(cited) - held_size,
        held_size=held_size,
        current=len(set().union(*(file.current for file in cited))),
        held=len(set().union(*(file.held for file in cited))),
    )


def _count(files: Sequence[File]) -> int:
    return sum(1 for file in files if not file.is_missing)


def _size(files: Sequence[File]) -> int:
    return sum(map(attrgetter("size"), files))
