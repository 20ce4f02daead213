import pytest

from tests.conversations.conversation import CART, LOCKOUT, LOGIN, TAX, Conversation


@pytest.fixture
def agent(home, repo):
    home.client().hello()  # A hook that has to start the daemon goes unanswered.
    return Conversation(home, repo.root)


@pytest.fixture
def tax(client):
    """The id of a finding on CART. There is one on LOGIN too."""
    client.record("Account lockout", LOCKOUT, [LOGIN], as_is=True)
    return client.record("Tax rounding", TAX, [CART], as_is=True).id


@pytest.fixture
def adapter(home, repo):
    with home.adapter(repo) as started:
        yield started
