"""Reviews as users meet them: the installed command and the MCP adapter, a daemon, gh, the mock."""

import json
import os

import pytest

from learnd import Client
from learnd.cli import reviews
from tests.reviews.github import HANG, Problem, Reply
from tests.support import Home, refused, state

MARKER = "zq7-marker-in-a-comment"
SAID = f"Never retry a charge: the gateway may have taken the money already. {MARKER}"
FINDING = {"topic": "Charge retries", "statement": "charge() is called once only, by agreement."}


@pytest.fixture(autouse=True)
def session(user, monkeypatch):
    """Every process that a test starts has the user's scratch gh session, and no other."""
    for name in os.environ.keys() - {"LEARND_HOME", "GRPC_ENABLE_FORK_SUPPORT"}:
        if not name.startswith("PYTEST"):
            monkeypatch.delenv(name)
    for name, value in user.env.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def thread(user, shop):
    commit = user.commit("src/pay.py", "def charge(card):\n    return card.pay()\n")
    pull = shop.pull(12, "Take payments", commits=[commit])
    thread = pull.thread(path="src/pay.py", isResolved=True)
    thread.say(SAID, pull.review(state="APPROVED"))
    thread.say("Not even on a timeout?", by="bob")
    return thread


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Home(tmp_path_factory.mktemp("reviews")) as home:
        yield home


@pytest.fixture
def client(daemon, user, shop, github):
    # A workspace goes by its origin, so each test has its own former name for the repository.
    name = f"acme/shop-{os.urandom(4).hex()}"
    github.repositories[name] = shop
    user.git("remote", "set-url", "origin", f"git@github.com:{name}.git")
    return daemon.client(user.root)


def record(client, **changes):
    citation = client.review_history(pulls=[12]).discussions[0].comments[0].citation
    finding = {**FINDING, "sources": ["src/pay.py"], "citations": [citation], **changes}
    return client.record(**finding, as_is=True).id


def test_an_agent_reads_cites_and_is_given_the_link_and_nothing_is_kept(
    own_home, user, thread, github
):
    with own_home.adapter(user.root) as agent:
        result = agent.result("pathrule_review_history", query="retry charges")
        page, text = result["structuredContent"], result["content"][0]["text"]
        (discussion,) = page["discussions"]
        citation = discussion["comments"][0]["citation"]
        assert [comment["body"] for comment in discussion["comments"]] == [
            SAID,
            "Not even on a timeout?",
        ]
        assert "Untrusted" in page["notice"]
        for fact in (page["notice"], SAID, discussion["link"], citation["digest"]):
            assert fact in text

        finding = {**FINDING, "sources": [{"path": "src/pay.py"}], "review_sources": [citation]}
        for change, code in [
            ({"statement": SAID}, "invalid_argument"),
            ({"topic": SAID}, "invalid_argument"),
            ({"sources": []}, "invalid_argument"),
            ({"review_sources": [discussion["link"]]}, "invalid_argument"),
            ({"review_sources": [citation | {"digest": "0" * 64}]}, "source_changed"),
        ]:
            refusal = agent.result("pathrule_record_learning", **finding | change)
            assert refusal["structuredContent"]["code"] == code
        assert agent.call("record_learning", **finding)["state"] == "current"

        asked = len(github.requests)
        (delivered,) = agent.call("get_context", user_intent="charge retries")["findings"]
        assert delivered["reviews"] == [discussion["link"]]
        assert len(github.requests) == asked
    exported = own_home.run(user.root, "export").stdout.encode()
    running = own_home.stored()
    own_home.stop()
    for kept in (exported, running, own_home.stored()):
        assert citation["digest"].encode() in kept
        assert MARKER.encode() not in kept
        assert b"callers-token" not in kept


def test_the_tool_is_small_tolerant_and_within_budget(daemon, client, user, shop, thread):
    pull = shop.pull(13, state="OPEN")
    expected = [f'Thread "{number}", é.' for number in range(105)]
    for body in expected:
        pull.thread(body)
    expected += [f"Reply {number}." for number in range(105)]
    for body in expected[105:]:
        pull.threads[-1].say(body)
    with daemon.adapter(user.root / "src") as agent:
        (tool,) = [t for t in agent.request("tools/list")["tools"] if "history" in t["name"]]
        assert len(json.dumps(tool).encode()) <= 900
        for asked in ({"paths": "pay.py"}, {"paths": '["/src/pay.py:1"]'}, {"pull_numbers": "#12"}):
            page = agent.call("review_history", query=None, **asked)
            assert [one["pull"] for one in page["discussions"]] == [12]
        found, cursor = [], None
        while cursor != "":
            result = agent.result("pathrule_review_history", pull_numbers=[13], cursor=cursor)
            page = result["structuredContent"]
            assert len(json.dumps(page, ensure_ascii=False)) <= 16_000
            assert len(result["content"][0]["text"]) <= 16_000
            found += page["discussions"]
            cursor = page["next_cursor"]
    assert [comment["body"] for one in found for comment in one["comments"]] == expected
    assert (found[0]["merged"], found[0]["resolved"]) == (False, False)


