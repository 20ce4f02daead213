"""Sessions, remotes and each way in which reaching GitHub can fail."""

import shutil
import time

import pytest

from learnd_daemon.model.errors import Code, Refusal
from tests.reviews.github import HANG, Problem, Reply


@pytest.fixture(autouse=True)
def remark(request):
    if "shop" in request.fixturenames:
        request.getfixturevalue("shop").pull(1).thread("A remark.")


def unavailable(user, **asked):
    with pytest.raises(Refusal) as refused:
        user.search(**asked)
    assert refused.value.code is Code.UNAVAILABLE
    return refused.value.message


def reached(github):
    return {(request.url, request.token) for request in github.requests}


def test_the_callers_token_is_used_and_never_the_daemons(user, shop, github, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "daemons-token")
    monkeypatch.setenv("GITHUB_TOKEN", "daemons-token")
    user.search()
    del user.env["GH_TOKEN"]
    assert "Run `gh auth login" in unavailable(user)
    assert reached(github) == {("api.github.com/graphql", "callers-token")}


def test_a_stored_login(user, shop, github):
    del user.env["GH_TOKEN"]
    user.log_in("github.com", "stored-token")
    assert user.bodies() == [["A remark."]]
    assert reached(github) == {("api.github.com/graphql", "stored-token")}


def test_a_login_to_another_host_only(user, shop):
    del user.env["GH_TOKEN"]
    user.log_in("git.acme.test", "stored-token")
    assert "gh auth login --hostname github.com" in unavailable(user)


def test_settings_that_change_ghs_output_are_not_passed_on(user, shop):
    user.env |= {"GH_FORCE_TTY": "1", "CLICOLOR_FORCE": "1", "GH_DEBUG": "api"}
    assert user.bodies() == [["A remark."]]


@pytest.mark.parametrize(
    "url",
    [
        "git@github.com:acme/shop.git",
        "github.com:acme/shop",
        "ssh://git@ssh.github.com:443/acme/shop.git",
        "https://ann:secret@GitHub.com/Acme/Shop/",
        "short:shop",
    ],
)
def test_remotes(user, shop, url):
    user.git("config", "url.https://github.com/acme/.insteadOf", "short:")
    user.git("remote", "set-url", "origin", url)
    assert user.search().repositories == ["github.com/acme/shop"]


@pytest.mark.skipif(not shutil.which("ssh"), reason="ssh is not installed")
def test_an_ssh_alias(user, shop, tmp_path):
    # ssh finds its configuration through the password database, not HOME.
    (tmp_path / "ssh_config").write_text("Host work\n  HostName github.com\n")
    wrapper = tmp_path / "ssh"
    wrapper.write_text(f'#!/bin/sh\nexec {shutil.which("ssh")} -F {tmp_path}/ssh_config "$@"\n')
    wrapper.chmod(0o755)
    user.env["PATH"] = f"{tmp_path}:{user.env['PATH']}"
    user.git("remote", "set-url", "origin", "git@work:acme/shop.git")
    assert user.bodies() == [["A remark."]]


def test_a_fork_reads_its_parent_but_not_a_contributors_fork(user, shop, github):
    github.repository("ann/shop", parent=shop, owner="User").pull(1).thread("In the fork.")
    github.repository("eve/shop", parent=shop, owner="User").pull(1).thread("By its owner.")
    user.git("remote", "set-url", "origin", "git@github.com:ann/shop.git")
    user.git("remote", "add", "eve", "git@github.com:eve/shop.git")
    assert user.bodies(pulls=("1",)) == [["In the fork."], ["A remark."]]
    assert len(user.check(user.citations(1))) == 2


def test_an_upstream_remote_beside_an_origin_that_is_gone(user, shop):
    user.git("remote", "rename", "origin", "upstream")
    user.git("remote", "add", "origin", "https://github.com/ann/gone")
    assert user.search().repositories == ["github.com/acme/shop"]


