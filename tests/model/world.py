"""A workspace with no I/O: branches are dictionaries from path to content."""

import itertools

from learnd_daemon.index.states import StateIndex
from learnd_daemon.model import authoring, events, recording, retracting, undoing
from learnd_daemon.model.ledger import Ledger
from learnd_daemon.model.readings import Reading
from learnd_daemon.model.states import Judge, State

_clock = itertools.count(1)


def reading(branch, path):
    return Reading(f"file1:{branch[path]}") if path in branch else Reading(problem="is missing")


def judge(ledger, branch):
    return Judge(ledger, lambda path: reading(branch, path))


def states(ledger, branch):
    return {f.id: judge(ledger, branch).state(f).word for f in ledger.findings}


def delivered(ledger, branch):
    """The statements that an agent on this branch can be given."""
    now = judge(ledger, branch)
    return {f.claim.statement for f in ledger.findings if now.state(f) is State.CURRENT}


def sources(branch, paths):
    return tuple(events.Source(path, f"file1:{branch[path]}") for path in paths)


def vouched(branch, paths):
    return authoring.Vouched(sources=sources(branch, paths), citations=(), cues=(), commit="")


def drafted(ledger, branch, topic, statement, paths, replaces=None, cues=()):
    claim = authoring.claim(topic, statement, "decision", "/")
    old = ledger.by_id[replaces] if replaces else None
    return recording.Draft(claim, sources(branch, paths), cues=cues, replaces=old)


def rebuilt(history):
    ledger = Ledger()
    ledger.load(history)
    return ledger


class Machine:
    """One author's ledger, with an incremental index for each of some branches."""

    def __init__(self, author="ana", branches=()):
        self.author = author
        self.ledger = Ledger()
        self.indexes = [(branch, StateIndex(self.ledger)) for branch in branches]
        for branch, index in self.indexes:
            index.readings.update({path: reading(branch, path) for path in branch})

    @property
    def events(self):
        return [event for finding in self.ledger.findings for event in finding.events]

    def take(self, batch):
        _, affected = self.ledger.add(*self.ledger.admit(batch))
        for _, index in self.indexes:
            index.invalidate(affected)
            index.judge_some(len(self.ledger.findings))

    def record(self, branch, topic, statement, paths=("a",), replaces=None, cues=()):
        draft = drafted(self.ledger, branch, topic, statement, paths, replaces, cues)
        decision = recording.decide(self._actor(), judge(self.ledger, branch), draft)
        self.take(decision.events)
        return decision.finding

    def confirm(self, branch, id_):
        finding = self.ledger.by_id[id_]
        cited = vouched(branch, finding.paths)
        self.take(authoring.confirm(self._actor(), judge(self.ledger, branch), finding, cited))

    def resolve(self, id_, other, verdict, branch=None):
        said = authoring.live(self.ledger.by_id[id_]).claim.statement_hash
        other = self.ledger.by_id[other]
        now = judge(self.ledger, branch or {})
        self.take([authoring.relate(self._actor(), now, id_, said, other, verdict)])

    def retract(self, id_):
        finding = self.ledger.by_id[id_]
        self.take(retracting.retract(self.ledger, finding, {self.author}, next(_clock)))

    def retire(self, branch, id_):
        finding, now = self.ledger.by_id[id_], judge(self.ledger, branch)
        self.take(undoing.retire(self._actor(), now, [finding], "Not so."))

    def undo(self, done):
        self.take(undoing.undo(self._actor(), self.ledger, undoing.select(self.ledger, done)))

    def edit(self, id_, cues):
        finding = self.ledger.by_id[id_]
        claim = authoring.live(finding).claim
        said = authoring.claim(claim.topic.swapcase(), claim.statement, "convention", claim.scope)
        self.take(authoring.edit(self._actor(), finding, said, cues))

    def states(self, branch, *ids):
        every = states(self.ledger, branch)
        return [every[id_] for id_ in ids]

    def _actor(self):
        return authoring.Actor(self.author, next(_clock))


def sync(*machines):
    everything = [event for machine in machines for event in machine.events]
    for machine in machines:
        machine.take(everything)


def rivals(ledger, finding):
    """Those that the ledger's index of subjects leads to."""
    heads = ledger.rival_families(finding) if finding.live else []
    near = (other for head in heads for other in ledger.families.members(head))
    return [other for other in near if other.live and ledger.are_rivals(finding, other)]
