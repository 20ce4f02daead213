"""Finds the findings that contain some words, for a person who is still typing them.

This is not the ranking that serves agents: every word must be there, an unfinished word counts, and
held findings are found too. It reads the text itself, and so keeps no copy that could outlive a
retraction.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from learnd_daemon.browse.picture import HELD_HERE, Picture
from learnd_daemon.freshness.pace import Pace
from learnd_daemon.model import events, paths, words
from learnd_daemon.model.findings import Finding
from learnd_proto.spelling import source_label

_ACCENTS = re.compile("[\u0300-\u036f]")
# What stands around a word, a call or an id. So do a source's lines, which move.
_BETWEEN_WORDS = re.compile(r"(?<=\S):\d[\d,-]*|[\s\"'`“”‘’«»,;:?!()\[\]{}]")
_SHORTEST_STEM = 3
_MOST_FOLDERS = 300
_EXCERPT_CHARS, _LEAD_CHARS = 180, 40


class Filters(NamedTuple):
    """What a finding must be, besides having the words."""

    states: Collection[str]
    """Some of `picture.STANDINGS`."""
    folder: str
    author: str


class Results(NamedTuple):
    """The findings that pass, and how many would with one filter set otherwise."""

    matches: list[Finding]
    by_state: Counter[str]
    by_author: Counter[str]


def stems_of(text: str) -> list[str]:
    """What to look for: "Redirects" should find "redirecting"."""
    typed = (word.strip("./") for word in _BETWEEN_WORDS.split(_fold(text)))
    return list(dict.fromkeys(_without_ending(word) for word in typed if word))


async def search(picture: Picture, stems: Sequence[str], filters: Filters) -> Results:
    """Most words in the topic come first, then the newest, or of held ones the most urgent."""
    results, pace = Results([], Counter(), Counter()), Pace()
    for number, finding in enumerate(picture.findings_in(filters.folder)):
        if not number % 64:
            await pace()
        author = events.shown(finding.author)
        if stems and not _has_all(finding, author, stems):
            continue
        state = picture.standing(finding)
        right_state, right_author = state in filters.states, filters.author in ("", author)
        if right_author:
            results.by_state[state] += 1
        if right_state:
            results.by_author[author] += 1
        if right_state and right_author:
            results.matches.append(finding)
    if set(filters.states) <= set(HELD_HERE):
        results.matches.sort(key=picture.urgency, reverse=True)
    if stems:
        results.matches.sort(key=lambda finding: -_count(stems, _fold(finding.claim.topic)))
    return results


def folders(picture: Picture) -> list[str]:
    """The folders that hold something cited. Of very many, those nearest to the root."""
    direct = set(map(paths.folder, picture.cited_in("")))
    every = direct.union(*map(paths.ancestors, direct)) - {""}
    return sorted(sorted(every, key=lambda path: (path.count("/"), path))[:_MOST_FOLDERS])


def excerpt(finding: Finding, stems: Sequence[str]) -> str:
    """Some words that show why it matched, or else how its statement starts."""
    statement = finding.claim.statement
    text = max((statement, *finding.cues), key=lambda text: _count(stems, _fold(text)))
    places = [place for place in map(_fold(text).find, stems) if place >= 0]
    start = text.rfind(" ", 0, max(0, min(places, default=0) - _LEAD_CHARS)) + 1
    shown = text[start : start + _EXCERPT_CHARS]
    return f"…{shown}" if start else shown


def _has_all(finding: Finding, author: str, stems: Sequence[str]) -> bool:
    cited = [source_label(each.path, each.symbol, search=each.search) for each in finding.sources]
    claim = finding.claim
    text = _fold("\n".join([claim.topic, claim.statement, *finding.cues, *cited, author]))
    return all(stem in text or _begins_id(stem, finding) for stem in stems)


def _begins_id(stem: str, finding: Finding) -> bool:
    # Anything shorter begins some id by chance.
    return len(stem) >= 6 and finding.id.startswith(stem)


def _count(stems: Sequence[str], folded: str) -> int:
    return sum([stem in folded for stem in stems])


def _without_ending(word: str) -> str:
    stem = next(iter(words.terms(word)), word) if word.isalpha() else word
    # A stem's last letter may stand for several: "retri" is that of "retry" and of "retries".
    stem = stem.removesuffix("i") if stem != word else stem
    return stem if len(stem) >= _SHORTEST_STEM and word.startswith(stem) else word


def _fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare).casefold()
