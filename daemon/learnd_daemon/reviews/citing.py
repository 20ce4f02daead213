"""Checks citations: in full when a finding is recorded, and for lapses on each later read.

Only a pull request that was read completely says anything about its cited comments.
"""

import asyncio
import hashlib
import re
import unicodedata
from collections.abc import Collection, Sequence

from learnd_daemon.model.citations import Citation, Lapse
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.text import clean
from learnd_daemon.reviews import filters
from learnd_daemon.reviews.project import Project
from learnd_daemon.reviews.pulls import Comment, Pull, PullId, read_pulls

_PASTED_RUN = 16
"""In half words: so many in a row that two people do not write them alike by chance."""
_PASTED_WHOLE = 8
"""A text shorter than this, such as "Use UTC", has no other wording."""
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
"""Scripts without spaces, in which a character counts as half a word."""
_WORD = re.compile(rf"([{_UNSPACED}])|([^\s{_UNSPACED}]+)")
# gh spells out control characters, and its versions differ on these. An upgrade is not an edit.
_CARETS = {code: f"^{chr(64 + code % 32)}" for code in (0x0B, *range(0x80, 0xA0))}
_READ_AGAIN = "Read the review history again and cite a comment that it returns."


class Reader:
    """Reads a project's pull requests, and keeps what they show of the comments that are cited."""

    def __init__(self, project: Project, cited: Collection[Citation]) -> None:
        self.project = project
        self.cited: dict[PullId, list[Citation]] = {}
        for citation in cited:
            if repository := project.named(citation.repository):
                self.cited.setdefault(PullId(repository, citation.pull), []).append(citation)
        self.seen: dict[Citation, Lapse | None] = {}
        """None for a comment that is unchanged."""
        self.knows_team = True
        """False if GitHub would not say whether an author in the last read is a member."""

    async def read(self, ids: Sequence[PullId]) -> dict[PullId, Pull | Refusal]:
        pulls = await read_pulls(self.project, ids)
        complete = {key: pull for key, pull in pulls.items() if isinstance(pull, Pull)}
        for key, pull in complete.items():
            comments = {comment.anchor: comment for comment in pull.everything()}
            for citation in self.cited.get(key, ()):
                self.seen[citation] = _lapse(citation, comments.get(citation.comment))
        self.knows_team = await filters.find_team(self.project, complete)
        return pulls


def cite(pull: PullId, comment: Comment) -> Citation:
    return Citation(str(pull.repository), pull.number, comment.anchor, _digest(comment.body))


async def check(
    reader: Reader, citations: Sequence[Citation], texts: Sequence[str]
) -> tuple[Citation, ...]:
    """The citations as they are to be stored, unless one fails or `texts` paste a comment."""
    ids = [PullId(reader.project.own(each.repository), each.pull) for each in citations]
    pulls = await reader.read(list(dict.fromkeys(ids)))
    checked = []
    for key, citation in zip(ids, citations, strict=True):
        pull = pulls[key]
        if isinstance(pull, Refusal):
            raise pull
        comment, discussion = _find(pull, citation)
        if exclusion := filters.of_comment(pull, comment):
            message = f"{citation.link} is left out ({exclusion}), so it cannot be cited."
            raise Refusal(Code.SOURCE_FORBIDDEN, f"{message} {_READ_AGAIN}")
        if _digest(comment.body) != citation.digest:
            message = f"{citation.link} does not match its digest, so it may have been edited."
            raise Refusal(Code.SOURCE_CHANGED, f"{message} {_READ_AGAIN}")
        if await asyncio.to_thread(_pastes, texts, comment, discussion):
            raise Refusal(
                Code.INVALID_ARGUMENT,
                f"The finding pastes text from the discussion at {citation.link}, and review "
                "comments are never stored. State the conclusion in your own words.",
            )
        checked.append(cite(key, comment))
        # A retracted finding may have left a lapse on it, which no other read would clear.
        reader.seen[checked[-1]] = None
    return tuple(dict.fromkeys(checked))


def _digest(body: str) -> str:
    text = body.replace("\r\n", "\n").translate(_CARETS)
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"


def _lapse(citation: Citation, comment: Comment | None) -> Lapse | None:
    if comment is None:
        return Lapse("deleted")
    if comment.review.state == "DISMISSED":
        return Lapse("dismissed")
    digest = _digest(comment.body)
    return None if digest == citation.digest else Lapse("edited", digest)


def _find(pull: Pull, citation: Citation) -> tuple[Comment, Sequence[Comment]]:
    for thread in pull.discussions():
        for comment in thread.comments.nodes:
            if comment.anchor == citation.comment:
                return comment, thread.comments.nodes
    raise Refusal(Code.SOURCE_MISSING, f"{citation.link} does not exist. {_READ_AGAIN}")


def _pastes(texts: Sequence[str], cited: Comment, discussion: Sequence[Comment]) -> bool:
    """Whether a text shares a long run with the discussion, or is or holds the whole comment."""
    written = list(filter(None, map(_half_words, texts)))
    runs = {run for text in written for run in _runs(text, _PASTED_RUN)}
    if any(runs & _runs(_half_words(comment.body), _PASTED_RUN) for comment in discussion):
        return True
    said = _half_words(cited.body)
    if len(said) < _PASTED_WHOLE:
        return said in written
    return any(said in _runs(text, len(said)) for text in written)


def _half_words(text: str) -> tuple[str, ...]:
    """Each word twice, without case, punctuation or markup. A path or a dotted name is one word."""
    halves: list[str] = []
    for character, word in _WORD.findall(unicodedata.normalize("NFKC", clean(text)).casefold()):
        bare = re.sub(r"[\W_]", "", character or word)
        halves += [bare] if character else [bare, bare]
    return tuple(filter(None, halves))


def _runs(halves: tuple[str, ...], length: int) -> set[tuple[str, ...]]:
    return {halves[start : start + length] for start in range(len(halves) - length + 1)}
