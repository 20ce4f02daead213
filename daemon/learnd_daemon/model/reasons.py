"""Says, in a sentence, why a finding is not current."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from learnd_daemon.model.events import ROOT, Source, shown
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.readings import OUTSIDE_SPARSE, Reading, scheme, tags_of
from learnd_daemon.model.states import Judge, State
from learnd_daemon.model.symbols import Part, Symbol, Unresolved
from learnd_daemon.model.text import clean, quoted

Namer: TypeAlias = Callable[[Finding], str]
"""Names another finding in a reason."""

_NAMED = 3
_SHORT_CHARS = 88
_OPENINGS = {True: "deciding lines changed: ", False: "deciding lines unchanged: ", None: ""}


class _Cause(NamedTuple):
    """One reason why a finding is stale."""

    full: str
    brief: str = ""
    """For a line that has no room for it in full."""
    only_imports: bool = False


def _short_id(finding: Finding) -> str:
    return finding.id[:8]


def short(judge: Judge, finding: Finding, state: State, name: Namer = _short_id) -> str:
    """One short line: the first cause, and how many more there are."""
    if state is not State.STALE:
        return reason(judge, finding, state, name)
    first, *rest = _causes(judge, finding, name) or [_Cause("")]
    more = f" (+{len(rest)} more)" if rest else ""
    room = _SHORT_CHARS - len(more)
    cause = first.full if len(first.full) <= room else first.brief or first.full
    return _opening(judge, finding) + _ending(cause, room) + more


def elsewhere(place: str) -> str:
    """For a finding about another branch's code. `place` is that branch or checkout, if known."""
    if not place:
        return "describes work that is not here yet"
    return f"describes code in {_ending(place, 50)}, not here"


def reason(judge: Judge, finding: Finding, state: State, name: Namer = _short_id) -> str:
    """Every cause."""
    if state is State.STALE:
        causes = (cause.full for cause in _causes(judge, finding, name))
        return _opening(judge, finding) + "; ".join(causes)
    if state is State.CONFLICT:
        partners = judge.partners(finding)
        verdicts = {judge.ledger.relations.verdict(finding, partner) for partner in partners}
        if partners[0] in judge.refuters(finding):
            return f"its statement was corrected on this code by {name(partners[0])}"
        verb = "contradicts" if verdicts == {"contradicts"} else "may disagree with"
        return f"{verb} {_some(list(map(name, partners)))}"
    if state is State.RETIRED:
        latest = finding.retirements[0]
        return f"retired by {shown(latest.author)}: {latest.reason}"
    if state is State.REPLACED:
        return f"replaced by {name(successor(judge, finding))}"
    return "retracted, and its text erased" if state is State.RETRACTED else ""


def successor(judge: Judge, finding: Finding) -> Finding:
    """What took a replaced finding's place: one that matches here, if any does."""
    direct = judge.ledger.relations.successors[finding]
    return judge.successor(finding) or min(direct, key=lambda heir: heir.id)


def deciding_changed(judge: Judge, finding: Finding) -> bool | None:
    """Whether any of its deciding lines have changed here, or None if that cannot be told."""
    sources = judge.evidence(finding).sources
    answers = {judge.reading(source.path).deciding_changed(source) for source in sources}
    if True in answers:
        return True
    return None if None in answers else False


def is_outside_sparse(judge: Judge, finding: Finding) -> bool:
    """Whether it cites what a sparse checkout leaves out, so that it cannot be checked here."""
    return any(judge.reading(path).problem == OUTSIDE_SPARSE for path in finding.paths)


def changed_parts(source: Source, symbol: Symbol) -> list[Part]:
    """The parts of a symbol, as it is today, that its evidence did not have.

    Give `source` as `Reading.renewed` does.
    """
    recorded = tags_of(source)
    return [part for part in symbol.parts if part.tag not in recorded]


