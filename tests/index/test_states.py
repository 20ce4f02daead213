"""After any edits, renames, writes and restarts, the incremental index equals a fresh rebuild."""

import contextlib
import functools
import os
import shutil

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from learnd import Refusal
from learnd_daemon.evidence import files, search
from learnd_daemon.model import events
from learnd_daemon.model.readings import Reading
from learnd_daemon.model.states import Judge
from learnd_daemon.symbols.resolve import analyse
from tests.model.world import rebuilt
from tests.support import Repo, wait_for

ALL_PATHS = ["a.py", "one/b.py", "one/deep/c.py", "two/b.py", "two/deep/c.py"]
NAMES, TEXTS = ["paint", "shade"], ["red", "green"]


def module(paint="red", shade="red"):
    return f"def paint():\n    return {paint}\n\n\ndef shade():\n    return {shade}\n"


PATHS = st.sampled_from(ALL_PATHS)
CONTENTS = st.builds(module, st.sampled_from(TEXTS), st.sampled_from(TEXTS))
SOURCES = st.lists(
    st.fixed_dictionaries({"path": PATHS})
    | st.fixed_dictionaries({"path": PATHS, "symbol": st.sampled_from(NAMES)})
    | st.fixed_dictionaries(
        {
            "path": st.sampled_from([".", "one", "two/deep", "a.py"]),
            "search": st.sampled_from(TEXTS),
        }
    ),
    min_size=1,
    max_size=2,
)
# Which of the findings so far.
WHICH = st.integers(0, 99)


def reading(root, path):
    """From nothing but the disk."""
    place = root / path
    if not place.exists():
        return Reading(problem="is missing")
    under = [file for file in (root / each for each in ALL_PATHS) if file.is_relative_to(place)]
    contents = {str(file.relative_to(root)): file.read_bytes() for file in under if file.exists()}
    searches = {
        text: search.fingerprint(
            line for name, data in contents.items() for line in search.matches(name, data, text)
        )
        for text in TEXTS
    }
    if place.is_dir():
        return Reading(searches=searches)
    analysed = analyse(path, contents[path])
    symbols = {name: analysed.symbol(name) for name in NAMES}
    return Reading(files.fingerprint(contents[path]), symbols=symbols, searches=searches)


def test_the_index_equals_a_rebuild(own_home, tmp_path_factory):
    done = set()

    class Checkout(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            start = dict.fromkeys(ALL_PATHS, module())
            self.repo = Repo.create(tmp_path_factory.mktemp("machine"), start)
            self.client = own_home.client(self.repo)
            self.restarted = False
            self.ids = []

        @initialize(sources=SOURCES)
        def begin(self, sources):
            self.record(sources, 0, 0)

        @contextlib.contextmanager
        def attempt(self, write):
            """A write may be refused, for a missing file or a retracted finding."""
            try:
                yield
                done.add(write)
            except Refusal as refusal:
                assert refusal.code != "unavailable", refusal

        def some(self, which):
            return self.ids[which % len(self.ids)]

        @rule(path=PATHS, content=CONTENTS)
        def edit(self, path, content):
            self.repo.write({path: content})

        @rule(path=PATHS)
        def delete(self, path):
            (self.repo.root / path).unlink(missing_ok=True)

        @rule(path=PATHS, to=PATHS)
        def rename(self, path, to):
            if (self.repo.root / path).exists():
                (self.repo.root / to).parent.mkdir(parents=True, exist_ok=True)
                os.replace(self.repo.root / path, self.repo.root / to)

        @rule(folders=st.permutations(["one", "two"]))
        def rename_folder(self, folders):
            old, new = (self.repo.root / folder for folder in folders)
            shutil.rmtree(new, ignore_errors=True)
            if old.exists():
                old.rename(new)

        @rule(sources=SOURCES, topic=st.integers(0, 3), text=st.integers(0, 9))
        def record(self, sources, topic, text):
            with self.attempt("record"):
                self.ids += [
                    self.client.record(f"topic{topic}", f"s{text}", sources, as_is=True).id
                ]
                done.update(field for source in sources for field in source)

        @rule(which=WHICH)
        def confirm(self, which):
            with self.attempt("confirm"):
                self.client.confirm(self.some(which), as_is=True)

        @rule(which=WHICH, sources=SOURCES)
        def correct(self, which, sources):
            statement, old = f"corrected{len(self.ids)}", self.some(which)
            with self.attempt("correct"):
                new = self.client.record("topic0", statement, sources, replaces_id=old, as_is=True)
                self.ids.append(new.id)

        @rule(which=WHICH)
        def retract(self, which):
            with self.attempt("retract"):
                self.client.retract(self.some(which))

        @rule()
        def restart(self):
            if not self.restarted:
                self.restarted = own_home.stop() or True

        @invariant()
        def equals_a_rebuild(self):
            ledger = rebuilt(
                events.decode(line.encode()) for line in self.client.export_events().lines
            )
            judge = Judge(ledger, functools.cache(functools.partial(reading, self.repo.root)))
            expected = {finding.id: judge.state(finding).word for finding in ledger.findings}
            if expected:
                # A later page makes no sweep, so this is what the watcher alone has kept.
                newest = ledger.findings[-1].id
                older = {id_: state for id_, state in expected.items() if id_ != newest}
                wait_for(lambda: self.listed(cursor=newest) == older, 10)
            assert self.listed() == expected

        def listed(self, cursor=""):
            return {
                f.id: f.state for f in self.client.inspect(cursor=cursor, page_size=99).findings
            }

    # Shrinking would wait out the watcher's deadline hundreds of times.
    quick = settings(max_examples=8, stateful_step_count=40, phases=[Phase.generate])
    run_state_machine_as_test(Checkout, settings=quick)
    assert done == {"record", "confirm", "correct", "retract", "path", "symbol", "search"}