def test_an_enterprise_host_with_a_login(user, shop, github):
    user.git("remote", "set-url", "origin", "git@git.acme.test:acme/shop.git")
    user.log_in("git.acme.test", "stored-token")
    assert user.search().discussions[0].link.startswith("https://git.acme.test/acme/shop/pull/1#")
    assert reached(github) == {("git.acme.test/api/graphql", "stored-token")}


def test_an_enterprise_token_goes_only_to_the_host_that_the_user_named(user, shop, github):
    user.git("remote", "set-url", "origin", "https://git.acme.test/acme/shop")
    user.env["GH_ENTERPRISE_TOKEN"] = "enterprise-token"
    assert "gh auth login --hostname git.acme.test" in unavailable(user)
    assert not github.requests
    user.env["GH_HOST"] = "git.acme.test"
    user.search()
    assert reached(github) == {("git.acme.test/api/graphql", "enterprise-token")}


def test_no_gh(user, tmp_path):
    user.env["PATH"] = str(tmp_path)
    assert "not on your PATH. Install it" in unavailable(user)


def test_no_remote(user):
    user.git("remote", "remove", "origin")
    assert "no GitHub remote. Add one" in unavailable(user)


def test_no_network(user, github):
    github.socket.unlink()
    assert "could not reach github.com" in unavailable(user)


def test_a_repository_that_the_login_cannot_see(user):
    user.git("remote", "set-url", "origin", "https://github.com/acme/rate_limit")
    assert "github.com/acme/rate_limit does not exist, or" in unavailable(user)


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (Reply(401, {"message": "Bad credentials"}), "token was rejected"),
        (Reply(403, {"message": "Protected by SAML"}), "HTTP 403: 'Protected by SAML'"),
        (Reply(200, {"errors": [{"message": "Something went wrong"}]}), "Something went wrong"),
        (Reply(200, "<html>Sign in to the network</html>"), "not GraphQL"),
        (Reply(502, "<html>Unicorn</html>"), "HTTP 502"),
    ],
)
def test_errors(user, shop, github, reply, said):
    github.reply("Pulls", reply, reply)
    assert said in unavailable(user)


def test_an_error_inside_an_http_200_skips_only_that_pull_request(user, shop):
    def broken(info):
        raise Problem("INTERNAL", "Could not load the review.")

    shop.pull(2).thread("Half read.").comments[0]["pullRequestReview"] = broken
    page = user.search()
    assert [one.pull for one in page.discussions] == [1]
    assert "#2 is skipped" in page.notes[0]
    assert "Could not load the review" in unavailable(user, pulls=("2",))


def test_a_gateway_error_is_tried_again(user, shop, github):
    github.reply("Pulls", Reply(502, ""))
    assert user.bodies() == [["A remark."]]


def test_a_timeout_ends_gh(user, shop, github):
    github.reply("Repositories", HANG)
    assert "no answer within 2 s" in unavailable(user, seconds=2)
    assert github.hung_up.wait(10)


def test_a_short_rate_limit_is_waited_out(user, shop, github):
    github.reply("Pulls", Reply(403, {"message": "Slow down"}, {"Retry-After": "1"}))
    started = time.monotonic()
    assert user.bodies() == [["A remark."]]
    assert time.monotonic() - started >= 1


@pytest.mark.parametrize("kind", ["RATE_LIMITED", "RATE_LIMIT"])
def test_an_exhausted_limit_inside_an_http_200_stops_further_requests(user, shop, github, kind):
    headers = {"X-Ratelimit-Remaining": "0", "X-Ratelimit-Reset": int(time.time()) + 1200}
    github.reply("Repositories", Reply(200, {"errors": [{"type": kind, "message": ""}]}, headers))
    assert "Wait at least 20 minutes" in unavailable(user)
    assert "rate limit" in unavailable(user)
    assert len(github.requests) == 1


def test_a_failure_part_way_keeps_the_page_and_a_cursor(user, shop, github):
    for number in range(2, 8):
        shop.pull(number).thread("A remark.")
    github.reply("Pulls", None, Reply(500, {"message": "Down"}))
    first, second = user.pages()
    assert "ends early" in first.notes[0]
    assert [one.pull for one in first.discussions + second.discussions] == [7, 6, 5, 4, 3, 2, 1]
