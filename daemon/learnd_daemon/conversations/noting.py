"""Learns from an event itself. That is true whether or not its answer reaches the agent."""

from collections.abc import Iterable

from learnd_daemon.conversations.memory import Conversation
from learnd_daemon.conversations.request import Request
from learnd_daemon.conversations.visits import Visit
from learnd_daemon.conversations.witness import Witness


async def note(
    witness: Witness, request: Request, conversation: Conversation, visits: Iterable[Visit]
) -> None:
    for visit in visits:
        for touch in visit.touches:
            if not touch.unseen:
                await witness.note(conversation.in_checkout(visit.root), visit.root, touch, request)
