"""Whether two findings are about the same subject, and how to find such pairs without trying all.

`same_subject` is a pure function of the pair. Words can tell subjects apart, but not agreement
from contradiction: that takes a verdict. Two findings are on one subject if they have:

- the same topic, ignoring case, order and inflection, and also the same scope, a file in common or
  `_SIMILAR` wording; or
- overlapping sources and `_CLOSE` wording, which goes beyond naming the code that they cite.
"""

import functools
import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from learnd_daemon.model import words
from learnd_daemon.model.events import Source
from learnd_daemon.model.families import Families
from learnd_daemon.model.findings import Finding

# Shares of the shorter wording that the other must have too.
_SIMILAR = 0.3
_CLOSE = 0.45
_CLOSE_IN_WHOLE_FILE = 0.5  # Citing a file says less about the subject than citing the same lines.
_FEWEST_SHARED = 2
# Long accounts of one class share half their terms by chance. So from a short wording to a long
# one, the share needed rises by this much.
_SHORT, _LONG, _RISE = 25, 45, 0.15
# Any sentence about a function shares its name with every finding on it, and a long finding has
# most of the words that a short one could use. So beyond those names, they must share one in this
# many of the longer one's terms, and three unless it is very short.
_ONE_IN, _FEWEST_BEYOND_NAMES, _VERY_SHORT = 8, 3, 4
# A finding with fewer terms than this, beside code and these words, only says where something is.
_FEWEST_OF_ITS_OWN = 3
_PLACE_TERMS = words.wording(
    "defined definition declared implemented lives located found contains "
    "file module class method function"
)
_CODE = re.compile(r"_|[a-z][A-Z]|\w[./]\w").search
_OPEN_FILES = 16
_RARE = 8
"""Up to this many findings with a term are listed, since bits for all would take more room."""


class _Profile(NamedTuple):
    """What is compared of a finding, worked out once for many comparisons."""

    finding: Finding
    topic: str
    wording: tuple[str, ...]


def _profile(finding: Finding) -> _Profile:
    wording = words.wording(f"{finding.claim.topic} {finding.claim.statement}")
    return _Profile(finding, _topic(finding), tuple(wording))


def same_subject(one: Finding, other: Finding) -> bool:
    return are_alike(_profile(one), _profile(other))


def any_same_subject(ones: Iterable[Finding], others: Iterable[Finding]) -> bool:
    theirs = list(map(_profile, others))
    return any(are_alike(ours, each) for ours in map(_profile, ones) for each in theirs)


def are_alike(ours: _Profile, theirs: _Profile) -> bool:
    one, other = ours.finding, theirs.finding
    if ours.topic != theirs.topic:
        share = min([_share_needed(a, b) for a in one.sources for b in other.sources])
    elif _near(one, other):
        return True
    else:
        share = _SIMILAR
    if share > 1:
        return False
    size = min(len(ours.wording), len(theirs.wording))
    if len(set(ours.wording).intersection(theirs.wording)) < _needed(share, size):
        return False
    return ours.topic == theirs.topic or _share_more_than_names(ours, theirs)


def _share_more_than_names(ours: _Profile, theirs: _Profile) -> bool:
    short, long = sorted((ours, theirs), key=lambda each: (len(each.wording), each.finding.id))
    claim, sources = short.finding.claim, short.finding.sources
    names = words.wording(" ".join(f"{source.path} {source.symbol}" for source in sources))
    prose = (word for word in f"{claim.topic} {claim.statement}".split() if not _CODE(word))
    if len(words.wording(" ".join(prose)) - names - _PLACE_TERMS) < _FEWEST_OF_ITS_OWN:
        return False
    terms = set(long.wording) - names
    fewest = _FEWEST_SHARED if len(terms) <= _VERY_SHORT else _FEWEST_BEYOND_NAMES
    return len(terms.intersection(short.wording)) >= max(fewest, len(terms) / _ONE_IN)


def _near(one: Finding, other: Finding) -> bool:
    """Whether they have the same scope, or a file or a search in common."""
    return one.claim.scope == other.claim.scope or any(
        _same_place(ours, theirs) for ours in one.sources for theirs in other.sources
    )


def _same_place(one: Source, other: Source) -> bool:
    return one.path == other.path and one.search == other.search


def _topic(finding: Finding) -> str:
    return " ".join(sorted(words.wording(finding.claim.topic))) or finding.claim.topic_hash


@functools.cache
def _needed(share: float, size: int) -> int:
    """How many terms must be shared, if the shorter wording has `size`. Never fewer for more."""
    share += _RISE * (min(max(size, _SHORT), _LONG) - _SHORT) / (_LONG - _SHORT)
    return max(_FEWEST_SHARED, math.ceil(share * size - 1e-9))


