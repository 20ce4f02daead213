"""Which held findings upkeep should pay to recheck now, and in what order."""

import hashlib
import os
from collections import Counter
from collections.abc import Container
from typing import NamedTuple

from learnd_daemon.changes.branches import elsewhere
from learnd_daemon.changes.recheck import selection
from learnd_daemon.evidence import disk, git
from learnd_daemon.model import paths
from learnd_daemon.model.events import ROOT
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.states import HELD
from learnd_daemon.model.symbols import Symbol
from learnd_daemon.workspaces.checkout import Checkout

# What git keeps in its folder while the work tree is between two states.
_UNDER_WAY = (
    *("rebase-merge", "rebase-apply", "MERGE_HEAD"),
    *("CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_START"),
)


class Due(NamedTuple):
    """The findings to recheck, the most wanted first, and how many others wait, by reason."""

    findings: list[Finding]
    waiting: Counter[str]


async def held_here(checkout: Checkout) -> list[Finding]:
    """The held findings, less those about another branch's code."""
    await checkout.judge_all()
    foreign = await elsewhere.among(checkout, checkout.index.findings_in(HELD))
    await checkout.judge_all()  # A file may have changed while git was asked.
    return [finding for finding in checkout.index.findings_in(HELD) if finding not in foreign]


async def due(checkout: Checkout, left: Container[str]) -> Due:
    """`left` has the `version_of` each finding that an earlier run left held."""
    held = (await selection.to_recheck(checkout)).findings
    root = checkout.entry.root
    if await _is_between_states(root):
        return Due([], Counter({"rebase": len(held)}))
    edited = {
        *await git.records(root, "diff-index", "--cached", "--name-only", "-z", "HEAD", "--"),
        *await git.records(root, "ls-files", "--modified", "-z"),
    }
    edited |= {folder or ROOT for path in edited for folder in paths.ancestors(path)}
    # These hold up only the findings that cite them, or one stray file would stop every search's.
    edited.update(await git.records(root, "ls-files", "--others", "--exclude-standard", "-z"))
    found = Due([], Counter())
    for finding in held:
        if _rests_on(checkout, finding, edited):
            found.waiting["uncommitted"] += 1
        elif version_of(checkout, finding) in left:
            found.waiting["left"] += 1
        else:
            found.findings.append(finding)
    use_of = checkout.workspace.usage.of
    ordered = selection.in_reading_order(checkout, found.findings)
    ordered.sort(key=lambda finding: (-use_of(finding).missed, -use_of(finding).given))
    return found._replace(findings=ordered)


def version_of(checkout: Checkout, finding: Finding) -> str:
    """A hash of the finding's id, and of today's code where that differs from its evidence."""
    judge, fingerprints = checkout.judge, [finding.id]
    for source in judge.changed(judge.evidence(finding)):
        reading = judge.reading(source.path)
        if source.search:
            fingerprints.append(reading.searches.get(source.search, ""))
        elif isinstance(symbol := reading.symbols.get(source.symbol), Symbol):
            fingerprints.append(symbol.fingerprint)
        else:
            fingerprints.append(reading.fingerprint)
    return hashlib.sha256(repr(fingerprints).encode()).hexdigest()[:16]


def _rests_on(checkout: Checkout, finding: Finding, edited: Container[str]) -> bool:
    """A search that still has the same matches is untouched by the edits in its folder."""
    changed = checkout.judge.changed(checkout.judge.evidence(finding))
    files = [source for source in finding.sources if not source.search]
    return any(source.path in edited for source in (*files, *changed))


async def _is_between_states(root: str) -> bool:
    folder = await git.line(root, "rev-parse", "--absolute-git-dir")
    markers = [os.path.join(folder, name) for name in _UNDER_WAY if folder]
    return await disk.run(root, any, map(os.path.exists, markers))
