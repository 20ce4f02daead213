"""Works out which findings rest on some files, and what a diff does to findings."""

import contextlib
import os
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from learnd_daemon.changes.impact.snapshots import Snapshot
from learnd_daemon.changes.review.moves import Moves, is_gone
from learnd_daemon.evidence import disk, git
from learnd_daemon.model import paths, reasons
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.states import HELD, Judge, State
from learnd_daemon.model.text import is_plain, quoted
from learnd_daemon.workspaces.checkout import Call, Checkout
from learnd_daemon.workspaces.named_files import files_named

# Each takes a few runs of git.
_MOST_MOVES_SOUGHT = 100


class Impact(NamedTuple):
    """What a diff does to findings."""

    before: Snapshot
    after: Snapshot | None
    """None for the work tree."""
    judge: Judge
    """Of the code after it."""
    doubted: list[Finding]
    """Those that match before it and not after, that it brings into conflict, or that one of its
    commits recorded and a later one left stale."""
    added: list[Finding]
    """Those that match only after it."""
    recorded: list[Finding]
    """Those that were recorded on one of its commits, about code that it leaves alone."""
    confirmed: list[Finding]
    """Those whose code it changes, and that someone has confirmed on the new code."""
    states: dict[Finding, State]
    """Of all of these, after it."""

    @property
    def held(self) -> list[Finding]:
        return [f for f in (*self.doubted, *self.added) if self.states[f].held]

    async def counts_before(self) -> tuple[int, int]:
        """How many findings are in use on either side, and how many of them were held already."""
        judge = self.before.judge
        # What a partial clone lacks is taken as it is on disk. No verdict rests on these counts.
        with contextlib.suppress(Refusal):
            await self.before.read(judge.ledger.by_path.keys())
        own = {*self.doubted, *self.added, *self.recorded}
        others = Counter(judge.state(f) for f in judge.ledger.findings if f.listed and f not in own)
        held = sum(others[state] for state in HELD)
        return len(own) + others[State.CURRENT] + held, held


async def resting_on(call: Call, typed: Sequence[str]) -> list[Finding]:
    """The findings that cite those files or folders, or that search a folder around them."""
    ledger = call.checkout.ledger

    def find() -> list[Finding]:
        named = files_named(call, typed)
        for each in () if ledger.citing(named) else typed:
            # A typing mistake must not read as an all-clear.
            if not os.path.lexists(f"{call.place.root}/{call.place.path(each)}"):
                raise Refusal(
                    Code.NOT_FOUND,
                    f"There is no {quoted(each)}. Check the path, or give a commit as a diff.",
                )
        inside = filter(paths.is_relative, named)
        around = {folder or "." for path in inside for folder in paths.ancestors(path)}
        return ledger.citing([*named, *sorted(around)])

    return await disk.run(call.place.root, find, also=typed)


async def of_diff(checkout: Checkout, diff: str) -> Impact:
    """`diff` is as for git: REV against the work tree, A..B or A...B."""
    ledger = checkout.ledger
    if not checkout.entry.object_format:
        raise Refusal(Code.NOT_FOUND, "This is no git checkout, so it has no diff. Give paths.")
    old, new = await _commits(checkout.entry.root, diff.strip())
    before = await Snapshot(checkout, old).load()
    after = await Snapshot(checkout, new).load() if new else None
    await checkout.sweep()
    if after:
        changed = [path for path in ledger.by_path if before.entry(path) != after.entry(path)]
    else:
        changed = [path for path in ledger.by_path if not before.is_as_on_disk(path)]
    commits = await git.git(checkout.entry.root, "rev-list", f"{old}..{new or 'HEAD'}") or b""
    within = set(commits.decode().split())
    own = {f for f in ledger.findings if f.live and f.record and f.record.commit in within}
    near = sorted(own | ledger.dependents(ledger.citing(changed)), key=lambda f: f.slot)
    needed = {path for finding in near for path in ledger.dependencies(finding)}
    for side in filter(None, (before, after)):
        await side.read(needed)

    impact = Impact(before, after, after.judge if after else checkout.judge, [], [], [], [], {})
    for finding in near:
        if not after and reasons.is_outside_sparse(checkout.judge, finding):
            continue
        now = after.judge.state(finding) if after else checkout.index.state(finding)
        was, impact.states[finding] = before.judge.state(finding), now
        matched, matches = (state in (State.CURRENT, State.CONFLICT) for state in (was, now))
        if matched and (not matches or _gains_a_rival(before.judge, impact.judge, finding)):
            impact.doubted.append(finding)
        elif matches and not matched:
            impact.added.append(finding)
        elif matches and not impact.judge.matches(before.judge.evidence(finding)):
            impact.confirmed.append(finding)
        elif now is State.CURRENT and finding in own:
            impact.recorded.append(finding)
        elif now is State.STALE and finding in own and not ledger.relations.successors.get(finding):
            impact.doubted.append(finding)
    return impact


def _gains_a_rival(before: Judge, after: Judge, finding: Finding) -> bool:
    if after.state(finding) is not State.CONFLICT:
        return False
    return before.state(finding) is State.CURRENT or any(
        before.own_state(rival) is not State.CURRENT and after.own_state(rival) is State.CURRENT
        for rival in after.partners(finding)
    )


async def _commits(root: str, diff: str) -> tuple[str, str]:
    """The two sides; "" stands for the work tree."""
    first, *rest = re.split(r"(\.\.\.?)", diff, maxsplit=1)
    old = await _commit(root, first)
    if not rest:
        return old, ""
    dots, new = rest[0], await _commit(root, rest[1])
    if base := await git.line(root, "merge-base", old, new) if dots == "..." else old:
        return base, new
    shallow = await git.line(root, "rev-parse", "--is-shallow-repository") == "true"
    cause = "This clone is too shallow to have the" if shallow else "There is no"
    step = "Run `git fetch --unshallow`, or give" if shallow else "Give"
    raise Refusal(
        Code.NOT_FOUND,
        f"{cause} commit where the sides of {quoted(diff)} part. {step} A..B to compare the two as "
        "they are.",
    )


async def _commit(root: str, name: str) -> str:
    usable = is_plain(name) and len(name) < 1_000 and not name.startswith(("-", "^"))
    asked = f"{name or 'HEAD'}^{{commit}}"
    if found := usable and await git.line(root, "rev-parse", "--verify", "--quiet", asked):
        return found
    raise Refusal(
        Code.NOT_FOUND, f"Git knows no commit {quoted(name)}. Fetch it, or give a branch or hash."
    )


async def moved_to(call: Call, typed: Sequence[str]) -> list[Finding]:
    """The stale findings whose code has moved into those files or folders. Sweep first."""
    checkout = call.checkout
    named = await disk.run(call.place.root, lambda: set(map(call.place.path, typed)), also=typed)
    judge, moves, found = checkout.judge, Moves(checkout), []
    gone = [
        (finding, source)
        for finding in checkout.index.findings_in([State.STALE])
        for source in judge.evidence(finding).sources
        if not source.search and is_gone(source, judge.reading(source.path))
    ]
    for finding, source in gone[:_MOST_MOVES_SOUGHT]:
        if (move := await moves.of(source)) and named & {move.path, *paths.ancestors(move.path)}:
            found.append(finding)
    return found
