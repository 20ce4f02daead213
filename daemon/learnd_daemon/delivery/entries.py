"""What an agent is told of one finding: all of it, its topic alone, or that it is held.

The field names are those of the protocol and of the JSON that MCP clients show.
"""

from msgspec import Struct

from learnd_daemon.model import events
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.states import Judge, State
from learnd_daemon.model.steps import ShownSource, Step

_MOST_HELD_SOURCES = 3


class Full(Struct, gc=False, omit_defaults=True):
    """A finding with its statement."""

    id: str
    topic: str
    statement: str
    category: str
    author: str
    sources: list[ShownSource]
    reviews: tuple[str, ...] = ()
    agreeing_ids: tuple[str, ...] = ()


class Topic(Struct, gc=False, omit_defaults=True):
    """A current finding that is only named."""

    id: str
    topic: str
    given: bool = False
    """Whether the conversation has its statement already."""


class Held(Struct, gc=False, omit_defaults=True):
    """A held finding: enough to judge whether to inspect it, and never its topic or statement."""

    id: str
    reason: str
    sources: list[ShownSource]
    cue: str = ""
    partner_id: str = ""
    next_step: str = ""


Entry = Full | Topic | Held


def full(judge: Judge, finding: Finding, agreeing_ids: tuple[str, ...] = ()) -> Full:
    """`finding` must be live."""
    claim, evidence = finding.claim, judge.evidence(finding)
    return Full(
        finding.id,
        claim.topic,
        claim.statement,
        claim.category,
        events.shown(finding.author),
        [ShownSource(s.path, s.symbol, judge.lines(s), s.search) for s in evidence.sources],
        tuple([citation.link for citation in evidence.citations]),
        agreeing_ids,
    )


def held(judge: Judge, finding: Finding, state: State) -> Held:
    """Names the sources that changed, or all of them if none did."""
    evidence = judge.evidence(finding)
    sources = judge.changed(evidence) or evidence.sources
    cited = list(dict.fromkeys(ShownSource(s.path, s.symbol, search=s.search) for s in sources))
    entry = Held(finding.id, state.word, cited[:_MOST_HELD_SOURCES], _cue(finding))
    if state is State.CONFLICT:
        entry.partner_id = judge.partners(finding)[0].id
        entry.next_step = Step("resolve", finding.id, entry.partner_id).tool_call()
    return entry


def _cue(finding: Finding) -> str:
    """The first cue that does not give away the topic or the statement."""
    withheld = finding.claim.topic.casefold(), finding.claim.statement.casefold().rstrip(".")
    safe = (cue for cue in finding.cues if not any(text in cue.casefold() for text in withheld))
    return next(safe, "")
