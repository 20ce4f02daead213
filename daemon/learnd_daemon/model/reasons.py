"""Says, in a sentence, why a finding is not current."""

from typing import NamedTuple

from learnd_daemon.model.events import Source, shown
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.readings import Reading
from learnd_daemon.model.states import Judge, State
from learnd_daemon.model.symbols import Part, Symbol
from learnd_daemon.model.text import clean, quoted

_NAMED = 3
_SHORT_CHARS = 88


class _Cause(NamedTuple):
    """One reason why a finding is stale."""

    full: str
    brief: str = ""
    """For a line that has no room for it in full."""


def short(judge: Judge, finding: Finding, state: State) -> str:
    """One short line: the first cause, and how many more there are."""
    if state is not State.STALE:
        return reason(judge, finding, state)
    first, *rest = _causes(judge, finding) or [_Cause("")]
    more = f" (+{len(rest)} more)" if rest else ""
    room = _SHORT_CHARS - len(more)
    return (
        _ending(first.full if len(first.full) <= room else first.brief or first.full, room) + more
    )


def elsewhere(place: str) -> str:
    """For a finding about another branch's code. `place` is that branch or checkout, if known."""
    if not place:
        return "describes work that is not here yet"
    return f"describes code in {_ending(place, 50)}, not here"


def reason(judge: Judge, finding: Finding, state: State) -> str:
    """Every cause."""
    if state is State.STALE:
        return "; ".join(cause.full for cause in _causes(judge, finding))
    if state is State.CONFLICT:
        partners = judge.partners(finding)
        verdicts = {judge.ledger.relations.verdict(finding, partner) for partner in partners}
        if partners[0] in judge.refuters(finding):
            return f"its statement was corrected on this code by {partners[0].id[:8]}"
        verb = "contradicts" if verdicts == {"contradicts"} else "may disagree with"
        return f"{verb} {_some([partner.id[:8] for partner in partners])}"
    if state is State.RETIRED:
        latest = finding.retirements[0]
        return f"retired by {shown(latest.author)}: {latest.reason}"
    if state is State.REPLACED:
        return f"replaced by {successor(judge, finding).id[:8]}"
    return "retracted, and its text erased" if state is State.RETRACTED else ""


def successor(judge: Judge, finding: Finding) -> Finding:
    """What took a replaced finding's place: one that matches here, if any does."""
    direct = judge.ledger.relations.successors[finding]
    return judge.successor(finding) or min(direct, key=lambda heir: heir.id)


def changed_parts(source: Source, symbol: Symbol) -> list[Part]:
    """The parts of a symbol, as it is today, that its evidence did not have."""
    recorded = {source.tags[start : start + 4] for start in range(0, len(source.tags), 4)}
    return [part for part in symbol.parts if part.tag not in recorded]


def _causes(judge: Judge, finding: Finding) -> list[_Cause]:
    evidence, lapses = judge.evidence(finding), judge.ledger.lapses
    causes = [_cause(source, judge.reading(source.path)) for source in judge.changed(evidence)]
    causes += (
        _Cause(f"{c.link} was {lapses[c].reason}") for c in evidence.citations if c in lapses
    )
    if finding in judge.ledger.relations.successors:
        causes.append(_Cause(f"it was since corrected by {successor(judge, finding).id[:8]}"))
    if judge.retracted_corrections(finding):
        causes.append(_Cause("it was found wrong on this code, by a correction since retracted"))
    if finding.unreadable:
        causes.append(_Cause("a newer learnd wrote an event about it, so upgrade"))
    return list(dict.fromkeys(causes))


def _cause(source: Source, reading: Reading) -> _Cause:
    path, name, changed = source.path, source.symbol, f"{source.path} changed"
    if source.search in reading.searches:
        return _Cause(f"the lines with {quoted(source.search, 40)} changed in {path}", changed)
    if reading.problem or source.search:
        return _Cause(f"{path} {reading.problem or 'cannot be searched'}")
    if _scheme(source.fingerprint) != _scheme(reading.fingerprint):
        return _Cause(f"{path} was fingerprinted by another version of learnd")
    symbol = reading.symbols.get(name) if source.symbol_fingerprint else None
    if symbol is None:
        return _Cause(changed)
    if not isinstance(symbol, Symbol):
        if symbol.kind == "unknown":
            return _Cause(f"{changed}, and {name} is gone", f"{name} is gone from {path}")
        return _Cause(f"{changed}, and {name} cannot be checked: {clean(symbol.detail)}", changed)
    if _scheme(source.symbol_fingerprint) != _scheme(symbol.fingerprint):
        return _Cause(f"{changed}, and {name} was fingerprinted with another grammar", changed)
    parts = changed_parts(source, symbol)
    if parts and parts[0] is symbol.parts[0]:
        return _Cause(f"{name} changed in {path}", changed)
    used = list(dict.fromkeys(clean(part.name) for part in parts)) or ["something"]
    full = f"{_some(used)}, which {name} rests on, changed in {path}"
    return _Cause(full, f"{used[0]} changed in {path}")


def _scheme(fingerprint: str) -> str:
    return fingerprint.rpartition(":")[0]


def _some(items: list[str]) -> str:
    return ", ".join(items[:_NAMED]) + " and others" * (len(items) > _NAMED)


def _ending(text: str, room: int) -> str:
    """The end of a path, and of a sentence that begins with one, is what tells."""
    return text if len(text) <= room else "…" + text[1 - room :]


def held_paths(judge: Judge, finding: Finding) -> list[str]:
    """The files that changed, or else all that it cites."""
    changed = judge.changed(judge.evidence(finding))
    return list(dict.fromkeys(source.path for source in changed)) or list(finding.paths)