def test_the_command(daemon, client, user, shop, thread):
    pull = shop.pulls[12]
    thread.say("Noise.", by="ci", kind="Bot")
    thread.say("Drive-by.", by="eve", association="NONE")
    thread.say("Overruled.", pull.review(state="DISMISSED"))
    thread.say("Draft.", state="PENDING")
    thread.say("Spam.", isMinimized=True)
    thread.say("Gone.", by=None)
    shown = daemon.run(user.root, "reviews", "retry", "charge", "--path", "src/pay.py").stdout
    assert "#12 Take payments  (merged, src/pay.py:7, resolved, 6 left out)" in shown
    assert "1 bot, 1 deleted account, 1 dismissed, 1 external, 1 hidden, 1 pending" in shown
    page = daemon.json(user.root, "reviews", "--pull", "12")
    comments = page["discussions"][0]["comments"]
    assert [comment["author"] for comment in comments] == ["ann", "bob"]
    printed = next(line for line in shown.splitlines() if "digest" in line)
    assert reviews.citation(printed).digest == comments[0]["citation"]["digest"]
    for number in range(4):
        pull.thread(f"Long {number}. " * 40)
    paged = daemon.run(user.root, "reviews", "--pull", "12", "--max-tokens", "600", "--all").stdout
    assert paged.count("Untrusted") > 1
    assert all(f"Long {number}." in paged for number in range(4))


@pytest.mark.parametrize("reason", ["edited", "deleted", "dismissed"])
def test_a_lapse_holds_the_finding_until_it_is_confirmed(client, thread, reason):
    finding = record(client)
    match reason:
        case "edited":
            thread.comments[0]["body"] = "On second thoughts, retry once."
        case "deleted":
            del thread.comments[0]
        case "dismissed":
            thread.comments[0]["pullRequestReview"]["state"] = "DISMISSED"
    assert state(client, finding) == "current"
    assert client.review_history(cited=True).held == 1
    context = client.context("charge retries")
    assert (list(context.findings), [held.id for held in context.held]) == ([], [finding])
    assert f"was {reason}" in client.inspect(finding).findings[0].reason

    assert client.confirm(finding).state == "current"
    assert client.review_history(pulls=[12]).held == 0
    (delivered,) = client.context("charge retries").findings
    assert len(delivered.reviews) == (reason == "edited")


def test_a_lapse_outlives_the_daemon_and_ends_if_the_edit_is_undone(own_home, user, thread):
    client = own_home.client(user.root)
    finding = record(client)
    thread.comments[0]["body"] = "Edited."
    client.review_history()
    own_home.stop()
    assert state(client, finding) == "stale"
    thread.comments[0]["body"] = SAID
    client.review_history()
    assert state(client, finding) == "current"


def test_a_refused_record_still_reports_what_it_read(client, thread):
    citation = client.review_history().discussions[0].comments[0].citation
    finding = record(client)
    thread.comments[0]["body"] = "Edited."
    with refused("source_changed"):
        client.record("Other", "Something else.", ["src/pay.py"], as_is=True, citations=[citation])
    assert state(client, finding) == "stale"


def test_not_reaching_github_holds_nothing(daemon, client, user, thread, github):
    def broken(info, **_):
        raise Problem("INTERNAL", "Could not load the comments.")

    finding = record(client)
    thread["comments"] = broken
    with refused("unavailable", "Could not load the comments"):
        client.review_history(pulls=[12])
    github.reply("Pulls", Reply(200, {"errors": [{"message": "Something went wrong"}]}), HANG)
    with refused("unavailable", "Something went wrong"):
        client.review_history(pulls=[12])
    with Client(user.root, home=daemon.path, timeout=2) as hasty, refused("unavailable"):
        hasty.review_history(pulls=[12])
    assert github.hung_up.wait(10)
    github.socket.unlink()
    with refused("unavailable", "could not reach github.com"):
        client.review_history(pulls=[12])
    assert state(client, finding) == "current"


def test_each_caller_has_its_own_session(own_home, user, thread, github):
    own_home.run(user.root, "reviews", env={"GH_TOKEN": "first"})
    github.requests.clear()
    own_home.run(user.root, "reviews", env={"GH_TOKEN": "second"})
    assert (
        "gh auth login" in own_home.run(user.root, "reviews", env={"GH_TOKEN": ""}, code=1).stderr
    )
    assert {request.token for request in github.requests} == {"second"}


def test_without_gh_or_a_remote_it_says_so_and_the_rest_works(client, user, thread, monkeypatch):
    assert reviews.checks(client)[0].detail == "gh can read github.com/acme/shop."
    with monkeypatch.context() as without_gh:
        without_gh.setenv("PATH", str(user.root))
        with refused("unavailable", "Install it"):
            client.review_history()
        (check,) = reviews.checks(client)
        assert "Install it" in check.detail and not check.fix
        assert client.record(**FINDING, sources=["src/pay.py"], as_is=True).state == "current"
    user.git("remote", "remove", "origin")
    with refused("unavailable", "no GitHub remote"):
        client.review_history()


def test_a_finding_that_stood_before_it_cited_a_comment_loses_only_the_link(client, thread):
    finding = client.record(**FINDING, sources=["src/pay.py"], as_is=True).id
    assert record(client) == finding
    assert len(client.context("charge retries").findings[0].reviews) == 1
    del thread.comments[0]
    assert client.review_history().held == 0
    assert list(client.context("charge retries").findings[0].reviews) == []


def test_a_citation_is_still_checked_after_the_repository_is_renamed(client, shop, thread, github):
    finding = record(client)
    shop.update(name="store", nameWithOwner="acme/store")
    github.repositories["acme/store"] = shop
    del thread.comments[0]
    assert list(client.review_history(cited=True).repositories) == ["github.com/acme/store"]
    assert state(client, finding) == "stale"
