"""Many agents at once get right answers, and one that is stuck holds up no other."""

import itertools
import os
import random
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import psutil

from learnd.launch.daemon import CHANNEL_OPTIONS
from learnd_proto.home import HOOK_SOCKET, grpc_target, socket_path
from learnd_proto.v1 import learnd_pb2 as pb
from learnd_proto.v1.learnd_pb2_grpc import LearndStub
from tests.bench import corpus
from tests.conversations.conversation import Conversation
from tests.robustness.harness import CART, LOCKOUT, LOGIN, TAX, assert_no_failures, daemon
from tests.support import Repo, ids, refused, wait_for

BRANCHES = ("main", "other")
MODULES = [f"pkg{number}/module.py" for number in range(12)]


def test_sixteen_agents_during_branch_switches(own_home, repo):
    client, true_on = own_home.client(repo), {}
    for branch in BRANCHES:
        repo.git("checkout", "-q", "-B", branch)
        # Half of the folders exist on one branch only, so that git deletes and recreates them.
        for path in MODULES[6:] if branch == "other" else ():
            repo.git("rm", "-q", path)
        present = MODULES if branch == "main" else MODULES[:6]
        repo.write(dict.fromkeys(present, f"def mode():\n    return {branch!r}\n"))
        repo.commit()
        for number, path in enumerate(present):
            source = path + "::mode" * (number % 2)
            id_ = client.record(f"{branch} {path}", f"mode is {branch}", [source], as_is=True).id
            true_on[id_] = branch, path

    # Odd while git is at work. A call that begins and ends in one even phase has one right answer.
    phase, judged, done, numbers = 0, [], threading.Event(), itertools.count()

    def agent(seed):
        chance, own, written = random.Random(seed), own_home.client(repo), []
        while not done.is_set():
            path, before = chance.choice(MODULES), phase
            given = set(ids(own.context(paths=[path])))
            cited = {id_ for id_ in true_on if true_on[id_][1] == path}
            assert given <= cited and len(given) <= 1
            if before == phase and before % 2 == 0:
                branch = BRANCHES[(before // 2 + 1) % 2]
                assert given == {id_ for id_ in cited if true_on[id_][0] == branch}
                judged.append(before)
            if chance.random() < 0.15:
                statement = chance.randbytes(6).hex(" ")
                written.append(own.record(f"t{next(numbers)}", statement, [LOGIN], as_is=True).id)
            elif chance.random() < 0.1:
                assert own.status().healthy
        return written

    with ThreadPoolExecutor(16) as pool:
        agents = [pool.submit(agent, seed) for seed in range(16)]
        try:
            for branch in BRANCHES * 6:
                wait_for(lambda: judged.count(phase) >= 32 or any(a.done() for a in agents))  # noqa: B023
                phase += 1
                repo.git("checkout", "-q", branch)
                phase += 1
        finally:
            done.set()
        written = {id_ for each in agents for id_ in each.result()}
    assert written and written <= set(ids(client.inspect(page_size=1_000)))
    assert_no_failures(own_home)


def test_a_reader_that_stalls_holds_up_no_one(home, client, repo):
    count = 2_000
    findings = [
        corpus.Generated(f"t{n}", f"s{n}", [(f"f{n % 100}", None)], "") for n in range(count)
    ]
    repo.write({f"f{n}": "one\n" for n in range(100)})
    client.import_events(corpus.lines(repo, findings))
    tax = client.record(*TAX, as_is=True).id
    # Without this, gRPC would widen the window and take everything in on the reader's behalf.
    narrow = (*CHANNEL_OPTIONS, ("grpc.http2.bdp_probe", 0))
    with (
        grpc.insecure_channel(grpc_target(str(home.path)), narrow) as channel,
        socket.socket(socket.AF_UNIX) as hook,
    ):
        stalled = LearndStub(channel).WatchStates(pb.WatchStatesRequest(cwd=str(repo.root)))
        next(stalled)
        hook.connect(socket_path(str(home.path), HOOK_SOCKET))
        hook.sendall(b'{"event": "re')
        flips = 11
        for flip in range(flips):
            repo.write({f"f{n}": "one\n" if flip % 2 else "two\n" for n in range(100)})
            assert client.status().counts["stale"] == (0 if flip % 2 else count)
            assert ids(client.context("cart tax")) == [tax]
        assert TAX[1] in Conversation(home, repo.root).prompt(" ".join(TAX[:2]))

        # When it reads again, it gets the present, and not all that it missed.
        repo.write({CART: "changed\n"})
        client.status()
        latest, received = {}, 0
        while tax not in latest:
            changes = next(stalled).changes
            latest |= {change.id: change.state for change in changes}
            received += len(changes)
        assert set(latest.values()) == {"stale"} and len(latest) == count + 1
        assert received < count * flips / 2
        stalled.cancel()


def test_a_hung_git_holds_up_no_one_and_is_ended(own_home, repo, tmp_path):
    hung = Repo.create(tmp_path / "hung", {CART: "pass\n"})
    os.mkfifo(tmp_path / "never")
    hung.git("config", "include.path", str(tmp_path / "never"))
    client = own_home.client(repo)
    impatient = "import learnd_daemon.evidence.git as git; git.DEADLINE = 4"
    with daemon(own_home, impatient) as process, ThreadPoolExecutor(8) as pool:
        client.record(*TAX, as_is=True)

        def stuck():
            with refused("unavailable", "git rev-parse gave no answer"):
                own_home.client(hung).context("cart tax")

        def gits():
            return psutil.Process(process.pid).children()

        callers = [pool.submit(stuck) for _ in range(8)]
        wait_for(gits)
        lockout = client.record(*LOCKOUT, as_is=True).id
        assert ids(client.context("lockout")) == [lockout]
        assert not any(caller.done() for caller in callers)
        for caller in callers:
            caller.result()
        wait_for(lambda: not gits())
