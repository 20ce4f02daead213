"""Three daemons work while connections drop, replies get lost, and either side is killed.

The seed fixes what is done, and the machine's timing where each fault falls. LEARND_CHAOS_SEEDS=N
runs more seeds.
"""

import contextlib
import os
import random

import pytest

from learnd import Refusal
from tests.support import wait_for

STEPS = 150
PATHS = ["src/pay/cart.py", "src/pay/refund.py", "src/auth/login.py", "README.md"]


class Run:
    def __init__(self, seed, hubs, people):
        self.chance = random.Random(seed)
        self.hubs = hubs
        self.people = people
        self.made = {}
        """By finding: who recorded it."""
        self.acknowledged = set()
        self.retracted = set()

    def work(self, person, step):
        chance = self.chance
        action = chance.choices(
            ["record", "confirm", "correct", "resolve", "retract"], [5, 2, 2, 2, 2]
        )
        one, other = (chance.choice(list(self.made) or ["none"]) for _ in range(2))
        # Some statements are made twice, so that retractions race with other people's records.
        said, path = f"Statement {chance.randrange(step + 20)}", chance.choice(PATHS)
        try:
            match action:
                case ["record"]:
                    self.made.setdefault(person.record(said, path), person)
                case ["correct"]:
                    self.made.setdefault(person.record(said, path, replaces_id=one), person)
                case ["confirm"]:
                    person.client.confirm(one, as_is=True)
                case ["resolve"]:
                    person.client.resolve(one, other, chance.choice(["agree", "contradict"]))
                case ["retract"]:
                    person = self.made.get(one, person)
                    self.retracted.add(person.client.retract(one).id)
        except Refusal as refusal:
            assert refusal.code in ("not_found", "retracted", "not_author", "invalid_argument")
        self.acknowledged.update(event.id for event in person.events())

    def trouble(self, person):
        network = person.network
        match self.chance.choices(["drop", "down", "lose", "mend", "none"], [2, 1, 2, 6, 9]):
            case ["drop"]:
                network.drop_connections()
            case ["down"]:
                network.go_down()
            case ["lose"]:
                network.loses_replies = True
            case ["mend"]:
                network.come_up()
                with contextlib.suppress(Refusal):
                    person.sync()

    def play(self):
        kills = self.chance.sample(range(STEPS), 5)
        for step in range(STEPS):
            person, hub = self.chance.choice(self.people), self.chance.choice(self.hubs)
            self.work(person, step)
            if step in kills[:3]:
                person.kill()
            elif step in kills:
                hub.kill()
                self.work(person, step)
                hub.start()
            self.trouble(person)


@pytest.mark.parametrize("seed", range(int(os.environ.get("LEARND_CHAOS_SEEDS", 1))))
def test_all_converge_and_nothing_acknowledged_is_lost(own_hubs, people, peer, seed):
    team = people(own_hubs, "alice", "bob", "carol")
    run = Run(seed, own_hubs, team)
    run.play()
    for person in team:
        person.reconnect()
    on_hub = sorted(e.event.decode() for e in peer(own_hubs[0], team[0].token).entries())
    for person in team:
        wait_for(lambda p=person: sorted(p.lines()) == on_hub)
        assert run.acknowledged <= {event.id for event in person.events()}
        assert {person.state(id_) for id_ in run.retracted} == {"retracted"}
        sync = person.sync().sync
        assert (sync.waiting, sync.set_aside) == (0, [])
        assert b"sync_failed" not in (person.home.path / "daemon.log").read_bytes()
    assert len(run.acknowledged) > STEPS / 3
    first, *others = ({id_: person.state(id_) for id_ in run.made} for person in team)
    assert others == [first, first]
