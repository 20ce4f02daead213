"""A review's digest confirms only the changes that came with it."""

import contextlib
import hashlib
import itertools
import random

import pytest

from learnd import Refusal
from tests.changes.shop import confirmed, digests, functions, lines, record, shown
from tests.support import state

PATHS, NAMES = ("a.py", "b.py", "c.py"), ("pay", "refund", "ship")


def test_a_digest_from_one_findings_page_does_not_confirm_its_neighbour(client, repo):
    repo.write({"a.py": functions("pay", "refund")})
    repo.commit()
    pay, refund = (record(client, f"a.py::{name}") for name in ("pay", "refund"))
    repo.write({"a.py": functions(pay="1", refund="2")})
    page = client.recheck(ids=[pay])
    assert "+    return 2" not in lines(page)
    assert confirmed(client, [pay, refund], digests(page)) == {pay}
    assert confirmed(client, [refund], digests(client.recheck())) == {refund}


def test_a_digest_of_ones_own_making_vouches_for_the_whole_file(client, repo):
    repo.write({"a.py": functions("pay", "refund")})
    made = [record(client, f"a.py::{name}") for name in ("pay", "refund")]
    repo.write({"a.py": (text := functions(pay="1", refund="2"))})
    client.recheck(ids=made[:1])
    digest = f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"
    assert confirmed(client, made, [{"path": "a.py", "digest": digest}]) == set(made)


class Walk:
    """Edits, pages and confirmations at random, by an agent that tries every digest."""

    def __init__(self, client, repo, seed):
        self.client, self.repo, self.chance = client, repo, random.Random(seed)
        self.marks = itertools.count()
        self.code = {(path, name): [self.mark()] for path in PATHS for name in NAMES}
        self.earlier = []
        self.save()
        repo.commit()
        self.covers = {}
        for cited in [
            [(PATHS[0], "")],
            *(self.chance.sample(sorted(self.code), n) for n in (1, 1, 1, 2, 3)),
        ]:
            id_ = record(client, *(f"{path}::{name}".rstrip(":") for path, name in cited))
            self.covers[id_] = [k for k in self.code if k in cited or (k[0], "") in cited]
        self.vouched = {id_: self.marks_of(id_) for id_ in self.covers}
        self.seen, self.digests, self.cursors, self.confirmations = "", [], [], 0

    def mark(self):
        return f"mark_{next(self.marks)}_{'of_some_length_' * 3}"

    def marks_of(self, id_):
        return {mark for key in self.covers[id_] for mark in self.code[key]}

    def save(self):
        for path in PATHS:
            rows = {
                name: "".join(f"        '{m}',\n" for m in self.code[path, name]) for name in NAMES
            }
            self.repo.write({path: functions(**{name: f"(\n{rows[name]}    )" for name in NAMES})})

    def edit(self):
        self.earlier.append(dict(self.code))
        key = self.chance.choice(sorted(self.code))
        self.code[key] = [self.mark() for _ in range(self.chance.choice((1, 1, 2, 300)))]
        self.save()

    def undo(self):
        self.code = self.earlier.pop() if self.earlier else self.code
        self.save()

    def commit(self):
        self.repo.commit()

    def begin(self):
        some = {
            "ids": self.chance.sample(sorted(self.covers), 2),
            "paths": [self.chance.choice(PATHS)],
        }
        kind = self.chance.choice(["ids", "paths", None])
        self.take(self.client.recheck(**({kind: some[kind]} if kind else {})))

    def go_on(self):
        if self.cursors:
            self.take(self.client.recheck(cursor=self.chance.choice(self.cursors[-2:])))

    def inspect(self):
        for source in shown(self.client, self.chance.choice(sorted(self.covers))).sources:
            self.seen += source.diff + source.code
            if source.digest:
                self.digests.append({"path": source.path, "digest": source.digest})

    def take(self, page):
        self.seen += "".join(lines(page))
        self.digests += digests(page)
        self.cursors += filter(None, [page.next_cursor])

    def confirm(self):
        today = [hashlib.sha256((self.repo.root / path).read_bytes()).hexdigest() for path in PATHS]
        versions = tuple(digest[:8] for digest in today)
        good = {d["digest"]: d for d in self.digests if d["digest"].startswith(versions)}
        for sources in (list(good.values()), self.digests[-3:]):
            with contextlib.suppress(Refusal):
                for id_ in confirmed(self.client, sorted(self.covers), sources):
                    new = self.marks_of(id_) - self.vouched[id_]
                    assert not {mark for mark in new if mark not in self.seen}
                    self.vouched[id_] |= new
                    self.confirmations += bool(new)


@pytest.mark.parametrize("seed", range(5))
def test_no_walk_confirms_a_change_that_was_not_shown(client, repo, seed):
    walk = Walk(client, repo, seed)
    steps = [walk.edit, walk.undo, walk.commit, walk.begin, walk.go_on, walk.inspect]
    for step in walk.chance.choices(steps, (6, 1, 1, 3, 4, 1), k=70):
        step()
        walk.confirm()
    assert walk.confirmations
    for id_ in walk.covers:
        assert state(client, id_) == "stale" or walk.marks_of(id_) <= walk.vouched[id_]
