"""Checking citations at record time, and noticing later that one has lapsed."""

import hashlib

import pytest
from msgspec.structs import replace

from learnd_daemon.model.citations import Lapse
from learnd_daemon.model.errors import Code, Refusal
from tests.reviews.github import Reply

SAID = "We never retry a **charge**, because the gateway may have taken the money already."


def digest(text):
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"


def refusal(user, *args):
    with pytest.raises(Refusal) as refused:
        user.check(*args)
    assert "gateway" not in refused.value.message
    return refused.value


def test_every_kind_of_comment_can_be_cited(user, shop):
    pull = shop.pull(1)
    pull.thread(SAID)
    pull.review("A summary.")
    pull.say("A remark.")
    citations = user.citations(1)
    assert citations[0].digest == digest(SAID)
    assert user.check([*citations, citations[0]]) == tuple(citations)
    assert len(citations) == 3


def test_citations_that_do_not_check_out(user, shop, github):
    shop.pull(1).thread(SAID)
    github.repository("other/shop").pulls = shop.pulls
    (good,) = user.citations(1)
    for changed, code in [
        ({"digest": digest("other")}, Code.SOURCE_CHANGED),
        ({"comment": "discussion_r1"}, Code.SOURCE_MISSING),
        ({"pull": 2}, Code.NOT_FOUND),
        ({"repository": "github.com/other/shop"}, Code.INVALID_ARGUMENT),
        ({"repository": "git.acme.test/acme/shop"}, Code.INVALID_ARGUMENT),
    ]:
        assert refusal(user, [good, replace(good, **changed)]).code is code


def test_a_renamed_repository_keeps_its_citations(user, shop, github):
    thread = shop.pull(1).thread(SAID)
    (old,) = user.citations(1)
    shop.update(name="store", nameWithOwner="acme/store")
    github.repositories["acme/store"] = shop
    assert user.check([old]) == (replace(old, repository="github.com/acme/store"),)
    thread.comments.clear()
    assert user.read([old])[1] == {old: Lapse("deleted")}


@pytest.mark.parametrize(
    ("said", "statement"),
    [
        (SAID, SAID),
        (SAID, "Ann: WE NEVER RETRY A CHARGE — because\nthe gateway is slow."),
        ("Always store money as cents.", "Rule: always store `money` as cents, says the team."),
        ("Use UTC", "use utc."),
        (
            "支付请求绝对不能重试因为网关可能已经扣款了",
            "注意支付请求绝对不能重试因为网关可能已经扣",
        ),
    ],
)
def test_a_paste_is_refused(user, shop, said, statement):
    shop.pull(1).thread(said)
    assert "in your own words" in refusal(user, user.citations(1), statement).message


def test_a_paste_from_a_reply_is_refused_too(user, shop):
    shop.pull(1).thread("Why not?", SAID)
    assert "in your own words" in refusal(user, user.citations(1)[:1], SAID).message


def test_sharing_a_phrase_or_a_long_name_is_not_pasting(user, shop):
    name = "src/payments/gateway/retry_policy.py::RetryPolicy.should_retry_after_timeout"
    shop.pull(1).thread(SAID, "Use UTC", f"See {name}")
    statement = f"Code must never retry a charge ({name}); its timestamps use UTC."
    assert len(user.check(user.citations(1), statement)) == 3


def test_line_ends_and_control_characters_give_one_digest_with_every_gh(user, shop):
    shop.pull(1).thread("a\r\nb\x0b\x85\x1b")
    assert user.citations(1)[0].digest == digest("a\nb^K^E^[")


def test_a_later_read_shows_what_happened(user, shop):
    pull = shop.pull(1)
    review = pull.review("A summary.", "APPROVED")
    thread = pull.thread("Same.", "To edit.", "To delete.", "To hide.")
    thread.say("To dismiss.", review)
    shop.pull(2).thread("Not read again.")
    same, edited, deleted, hidden, dismissed, summary = cited = user.citations(1)
    cited += user.citations(2)
    thread.comments[1]["body"] = "Edited."
    thread.comments[3]["isMinimized"] = True
    del thread.comments[2]
    review["state"] = "DISMISSED"
    _, observed = user.read(cited, pulls=("1",))
    assert observed == {
        same: None,
        edited: Lapse("edited", digest("Edited.")),
        deleted: Lapse("deleted"),
        hidden: None,
        dismissed: Lapse("dismissed"),
        summary: Lapse("dismissed"),
    }
    assert user.read(cited, cited=True)[1].keys() == set(cited)


@pytest.mark.parametrize("failure", ["a later page", "a null comment", "a missing pull request"])
def test_a_partial_read_proves_nothing(user, shop, github, failure):
    thread = shop.pull(1).thread(*(f"Comment {number}." for number in range(25)))
    shop.pull(2).thread("Other.")
    cited = [user.citations(1)[-1], *user.citations(2)]
    if failure == "a later page":
        error = {"type": "NOT_FOUND", "path": ["n0"], "message": "Could not resolve to a node."}
        github.reply("Pages", Reply(200, {"data": {"n0": None}, "errors": [error]}))
    elif failure == "a null comment":
        thread.comments[-1] = None
    else:
        del shop.pulls[1]
    assert user.read(cited, cited=True)[1] == {cited[1]: None}
