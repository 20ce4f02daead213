"""Searches review history, a page at a time.

Nothing is kept between pages: a cursor names a place in the results, which are found again. A
failure part of the way through ends the page early, with a note and a cursor to go on from.
"""

import asyncio
import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from learnd_daemon.model import limits
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.text import clean, quoted, visible
from learnd_daemon.reviews import candidates, filters
from learnd_daemon.reviews.candidates import Candidates, Trail
from learnd_daemon.reviews.citing import Reader, cite
from learnd_daemon.reviews.page import Exchange, Page, PageBuilder, Remark
from learnd_daemon.reviews.pulls import BATCH, Comment, Pull, PullId, Thread
from learnd_daemon.reviews.words import Words
from learnd_proto.framing import inert

DEFAULT_TOKENS = 4000
_FEWEST_TOKENS = 500
_MOST_PATHS = 16
_MOST_PULLS = 50
_PULLS_FOR_A_PAGE = 20
"""Bounds what one call spends of the user's rate limit."""
_START, _END = "start", "end"
_CURSOR = re.compile(r"([0-9a-f]{8})\.(\d+\.\d+)\.([\w-]{1,40})\.(\d{1,7})", re.ASCII)


@dataclass(frozen=True)
class Question:
    """Numbers, else paths, else words choose the pull requests; the rest choose within them."""

    query: str = ""
    paths: tuple[str, ...] = ()
    """Relative to the checkout's root."""
    pulls: tuple[str, ...] = ()
    cited: bool = False
    """Choose the pull requests that findings cite."""
    cursor: str = ""
    max_tokens: int = DEFAULT_TOKENS

    def __post_init__(self) -> None:
        """Refuses a bad question before anything is asked of GitHub."""
        limits.at_most(len(self.query), limits.INTENT_CHARS, "characters in the query")
        limits.at_most(len(self.paths), _MOST_PATHS, "paths")
        limits.at_most(len(self.pulls), _MOST_PULLS, "pull requests")
        for pull in self.pulls:
            candidates.parse_pull(pull)
        if self.max_tokens < _FEWEST_TOKENS:
            raise _too_few(self.max_tokens)
        if self.query.strip() and not Words(self.query):
            message = f"{quoted(self.query)} has no words to search for. Give a few keywords."
            raise Refusal(Code.INVALID_ARGUMENT, message)
        if self.cursor and not (_CURSOR.fullmatch(self.cursor) and self.cursor[:8] == self.key):
            raise Refusal(
                Code.INVALID_ARGUMENT,
                "The cursor is not from this search. Repeat the query, paths and pull requests "
                "that gave it, or start again without it.",
            )

    @property
    def numbers(self) -> list[tuple[str, int]]:
        return list(dict.fromkeys(map(candidates.parse_pull, self.pulls)))

    @property
    def key(self) -> str:
        asked = ascii((clean(self.query), self.paths, self.numbers, self.cited))
        return hashlib.sha256(asked.encode()).hexdigest()[:8]


class _Place(NamedTuple):
    pull: str
    """As `_mark` gives it."""
    anchor: str
    """A comment, or the start or end of the pull request."""
    offset: int = 0


