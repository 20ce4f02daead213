"""One page of a recheck: what is on it, how full it is, and its wording for an agent.

Some clients show an agent the page as JSON and others as text. The JSON is always the longer, so
that is what is measured. The field names are those of the protocol.
"""

import json
from collections.abc import Iterator, Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from learnd_daemon.changes.review.pieces import PAGE_CHARS, Change, size
from learnd_daemon.model.text import NOTICE
from learnd_proto.framing import inert, inert_json

WAIT = "Wait for a later page."
CITE_ANEW = "If it is still true, record it with replaces_id and today's sources"
_MOST_NAMED = 30
# The names of the fields, the total, and the words on the cursor or on what is left out.
_FRAME_CHARS = 200
_CONFIRM = (
    "Check every claim against the changes, and read the code where they do not settle it. Confirm "
    'all that are still wholly true in one call: pathrule_review_learning {"action":"confirm",'
    '"ids":[…],"sources":[{"path":…,"digest":…}]}, with the digests of this page and any before; '
    "that also follows moves. Correct a false one with pathrule_record_learning and replaces_id. "
    "Leave any that you are unsure of."
)
_SEARCH = "A search's digest goes with its `search`."
_RESOLVE = (
    "For a pair in conflict, read the code. Correct the wrong one, or if both are true: "
    'pathrule_review_learning {"action":"resolve","id":…,"other_id":…,"verdict":"agree|distinct"}. '
    "If unsure, leave both."
)


class Cited(Struct, omit_defaults=True):
    """A source, and where it seems to have gone."""

    path: str
    symbol: str = ""
    lines: tuple[int, int] | None = None
    search: str = ""
    moved_to: str = ""
    renamed_to: str = ""


class Held(Struct, omit_defaults=True):
    """A finding whose statement is shown so that it can be judged."""

    id: str
    topic: str
    statement: str
    state: str
    review_only: bool
    sources: list[Cited]
    reason: str = ""
    partner_ids: tuple[str, ...] = ()
    next_step: str = ""


class Page:
    """Takes findings and pieces of changes for as long as there is room."""

    def __init__(self, total: int, elsewhere: int, waiting: int) -> None:
        """`waiting` is how many findings of earlier pages this one may complete."""
        self.total = total
        self.elsewhere = elsewhere
        """How many stale findings were left out as another branch's."""
        self.findings: list[Held] = []
        self.changes: list[Change] = []
        self.completed: list[str] = []
        """The findings of earlier pages whose last change is on this one."""
        self.next_cursor = ""
        self.room = PAGE_CHARS - _FRAME_CHARS - size(f"{NOTICE} {_CONFIRM} {_SEARCH} {_RESOLVE}")
        self.room -= len(_completed(["0" * 16] * waiting)) if waiting else 0

    @property
    def is_empty(self) -> bool:
        return not (self.findings or self.changes)

    def cost(self, item: Held | Change) -> int:
        """Of a finding, or of a change that has one piece."""
        if isinstance(item, Change) and self._continues(item):
            return size(item.text) + len(item.digest) + len(', "digest": ""')
        return cost_alone(item)

    def add(self, item: Held | Change) -> None:
        self.room -= self.cost(item)
        if isinstance(item, Held):
            self.findings.append(item)
        elif self._continues(item):
            self.changes[-1] = replace(item, pieces=[*self.changes[-1].pieces, *item.pieces])
        else:
            self.changes.append(item)

    @property
    def next_step(self) -> str:
        """What an agent does with this page."""
        states, said = {finding.state for finding in self.findings}, []
        if "stale" in states or self.changes:
            said.append(_CONFIRM)
        if any(change.search for change in self.changes):
            said.append(_SEARCH)
        if "conflict" in states:
            said.append(_RESOLVE)
        if self.completed:
            said.append(_completed(self.completed))
        if not said:
            said.append("Nothing more is held here." if self.total else "Nothing to recheck here.")
        if self.next_cursor:
            said.append(_next_page(self.next_cursor))
        elif self.elsewhere:
            said.append(f"Left out: {self.elsewhere:,} about other branches' code. Leave those be.")
        return " ".join(said)

    @property
    def text(self) -> str:
        lines = [NOTICE]
        if self.findings:
            lines.append(f"{len(self.findings)} of {self.total:,} held findings, for review only:")
        for finding in self.findings:
            lines += _finding_lines(finding)
        for change in self.changes:
            lines += _change_lines(change)
        framed = inert("\n".join(lines))
        return f"<learnd-recheck>\n{framed}\n</learnd-recheck>\n{self.next_step}"

    def _continues(self, piece: Change) -> bool:
        last = self.changes[-1] if self.changes else None
        same = last and (last.path, last.search, last.kind, last.note, last.digest)
        return same == (piece.path, piece.search, piece.kind, piece.note, "")


def cost_alone(item: Held | Change) -> int:
    """With the comma after it, and with room to tell a finding to wait."""
    if isinstance(item, Held):
        fields = msgspec.to_builtins(replace(item, next_step=WAIT))
    else:
        fields = {name: getattr(item, name) for name in ("path", "search", "note", "digest")}
        fields = {name: value for name, value in fields.items() if value} | {item.kind: item.text}
    return len(json.dumps(inert_json(fields))) + 2


def _completed(ids: Sequence[str]) -> str:
    more = f", and {len(ids) - _MOST_NAMED:,} more" * (len(ids) > _MOST_NAMED)
    named = " ".join(ids[:_MOST_NAMED])
    return f"All changes are now shown for these of earlier pages: {named}{more}."


def _next_page(cursor: str) -> str:
    return f'Then go on: {{"action":"recheck","cursor":"{cursor}"}}.'


def _finding_lines(finding: Held) -> Iterator[str]:
    yield f"- [{finding.id}] {finding.topic}: {finding.statement}"
    yield f"  Sources: {', '.join(map(_source, finding.sources))}"
    if finding.partner_ids:
        yield f"  In conflict with {', '.join(finding.partner_ids)}."
    elif finding.reason:
        yield f"  Held: {finding.reason}."
    if finding.next_step:
        yield f"  {finding.next_step}"


def _source(source: Cited) -> str:
    if source.search:
        return f"{source.path} searched for {json.dumps(source.search, ensure_ascii=False)}"
    lines = ":{}-{}".format(*source.lines) if source.lines else ""
    today = "::".join(filter(None, (source.moved_to, source.renamed_to)))
    return (
        f"{source.path}{source.symbol and '::'}{source.symbol}{lines}{today and f' (now {today})'}"
    )


def _change_lines(change: Change) -> Iterator[str]:
    yield f"=== {_source(Cited(change.path, search=change.search))}  {change.note}".rstrip()
    yield change.text
    if change.digest:
        yield f"=== digest {change.digest}"
