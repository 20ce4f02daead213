"""What the real agent clients show their model of a tool's result."""

import pytest

from learnd_daemon.model.text import NOTICE
from tests.clients.agents import Claude, Codex, Copilot, Gemini, OpenCode
from tests.clients.model import text_of
from tests.conversations.conversation import CART, LOCKOUT, LOGIN, TAX

pytestmark = pytest.mark.clients


@pytest.mark.parametrize("agent", [Claude, Codex, Copilot, Gemini, OpenCode], indirect=True)
def test_the_model_is_shown_the_short_text_and_the_frame_once(agent, own_home, repo):
    client = own_home.client(repo)
    client.record("Tax rounding", TAX, [CART], as_is=True)
    lockout = client.record("Account lockout", LOCKOUT, [f"{LOGIN}:4-5"], as_is=True).id
    # `max_tokens` is among the arguments that the tool takes without listing them.
    opening = agent.tool("pathrule_get_context", ids=[lockout[:8]], max_tokens=900)
    shown = text_of(agent.converse("How does tax round in cart totals?", opening)[-1])
    assert shown.count(TAX) == shown.count(LOCKOUT) == shown.count(NOTICE) == 1
    assert f"- [{lockout[:8]}] Account lockout" in shown and lockout not in shown
