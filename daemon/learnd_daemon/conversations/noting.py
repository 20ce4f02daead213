"""Learns from an event itself. That is true whether or not its answer reaches the agent."""

import json
import re
import unicodedata
from collections.abc import Iterable

from learnd_daemon.conversations import reminder, touched
from learnd_daemon.conversations.memory import CheckoutMemory, Conversation, Pending
from learnd_daemon.conversations.request import Request
from learnd_daemon.conversations.touched import Touch
from learnd_daemon.conversations.visits import Visit
from learnd_daemon.conversations.witness import Witness
from learnd_daemon.delivery.choosing import Tiers, choose
from learnd_daemon.model import events, limits, paths
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.states import State
from learnd_daemon.workspaces.checkout import Checkout

_FOR_A_PROMPT = Tiers(full=3, topics=3, held=0)
_ID = re.compile(r"\b[0-9a-f]{16}\b")
_RECORDED = re.compile(r"kind\W{1,8}(?:recorded|corrected)\b")
_RECORD_COMMAND = re.compile(r"\blearnd (?:-C \S+ )?record\b")


async def note(
    witness: Witness, request: Request, conversation: Conversation, visits: Iterable[Visit]
) -> None:
    match request.event:
        case "start":
            conversation.start()
        case "compact":
            conversation.compact(request.text)
        case "prompt":
            conversation.prompt()
        case "shell" if _RECORD_COMMAND.search(request.text):
            conversation.record()
        case "shell" if touched.commits(request.text):
            conversation.effort.committed = True
        case "result" if _RECORDED.search(request.text):
            conversation.record()
    for visit in visits:
        dealings = conversation.in_checkout(visit.root)
        for touch in visit.touches:
            if not touch.unseen and (
                seen := await witness.note(dealings, visit.root, touch, request)
            ):
                reminder.count(conversation.effort, visit, touch, seen)
            if visit.checkout:
                _note_touch(visit.checkout, dealings, touch)
        if visit.checkout and visit.is_here and request.event == "prompt":
            await _note_prompt(visit.checkout, conversation, request.text)
        elif visit.checkout and request.event == "result":
            await _note_result(visit.checkout, conversation, request.text)


async def states_of(checkout: Checkout, findings: Iterable[Finding]) -> dict[Finding, State]:
    """Through the gate."""
    findings = list(findings)
    return await checkout.gated(lambda gate: {each: gate.state(each) for each in findings})


def _note_touch(checkout: Checkout, dealings: CheckoutMemory, touch: Touch) -> None:
    cited = {touch.path, *(unicodedata.normalize(form, touch.path) for form in ("NFC", "NFD"))}
    # An edit can also change what a search of any folder above the file finds.
    above = [f or events.ROOT for f in paths.ancestors(touch.path)] if touch.edited else []
    for path in checkout.ledger.by_path.keys() & {*cited, *above}:
        lines = touch.lines if path in cited else ()
        if earlier := dealings.pending.get(path):
            lines = None if lines is None or earlier.lines is None else earlier.lines + lines
        dealings.pending[path] = Pending(lines, touch.edited or bool(earlier and earlier.edited))


async def _note_prompt(checkout: Checkout, conversation: Conversation, prompt: str) -> None:
    """Keeps the ids of what is relevant, since the prompt itself is never kept."""
    intent, ranking = prompt[: limits.INTENT_CHARS].strip(), checkout.workspace.ranking
    dealings = conversation.in_checkout(checkout.entry.root)
    # "Go on" says nothing of the task, so the last prompt that did still counts.
    dealings.bearing = [finding.id for finding in ranking.bearing_on(intent)] or dealings.bearing
    if intent:
        ranked, budget = ranking.rank(intent, (), "/", strict=True), limits.budget(0)
        chosen = await checkout.gated(
            lambda gate: choose(checkout, gate, ranked, budget, conversation.given, _FOR_A_PROMPT)
        )
        dealings.due = [entry.id for entry in chosen.findings]
        dealings.due_topics = [entry.id for entry in chosen.more] if chosen.findings else []


async def _note_result(checkout: Checkout, conversation: Conversation, text: str) -> None:
    """What the agent has asked for or written itself is no news to it."""
    by_id, root = checkout.ledger.by_id, checkout.entry.root
    dealings = conversation.in_checkout(root)
    mentioned = [by_id[id_] for id_ in set(_ID.findall(text)) if id_ in by_id]
    bare = text.replace("\\", "")
    for finding, state in (await states_of(checkout, mentioned)).items():
        if state is State.CURRENT and _is_in(finding.claim.statement, bare):
            conversation.give(root, finding)
        elif state is State.CURRENT and _is_in(finding.claim.topic, bare):
            conversation.named.add(finding.id)
        elif state.held and _is_in(finding.claim.statement, bare):  # It is rechecking it.
            dealings.offered.add(finding.id)
        if finding.id in dealings.states:
            dealings.states[finding.id] = state


def _is_in(words: str, bare: str) -> bool:
    """`bare` is JSON without its backslashes, of which JSON within JSON has more.

    The frame may have respelled a `<`.
    """
    spelled = json.dumps(max(words.split("<"), key=len))[1:-1]
    return spelled.replace("\\", "") in bare
