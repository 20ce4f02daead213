"""Splits prose and identifiers, in any script, into the terms that ranking and subjects compare."""

import re
import sys
import threading
import unicodedata
from functools import lru_cache, partial
from itertools import chain, pairwise

import Stemmer

_STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been being both but by can
    could did do does doing each else for from had has have he her here his how i if in into is it
    its itself just me my no nor not of on once only onto or other our own s same she should so
    some still such t than that the their them then there therefore these they this those though
    through to too under until us very was we were what when where whether which while who whose
    why will with would yet you your""".split()  # noqa: SIM905
)
# Scripts written without spaces: Thai, Lao, Myanmar, Khmer, kana, Han. Hangul glues its particles.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
# Indic vowel signs are marks, which \w leaves out.
_TOKEN = re.compile(
    f"([{_UNSPACED}]+)|((?:[^\\W{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff]|-(?=[^\\W\\d]))+)"
)
_BOUNDARY = re.compile(r"[_-]+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
_STROKES = str.maketrans("øØłŁđĐı", "oOlLdDi")
_LONGEST_WORD = 64
_MOST_REMEMBERED = 60_000

# What people say in any request, and what is left of "doesn't" and "I've".
_FILLER_WORDS = """use need instead fix add support work make try get please issue problem bug
    improve want seem look think know like way thing help thanks sure let see find out up really
    actually maybe something anything more properly correctly implement don doesn didn isn aren wasn
    won cant dont doesnt ve ll re m d go ahead continue proceed yes ok okay now anyway good great"""

_stemmer = Stemmer.Stemmer("english", 0)
_stemming = threading.Lock()  # A stemmer keeps state, and workspaces load on a thread.
_FILLERS = frozenset(_stemmer.stemWords(_FILLER_WORDS.split()))


def terms(text: str) -> tuple[str, ...]:
    """The terms of `text` in order, with repeats. `parseURL` gives `pars`, `url`, `parseurl`."""
    return tuple(chain.from_iterable(map(_terms, text.split())))


def is_filler(term: str) -> bool:
    """Whether it says little of what a query is about. Small numbers are mostly from versions."""
    return term in _FILLERS or (len(term) < 3 and term.isdigit())


def forget() -> None:
    """Free what is remembered to speed up bulk work."""
    _terms.cache_clear()
    _words.cache_clear()


def wording(text: str) -> set[str]:
    """The terms of `text` for comparing two findings: `parseURL` gives only `pars` and `url`.

    With the whole name too, two findings would look alike just for naming the same function.
    """
    return set(chain.from_iterable(map(_words, text.split())))


def _split(chunk: str, whole_names: bool) -> list[str]:
    """The terms of a run of characters that has no space."""
    word = chunk.strip(".,:;()")
    if word.isascii() and word.isalpha() and word[1:].islower() and len(word) <= _LONGEST_WORD:
        return _stems([word.lower()])  # Most of any text, and the same as the long way.
    if not chunk.isascii():
        bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", chunk.translate(_STROKES)))
        chunk = unicodedata.normalize("NFC", bare)
    found: list[str] = []
    for unspaced, token in _TOKEN.findall(chunk):
        if unspaced:
            found += [one + other for one, other in pairwise(unspaced)]
            found += [char for char in unspaced if "\u3400" <= char <= "\u9fff"]
        elif len(token) <= _LONGEST_WORD:
            parts = [part.casefold() for part in _BOUNDARY.split(token) if part]
            found += _stems([*parts, "".join(parts)] if whole_names and parts[1:] else parts)
    return found


def _stems(words: list[str]) -> list[str]:
    with _stemming:
        return [sys.intern(_stemmer.stemWord(word)) for word in words if word not in _STOP_WORDS]


_terms = lru_cache(_MOST_REMEMBERED)(partial(_split, whole_names=True))
_words = lru_cache(_MOST_REMEMBERED)(partial(_split, whole_names=False))
