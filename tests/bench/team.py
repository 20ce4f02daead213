"""Team sync: a finding's way to a teammate, a new member's first pull, and many open streams.

python -m tests.bench.team [--postgres] [--events N] [--streams N]
"""

import argparse
import asyncio
import contextlib
import time

import grpc
import psutil

from learnd_daemon.model import events
from learnd_daemon.team import protocol
from learnd_proto.v1 import hub_pb2
from learnd_proto.v1.hub_pb2_grpc import HubStub
from tests.bench import corpus, timing
from tests.support import Home, Repo
from tests.team import hubs

ROUNDS = 100
FILES = {f"src/m{number}.py": f"VALUE = {number}\n" for number in range(ROUNDS)}


def arrival(folder, servers, label):
    """From the start of one daemon's `record` until the other's `watch` says that it is current."""
    with Home(folder / "a") as one, Home(folder / "b") as other:
        alice = one.client(Repo.create(folder / "alice", FILES))
        bob = other.client(Repo.create(folder / "bob", FILES))
        tokens = servers[0].database.invite("arrival", "alice", "bob")
        alice.join_team(servers[0].address, tokens[0])
        bob.join_team(servers[-1].address, tokens[1])
        with contextlib.closing(bob.watch()) as changes:
            next(changes)

            def share(number):
                said = f"m{number} sets the value to {number}"
                id_ = alice.record(f"m{number}", said, [f"src/m{number}.py"], as_is=True).id
                while not any(c.id == id_ and c.state == "current" for c in next(changes).changes):
                    pass

            times = timing.in_turns(ROUNDS, share=share)["share"]
    timing.report(f"{label}: record to current at a teammate, p50", timing.p50(times), "ms", "100")
    timing.report(f"{label}: record to current at a teammate, p99", timing.p99(times), "ms")


def first_pull(folder, servers, label, count):
    """`learnd team join`, from its start until it returns with every event stored and indexed."""
    repo = corpus.repository(folder / "stdlib")
    author, newcomer = servers[0].database.invite("pull", "alice", "bob")
    lines = [line.encode() for line in corpus.lines(repo, corpus.generate(count), "alice")]
    peer, start = hubs.Peer(servers[0].address, author), time.perf_counter()
    for first in range(0, count, protocol.BATCH_EVENTS):
        assert not peer.push(*lines[first : first + protocol.BATCH_EVENTS])
    timing.report(f"{label}: push in batches", count / (time.perf_counter() - start), "/s")
    peer.channel.close()
    with Home(folder / "c") as home:
        daemon = psutil.Process(home.client().hello().pid)
        start = time.perf_counter()
        done = home.run(repo, "team", "join", servers[-1].address, input=newcomer)
        seconds, cpu = time.perf_counter() - start, sum(daemon.cpu_times()[:2])
        assert f"Pulled {count:,} of {count:,}" in done.stdout, done.stdout
        timing.report(f"{label}: a new member pulls {count:,} events", seconds, "s", "20")
        timing.report(f"{label}: its daemon's CPU time", cpu, "s")
        timing.report(f"{label}: lines of progress shown", done.stderr.count("Pulled"))


async def fan_out(hub, label, count):
    """Each stream has a member and a connection of its own. Timed until the last has the event."""
    tokens = await asyncio.to_thread(hub.database.invite, "streams", *map(str, range(count)))
    own = [("grpc.use_local_subchannel_pool", 1)]
    channels = [grpc.aio.insecure_channel(hub.address, own) for _ in tokens]
    metadata = [(("authorization", f"Bearer {token}"),) for token in tokens]
    streams = [
        HubStub(channel).Pull(hub_pb2.PullRequest(event_version=events.VERSION), metadata=each)
        for channel, each in zip(channels, metadata, strict=True)
    ]

    async def receive(stream):
        while not (await stream.read()).entries:
            pass

    await asyncio.gather(*(stream.read() for stream in streams))
    process, times = psutil.Process(hub.process.pid), []
    before = sum(process.cpu_times()[:2])
    for number in range(ROUNDS):
        request = hub_pb2.PushRequest(entries=[hubs.entry(hubs.record("0", f"Claim {number}"))])
        start = time.perf_counter()
        pushed = HubStub(channels[0]).Push(request, metadata=metadata[0])
        await asyncio.gather(pushed, *map(receive, streams))
        times.append((time.perf_counter() - start) * 1000)
    cpu = (sum(process.cpu_times()[:2]) - before) * 1000 / ROUNDS
    timing.report(f"{label}: push to the last of {count:,} streams, p50", timing.p50(times), "ms")
    timing.report(f"{label}: push to the last of {count:,} streams, p99", timing.p99(times), "ms")
    timing.report(f"{label}: the hub's CPU time for each such push", cpu, "ms")
    timing.report(f"{label}: the hub's memory", process.memory_info().rss / 1e6, "MB")
    await asyncio.gather(*(channel.close() for channel in channels))


def main(argv=()):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true", help="two hubs over one PostgreSQL")
    parser.add_argument("--events", type=int, default=100_000)
    parser.add_argument("--streams", type=int, default=200)
    args = parser.parse_args(argv)
    with timing.scratch() as (folder, _), contextlib.ExitStack() as stack:
        if args.postgres:
            database = hubs.PostgresDatabase(stack.enter_context(hubs.Cluster()), folder / "hub")
        else:
            database = hubs.SqliteDatabase(folder / "hub")
        label = "PostgreSQL" if args.postgres else "SQLite"
        servers = [
            stack.enter_context(hubs.Hub(database, "--rate", 1_000_000))
            for _ in range(1 + args.postgres)
        ]
        arrival(folder, servers, label)
        asyncio.run(fan_out(servers[0], label, args.streams))
        first_pull(folder, servers, label, args.events)


if __name__ == "__main__":
    main(None)
