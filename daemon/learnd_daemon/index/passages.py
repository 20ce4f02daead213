"""Finds the question in a message that also has logs, code or instructions about the answer.

A long text matches many findings by chance, and so needs a high score. The question in it would
drown, so each passage that may be the question is also scored by itself.
"""

import re
from collections.abc import Mapping

from learnd_daemon.model import limits, words

# A fenced block, or what an editor attaches: <ide_selection>, <ide_opened_file> and the like.
_ATTACHED = re.compile(r"```.*?(?:```|\Z)|<(ide_\w+|attachments?)\b.*?(?:</\1>|\Z)", re.DOTALL)
_LOG_LINE = re.compile(r"\d\d:\d\d:\d\d|\b(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\b")
_SENTENCE_END = re.compile(r"(?<=[.?!])\s+|[。？！]")
# The share of a line of prose that is plain words.
_PROSE = 0.6
# What is pasted counts, all together, for this share of the writer's own words, or of a few.
_PASTED, _FEW_WORDS = 0.5, 6
# A question stands near one end of a long message.
_SENTENCES_AT_AN_END = 6
# What a word counts for in a sentence by itself, which may be an aside.
_SENTENCE = 0.85

Passage = Mapping[str, float]
"""Terms, and what each counts for."""


def of(message: str, by_sentence: bool) -> list[Passage]:
    """First the whole message, and then each part of it that may be the question."""
    if not by_sentence and message.isascii() and "\n" not in message:
        return [_terms(message)]
    own = _own_lines(message)
    sentences = [part for line in own for part in _SENTENCE_END.split(line)]
    sentences = _ends(sentences, _SENTENCES_AT_AN_END) if by_sentence and sentences[1:] else []
    own_terms = _terms(" ".join(own))
    pasted = [term for term in _terms(message) if term not in own_terms]
    share = _PASTED * max(len(own_terms), _FEW_WORDS) / len(pasted) if own and pasted else 1
    passages = [
        dict.fromkeys(pasted, min(share, 1)) | own_terms,
        own_terms,
        *(dict.fromkeys(_terms(sentence), _SENTENCE) for sentence in sentences),
        # The names in a question that is asked in another script than the findings have.
        {term: 1.0 for term in own_terms if term.isascii()},
    ]
    return [each for place, each in enumerate(passages) if each not in passages[:place]]


def own_words(message: str) -> str:
    """Without what is pasted, unless that is all there is."""
    return (" ".join(_own_lines(message)) or message)[: limits.INTENT_CHARS]


def _own_lines(message: str) -> list[str]:
    lines = [line for line in _ATTACHED.sub("\n", message).splitlines() if line.strip()]
    return [line for line in lines if _is_prose(line)] or _ends(lines, 1)


def _is_prose(line: str) -> bool:
    if line.startswith(("  ", "\t")) or _LOG_LINE.search(line):
        return False
    chunks = line.split()
    return sum(map(_is_word, chunks)) >= _PROSE * len(chunks)


def _is_word(chunk: str) -> bool:
    """A name in backticks is one, and so is any text in another script."""
    bare = chunk.strip("()\"'.,;:?!").replace("'", "").replace("-", "")
    return bare.isalpha() or bare.startswith("`") or not bare.isascii()


def _ends(parts: list[str], count: int) -> list[str]:
    return parts if len(parts) <= 2 * count else parts[:count] + parts[-count:]


def _terms(text: str) -> dict[str, float]:
    if len(text) > limits.INTENT_CHARS:
        half = limits.INTENT_CHARS // 2
        text = f"{text[:half]} {text[-half:]}"
    return dict.fromkeys(words.terms(text), 1.0)
