"""Evidence made under other rules or another grammar is judged by today's, from git's text."""

import pytest
from msgspec.structs import replace

from learnd_daemon.model import events
from tests.conftest import FILES
from tests.support import ids

CART = "src/pay/cart.py"
UNRELATED = "def other():\n    pass\n\n\n" + FILES[CART]


@pytest.fixture
def as_older(home, client, repo, own_home, tmp_path):
    """Records a finding on the file as it is, with fingerprints that no rule of today makes."""

    def record():
        own_home.client(repo).record("tax", "Totals have tax.", [f"{CART}::total"], as_is=True)
        event = events.decode(own_home.run(repo, "export").stdout.encode())
        source = replace(
            event.sources[0], symbol_fingerprint="sym0-python:" + "0" * 64, tags="0000"
        )
        (tmp_path / "old").write_bytes(
            events.encode(events.sealed(replace(event, sources=(source,))))
        )
        home.run(repo, "import", tmp_path / "old")
        return event.finding

    return record


def reason(client):
    (held,) = client.status().held
    return held.reason


def test_where_git_has_the_text(home, client, repo, as_older):
    finding = as_older()
    repo.write({CART: UNRELATED})
    assert client.status().counts["current"] == 1
    (given,) = client.context("tax").findings
    assert (given.id, tuple(given.sources[0].lines)) == (finding, (8, 9))
    repo.commit()
    repo.write({CART: UNRELATED.replace("20", "25")})
    assert ids(client.context("tax")) == []
    assert reason(client) == f"TAX, which total rests on, changed in {CART}"
    repo.commit()
    # It is judged in both commits, neither of which has the recorded file.
    home.run(repo, "impact", "--diff", "HEAD~..HEAD", "--check", code=1)
    home.run(repo, "impact", "--diff", "HEAD~2..HEAD~", "--check")


def test_where_git_lacks_the_text(client, repo, as_older):
    recorded = FILES[CART] + "# Never committed.\n"
    repo.write({CART: recorded})
    finding = as_older()
    assert ids(client.context("tax")) == [finding]
    repo.write({CART: UNRELATED})
    assert ids(client.context("tax")) == []
    assert client.inspect(finding).findings[0].state == "stale"
    repo.write({CART: recorded})
    repo.commit()
    repo.write({CART: UNRELATED + "\n"})
    assert ids(client.context("tax")) == [finding]
