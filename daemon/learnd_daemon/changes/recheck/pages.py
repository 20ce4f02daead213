"""Pages through held findings, each after those of its changes that were not shown before.

The first page fixes the order. What is confirmed meanwhile just drops out, and the changes of a
file that is edited meanwhile are shown anew. A finding is on one page with its new changes unless
they are longer than a page, which then ends between two definitions if it can.

Some clients show an agent the page as JSON and others as text. The JSON is always the longer, so
that is what is measured.
"""

import json
import secrets
from collections.abc import Hashable, Sequence
from itertools import groupby
from typing import NamedTuple

import msgspec

from learnd_daemon.changes.recheck import sections
from learnd_daemon.changes.recheck.sections import Section, Statement
from learnd_daemon.changes.recheck.selection import Worklist, in_reading_order
from learnd_daemon.changes.review.exhibits import Target
from learnd_daemon.changes.review.pieces import Piece, size
from learnd_daemon.model.digests import of_review
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.events import Source
from learnd_daemon.model.steps import ShownSource
from learnd_daemon.model.text import NOTICE
from learnd_daemon.workspaces.checkout import Checkout
from learnd_proto.framing import inert, inert_json
from learnd_proto.spelling import source_label

PAGE_CHARS = 20_000
_MOST_CURSORS = 64
# The names of the fields, the total, and the words on the cursor or on what is left out.
_FRAME_CHARS = 250
# The names of a change's fields, and a digest: once among the changes, and once in the next step.
_HEADING_CHARS = 230

_JUDGE = (
    "Check each finding, claim by claim, against the changes before it, and read the code where "
    "they do not settle it. A list, order or condition that is now incomplete is false. Leave any "
    "that you are unsure of. Correct a false one: pathrule_record_learning with replaces_id, the "
    "new statement and, as proof, the `sources` below. It keeps its own, of which only the changed "
    "are listed."
)
_JUDGE_AGAIN = "Judge and correct these as before."
_CONFIRM = (
    'Confirm the true ones: pathrule_review_learning {{"action":"confirm","ids":[…],"sources":{}}}.'
)
_MOVED = "Confirming follows a move. The finding's id is then its `successor_id`."
_GONE = (
    "Where a source is gone, look for the code, and correct the finding with all of today's "
    'sources. If its subject is gone too: {"action":"retire","ids":[…],"reason":…}.'
)
_RESOLVE = (
    "For a pair in conflict, read the code. Correct the wrong one, or if both are true: "
    'pathrule_review_learning {"action":"resolve","id":…,"other_id":…,"verdict":"agree|distinct"}. '
    "If unsure, leave both."
)
_CAPACITY = PAGE_CHARS - _FRAME_CHARS - size(NOTICE + _JUDGE + _CONFIRM + _MOVED + _GONE + _RESOLVE)

Item = Piece | Statement


class _Start(NamedTuple):
    """Where a page begins."""

    worklist: Worklist
    position: int = 0
    shown: frozenset[Hashable] = frozenset()
    """The changes, and the ids of the findings, that earlier pages had."""


class _Cursors(dict[str, _Start]):
    """One checkout's, oldest first."""


async def first_page(checkout: Checkout, worklist: Worklist) -> "Page":
    ordered = worklist._replace(findings=in_reading_order(checkout, worklist.findings))
    return await _page(checkout, _Start(ordered))


async def next_page(checkout: Checkout, cursor: str) -> "Page":
    start = checkout.part(_Cursors).get(cursor.strip())
    if start is None:
        raise Refusal(
            Code.INVALID_ARGUMENT,
            "That cursor is not from a recent recheck of this checkout. Start again without it: "
            "what was confirmed will not come back.",
        )
    await checkout.sweep()
    return await _page(checkout, start)


async def _page(checkout: Checkout, start: _Start) -> "Page":
    findings, position, page = start.worklist.findings, start.position, Page(start)
    async for section in sections.of_each(checkout, findings[position:]):
        if findings[position].id not in page.shown and not page.fill(section):
            cursors = checkout.part(_Cursors)
            page.next_cursor = secrets.token_hex(4)
            cursors[page.next_cursor] = _Start(start.worklist, position, frozenset(page.shown))
            if len(cursors) > _MOST_CURSORS:
                del cursors[next(iter(cursors))]
            break
        position += 1
    return page


