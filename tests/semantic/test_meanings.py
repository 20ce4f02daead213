import json

import pytest

from tests.delivery.test_delivering import named
from tests.support import Home, ids, wait_for

MODEL = "Xenova/all-MiniLM-L6-v2"


def shop(client):
    texts = {
        "src/auth/login.py": ("account lockout", "Three failed logins lock the user out."),
        "src/pay/refund.py": ("refund fees", "The processing fee is never returned."),
    }
    return [client.record(*text, [path], as_is=True).id for path, text in texts.items()]


@pytest.mark.model
def test_meaning_finds_what_words_miss(client, repo, tmp_path):
    intent = "customer wants all their money back"
    shop(client)
    assert named(client.context(intent)) == []
    with Home(tmp_path / "home", f"semantic_model = {json.dumps(MODEL)}") as home:
        client = home.client(repo)
        wait_for(lambda: client.status().semantic != "loading", 240)
        if client.status().semantic == "missing":
            pytest.skip(f"the model cannot be had: {client.status().problems[0]}")
        lockout, fees = shop(client)
        assert named(client.context(intent))[0] == fees
        assert fees not in named(client.context(intent, scope="/src/auth"))
        assert ids(client.context("ATTEMPTS lockout"))[0] == lockout
        assert ids(client.context("upgrade the kubernetes ingress")) == []
        assert named(client.context("thunderstorm forecast")) == []
        client.confirm(lockout, cues=["bad weather", "rain and lightning are expected"])
        assert named(client.context("thunderstorm forecast")) == [lockout]
        repo.write({"src/pay/refund.py": ""})
        assert fees not in named(client.context(intent))


def test_words_answer_while_the_model_is_missing(repo, tmp_path):
    with Home(tmp_path / "home", f'semantic_model = "{tmp_path}/nothing"') as home:
        client = home.client(repo)
        _, fees = shop(client)
        assert ids(client.context("refund")) == [fees]
        wait_for(lambda: client.status().semantic == "missing")
        assert "semantic_model" in client.status().problems[0]
        assert ids(client.context("refund")) == [fees]
