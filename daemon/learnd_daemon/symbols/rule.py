"""Which units of its file a symbol's fingerprint covers. The manual states the same four clauses.

1. Its own text, with what encloses it and every binding of its name.
2. What it uses, transitively.
3. The statements that set a field or a global that those read.
4. Its overrides, and the own text of its direct callers.

Three things go beyond those words, each for an ordinary edit that nothing else catches: a method
called on a variable that is declared with its class (Go's `cart.Total()`), the fields of a class
that is built without a constructor (a dataclass's default), and the locals and constants of a
setter (the default of a constructor's parameter). Before adding another, run tests/bench/decay.py.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from learnd_daemon.symbols.catalogue import Catalogue
from learnd_daemon.symbols.links import Links, closure
from learnd_daemon.symbols.mentions import BARE, BASE, SELF, Mention
from learnd_daemon.symbols.nodes import descendants
from learnd_daemon.symbols.outline import TYPES, Unit
from learnd_daemon.symbols.setters import Setters, Site
from learnd_daemon.symbols.table import Kind


class Coverage(NamedTuple):
    """The units that one fingerprint covers."""

    own: set[Unit]
    """The bindings of the name, with their members."""
    callers: set[Unit]
    """Overrides and callers, which are covered though the symbol does not use them."""
    units: set[Unit]
    """All of them."""


class Rule:
    """Applies the clauses to one file."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._links = Links(catalogue.outline)
        self._setters = Setters(self._links, catalogue)
        self._directives: defaultdict[Unit | None, list[Unit]] = defaultdict(list)
        for unit in catalogue.outline.units:
            if unit.kind is Kind.DIRECTIVE:
                self._directives[unit.scope].append(unit)

    def coverage(self, bindings: list[Unit]) -> Coverage:
        """For the symbol whose name those units bind."""
        modules = {None, *(binding.test_module for binding in bindings)}

        def in_sight(units: Iterable[Unit]) -> set[Unit]:
            return {unit for unit in units if unit.test_module in modules}

        def needs_but_functions(unit: Unit) -> set[Unit]:
            return in_sight(each for each in self._needs(unit) if each.kind is not Kind.FUNCTION)

        own = in_sight(closure(self._with_members(bindings), lambda unit: unit.children))
        used = closure(own, lambda unit: in_sight(self._needs(unit)))
        sites = self._rebindings(bindings).union(*map(self._setters.of_reads, used))
        setters = in_sight(self._setters.excerpts(site for site in sites if site.unit not in used))
        # Following the functions that a setter calls would lead to most of a class.
        units = used | closure(setters, needs_but_functions)
        callers = in_sight(self._overrides(own) | self._callers(bindings)) - units
        units |= closure(callers, lambda unit: [unit.parent or unit])
        return Coverage(own, callers, {unit for unit in units if unit.whole not in units})

    def _with_members(self, bindings: list[Unit]) -> list[Unit]:
        """A type's members may stand outside it, as Go's methods do."""
        owners = (p[-1] for b in bindings if b.kind in TYPES or not b.owner for p in b.paths)
        return bindings + [unit for name in owners for unit in self._links.members.get(name, ())]

    def _needs(self, unit: Unit) -> set[Unit]:
        """What a unit uses, and what encloses it."""
        found = {*self._links.uses(unit), *self._directives.get(unit, ())}
        if unit.parent:
            found.add(unit.parent)
        if unit.owner and unit.kind is not Kind.EXCERPT:
            types = (b for b in self._links.bindings.get(unit.owner, ()) if b.kind is Kind.TYPE)
            found.update(binding for binding in types if not _is_struct(binding))
        return found

    def _rebindings(self, bindings: list[Unit]) -> set[Site]:
        """Where the symbol's own name is given another value."""
        return {
            site
            for unit in bindings
            for path in unit.paths
            for site in self._setters.of(unit, Mention(path[-1], 0, SELF if unit.owner else BARE))
        }

    def _overrides(self, own: set[Unit]) -> set[Unit]:
        links = self._links
        return {
            other
            for unit in own
            if unit.owner and unit.kind is not Kind.DOC
            for path in unit.paths
            for other in links.bindings[path[-1]]
            if other.owner != unit.owner and unit.owner in links.lineage(other.owner)
        }

    def _callers(self, bindings: list[Unit]) -> set[Unit]:
        """Those that call or hand on a function, or build a type."""
        found = set()
        for binding in bindings:
            if binding.kind not in (Kind.FUNCTION, Kind.TYPE, Kind.MACRO):
                continue
            built = binding.owner if self._links.is_constructor(binding) else ""
            for name in {built, *(path[-1] for path in binding.paths)} - {""}:
                places = self._catalogue.occurrences(name)
                for unit in {self._catalogue.unit_at(node.start_byte) for node, _ in places}:
                    named = (m for m in self._links.distinct(unit) if m.name == name)
                    if any(self._is_call(unit, mention, binding) for mention in named):
                        found.add(unit)
        return found

    def _is_call(self, unit: Unit, mention: Mention, binding: Unit) -> bool:
        if binding.kind is Kind.TYPE or mention.name == binding.owner:
            return mention.called
        if meant := self._links.resolve(unit, mention):
            return binding in meant
        # `cart.total()` does not say whose `total` it calls, so it may be any class's.
        return bool(binding.owner) and mention.called and mention.holder not in (BARE, SELF, BASE)


def _is_struct(declaration: Unit) -> bool:
    """Its methods rest on the fields that they read, which are found as setters are."""
    node = declaration.node
    return not declaration.is_opened and bool(node and descendants(node, "field_declaration_list"))
