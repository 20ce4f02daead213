"""Plans a survey: the code that is neither covered nor surveyed, most changed first."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import groupby
from typing import NamedTuple

from learnd_daemon.config import SurveyLists
from learnd_daemon.evidence import disk, files
from learnd_daemon.model import paths
from learnd_daemon.survey import coverage, history, listing, pieces
from learnd_daemon.survey.history import History
from learnd_daemon.survey.kinds import Kind
from learnd_daemon.survey.listing import Listing
from learnd_daemon.survey.pieces import Part
from learnd_daemon.survey.surveyed import Surveyed
from learnd_daemon.workspaces.checkout import Checkout

_PARTS_BETWEEN_YIELDS = 500
# What a model's survey of pytest put in its context for each byte of code, and what its findings
# then spared a question. docs/benchmarks.md has the method.
_COST_PER_BYTE = 1.2
SAVING_CHARACTERS = 9_000
_SMALL_SURVEY_BYTES = 3 * pieces.PIECE_BYTES


class PlannedPiece(NamedTuple):
    """What one conversation reads."""

    parts: list[Part]
    commits: int
    """How many of the latest commits changed its most-changed file."""

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)


class SurveyPlan(NamedTuple):
    """What a survey would read, and what it would not."""

    pieces: list[PlannedPiece]
    code: Listing
    start_with: str
    """For a large survey, a busy folder that is small enough to try it on."""

    @property
    def cost_characters(self) -> int:
        return round(_COST_PER_BYTE * sum(piece.size for piece in self.pieces))


async def plan(
    checkout: Checkout, under: Collection[str], lists: SurveyLists, surveyed: Surveyed, again: bool
) -> SurveyPlan:
    """`under` names files and folders to keep to. With `again`, nothing counts as done."""
    code, changes, _ = await asyncio.gather(
        listing.code_files(checkout, under, lists), history.recent(checkout), checkout.sweep()
    )
    wanted: list[Part] = []
    passed_over: list[Part] = []
    done: dict[str, str] = {}
    for number, part in enumerate(await _parts(checkout.entry.root, code)):
        if not again and coverage.is_covered(checkout, part):
            done[part.path] = "covered"
        elif not again and surveyed.includes(part):
            done[part.path] = "surveyed"
        else:
            (passed_over if part.path in surveyed.passed_over else wanted).append(part)
        if number % _PARTS_BETWEEN_YIELDS == 0:
            await asyncio.sleep(0)
    partly_done = {part.path for part in (*wanted, *passed_over) if part.lines}
    code.left_out.update(why for path, why in done.items() if path not in partly_done)
    first = await asyncio.to_thread(_in_order, wanted, changes)
    start_with = await asyncio.to_thread(_small_busy_folder, wanted, changes)
    return SurveyPlan(first + _in_order(passed_over, changes), code, start_with)


async def _parts(root: str, code: Listing) -> list[Part]:
    parts: list[Part] = []
    for path, size in code.sizes.items():
        if size <= pieces.PART_BYTES:
            parts.append(Part(path, size, size))
            continue
        with contextlib.suppress(files.Unreadable):
            stretches = pieces.split(path, (await disk.read(root, path)).data)
            parts += stretches
            if not stretches:
                code.left_out[Kind.OTHER] += 1
        await asyncio.sleep(0)
    return parts


def _in_order(parts: list[Part], changes: History) -> list[PlannedPiece]:
    planned = [
        PlannedPiece(piece, max(changes.commits([part.path]) for part in piece))
        for piece in pieces.pack(parts)
    ]
    return sorted(planned, key=lambda piece: -piece.commits)


def _small_busy_folder(parts: Sequence[Part], changes: History) -> str:
    sizes: Counter[str] = Counter()
    inside: dict[str, list[str]] = {}
    for _, group in groupby(parts, lambda part: paths.folder(part.path)):
        own = list(group)
        size, names = sum(part.size for part in own), [part.path for part in own]
        for folder in paths.ancestors(names[0]):
            sizes[folder] += size
            inside.setdefault(folder, []).extend(names)
    if sizes[""] <= _SMALL_SURVEY_BYTES:
        return ""
    small = [folder for folder, size in sizes.items() if size <= _SMALL_SURVEY_BYTES]
    return max(small, key=lambda folder: changes.commits(inside[folder]), default="")
