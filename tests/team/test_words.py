"""Random lives of three people, who import from each other and join a team, judged by the words
that they are delivered. Workspaces, outboxes and the hub's log are real; only the network is not.

Each statement has one author, who alone records it afresh. Others come by it through moves, imports
and sharing. Statements come in pairs that agree, and a correction always leads to a later pair.
"""

import asyncio
import contextlib
import itertools
import random

import pytest

from learnd_daemon.model import authoring, events, graphs, recording, retracting, validation
from learnd_daemon.model.errors import Refusal
from learnd_daemon.model.states import State
from learnd_daemon.store import outbox, teams, workspaces
from learnd_daemon.store.database import Database
from learnd_daemon.store.schema import SCHEMA
from learnd_daemon.team.hub import log, members
from learnd_daemon.team.hub.sqlite import Sqlite
from learnd_daemon.team.sync import existing, incoming
from learnd_daemon.workspaces.workspace import Workspace
from learnd_proto.v1 import hub_pb2
from tests.model.world import delivered, drafted, judge, states, vouched

NAMES = "ana", "ben", "cyd"
BRANCHES = [dict(zip("abc", versions, strict=True)) for versions in ("111", "211", "121", "112")]
PATHS = "a", "b", "c", "ab", "bc"
TOPICS = "retries", "cache", "locking", "limits", "logging", "routing"
WORDS = [f"wombat{letter}" for letter in "ABCDEFGHIJKL"]
ACTIONS = {
    "record": 4,
    "correct": 3,
    "move": 3,
    "confirm": 1,
    "agree": 2,
    "contradict": 1,
    "retract": 2,
    "import_": 3,
    "join": 1,
    "sync": 4,
}


def author_of(words):
    return NAMES[WORDS.index(words) % 3]


def meaning(words):
    return WORDS.index(words) // 2


def cues(words):
    return (f"needs {words}",)


class Person:
    def __init__(self, name, world):
        self.name, self.world = name, world
        self.database = Database(str(world.folder / f"{name}.db"), SCHEMA)

    async def start(self):
        self.workspace = Workspace("shop", self.database)
        await self.workspace.load()
        self.ledger = self.workspace.ledger

    async def write(self, made):
        async with self.workspace.turn():
            await self.workspace.store(made, None)

    async def export(self):
        rows = await self.database.run(lambda db: workspaces.bodies(db, "shop", 0, 10_000))
        return [validation.parse(body) for _, body in rows]

    async def say(self, words, old=None, topic=None):
        pick = self.world.chance.choice
        branch, given = pick(BRANCHES), () if topic else cues(words)
        draft = drafted(
            self.ledger, branch, topic or pick(TOPICS), words, pick(PATHS), old and old.id, given
        )
        now = judge(self.ledger, branch)
        refutes = old and old.claim.statement != words and now.own_state(old) is State.CURRENT
        decision = recording.decide(self.workspace.actor(), now, draft)
        await self.write(decision.events)
        if refutes:
            self.world.refuted.append((old.claim.statement, *decision.events))
        return decision.finding

    async def record(self, _):
        words = self.world.chance.choice([w for w in WORDS if author_of(w) == self.name])
        id_ = await self.say(words)
        if not self.workspace.sharing and self.ledger.by_id[id_].author in self.workspace.names:
            self.world.originals.setdefault(words, set()).add(id_)

    async def correct(self, finding):
        later = [w for w in WORDS if meaning(w) > meaning(finding.claim.statement)]
        if own := [w for w in later if author_of(w) == self.name]:
            await self.say(self.world.chance.choice(own), finding)

    async def move(self, finding):
        await self.say(finding.claim.statement, finding, finding.claim.topic)

    async def confirm(self, finding):
        branch = self.world.chance.choice(BRANCHES)
        now, cited = judge(self.ledger, branch), vouched(branch, finding.paths)
        await self.write(authoring.confirm(self.workspace.actor(), now, finding, cited))

    async def agree(self, finding, verdict="agrees"):
        ours = meaning(finding.claim.statement)
        for other in self.live():
            if (meaning(other.claim.statement) == ours) == (verdict == "agrees"):
                said, actor = finding.claim.statement_hash, self.workspace.actor()
                made = authoring.relate(
                    actor, judge(self.ledger, {}), finding.id, said, other, verdict
                )
                await self.write([made])
                break

    async def contradict(self, finding):
        await self.agree(finding, "contradicts")

    async def retract(self, finding):
        words = finding.claim.statement
        await self.write(retracting.retract(self.ledger, finding, self.workspace.names, 1))
        if author_of(words) == self.name:
            self.world.retracted.add(words)

    async def import_(self, _):
        await self.take_export(self.world.chance.choice(self.world.people))

    async def take_export(self, other):
        await self.workspace.import_events(await other.export(), None)

    async def join(self, _):
        if not self.workspace.sharing:
            self.token = await self.world.hub.run(lambda tx: members.invite(tx, "shop", self.name))
            access = teams.Access("", "", False, b"")
            await self.workspace.join(teams.Membership(access, "", "shop", self.name))
        if self.world.chance.random() < 0.7:
            now = judge(self.ledger, self.world.chance.choice(BRANCHES))
            local = existing.local_findings(now)
            made = existing.copies(self.workspace.actor(), now, local)
            await self.write(made)
            copies = filter(events.claim_of, made)
            self.world.shared += [c for c in copies if author_of(c.claim.statement) == self.name]

    async def sync(self, _=None):
        if not self.workspace.sharing:
            return
        await self.pull()
        rows = await self.database.run(lambda db: list(outbox.ready(db, "shop", False, 1_000)))
        entries = [hub_pb2.Entry(event=body, receipt=receipt) for _, body, receipt in rows]
        outcome = await self.world.hub.run(
            lambda tx: log.push(tx, members.identify(tx, self.token), entries)
        )
        assert not outcome.reply.rejections
        await self.pull()

    async def pull(self):
        sequence, stamp = await self.database.run(teams.cursor, "shop")
        after = hub_pb2.Cursor(sequence=sequence, stamp=stamp)
        page = await self.world.hub.run(lambda tx: log.page(tx, "shop", after))
        await incoming.take(page, self.workspace, self.workspace.sharing)

    def live(self):
        found = [finding for finding in self.ledger.findings if finding.live]
        return self.world.chance.sample(found, len(found))


