"""Checks citations: in full when a finding is recorded, and for lapses on each later read.

Only a pull request that was read completely says anything about its cited comments.
"""

import asyncio
import hashlib
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence

from learnd_daemon.model.citations import Citation, Lapse
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.text import clean
from learnd_daemon.reviews.filters import Exclusion, Filters, is_dismissed
from learnd_daemon.reviews.project import Project
from learnd_daemon.reviews.pulls import Comment, Pull, PullId, read_pulls

_PASTED_RUN = 8
"""Words in a row that two people do not write alike by chance."""
_PASTED_WHOLE = 4
"""A text this short, such as "Use UTC", has no other wording."""
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
"""Scripts without spaces, in which a character counts as half a word."""
_WORD = re.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+")
# gh spells out control characters, and its versions differ on these. An upgrade is not an edit.
_CARETS = {code: f"^{chr(64 + code % 32)}" for code in (0x0B, *range(0x80, 0xA0))}
_EXCLUDED = {
    Exclusion.BOT: "is a bot's",
    Exclusion.EXTERNAL: "is by someone outside the team",
    Exclusion.DISMISSED: "belongs to a dismissed review",
    Exclusion.PENDING: "has not been submitted",
    Exclusion.HIDDEN: "is hidden",
    Exclusion.DELETED_ACCOUNT: "is by a deleted account",
}
_READ_AGAIN = "Read the review history again and cite a comment that it returns."


class CitationTracker:
    """Reads pull requests, and keeps what they show of the comments that findings cite."""

    def __init__(self, cited: Collection[Citation]) -> None:
        self.cited = cited
        self.seen: dict[Citation, Lapse | None] = {}
        """None for a comment that is unchanged."""

    async def read(self, project: Project, ids: Sequence[PullId]) -> dict[PullId, Pull | Refusal]:
        pulls = await read_pulls(project, ids)
        comments = {
            key: {comment.anchor: comment for comment in pull.everything()}
            for key, pull in pulls.items()
            if isinstance(pull, Pull)
        }
        for citation in self.cited:
            if (key := pull_of(project, citation)) and key in comments:
                self.seen[citation] = _lapse(citation, comments[key].get(citation.comment))
        return pulls


def cite(pull: PullId, comment: Comment) -> Citation:
    return Citation(str(pull.repository), pull.number, comment.anchor, _digest(comment.body))


async def check(
    project: Project, citations: Sequence[Citation], texts: Sequence[str], tracker: CitationTracker
) -> tuple[Citation, ...]:
    """The citations as they are to be stored, unless one fails or `texts` paste a comment."""
    ids = [PullId(project.own(citation.repository), citation.pull) for citation in citations]
    pulls = await tracker.read(project, list(dict.fromkeys(ids)))
    filters = await Filters(project).of(pulls)
    checked = []
    for key, citation in zip(ids, citations, strict=True):
        pull = pulls[key]
        if isinstance(pull, Refusal):
            raise pull
        comment, discussion = _find(pull, citation)
        if exclusion := filters[key].comment(comment):
            message = f"{citation.link} {_EXCLUDED[exclusion]}, so it cannot be cited."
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
        tracker.seen[checked[-1]] = None
    return tuple(dict.fromkeys(checked))


def pull_of(project: Project, citation: Citation) -> PullId | None:
    repository = project.named(citation.repository)
    return PullId(repository, citation.pull) if repository else None


def _digest(body: str) -> str:
    text = body.replace("\r\n", "\n").translate(_CARETS)
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"


def _lapse(citation: Citation, comment: Comment | None) -> Lapse | None:
    if comment is None:
        return Lapse("deleted")
    if is_dismissed(comment):
        return Lapse("dismissed")
    digest = _digest(comment.body)
    return None if digest == citation.digest else Lapse("edited", digest)


def _find(pull: Pull, citation: Citation) -> tuple[Comment, Sequence[Comment]]:
    for _, comments in pull.discussions():
        for comment in comments:
            if comment.anchor == citation.comment:
                return comment, comments
    raise Refusal(Code.SOURCE_MISSING, f"{citation.link} does not exist. {_READ_AGAIN}")


def _pastes(texts: Sequence[str], cited: Comment, discussion: Sequence[Comment]) -> bool:
    """Whether a text shares a long run with the discussion, or is or holds the whole comment."""
    written = [_words(text) for text in texts]
    runs = {run for words in written for run in _runs(words)}
    if any(not runs.isdisjoint(_runs(_words(comment.body))) for comment in discussion):
        return True
    said = _words(cited.body)
    return any(
        words == said or (_length(said) >= _PASTED_WHOLE and _spaced(said) in _spaced(words))
        for words in written
        if words
    )


def _words(text: str) -> list[str]:
    """Without case, punctuation or markup. A path or a dotted name stays one word."""
    folded = unicodedata.normalize("NFKC", clean(text)).casefold()
    return [word for token in _WORD.findall(folded) if (word := re.sub(r"[\W_]", "", token))]


def _length(words: Sequence[str]) -> float:
    return sum(0.5 if re.match(f"[{_UNSPACED}]", word) else 1 for word in words)


def _runs(words: list[str]) -> Iterator[tuple[str, ...]]:
    lengths = [_length([word]) for word in words]
    end, length = 0, 0.0
    for start in range(len(words)):
        while length < _PASTED_RUN and end < len(words):
            length += lengths[end]
            end += 1
        if length < _PASTED_RUN:
            return
        yield tuple(words[start:end])
        length -= lengths[start]


def _spaced(words: list[str]) -> str:
    return f" {' '.join(words)} "
