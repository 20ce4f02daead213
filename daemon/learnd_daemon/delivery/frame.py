"""Words findings for an agent's prompt, inside a frame that marks them as information.

Some clients show the model this text and others the same entries as JSON, so an entry is priced at
the larger of the two. Nothing in a finding can close the frame: every line is made inert here.
"""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from typing import Any

import msgspec

from learnd_daemon.delivery.entries import Entry, Full, Held, Topic
from learnd_daemon.model.steps import ShownSource
from learnd_daemon.model.text import NOTICE
from learnd_proto.framing import inert
from learnd_proto.spelling import source_label

_OPEN, _CLOSE = "<learnd-findings>", "</learnd-findings>"

UNCHANGED = (
    "An earlier agent read the cited lines and concluded the following. learnd has just checked "
    "that they are unchanged, so build on it without rereading them: read only what you will "
    "change, or what these leave open."
)
"""Goes before findings in full."""
MORE = "More. Before you read code, open those you need in one pathrule_get_context call, by ids:"
"""Goes before topics."""

# What an answer takes with nothing in it.
_EMPTY = f'{{"notice": "{NOTICE}", "findings": [], "held": [], "omitted": 9999999, "more": []}}'


class Selection:
    """An answer as it is put together: its entries, within a budget of characters."""

    def __init__(self, budget: int) -> None:
        self.findings: list[Full] = []
        self.more: list[Topic] = []
        self.held: list[Held] = []
        self.notes: list[str] = []
        """Sentences for the reader, such as that an id which was asked for has been replaced."""
        self.omitted = 0
        """How many clear matches are neither given nor named."""
        self.best = 0.0
        """The score of the best current finding, from which the floors are measured."""
        self._room = budget - len(_EMPTY)

    def add(self, entry: Entry | str) -> bool:
        """Gives whether it fitted. A string is a note."""
        tiers: dict[type, tuple[list[Any], str]] = {
            Full: (self.findings, UNCHANGED),
            Topic: (self.more, MORE),
            Held: (self.held, ""),
            str: (self.notes, ""),
        }
        entries, heading = tiers[type(entry)]
        size = _size(entry) + (0 if entries else len(heading) + 1)
        if fits := size <= self._room:
            self._room -= size
            entries.append(entry)
        return fits

    def notice(self) -> str:
        """For the JSON form, which has no other place for the frame's sentences."""
        return " ".join([NOTICE, *([UNCHANGED] if self.findings else ()), *self.notes])

    def lines(self) -> list[str]:
        lines = list(map(inert, self.notes))
        if self.findings:
            lines += [UNCHANGED, *_full_lines(self.findings)]
        lines += map(_held_line, self.held)
        if self.more:
            lines += [MORE, *map(_topic_line, self.more)]
        return lines

    def text(self, said: Container[str] = ()) -> str:
        """Less the frame's standing lines that were `said` already."""
        left_out = [f"{self.omitted:,} more did not fit."] if self.omitted else []
        return text([*self.lines(), *left_out] or ["None."], said)


def label(id_: str) -> str:
    """Every tool takes any unique prefix of an id."""
    return f"[{id_[:8]}]"


def _full_lines(findings: Sequence[Full]) -> Iterator[str]:
    """A path is written whole once, and then by its name, if no other path has that name."""
    names = {c.path: c.path.rpartition("/")[2] for entry in findings for c in entry.sources}
    every_name = list(names.values())
    spellings: dict[str, str] = {}
    for entry in findings:
        line = f"- {label(entry.id)} {entry.topic}: {entry.statement}"
        line += f"\n  Sources: {_sources(entry.sources, spellings)}"
        yield inert(f"{line}\n  Reviews: {' '.join(entry.reviews)}" if entry.reviews else line)
        for path in {cited.path for cited in entry.sources}:
            if "/" in path and every_name.count(names[path]) == 1:
                spellings[path] = f"…/{names[path]}"


def _topic_line(entry: Topic) -> str:
    return inert(f"- {label(entry.id)} {entry.topic}{' (given earlier)' if entry.given else ''}")


def _held_line(entry: Held) -> str:
    why = f"in conflict with {label(entry.partner_id)}" if entry.partner_id else entry.reason
    line = f"- {label(entry.id)} is held, {why}: {_sources(entry.sources, {})}"
    return inert(f'{line} (for "{entry.cue}")' if entry.cue else line)


def text(lines: Iterable[str], said: Container[str] = ()) -> str:
    """The frame around lines that are inert already, less the standing lines that were `said`."""
    return "\n".join([_OPEN, *(line for line in (NOTICE, *lines) if line not in said), _CLOSE])


def _size(entry: Entry | str) -> int:
    """The characters that `entry` adds to an answer as JSON, which is the larger form."""
    compact = inert(msgspec.json.encode(entry).decode())
    # Most encoders put a space after each colon and comma.
    return len(compact) + compact.count('":') + compact.count(",") + 2


def _sources(sources: Sequence[ShownSource], spellings: Mapping[str, str]) -> str:
    """Each file once: `a.py:1-9,40-52, b.py::Class.method, src searched for "text"`."""
    spans: dict[str, list[str]] = {}
    for cited in sources:
        path = spellings.get(cited.path, cited.path)
        if cited.lines and not cited.search:
            first, last = cited.lines
            spans.setdefault(path, []).append(f"{first}-{last}" if last > first else str(first))
        else:
            spans.setdefault(source_label(path, cited.symbol, search=cited.search), [])
    return ", ".join(f"{at}:{','.join(span)}" if span else at for at, span in spans.items())