class World:
    def __init__(self, folder, seed):
        self.folder, self.chance = folder, random.Random(seed)
        self.hub = Sqlite(str(folder / "hub.db"))
        self.people = [Person(name, self) for name in NAMES]
        self.retracted = set()
        """The statements that their authors have retracted."""
        self.originals = {}
        """By statement, the findings that its author recorded outside the team."""
        self.refuted = []
        """Each statement that was wrong about some code, with the correction that said so."""
        self.shared = []
        """The copies that authors made of their own findings on joining."""

    async def live(self, steps):
        for person in self.people:
            await person.start()
        for action in self.chance.choices(list(ACTIONS), list(ACTIONS.values()), k=steps):
            person = self.chance.choice(self.people)
            finding = next(iter(person.live()), None)
            with contextlib.suppress(Refusal):
                await getattr(person, action if finding else "record")(finding)
            self.check(person)

    async def exchange_everything(self):
        for _ in range(2):
            for person in self.people * 2:
                await person.sync()
                self.check(person)
            for person, other in itertools.permutations(self.people, 2):
                await person.take_export(other)

    def check(self, person):
        self.assert_only_its_author_took_it(person)
        self.assert_no_original_outlives_its_copy(person.ledger)
        for branch in BRANCHES:
            given = delivered(person.ledger, branch)
            self.assert_no_disputed_words(person.ledger, branch, given)
            self.assert_no_refuted_words(person.ledger, branch, given)

    def assert_only_its_author_took_it(self, person):
        for words, ids in self.originals.items():
            if author_of(words) == person.name and words not in self.retracted:
                fresh = [f for f in map(person.ledger.by_id.get, ids) if is_fresh(f)]
                assert all(finding.claim.statement == words for finding in fresh)

    def assert_no_disputed_words(self, ledger, branch, given):
        now, agreeing, contradictions = judge(ledger, branch), {}, []
        for one, other, verdict in verdicts(ledger):
            if verdict == "agrees":
                agreeing.setdefault(one, []).append(other)
                agreeing.setdefault(other, []).append(one)
            else:
                contradictions.append((one, other))
        held = {f.claim.statement for f in ledger.findings if now.state(f) is State.CONFLICT}
        assert given.isdisjoint(graphs.reach(held, agreeing))
        for pair in contradictions:
            assert any(given.isdisjoint(graphs.reach([words], agreeing)) for words in pair)

    def assert_no_refuted_words(self, ledger, branch, given):
        known = {event.id: event for finding in ledger.findings for event in finding.events}
        heirs = {}
        for event in known.values():
            if isinstance(event, events.Corrected):
                heirs.setdefault(event.replaces, []).append(event.finding)
        for words, correction in self.refuted:
            old = ledger.by_id.get(correction.replaces)
            if correction.id in known and old and old.live:
                code = [event for event in old.evidence if event.id in correction.refuted]
                successors = graphs.reach([correction.finding], heirs)
                in_force = any(ledger.by_id[id_].live for id_ in successors)
                if in_force and any(map(judge(ledger, branch).matches, code)):
                    assert words not in given

    def assert_no_original_outlives_its_copy(self, ledger):
        for copy in self.shared:
            said = ledger.retractions.get(copy.claim.statement_hash, ())
            if copy.finding in ledger.by_id and any(e.author == copy.author for e in said):
                original = ledger.by_id.get(copy.replaces)
                assert not (ledger.by_id[copy.finding].record and original and original.live)


def is_fresh(finding):
    return isinstance(finding.record, events.Recorded)


def verdicts(ledger):
    for finding in ledger.findings:
        for event in finding.events:
            other = isinstance(event, events.Related) and ledger.by_id.get(event.other)
            if other and other.live and finding.live:
                yield finding.claim.statement, other.claim.statement, event.verdict


async def play(folder, seed):
    world = World(folder, seed)
    try:
        await world.live(70)
        await world.exchange_everything()
        for person in world.people:
            world.check(person)
            before = [states(person.ledger, branch) for branch in BRANCHES]
            await person.start()
            assert [states(person.ledger, branch) for branch in BRANCHES] == before
            for branch in BRANCHES:
                assert world.retracted.isdisjoint(delivered(person.ledger, branch))
    finally:
        for database in (world.hub, *(person.database for person in world.people)):
            await database.close()
    stored = b"".join(path.read_bytes() for path in folder.iterdir())
    assert not [words for words in world.retracted if words.encode() in stored]


@pytest.mark.parametrize("seed", range(20))
def test_no_retracted_refuted_or_disputed_words_are_delivered(tmp_path, seed):
    asyncio.run(play(tmp_path, seed))
