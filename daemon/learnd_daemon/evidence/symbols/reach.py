"""Everything in a file that one symbol rests on.

From each unit reached, this follows: the headers around it and what they impose; every binding
of each name that it mentions; and all code that may change a value that it reads. A type that is
named from outside is reached whole, since other files may call any of its methods. The symbol's
own type and its bases give only the members that are named or that run unnamed.
"""

from collections.abc import Iterable

from learnd_daemon.evidence.symbols.links import VALUES, Links
from learnd_daemon.evidence.symbols.outline import Unit
from learnd_daemon.evidence.symbols.table import Kind, words
from learnd_daemon.evidence.symbols.usage import SELF

# Decorators that file a function under a key of its own, and leave its neighbours as they were.
_ROUTES = words(".route .get .post .put .patch .delete .head .options .websocket .command .task")


class Graph:
    """What each unit brings with it, whichever symbol is asked for."""

    def __init__(self, links: Links) -> None:
        self.links = links
        self.imposed: dict[Unit, list[Unit]] = {}
        """By scope: what is followed from every symbol in it."""
        self.ambient: dict[Unit, list[Unit]] = {}
        """By scope: statements whose text alone is covered by every symbol in it."""
        self.seal: dict[Unit, Unit] = {}
        self.hooks: dict[str, list[Unit]] = {}
        self.fields: dict[str, list[Unit]] = {}
        self.protocols: dict[str, list[Unit]] = {}
        for unit in links.units[1:]:
            self._place(unit)

    def _place(self, unit: Unit) -> None:
        scope, parent, language = unit.scope, unit.parent, self.links.language
        assert scope and parent
        if parent in self.seal:
            self.seal[unit] = self.seal[parent]
        elif unit.children and language.sealed.search(unit.text.decode(errors="replace")):
            self.seal[unit] = unit
        reflects = self.links.reflective.get(unit)
        if unit.kind is Kind.DIRECTIVE or (reflects and unit.kind is not Kind.FUNCTION):
            self.imposed.setdefault(scope, []).append(unit)
        elif unit.kind is Kind.STATEMENT or (reflects is not None and not unit.implicit):
            self.ambient.setdefault(scope, []).append(unit)
        if parent.joined and unit.kind not in (Kind.FUNCTION, Kind.TYPE, Kind.DOC):
            self.imposed.setdefault(parent, []).append(unit)
        if unit.implicit and unit.owner:
            self.hooks.setdefault(unit.owner, []).append(unit)
        elif (unit.protocol or scope.protocol) and unit.owner:
            self.protocols.setdefault(unit.owner, []).append(unit)
        elif unit.implicit or unit.protocol:
            self.imposed.setdefault(scope, []).append(unit)
        elif unit.owner and unit.kind in VALUES:
            self.fields.setdefault(unit.owner, []).append(unit)