class Search:
    """Finds one page of the answer to a question."""

    def __init__(self, reader: Reader, question: Question) -> None:
        self._reader = reader
        self._project = reader.project
        self._question = question
        self._words = Words(question.query)
        self._trail = Trail()
        names = list(map(str, self._project.repositories))
        self._builder = PageBuilder(names, limits.budget(question.max_tokens))
        parts = _CURSOR.fullmatch(question.cursor)
        self._start = self._place = _Place(parts[2], parts[3], int(parts[4])) if parts else None

    async def run(self) -> Page:
        page = self._builder.page
        try:
            more = await self._fill()
        except Refusal as refusal:
            if self._place == self._start:
                raise
            self._builder.note(f"This page ends early. {refusal.message}")
            more = True
        if more:
            if self._place is None or self._place == self._start:
                raise _too_few(self._question.max_tokens)
            page.next_cursor = ".".join(map(str, (self._question.key, *self._place)))
        return page

    def _mark(self, pull: PullId) -> str:
        return f"{self._project.repositories.index(pull.repository)}.{pull.number}"

    async def _fill(self) -> bool:
        """Fills the page, and says whether there is more."""
        examined = 0
        async for batch in self._batches():
            if examined >= _PULLS_FOR_A_PAGE:
                return True
            examined += len(batch)
            pulls = await self._reader.read(batch)
            if not self._reader.knows_team:
                self._builder.note(
                    "Your token cannot list the organisation's private members, so some may be "
                    "counted as external. Give it the read:org scope."
                )
            for key, pull in pulls.items():
                if isinstance(pull, Pull):
                    if not await asyncio.to_thread(self._show, key, pull):
                        return True
                elif not self._place and all(isinstance(p, Refusal) for p in pulls.values()):
                    raise pull
                elif not self._builder.note(f"#{key.number} is skipped. {pull.message}"):
                    return True
                self._place = _Place(self._mark(key), _END)
        return False

    async def _batches(self) -> Candidates:
        """The pull requests from the cursor on, each once."""
        seen: set[PullId] = set()
        start = self._start
        async for found in await self._candidates():
            fresh = [pull for pull in dict.fromkeys(found) if pull not in seen]
            seen.update(fresh)
            if start:
                marks = list(map(self._mark, fresh))
                if start.pull not in marks:
                    continue
                fresh = fresh[marks.index(start.pull) + (start.anchor == _END) :]
                start = None
            for index in range(0, len(fresh), BATCH):
                yield fresh[index : index + BATCH]
        if start:
            raise Refusal(
                Code.INVALID_ARGUMENT,
                "The results have changed since that cursor was given. Start again without it.",
            )

    async def _candidates(self) -> Candidates:
        project, question, note = self._project, self._question, self._builder.note
        if question.paths:
            self._trail = await candidates.trace(project, question.paths)
        if question.pulls:
            return candidates.by_number(project, question.numbers, note)
        if question.cited:
            return self._cited_pulls()
        if question.paths:
            return candidates.by_path(project, self._trail, note)
        if self._words:
            return candidates.by_words(project, self._words, note)
        return candidates.latest(project)

    async def _cited_pulls(self) -> Candidates:
        yield sorted(self._reader.cited, key=lambda pull: (-pull.number, str(pull)))

    def _show(self, key: PullId, pull: Pull) -> bool:
        """Adds the pull request's discussions, and says whether all of them fitted."""
        exchanges, unrelated = self._relevant(key, pull)
        mark, page = self._mark(key), self._builder.page
        start = self._start if self._start and self._start.pull == mark else _Place(mark, _START)
        resumed = list(_resume(exchanges, start))
        stop = None
        for index, exchange in enumerate(resumed or exchanges):
            if unfitted := self._builder.add(exchange):
                position, offset = unfitted
                if (index, position) == (0, 0) and resumed:
                    offset += start.offset
                elif (index, position, offset) == (0, 0, 0):
                    self._place = _Place(mark, _START)
                    return False
                anchor = exchange.comments[position].citation.comment
                stop = self._place = _Place(mark, anchor, offset)
                break
        # Counted once, on the page where the pull request begins.
        if not resumed:
            page.unrelated += unrelated
            for comment in (c for thread in pull.discussions() for c in thread.comments.nodes):
                if exclusion := filters.of_comment(pull, comment):
                    page.left_out[exclusion] += 1
        return stop is None

    def _relevant(self, key: PullId, pull: Pull) -> tuple[list[Exchange], int]:
        """The discussions that the question is about, best first, and how many it is not about."""
        # An outsider's title is left out, like their comments.
        title = "" if filters.of_author(pull, pull) else pull.title
        all_about_it = self._words.found_in(title) == len(self._words)
        scored, unrelated = [], 0
        for thread in pull.discussions():
            kept = [each for each in thread.comments.nodes if not filters.of_comment(pull, each)]
            if not kept:
                continue
            text = "\n".join([thread.path, *(comment.body for comment in kept)])
            score = self._words.found_in(text) if self._words else 0
            elsewhere = thread.path and self._question.paths and not self._trail.covers(thread.path)
            if elsewhere or not (score or all_about_it):
                unrelated += 1
            else:
                scored.append((score, _exchange(key, pull, title, thread, kept)))
        return [exchange for _, exchange in sorted(scored, key=lambda pair: -pair[0])], unrelated


def _resume(exchanges: list[Exchange], place: _Place) -> Iterator[Exchange]:
    """What follows `place`. Nothing if its comment is gone: the pull request then starts over."""
    for index, exchange in enumerate(exchanges):
        for position, remark in enumerate(exchange.comments):
            if remark.citation.comment == place.anchor:
                rest = [replace(remark, body=remark.body[place.offset :])]
                rest += exchange.comments[position + 1 :]
                yield replace(exchange, comments=rest, continued=bool(position or place.offset))
                yield from exchanges[index + 1 :]


def _exchange(key: PullId, pull: Pull, title: str, thread: Thread, kept: list[Comment]) -> Exchange:
    remarks = [_remark(key, comment) for comment in kept]
    return Exchange(
        repository=str(key.repository),
        pull=key.number,
        title=inert(clean(title))[:120],
        state=pull.state.lower(),
        merged=pull.state == "MERGED",
        link=remarks[0].citation.link,
        path=visible(inert(thread.path)).replace("\n", "\\n")[:300],
        line=thread.line or thread.original_line or 0,
        resolved=thread.is_resolved,
        outdated=thread.is_outdated,
        left_out=len(thread.comments.nodes) - len(kept),
        comments=remarks,
    )


def _remark(key: PullId, comment: Comment) -> Remark:
    return Remark(
        author=comment.author.login if comment.author else "",
        date=comment.time[:10],
        review=comment.state.lower() if comment.state in ("APPROVED", "CHANGES_REQUESTED") else "",
        body=visible(inert(comment.body.strip())),
        citation=cite(key, comment),
    )


def _too_few(tokens: int) -> Refusal:
    return Refusal(
        Code.INVALID_ARGUMENT,
        f"max_tokens is {tokens}, too few for a comment with its citation. "
        f"Ask for {max(tokens * 2, _FEWEST_TOKENS)} or more.",
    )
