"""One page of a recheck: what is on it, how full it is, and its wording for an agent.

Some clients show an agent the page as JSON and others as text. The JSON is always the longer, so
that is what is measured.
"""

import json
from collections.abc import Iterator, Sequence

import msgspec

from learnd_daemon.changes.recheck.sections import Cited, Statement
from learnd_daemon.changes.review import reviewer
from learnd_daemon.changes.review.exhibits import Exhibit, Target
from learnd_daemon.changes.review.pieces import Piece, size
from learnd_daemon.model.steps import Vouched
from learnd_daemon.model.text import NOTICE
from learnd_proto.framing import inert, inert_json
from learnd_proto.spelling import source_label

PAGE_CHARS = 20_000
_ID_DIGITS = 8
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


class Page:
    """Changes and statements, in the order in which they are to be read."""

    def __init__(self, total: int, elsewhere: int, is_explained: bool) -> None:
        """`is_explained` says that an earlier page told how to judge."""
        self.total = total
        self.items: list[Item] = []
        self.next_cursor = ""
        self._elsewhere = elsewhere
        self._judging = _JUDGE_AGAIN if is_explained else _JUDGE
        self._exhibits: dict[tuple[Target, str], Exhibit] = {}
        self._places: set[Target] = set()
        self._used = 0

    @property
    def statements(self) -> list[Statement]:
        return [item for item in self.items if isinstance(item, Statement)]

    def must_wait(self, items: Sequence[Item]) -> bool:
        """Whether they belong on the next page: it could keep them together, and this cannot."""
        needed = self._cost(items)
        overflows = bool(self.items) and self._used + needed > _CAPACITY
        return overflows and (needed <= _CAPACITY or len(items) == 1)

    def add(self, item: Item) -> None:
        self.items.append(item)
        self._used += self._cost([item])
        self._places |= _places(item)

    def vouch_for(self, exhibit: Exhibit) -> None:
        """Give a digest for its sources, whose changes have now all been shown."""
        if not exhibit.problem:
            key = exhibit.target, exhibit.fingerprint
            earlier = self._exhibits[key].sources if key in self._exhibits else ()
            self._exhibits[key] = exhibit._replace(sources=[*earlier, *exhibit.sources])

    @property
    def digests(self) -> list[Vouched]:
        """All that confirming this page's findings takes."""
        return [
            Vouched(exhibit.target.path, reviewer.digest(exhibit), exhibit.target.search)
            for exhibit in self._exhibits.values()
        ]

    @property
    def next_step(self) -> str:
        """What an agent does with this page."""
        states, said = {each.state for each in self.statements}, list[str]()
        sources = [source for each in self.statements for source in each.sources]
        if "stale" in states:
            digests = [each.fields() for each in self.digests]
            said += self._judging, _CONFIRM.format(msgspec.json.encode(digests).decode())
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
                lines += _statement_lines(item)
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


def text_size(item: Item) -> int:
    """About how much of a page's text it takes."""
    if isinstance(item, Statement):
        return sum(len(line) + 1 for line in _statement_lines(item))
    return len(item.text) + len(item.heading.target.path)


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


def _statement_lines(shown: Statement) -> Iterator[str]:
    yield f"\n[{shown.id[:_ID_DIGITS]}] {shown.topic}: {shown.statement}"
    if shown.cues:
        yield f"Cues: {'; '.join(shown.cues)}"
    by_note: dict[str, list[str]] = {}
    for source in shown.sources:
        by_note.setdefault(source.note or "unchanged", []).append(_source(source))
    yield from (f"{note.capitalize()}: {', '.join(labels)}" for note, labels in by_note.items())
    if shown.partner_ids:
        yield f"In conflict with {', '.join(id_[:_ID_DIGITS] for id_ in shown.partner_ids)}."
    elif shown.reason:
        yield f"Held: {shown.reason}."


def _source(source: Cited) -> str:
    label = source_label(source.path, source.symbol, source.lines or (), source.search)
    today = source_label(source.moved_to or source.path, source.renamed_to or source.symbol)
    return f"{label} (now {today})" if source.moved_to or source.renamed_to else label
