"""Which code the workspace's findings already cover in one checkout."""

from collections.abc import Collection, Container, Iterable, Iterator
from itertools import accumulate, chain, islice

from learnd_daemon.model import paths
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.states import HELD, State
from learnd_daemon.survey.pieces import Part
from learnd_daemon.workspaces.checkout import Checkout

# A survey records about one finding for 6,000 bytes, and each cites two or three files.
_BYTES_PER_FINDING = 12_000
# A stale finding may be about code that is gone, or about another branch's.
_COVERING = (State.CURRENT, State.CONFLICT)
_KNOWN_TOPICS = 60


def has_findings(checkout: Checkout, files: Iterable[str]) -> bool:
    return any(any(_findings_on(checkout, path, (State.CURRENT, *HELD))) for path in files)


def known_topics(checkout: Checkout, files: Collection[str]) -> list[str]:
    """What a reader of `files` might record again: findings on them, then on their neighbours."""

    def current(cited: Iterable[str]) -> Iterator[Finding]:
        return chain.from_iterable(_findings_on(checkout, p, [State.CURRENT]) for p in cited)

    own = sorted(current(files), key=lambda finding: finding.paths[0] not in files)
    folders = set(map(paths.folder, files))
    neighbours = chain(
        (path for finding in own for path in finding.paths),
        (path for path in checkout.ledger.by_path if paths.folder(path) in folders),
    )
    others = current(path for path in dict.fromkeys(neighbours) if path not in files)
    found = chain(own, islice(others, _KNOWN_TOPICS))
    return list(dict.fromkeys(finding.claim.topic for finding in found))[:_KNOWN_TOPICS]


def cites(finding: Finding, part: Part) -> bool:
    return part.path in finding.paths and _share(finding, part) > 0


def is_covered(checkout: Checkout, part: Part) -> bool:
    """Whether `part` has enough findings for its size."""
    shares = (_share(finding, part) for finding in _findings_on(checkout, part.path, _COVERING))
    return any(count * _BYTES_PER_FINDING >= part.size for count in accumulate(shares))


def _findings_on(checkout: Checkout, path: str, states: Container[State]) -> Iterator[Finding]:
    """A search of a file or folder says little about the code in it, and does not count."""
    for finding in checkout.ledger.by_path.get(path, ()):
        reads_it = any(source.path == path and not source.search for source in finding.sources)
        if reads_it and checkout.index.state(finding) in states:
            yield finding


def _share(finding: Finding, part: Part) -> float:
    """How much of a finding on the part's file is about the part."""
    if part.lines is None:
        return 1
    first, last = part.lines
    cited = [s.lines for s in finding.sources if s.path == part.path and s.lines]
    if not cited:
        return part.size / part.file_size
    return any(start <= last and first <= end for start, end in cited)