class Page:
    """Changes and statements, in the order in which they are to be read."""

    def __init__(self, start: _Start) -> None:
        self.total = len(start.worklist.findings)
        self.items: list[Item] = []
        self.statements: list[Statement] = []
        self.shown = set(start.shown)
        self.next_cursor = ""
        self._elsewhere = start.worklist.elsewhere
        self._judging = _JUDGE_AGAIN if start.position else _JUDGE
        self._vouched: dict[tuple[Target, str], list[Source]] = {}
        """By file or search, and its fingerprint: the sources whose changes have all been shown."""
        self._places: set[Target] = set()
        self._used = 0

    def fill(self, section: Section) -> bool:
        """Add as much of the section as belongs on this page. Gives whether that is all of it."""
        new = section.new_pieces(self.shown)
        if self._must_wait([*new, *section.statements]):
            return False
        for _, run in groupby(new, lambda piece: (piece.heading, piece.title)):
            if self._must_wait(definition := list(run)):
                return False
            for piece in definition:
                if self._must_wait([piece]):
                    return False
                self._add([piece])
                self.shown |= piece.changes
        if self._must_wait(section.statements):
            return False
        self._add(section.statements)
        self.statements += section.statements
        self.shown.update(statement.id for statement in section.statements)
        for exhibit in section.exhibits:
            if not exhibit.problem:
                vouched = self._vouched.setdefault((exhibit.target, exhibit.fingerprint), [])
                vouched += (each.source for each in exhibit.sources)
        return True

    def _must_wait(self, items: Sequence[Item]) -> bool:
        """Whether they belong on the next page: it could keep them together, and this cannot."""
        needed = self._cost(items)
        overflows = bool(self.items) and self._used + needed > _CAPACITY
        return overflows and (needed <= _CAPACITY or len(items) == 1)

    def _add(self, items: Sequence[Item]) -> None:
        self.items += items
        self._used += self._cost(items)
        self._places.update(*map(_places, items))

    @property
    def digests(self) -> list[ShownSource]:
        """All that confirming this page's findings takes."""
        return [
            ShownSource(path, search=search, digest=of_review(fingerprint, sources))
            for ((path, search), fingerprint), sources in self._vouched.items()
        ]

    @property
    def next_step(self) -> str:
        """What an agent does with this page."""
        states, said = {each.state for each in self.statements}, list[str]()
        sources = [source for each in self.statements for source in each.sources]
        if "stale" in states:
            said += self._judging, _CONFIRM.format(msgspec.json.encode(self.digests).decode())
        if any(source.moved_to or source.renamed_to for source in sources):
            said.append(_MOVED)
        if any(source.note == "gone" for source in sources):
            said.append(_GONE)
        if "conflict" in states:
            said.append(_RESOLVE)
        if self.items and not said:
            said.append("These changes go on, and their finding comes after them.")
        elif not said:
            said.append("Nothing more is held here." if self.total else "Nothing to recheck here.")
        if self.next_cursor:
            said.append(f'Then go on: {{"action":"recheck","cursor":"{self.next_cursor}"}}.')
        elif self._elsewhere:
            said.append(
                f"Left out: {self._elsewhere:,} about other branches' code. Leave those be."
            )
        return inert(" ".join(said))

    @property
    def text(self) -> str:
        lines, heading = [NOTICE], None
        if count := len(self.statements):
            lines.append(f"{count} of {self.total:,} held findings, for review only.")
        for item in self.items:
            if isinstance(item, Statement):
                lines += sections.as_lines(item)
                heading = None
                continue
            if item.heading != heading:
                (path, search), _, note = heading = item.heading
                lines.append(f"=== {source_label(path, search=search)}  {note}".rstrip())
            lines += filter(None, [item.text])
        framed = inert("\n".join(lines))
        return f"<learnd-recheck>\n{framed}\n</learnd-recheck>\n{self.next_step}"

    def _cost(self, items: Sequence[Item]) -> int:
        """At most: each file or search that is new to the page takes a heading and a digest."""
        new = set[Target]().union(*map(_places, items)) - self._places
        headings = sum(2 * size(path + search) + _HEADING_CHARS for path, search in new)
        return headings + sum(map(_json_size, items))


def _places(item: Item) -> set[Target]:
    if isinstance(item, Piece):
        return {item.heading.target}
    return {Target(source.moved_to or source.path, source.search) for source in item.sources}


def _json_size(item: Item) -> int:
    if isinstance(item, Statement):
        # Each source also lengthens a digest.
        return len(json.dumps(inert_json(msgspec.to_builtins(item)))) + 10 * len(item.sources)
    (path, _), _, note = item.heading
    return size(item.text) + (size(path + note) + _HEADING_CHARS if note else 0)