class Reach:
    def __init__(self, graph: Graph, seeds: list[Unit]) -> None:
        self._graph = graph
        self._links = graph.links
        self._seals = {graph.seal.get(seed) for seed in seeds} | {None}
        self._own_types = self._lineage(seeds)
        self._reached: set[Unit] = set()
        self._whole: set[Unit] = set()
        self._queue: list[Unit] = []
        self._named: set[str] = set()
        self._read: set[str] = set()
        self._entered: set[str] = set()
        self._peers: set[str] = set()
        self._seeds = seeds

    def units(self) -> set[Unit]:
        for seed in self._seeds:
            self._take_whole(seed)
            if seed.kind is Kind.TYPE:
                for member in self._links.members.get(seed.prefix[-1], ()):
                    self._take_whole(member)
        waiting = self._drain()
        # What only decorators lead to comes last: there, the other users of a decorator are
        # peers of the symbol rather than its inputs.
        for seed in self._seeds:
            self._peers |= seed.decorators.names | _ROUTES if seed.decorators else set()
        while waiting:
            for unit in waiting:
                keys = self._links.decorator_keys(unit)
                self._follow(keys, keys)
            waiting = self._drain()
        covered = set(self._reached)
        for unit in self._reached:
            for statement in self._graph.ambient.get(unit, ()):
                above: Unit | None = statement
                while above and above not in covered:
                    covered.add(above)
                    above = above.parent
        return covered

    def _lineage(self, seeds: list[Unit]) -> set[str]:
        """The types that the symbol is a member of, and those that their headers name."""
        found = {name for seed in seeds for path in seed.paths for name in path[:-1]}
        stack = list(found)
        while stack:
            for unit in self._links.binders.get(stack.pop(), ()):
                if unit.kind is Kind.TYPE and unit.children:
                    stack += unit.usage.names - found
                    found |= unit.usage.names
        return found | {"exports"}

    def _drain(self) -> list[Unit]:
        """Follows the queue to its end, and returns the units whose decorators are left."""
        decorated = []
        while self._queue:
            unit = self._queue.pop()
            self._expand(unit)
            decorated += [unit] if unit.decorators else []
        return decorated

    def _expand(self, unit: Unit) -> None:
        links, graph = self._links, self._graph
        self._take([unit.parent] if unit.parent else [])
        self._take(graph.imposed.get(unit, ()))
        for path in unit.paths:
            self._take(links.namesakes[path] if unit.kind is not Kind.NAMESPACE else ())
        if unit.owner:
            self._enter(unit.owner)
            if SELF in unit.usage.names:
                self._hand_over(unit.owner)
        if (anywhere := links.reflective.get(unit)) is not None:
            for member in [links.outline.root] if anywhere else links.members[unit.owner]:
                self._take_whole(member)
        rebindable = unit.kind in (Kind.FUNCTION, Kind.TYPE) or unit in self._seeds
        own = links.own_keys(unit) if rebindable else set()
        self._follow(links.names[unit], links.reads[unit] | own)

    def _enter(self, owner: str) -> None:
        """A member rests on its type's declaration and on the members that run unnamed."""
        if owner not in self._entered:
            self._entered.add(owner)
            declarations = self._links.binders.get(owner, [])
            self._take(declarations)
            self._take(self._graph.hooks.get(owner, ()))
            self._follow(set(), {owner})
            derived = any(unit.early for unit in declarations if unit.kind is Kind.TYPE)
            if derived and self._links.language.shared_fields:
                self._take(self._graph.fields.get(owner, ()))

    def _hand_over(self, owner: str) -> None:
        """Code that is handed a whole object may read any field and use any operator."""
        self._take(self._graph.fields.get(owner, ()))
        self._take(self._graph.protocols.get(owner, ()))

    def _follow(self, names: set[str], reads: set[str]) -> None:
        links = self._links
        names, reads = names - self._named, reads - self._read
        self._named |= names
        self._read |= reads
        for key in names:
            binders = links.lookup(links.binders, key)
            self._take(binders)
            name = key.rpartition(".")[2]
            if name not in links.members or not (binders or name == key):
                continue
            if name in self._own_types:
                self._enter(name)
                self._hand_over(name)
            else:
                for member in links.members[name]:
                    self._take_whole(member)
        for key in reads:
            self._take(links.lookup(links.writers, key))
            self._take(u for u in links.lookup(links.decorated, key) if not self._is_peer(u))

    def _is_peer(self, unit: Unit) -> bool:
        assert unit.decorators
        methods = {key for key in unit.decorators.names if key[:1] == "."}
        return bool((methods or unit.decorators.names) & self._peers)

    def _take(self, units: Iterable[Unit]) -> None:
        for unit in units:
            if unit not in self._reached and self._graph.seal.get(unit) in self._seals:
                self._reached.add(unit)
                self._queue.append(unit)

    def _take_whole(self, unit: Unit) -> None:
        stack = [unit]
        while stack:
            if (unit := stack.pop()) not in self._whole:
                self._whole.add(unit)
                self._take([unit])
                stack += unit.children