def _opening(judge: Judge, finding: Finding) -> str:
    """Nothing if the recorder pointed at no lines, or if no code is why it is held."""
    evidence = judge.evidence(finding)
    if judge.changed(evidence) and any(source.landmarks for source in evidence.sources):
        return _OPENINGS[deciding_changed(judge, finding)]
    return ""


def _causes(judge: Judge, finding: Finding, name: Namer) -> list[_Cause]:
    """Those most likely to have made it false come first."""
    evidence, lapses = judge.evidence(finding), judge.ledger.lapses
    ranked = []
    for source in judge.changed(evidence):
        reading = judge.reading(source.path)
        cause = _cause(reading.renewed(source), reading)
        ranked.append(((not reading.deciding_changed(source), cause.only_imports), cause))
    causes = [cause for _, cause in sorted(ranked, key=lambda pair: pair[0])]
    causes += (
        _Cause(f"{c.link} was {lapses[c].reason}") for c in evidence.citations if c in lapses
    )
    if finding in judge.ledger.relations.successors:
        causes.append(_Cause(f"it was since corrected by {name(successor(judge, finding))}"))
    if judge.retracted_corrections(finding):
        causes.append(_Cause("it was found wrong on this code, by a correction since retracted"))
    if finding.unreadable:
        causes.append(_Cause("a newer learnd wrote an event about it, so upgrade"))
    return list(dict.fromkeys(causes))


def _cause(source: Source, reading: Reading) -> _Cause:
    path = "the checkout" if source.path == ROOT else source.path
    name, changed = source.symbol, f"{path} changed"
    if source.search in reading.searches:
        return _Cause(f"the lines with {quoted(source.search, 40)} changed in {path}", changed)
    if source.search and reading.problem == OUTSIDE_SPARSE:
        return _Cause(f"its search of {path} goes outside the sparse checkout")
    if reading.problem or source.search:
        return _Cause(f"{path} {reading.problem or 'cannot be searched'}")
    if scheme(source.fingerprint) != scheme(reading.fingerprint):
        return _Cause(f"{path} was fingerprinted by another version of learnd")
    symbol = reading.symbols.get(name) if source.symbol_fingerprint else None
    if symbol is None:
        return _Cause(changed)
    if reading.is_symbol_gone(source):
        return _Cause(f"{changed}, and {name} is gone", f"{name} is gone from {path}")
    if isinstance(symbol, Unresolved):
        return _Cause(f"{changed}, and {name} cannot be checked: {clean(symbol.detail)}", changed)
    if reading.by_other_rules(source):
        why = "another version of learnd recorded it, on text that git lacks"
        return _Cause(f"{changed}, and {name} cannot be checked: {why}", changed)
    parts = changed_parts(source, symbol)
    if (parts and parts[0] is symbol.parts[0]) or (not parts and reading.deciding_changed(source)):
        return _Cause(f"{name} changed in {path}", changed)
    if not parts:
        return _Cause(f"something, which {name} rests on, changed in {path}", changed)
    first = min(parts, key=lambda part: (part.is_import, part.is_caller))
    alike = sorted((p for p in parts if p.is_caller == first.is_caller), key=lambda p: p.is_import)
    named = list(dict.fromkeys(clean(part.name) for part in alike))
    how = f"calling or overriding {name}" if first.is_caller else f"which {name} rests on"
    full = f"{_some(named)}, {how}, changed in {path}"
    return _Cause(full, f"{named[0]} changed in {path}", first.is_import)


def _some(items: list[str]) -> str:
    named = ", ".join(items[:_NAMED])
    return f"{named} and others" if len(items) > _NAMED else named


def _ending(text: str, room: int) -> str:
    """The end of a path, and of a sentence that begins with one, is what tells."""
    return text if len(text) <= room else "…" + text[1 - room :]


def held_paths(judge: Judge, finding: Finding) -> list[str]:
    """The files that changed, or else all that it cites."""
    changed = judge.changed(judge.evidence(finding))
    return list(dict.fromkeys(source.path for source in changed)) or list(finding.paths)
