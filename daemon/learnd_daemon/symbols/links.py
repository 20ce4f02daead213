"""What each name that a unit mentions refers to, within its file.

Types are told apart by their last name. A member is followed only where the code says whose it
is, so `x.save()` leads nowhere unless the declaration of `x` names its class. Nothing is read
until it is asked for.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from typing import TypeVar

from learnd_daemon.symbols.mentions import BARE, BASE, SELF, Mention, Reader
from learnd_daemon.symbols.nodes import descendants, text
from learnd_daemon.symbols.outline import TYPES, Outline, Unit
from learnd_daemon.symbols.table import Kind

T = TypeVar("T")


class Links:
    """By name, the units that bind it; and by unit, those that it uses."""

    def __init__(self, outline: Outline) -> None:
        self.language = outline.language
        self.bindings: defaultdict[str, list[Unit]] = defaultdict(list)
        self.members: defaultdict[str, list[Unit]] = defaultdict(list)
        """By the name of a type, wherever in the file they are defined."""
        self.mentions_of: dict[Unit, list[Mention]] = {}
        self.uses, self.lineage = cache(self._uses), cache(self._lineage)
        for unit in outline.units:
            for name in {unit.imported.name} if unit.imported else {p[-1] for p in unit.paths}:
                self.bindings[name].append(unit)
            if unit.owner:
                self.members[unit.owner].append(unit)

    def mentions(self, unit: Unit) -> list[Mention]:
        if unit not in self.mentions_of:
            self.mentions_of[unit] = Reader(self.language, unit).read()
        return self.mentions_of[unit]

    def distinct(self, unit: Unit) -> Iterable[Mention]:
        """One of each sort of mention of what is not local."""
        return {
            (m.name, m.holder, m.called, m.qualifies, m.assigned): m
            for m in self.mentions(unit)
            if not m.declaration
        }.values()

    def _uses(self, unit: Unit) -> set[Unit]:
        """What a unit's own code refers to."""
        found: set[Unit] = set()
        for mention in self.distinct(unit):
            for binding in self.resolve(unit, mention):
                found.add(binding)
                if binding.kind is Kind.TYPE and mention.called:
                    found.update(self._record_fields(mention.name))
                elif binding.kind is Kind.OBJECT and not mention.qualifies:
                    found.update(binding.children)
        return found

    def resolve(self, unit: Unit, mention: Mention) -> list[Unit]:
        """The bindings that a mention may mean."""
        if not (bindings := self.bindings.get(mention.name)):
            return []
        if self.language.distinct_calls:
            bindings = [
                b
                for b in bindings
                if not b.owner or b.kind in TYPES or mention.called == (b.kind is Kind.FUNCTION)
            ]
        if mention.holder is BARE:
            return self._visible(unit, bindings)
        owners = self._owners(unit, mention.holder)
        if mention.called and not owners and unit.kind is not Kind.EXCERPT:
            owners = self._types_declared(unit, mention.holder)
        return [
            binding
            for binding in bindings
            if binding.kind is Kind.MACRO
            or any(len(path) > 1 and path[-2] in owners for path in binding.paths)
        ]

    def _owners(self, unit: Unit, holder: str) -> set[str]:
        """The types and namespaces whose member `holder.name` may be."""
        if holder is SELF:
            return self.own_types(unit)
        if holder is BASE:
            return self.lineage(own_type(unit)) - {own_type(unit)}
        bindings = self.bindings.get(holder, ())
        if self._is_type(holder) or any(b.kind is Kind.NAMESPACE for b in bindings):
            return self.lineage(holder)
        return set()

    def own_types(self, unit: Unit) -> set[str]:
        """The types whose members a unit has for its own."""
        outer = unit.prefix[:-1] if self.language.bare_members else ()
        return set().union(*map(self.lineage, {own_type(unit), *outer}))

    def are_kin(self, one: Unit, other: Unit) -> bool:
        """Whether the `self` of the two may be the same object."""
        return own_type(one) in self.own_types(other) or own_type(other) in self.own_types(one)

    def _lineage(self, name: str) -> set[str]:
        """A type and all its bases."""
        return closure([name], self._bases)

    def _bases(self, name: str) -> set[str]:
        """The file's types that its headers or its mixins name, or that Go embeds in it."""
        found = set()
        for unit in self.bindings.get(name, []) + self.members.get(name, []):
            is_header = unit.kind in TYPES and unit.prefix[-1:] == (name,)
            if (is_header and unit.is_opened) or unit.kind is Kind.DIRECTIVE:
                found |= {mention.name for mention in self.mentions(unit)}
            elif is_header and unit.node:
                fields = descendants(unit.node, "field_declaration")
                found |= {text(field).lstrip("*") for field in fields}
        return set(filter(self._is_type, found))

    def _is_type(self, name: str) -> bool:
        return name in self.members or any(b.kind is Kind.TYPE for b in self.bindings.get(name, ()))

    def _visible(self, unit: Unit, bindings: list[Unit]) -> list[Unit]:
        """The bindings that a bare name may mean there."""
        if unit.kind is Kind.DIRECTIVE and not unit.node:  # Hidden code may stand in any class.
            return bindings
        found = [b for b in bindings if not b.owner or b.kind is Kind.TYPE]
        members = [b for b in bindings if b.owner and b.owner in self.own_types(unit)]
        if unit.kind is Kind.FUNCTION and not self.language.bare_members:
            # Only a default or a decorator sees them.
            members = [] if found else [b for b in members if b.kind is Kind.VARIABLE]
        return found + members

    def _types_declared(self, unit: Unit, variable: str) -> set[str]:
        """The types that a variable's declaration names, as in `cart *Cart` or `cart = Cart()`."""
        mentions, named = self.mentions(unit), set()
        declarations = {m.declaration for m in mentions if m.name == variable and m.declaration}
        for declaration in declarations:
            body = declaration.child_by_field_name("body")
            start, end = declaration.start_byte, body.start_byte if body else declaration.end_byte
            named |= {mention.name for mention in mentions if start <= mention.start < end}
        for binding in () if declarations else self.bindings.get(variable, ()):
            if binding.kind is Kind.VARIABLE:
                named |= {mention.name for mention in self.mentions(binding)}
        return set().union(*map(self.lineage, filter(self._is_type, named)))

    def _record_fields(self, name: str) -> list[Unit]:
        """A class without a constructor is declared by its fields, as a struct is."""
        members = [unit for owner in self.lineage(name) for unit in self.members.get(owner, ())]
        if any(map(self.is_constructor, members)):
            return []
        return [unit for unit in members if unit.kind is Kind.VARIABLE]

    def is_constructor(self, unit: Unit) -> bool:
        names = {path[-1] for path in unit.paths}
        is_named = unit.owner in names or not names.isdisjoint(self.language.constructors)
        return unit.kind is Kind.FUNCTION and is_named


def own_type(unit: Unit) -> str:
    """The type of `this`. Outside a class that is the function itself, as JavaScript has it."""
    return unit.owner or "".join(unit.prefix[-1:])


def closure(start: Iterable[T], step: Callable[[T], Iterable[T]]) -> set[T]:
    """`start`, what `step` gives for each of those, and so on."""
    found = set(start)
    stack = list(found)
    while stack:
        new = set(step(stack.pop())) - found
        found |= new
        stack += new
    return found