def _share_needed(one: Source, other: Source) -> float:
    """How close two findings' wording must be, given these two of their sources."""
    if not _same_place(one, other):
        return math.inf
    if one.search:
        return _CLOSE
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
    """An inverted index of one file's findings. A set of them is an integer, a bit a finding."""

    def __init__(self) -> None:
        self.members: list[_Profile] = []
        self.by_family: dict[Finding, int] = {}
        """By the head that a family had at the time. Without findings that were alone then."""
        self._by_term: dict[str, int | tuple[int, ...]] = {}
        self._by_needed: dict[int, int] = {}

    def add(self, profile: _Profile, head: Finding | None) -> int:
        """Add a finding, and give the earlier ones that share enough words to be compared."""
        wording, place = profile.wording, len(self.members)
        bit = 1 << place
        # Counts the shared terms of all members at once: digits[n] has bit n of every count.
        digits = [0] * len(wording).bit_length()
        for term in wording:
            carry = self._by_term.get(term, ())
            if isinstance(carry, int):
                self._by_term[term] = carry | bit
            else:
                places, carry = carry, 0
                for earlier in places:
                    carry |= 1 << earlier
                self._by_term[term] = (*places, place) if len(places) < _RARE else carry | bit
            digit = 0
            while carry:
                digits[digit], carry = digits[digit] ^ carry, digits[digit] & carry
                digit += 1
        found, most = 0, _needed(_CLOSE, len(wording))
        for needed, members in self._by_needed.items():
            found |= _at_least(min(needed, most), digits, members)
        self._by_needed[most] = self._by_needed.get(most, 0) | bit
        if head:
            self.by_family[head] = self.by_family.get(head, 0) | bit
        self.members.append(profile)
        return found


class Subjects:
    """Which families are neighbours: a finding in one has, or had, the subject of one in the other.

    It is worked out a file at a time, when first asked for. Findings of one family, or of two that
    are known to be neighbours, are not compared, so long histories do not multiply the pairs.
    """

    def __init__(self, by_path: Mapping[str, Sequence[Finding]], families: Families) -> None:
        self._by_path = by_path
        self._families = families
        self._by_topic: dict[str, list[Finding]] = {}
        self._neighbours: dict[Finding, list[Finding]] = {}
        """By head, a member of each. Lists, since a crowded file has very many pairs."""
        self._checked: set[Finding] = set()
        """The heads of the families whose topics and files have been looked through."""
        self._paired: dict[str, int] = {}
        """How many of each file's findings have been compared with those before them."""
        self._open: dict[str, _Wordings] = {}

    def add(self, finding: Finding) -> None:
        """Others learn of it when its `neighbours` are asked for, or after `check_all_again`."""
        self._by_topic.setdefault(_topic(finding), []).append(finding)
        self._checked.discard(self._families.head(finding))

    def check_all_again(self) -> None:
        self._checked.clear()

    def remove(self, finding: Finding) -> None:
        """Call it just before `finding` leaves its files' lists."""
        topic = _topic(finding)
        self._by_topic[topic].remove(finding)
        if not self._by_topic[topic]:
            del self._by_topic[topic]
        for path in finding.paths:
            self._open.pop(path, None)
            if self._by_path[path].index(finding) < self._paired.get(path, 0):
                self._paired[path] -= 1

    def merge(self, head: Finding, former: Finding) -> None:
        """The family that `former` was the head of has become part of that of `head`."""
        self._checked -= {head, former}
        if others := self._neighbours.pop(former, None):
            self._neighbours.setdefault(head, []).extend(others)

    def neighbours(self, head: Finding) -> Collection[Finding]:
        """The heads of its family's neighbours."""
        if head not in self._checked:
            self._check([f for f in self._families.members(head) if f.live], head)
            self._checked.add(head)
        return self._known(head) if head in self._neighbours else ()

    def _known(self, head: Finding) -> dict[Finding, None]:
        known = dict.fromkeys(map(self._families.head, self._neighbours.get(head, ())))
        known.pop(head, None)
        return known

    def _check(self, findings: list[Finding], head: Finding) -> None:
        by_topic: dict[str, list[Finding]] = {}
        for finding in findings:
            by_topic.setdefault(_topic(finding), []).append(finding)
            for path in finding.paths:
                if self._paired.get(path) != len(self._by_path[path]):
                    self._pair(path)
        known = {head, *self._known(head)}
        for topic, ours in by_topic.items():
            for other in self._by_topic[topic]:
                theirs = self._families.head(other)
                if theirs not in known and any(
                    _near(finding, other) or same_subject(finding, other) for finding in ours
                ):
                    known.add(theirs)
                    self._connect(head, theirs)

    def _connect(self, head: Finding, other: Finding) -> None:
        self._neighbours.setdefault(head, []).append(other)
        self._neighbours.setdefault(other, []).append(head)

    def _pair(self, path: str) -> None:
        findings, paired = self._by_path[path], self._paired.get(path, 0)
        wordings = self._open.pop(path, None) or _Wordings()
        for place in range(len(wordings.members), len(findings)):
            profile = _profile(findings[place])
            is_alone = len(self._families.members(profile.finding)) == 1
            head = self._families.head(profile.finding)
            candidates = wordings.add(profile, None if is_alone else head)
            if candidates and place >= paired:
                self._compare(profile, head, candidates, wordings)
        self._paired[path] = len(findings)
        # The files being written about stay open, so that one more finding costs one look-up.
        self._open[path] = wordings
        if len(self._open) > _OPEN_FILES:
            del self._open[next(iter(self._open))]

    def _compare(self, ours: _Profile, head: Finding, candidates: int, among: _Wordings) -> None:
        known = {head, *self._known(head)}
        while candidates:
            place = candidates.bit_length() - 1
            candidates ^= 1 << place
            theirs = among.members[place]
            other = self._families.head(theirs.finding)
            if other not in known and are_alike(ours, theirs):
                known.add(other)
                self._connect(head, other)
            if other in known:
                candidates &= ~among.by_family.get(other, 0)
