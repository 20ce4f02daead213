"""What a checkout's files held when they were last read, and whether a source matches that."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from learnd_daemon.model.deciding import Deciding
from learnd_daemon.model.events import Source
from learnd_daemon.model.lines import Span
from learnd_daemon.model.symbols import Symbol, Unresolved

OUTSIDE_SPARSE = "is outside the sparse checkout"
"""The problem of a path that git has, and was told to leave off the disk, wholly or in part."""

_TAG_CHARS = 4
_MOST_TAGS = 256


class Reading(NamedTuple):
    """What one cited file, or one searched folder, held when it was last read.

    All but the first two are worked out only for evidence that the whole file differs from.
    """

    fingerprint: str = ""
    problem: str = ""
    """Why there is no evidence at all, to follow the path in a sentence: "is missing"."""
    symbols: Mapping[str, Symbol | Unresolved] = {}
    searches: Mapping[str, str] = {}
    """For each text that a finding searched this path for, the fingerprint of today's matches."""
    followed: Mapping[tuple[str, str], Deciding | None] = {}
    """By symbol and landmarks. None where they cannot be looked for."""
    renewals: Mapping[tuple[str, str], Source | None] = {}
    """By file fingerprint and symbol: evidence made under other rules or another grammar, as
    today's would have made it from the recorded text. None where git does not have that text."""

    def matches(self, source: Source) -> bool:
        if source.search:
            return self.searches.get(source.search) == source.fingerprint
        if source.fingerprint == self.fingerprint:
            return True
        symbol = self.symbol(source)
        return bool(symbol and symbol.fingerprint == self.renewed(source).symbol_fingerprint)

    def lacks(self, source: Source) -> bool:
        """Whether `source` cannot be judged and shown until more is worked out from the text."""
        if source.search:
            return not self.problem and source.search not in self.searches
        if self.fingerprint in ("", source.fingerprint):
            return False
        return (
            bool(source.symbol_fingerprint and source.symbol not in self.symbols)
            or bool(source.landmarks and (source.symbol, source.landmarks) not in self.followed)
            or self.lacks_renewal(source)
        )

    def lacks_renewal(self, source: Source) -> bool:
        key = source.fingerprint, source.symbol
        return key not in self.renewals and self.by_other_rules(source)

    def symbol(self, source: Source) -> Symbol | None:
        """The cited symbol as it is today, if it was parsed and found."""
        found = self.symbols.get(source.symbol) if source.symbol_fingerprint else None
        return found if isinstance(found, Symbol) else None

    def is_symbol_gone(self, source: Source) -> bool:
        found = self.symbols.get(source.symbol)
        return isinstance(found, Unresolved) and found.kind == "unknown"

    def by_other_rules(self, source: Source) -> bool:
        """Whether the file has changed, and its symbol was fingerprinted under another scheme."""
        symbol = self.symbol(source) if source.fingerprint != self.fingerprint else None
        return bool(symbol and scheme(symbol.fingerprint) != scheme(source.symbol_fingerprint))

    def renewed(self, source: Source) -> Source:
        """`source`, with a symbol fingerprint and tags that compare with today's, if it can."""
        renewal = self.renewals.get((source.fingerprint, source.symbol))
        if renewal is None or not source.symbol_fingerprint:
            return source
        return replace(source, symbol_fingerprint=renewal.symbol_fingerprint, tags=renewal.tags)

    def lines(self, source: Source) -> Span | None:
        """Where its deciding lines are today. If it has none, or they are lost, its symbol."""
        if source.fingerprint == self.fingerprint:
            return source.lines
        deciding, symbol = self.followed.get((source.symbol, source.landmarks)), self.symbol(source)
        if deciding and deciding.lines:
            return deciding.lines
        if symbol:
            return symbol.lines
        return None if deciding else source.lines

    def deciding_changed(self, source: Source) -> bool | None:
        """Whether its deciding lines have changed, or None if that cannot be told.

        Those of a search are its matches, and those of a symbol that was given none are all of it.
        """
        if self.matches(source):
            return False
        if self.problem:
            return None if self.problem == OUTSIDE_SPARSE else True
        if source.search or self.is_symbol_gone(source):
            return True
        own_text_changed = self._own_text_changed(source)
        deciding = self.followed.get((source.symbol, source.landmarks))
        # A symbol's own hash sees through a reformat, which that of the lines does not.
        return deciding.changed if deciding and own_text_changed is not False else own_text_changed

    def _own_text_changed(self, source: Source) -> bool | None:
        symbol, source = self.symbol(source), self.renewed(source)
        if symbol is None or self.by_other_rules(source):
            return None
        (first, last), recorded = symbol.lines, tags_of(source)
        own = [part for part in symbol.parts if first <= part.lines[0] and part.lines[1] <= last]
        if any(part.tag not in recorded for part in own):
            return True
        # A class's members are parts of their own, and one that is gone leaves no sign here.
        return None if len(own) > 1 else False


def narrowed(source: Source, symbol: Symbol) -> Source:
    """`source`, narrowed to the evidence of `symbol`."""
    tags = "".join(part.tag for part in symbol.parts[:_MOST_TAGS])
    return replace(source, symbol_fingerprint=symbol.fingerprint, tags=tags)


def tags_of(source: Source) -> set[str]:
    return {source.tags[at : at + _TAG_CHARS] for at in range(0, len(source.tags), _TAG_CHARS)}


def scheme(fingerprint: str) -> str:
    return fingerprint.rpartition(":")[0]
