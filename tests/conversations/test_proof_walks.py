"""Random reads, edits by two parties, restarts and subagents, against what was really shown.

Functions have the same few lines, so that most text that is shown could be from another of them.
"""

import json
import random
import socket
import time

import pytest

from learnd.hooks.events import translate
from learnd_proto.home import HOOK_SOCKET, socket_path
from tests.conversations.conversation import Conversation

FILE, FUNCTIONS, SLOTS = "steps.py", 4, 4
# None is a line that is not there.
VALUES = (0, 1, 2, None)


class Direct(Conversation):
    """Without a process for each hook."""

    def run(self, client, event):
        with socket.socket(socket.AF_UNIX) as daemon:
            daemon.connect(socket_path(str(self.home.path), HOOK_SOCKET))
            request = translate(client, event)[0] | {"deliver": False}
            daemon.sendall(json.dumps(request).encode() + b"\n")
            assert daemon.recv(1_000)


def rows_of(code):
    """Each line of the file, with the function and slot that it is, if it is one."""
    rows = []
    for function in range(FUNCTIONS):
        rows.append((f"def step{function}():", None))
        slots = [(function, slot) for slot in range(SLOTS) if code[function, slot] is not None]
        rows += [(f"    x{slot} = {code[function, slot]}", (function, slot)) for _, slot in slots]
        rows += [("    return locals()", None), ("", None)]
    return rows


def text_of(code):
    return "".join(f"{line}\n" for line, _ in rows_of(code))


def lines_before(code, key):
    return [key for _, key in rows_of(code | {key: 0})].index(key)


class Walk:
    def __init__(self, home, repo, adapter, seed):
        self.home, self.repo, self.adapter, self.chance = home, repo, adapter, random.Random(seed)
        self.code = {(f, s): 0 for f in range(FUNCTIONS) for s in range(SLOTS)}
        self.history = []
        self.save()
        time.sleep(0.02)  # File times are that coarse.
        self.agent = Direct(home, repo.root)
        self.agent.start()
        # What the parent knows, and each subagent that has not reported.
        self.known = {"": set(self.code.items())}
        self.may_refuse = False
        self.subagents = self.records = self.refusals = 0
        self.show("", 1, 2, "read")

    def save(self):
        self.repo.write({FILE: text_of(self.code)})
        self.history.append(dict(self.code))

    def anyone(self):
        return self.chance.choice(sorted(self.known))

    def note(self, who, code, first, last):
        self.known[who] |= {(key, code[key]) for _, key in rows_of(code)[first - 1 : last] if key}
        absent = [key for key, value in code.items() if value is None]
        self.known[who] |= {
            (key, None) for key in absent if first <= lines_before(code, key) < last
        }

    def show(self, who, first, last, how, code=None):
        code = code or self.code
        lines = list(enumerate(text_of(code).splitlines(), 1))[first - 1 : last]
        forms = {"read": "{0}\t{1}", "sed": "{1}", "grep": FILE + ":{0}:{1}"}
        output = "\n".join(forms[how].format(*line) for line in lines)
        self.agent.tool("Bash", {"command": f"show {FILE}"}, tool_response=output, agent_id=who)
        self.note(who, code, first, last)

    def read(self, code=None):
        first = self.chance.randint(1, len(rows_of(code or self.code)))
        last = first + self.chance.choice((0, 1, 3, 8, 40))
        self.show(self.anyone(), first, last, self.chance.choice(("read", "sed", "grep")), code)

    def read_an_older_copy(self):
        self.read(self.chance.choice(self.history))

    def another_edits(self):
        key, other = self.chance.sample(sorted(self.code), 2)
        if self.chance.random() < 0.3:
            self.code[key], self.code[other] = self.code[other], self.code[key]
        else:
            self.code[key] = self.chance.choice(VALUES)
        self.may_refuse = True
        self.save()

    def edit(self):
        """With the fewest lines that the file has once, as an edit tool asks for."""
        who, key = self.anyone(), self.chance.choice(sorted(self.code))
        before, text, end = rows_of(self.code), text_of(self.code), lines_before(self.code, key) + 1
        olds = ("".join(f"{line}\n" for line, _ in before[n:end]) for n in reversed(range(end)))
        old = next(old for old in olds if text.count(old) == 1)
        first = end - old.count("\n") + 1
        self.note(who, self.code, first, end)
        self.code[key] = self.chance.choice(VALUES)
        after = rows_of(self.code)
        new = "".join(f"{line}\n" for line, _ in after[first - 1 : end + len(after) - len(before)])
        self.agent.edit(FILE, old, new, agent_id=who)
        assert (self.repo.root / FILE).read_text() == text_of(self.code)
        self.known[who].add((key, self.code[key]))
        self.history.append(dict(self.code))
        self.may_refuse |= len(self.known) > 1

    def delegate(self):
        self.subagents += 1
        name = f"helper{self.subagents}"
        self.known[name] = set()
        self.agent.send("SubagentStart", agent_id=name)

    def report(self):
        if name := self.anyone():
            self.known[""] |= self.known.pop(name)
            self.agent.send("SubagentStop", agent_id=name)

    def restart(self):
        self.home.stop()
        self.home.client().hello()

    def is_accepted(self, function):
        self.records += 1
        finding = {"topic": "Steps", "statement": f"It is {self.records}."}
        sources = {"sources": [f"{FILE}::step{function}"]}
        reply = self.agent.call(self.adapter, "record_learning", finding | sources)
        assert reply.get("code", "source_changed") == "source_changed"
        return "id" in reply

    def was_replaced(self, key):
        """Whether the line is gone, and a new one stands there. To be shown that one is enough."""
        beside = [(key[0], slot) for slot in range(SLOTS) if slot != key[1]]
        here = [other for other in beside if self.code[other] is not None]
        is_new = (any(code[other] != self.code[other] for code in self.history) for other in here)
        return self.code[key] is None and any(is_new)

    def record(self):
        function = self.chance.randrange(FUNCTIONS)
        if self.is_accepted(function):
            cited = {item for item in self.code.items() if item[0][0] == function}
            assert all(self.was_replaced(key) for key, _ in cited - self.known[""])
            return
        assert self.may_refuse
        self.refusals += 1
        if self.chance.random() < 0.5:
            self.show("", 1, 100, "sed")
            self.may_refuse = False
            assert self.is_accepted(function)


@pytest.mark.parametrize("seed", range(4))
def test_a_record_is_taken_only_on_code_that_was_shown(own_home, repo, seed):
    own_home.client().hello()
    with own_home.adapter(repo) as adapter:
        walk = Walk(own_home, repo, adapter, seed)
        weights = {
            walk.read: 5,
            walk.read_an_older_copy: 2,
            walk.another_edits: 3,
            walk.edit: 5,
            walk.delegate: 1,
            walk.report: 2,
            walk.record: 6,
        }
        steps = walk.chance.choices(list(weights), list(weights.values()), k=250)
        steps[100] = walk.restart
        for step in steps:
            step()
    assert 5 < walk.refusals < walk.records - 5
