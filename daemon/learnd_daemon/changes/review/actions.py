"""Which actions on a finding would succeed now, and why the others would not."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from learnd_daemon.changes.review.exhibits import Exhibit
from learnd_daemon.changes.review.reviewer import changed, digest
from learnd_daemon.model import retracting, undoing
from learnd_daemon.model.errors import Refusal
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.states import Judge, State
from learnd_daemon.model.steps import ShownSource
from learnd_daemon.workspaces.checkout import Checkout
from learnd_proto.spelling import source_label

_OUT_OF_USE = {
    State.REPLACED: "A correction has taken its place.",
    State.RETIRED: "It is retired.",
    State.RETRACTED: "It is retracted.",
}
_ELSEWHERE = "It describes another branch's code, so review it there."


class Action(NamedTuple):
    """It is possible unless there is a `why_not`."""

    name: Literal["confirm", "correct", "resolve", "retire", "retract", "undo"]
    why_not: str = ""
    sources: Sequence[ShownSource] = ()


def on(
    checkout: Checkout, finding: Finding, exhibits: Sequence[Exhibit], elsewhere: bool, whole: bool
) -> list[Action]:
    """`whole` says that the reader has all of each file, and not only its changes."""
    judge, workspace = checkout.judge, checkout.workspace
    state = judge.state(finding)
    if why_not := _ELSEWHERE if elsewhere else _OUT_OF_USE.get(state, ""):
        vouching = [Action("confirm", why_not), Action("correct", why_not)]
    elif state is State.STALE:
        vouching = [confirming(finding, exhibits, whole), _correcting(exhibits, whole)]
    else:
        vouching = [Action("confirm", "It matches the code."), _correcting(exhibits, whole)]
    retraction = (checkout.ledger, finding, workspace.names, workspace.actor().at)
    no_retraction = _refusal(lambda: retracting.retract(*retraction)) if finding.live else why_not
    no_retirement = _refusal(lambda: undoing.refuse_retiring(judge, finding))
    return [
        *vouching,
        Action("resolve", "" if state is State.CONFLICT else "It is in no conflict here."),
        Action("retire", _OUT_OF_USE.get(state, no_retirement)),
        Action("retract", no_retraction),
        Action("undo", "" if undoing.latest(judge.ledger, finding) else "Nothing is left to undo."),
    ]


def confirming(finding: Finding, exhibits: Sequence[Exhibit], whole: bool = False) -> Action:
    """For a stale finding of this checkout."""
    if finding.unreadable:
        return Action("confirm", "A newer learnd wrote an event about it, so upgrade first.")
    vouched = []
    for exhibit in exhibits:
        path, search = exhibit.target
        for each in changed(exhibit.sources):
            if each.fate == "gone":
                label = source_label(path, each.symbol)
                return Action("confirm", f"{label} is gone. Correct the finding, or retire it.")
            if not (proof := digest(exhibit, whole)):
                return Action("confirm", f"{source_label(path, search=search)}: {exhibit.problem}")
            vouched.append(ShownSource(path, search=search, digest=proof))
    return Action("confirm", sources=list(dict.fromkeys(vouched)))


def relation(judge: Judge, finding: Finding, rival: Finding) -> str:
    """Why the two are in conflict, in the protocol's words."""
    if rival in judge.refuters(finding):
        return "corrects"
    if finding in judge.refuters(rival):
        return "corrected"
    verdict = judge.ledger.relations.verdict(finding, rival)
    return "contradicts" if verdict == "contradicts" else "may_disagree"


def _correcting(exhibits: Sequence[Exhibit], whole: bool) -> Action:
    sources = [
        ShownSource(each.path, each.symbol, each.lines, each.source.search, proof)
        for exhibit in exhibits
        for each in exhibit.sources
        if each.fate != "gone" and ((proof := digest(exhibit, whole)) or not exhibit.problem)
    ]
    # Where only a symbol is gone, another in its file can be cited.
    is_citable = any(exhibit.fingerprint for exhibit in exhibits)
    return Action("correct", "" if is_citable else "None of its files is left to cite.", sources)


def _refusal(attempt: Callable[[], object]) -> str:
    try:
        attempt()
    except Refusal as refusal:
        return refusal.message
    return ""
