"""Reminds an agent to record, once it has read a good deal that no finding covers.

It rides on an ordinary hook. One at the end of a turn would replace a headless run's answer.
"""

import os
import re
from collections.abc import Iterable

from learnd_daemon.conversations.locating import CheckoutEvent, Touch
from learnd_daemon.conversations.memory import Conversation, Effort
from learnd_daemon.conversations.request import Request
from learnd_daemon.evidence import disk
from learnd_daemon.model.states import State
from learnd_daemon.model.text import quoted
from learnd_daemon.survey.kinds import is_code

_FILES, _FILES_BEFORE_A_COMMIT = 5, 3
# Fewer lines of a file than this are a glance.
_LINES = 15
_MOST_FILES = 500
_NAMED = 6
_MOST_COMMAND_CHARS = 20_000
_COMMIT_COMMAND = re.compile(r"(?:^|[;&|(\n]) *(?:git|jj)(?: +-[cC] +\S+| +--\S+)* +commit\b")
_RECORD_COMMAND = re.compile(r"\blearnd (?:-C \S+ )?record\b")


async def note(
    request: Request, conversation: Conversation, events: Iterable[CheckoutEvent]
) -> None:
    command = request.text[:_MOST_COMMAND_CHARS] if request.event == "shell" else ""
    if _RECORD_COMMAND.search(command):
        conversation.effort = Effort(recorded=True)
    elif _COMMIT_COMMAND.search(command):
        conversation.effort.committed = True
    effort = conversation.effort
    for event in events if request.event != "prompt" else ():
        for touch in event.touches:
            path = f"{event.root}/{touch.path}"
            if effort.recorded or path in effort.files or len(effort.files) == _MOST_FILES:
                continue
            if _is_work(event, touch) and await disk.run(event.root, os.path.isfile, path):
                effort.files.append(path)


def is_due(effort: Effort) -> bool:
    """Each reminder that is ignored doubles the reading that the next one takes."""
    if effort.reminded or effort.recorded:
        return False
    # A commit ends a piece of work, so it is worth a second word about the same files.
    if effort.committed and effort.ignored < 2 and len(effort.files) >= _FILES_BEFORE_A_COMMIT:
        return True
    return len(effort.files) - effort.counted >= _FILES << effort.ignored


def given(effort: Effort) -> None:
    effort.reminded, effort.counted = True, len(effort.files)
    effort.ignored += 1


def text(effort: Effort, root: str) -> str:
    named = [quoted(path.removeprefix(root + "/")) for path in effort.files[-_NAMED:]]
    more = f" and {len(effort.files) - _NAMED} more" if len(effort.files) > _NAMED else ""
    return (
        f"learnd has no findings on {', '.join(named)}{more}.\n"
        "Before you finish, save what the next agent would have to work out again with "
        "pathrule_record_learning, if there is any. Then answer as you would have."
    )


def _is_work(event: CheckoutEvent, touch: Touch) -> bool:
    """Whether it was reading that a finding could have saved."""
    if touch.edited or sum(last - first + 1 for first, last in touch.lines) < _LINES:
        return False
    if checkout := event.checkout:
        # Held findings cover it too: those are for a recheck, and not for recording anew.
        for finding in checkout.ledger.by_path.get(touch.path, ()):
            if checkout.index.states[finding.slot] < State.REPLACED:
                return False
    return is_code(touch.path)
