"""Whether two findings are about the same subject, and how to find such pairs without trying all.

`same_subject` is a pure function of the pair. Words can tell subjects apart, but not agreement
from contradiction: that takes a verdict.
"""

import math
from collections.abc import Iterator, Mapping, Sequence

from learnd_daemon.model import words
from learnd_daemon.model.events import Source
from learnd_daemon.model.findings import Finding

# Shares of the shorter wording that the other must have too.
_SIMILAR = 0.3
_CLOSE = 0.45
_CLOSE_IN_WHOLE_FILE = 0.5  # Citing a file says less about the subject than citing the same lines.
_FEWEST_SHARED = 2
_OPEN_FILES = 32


def same_subject(one: Finding, other: Finding) -> bool:
    if _topic(one) == _topic(other):
        return (
            one.claim.scope == other.claim.scope
            or not set(one.paths).isdisjoint(other.paths)
            or _similar(one, other, _SIMILAR)
        )
    share = min(_share_needed(a, b) for a in one.sources for b in other.sources)
    return share <= 1 and _similar(one, other, share)


def _topic(finding: Finding) -> str:
    return " ".join(sorted(words.wording(finding.claim.topic))) or finding.claim.topic_hash


def _wording(finding: Finding) -> set[str]:
    return words.wording(f"{finding.claim.topic} {finding.claim.statement}")


def _needed(share: float, size: int) -> int:
    return max(_FEWEST_SHARED, math.ceil(share * size - 1e-9))


def _similar(one: Finding, other: Finding, share: float) -> bool:
    ours, theirs = _wording(one), _wording(other)
    return len(ours & theirs) >= _needed(share, min(len(ours), len(theirs)))


def _share_needed(one: Source, other: Source) -> float:
    """How close two findings' wording must be, given these two of their sources."""
    if one.path != other.path:
        return math.inf
    if one.symbol and other.symbol:
        outer, inner = sorted((one.symbol + ".", other.symbol + "."), key=len)
        overlap = inner.startswith(outer)
    elif one.lines and other.lines:
        overlap = one.lines[0] <= other.lines[1] and other.lines[0] <= one.lines[1]
    else:
        return _CLOSE_IN_WHOLE_FILE
    return _CLOSE if overlap else math.inf


def _at_least(count: int, digits: list[int], members: int) -> int:
    """Those of `members` whose count in `digits` is `count` or more."""
    enough = members
    for digit in digits:
        enough = enough & digit if count & 1 else enough | digit
        count >>= 1
    return 0 if count else enough & members


class _Wordings:
    """An inverted index of one file's findings. A posting list is an integer, a bit a finding."""

    def __init__(self) -> None:
        self._members: list[Finding] = []
        self._by_term: dict[str, int] = {}
        self._by_needed: dict[int, int] = {}

    def add(self, finding: Finding) -> Iterator[Finding]:
        """Add `finding`, and give the earlier ones that share enough words to be compared."""
        wording = _wording(finding)
        bit = 1 << len(self._members)
        # Counts the shared terms of all members at once: digits[n] holds bit n of every count.
        digits = [0] * len(wording).bit_length()
        for term in wording:
            carry = self._by_term.get(term, 0)
            self._by_term[term] = carry | bit
            place = 0
            while carry:
                digits[place], carry = digits[place] ^ carry, digits[place] & carry
                place += 1
        found, most = 0, _needed(_CLOSE, len(wording))
        for needed, members in self._by_needed.items():
            found |= _at_least(min(needed, most), digits, members)
        self._by_needed[most] = self._by_needed.get(most, 0) | bit
        self._members.append(finding)
        return self._select(found)

    def _select(self, bits: int) -> Iterator[Finding]:
        while bits:
            index = bits.bit_length() - 1
            bits ^= 1 << index
            yield self._members[index]


class Subjects:
    """The same-subject pairs of a workspace, worked out a file at a time when first asked for."""

    def __init__(self, by_path: Mapping[str, Sequence[Finding]]) -> None:
        self._by_path = by_path
        self._by_topic: dict[str, tuple[Finding, ...]] = {}
        self._pairs: dict[str, dict[Finding, list[Finding]]] = {}
        self._paired: dict[str, int] = {}
        """How many of each file's findings `_pairs` covers."""
        self._open: dict[str, _Wordings] = {}

    def add(self, finding: Finding) -> None:
        topic = _topic(finding)
        self._by_topic[topic] = (*self._by_topic.get(topic, ()), finding)

    def remove(self, finding: Finding) -> None:
        topic = _topic(finding)
        self._by_topic[topic] = tuple(f for f in self._by_topic[topic] if f is not finding)
        for path in finding.paths:
            for cache in (self._pairs, self._paired, self._open):
                cache.pop(path, None)

    def of(self, finding: Finding) -> set[Finding]:
        """The other live findings about the same subject."""
        namesakes = self._by_topic[_topic(finding)]
        found = {f for f in namesakes if f is not finding and same_subject(finding, f)}
        for path in finding.paths:
            if self._paired.get(path) != len(self._by_path[path]):
                self._pair(path)
            found.update(self._pairs[path].get(finding, ()))
        return found

    def _pair(self, path: str) -> None:
        members = self._by_path[path]
        pairs = self._pairs.setdefault(path, {})
        paired = self._paired.get(path, 0)
        wordings = self._open.pop(path, None)
        start = paired if wordings else 0
        wordings = wordings or _Wordings()
        for index in range(start, len(members)):
            finding = members[index]
            candidates = wordings.add(finding)
            for other in candidates if index >= paired else ():
                if same_subject(finding, other):
                    pairs.setdefault(finding, []).append(other)
                    pairs.setdefault(other, []).append(finding)
        self._paired[path] = len(members)
        # The files being written about stay open, so that one more finding costs one look-up.
        self._open[path] = wordings
        if len(self._open) > _OPEN_FILES:
            del self._open[next(iter(self._open))]
