"""Who binds and who may change each name of a file, worked out once for all its symbols.

Names are matched by spelling, without types, so the links err toward too many. The one
exception: `self.x` skips other classes' own `x` where this class or its kin have one.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from learnd_daemon.evidence.symbols.outline import TYPES, Outline, Unit
from learnd_daemon.evidence.symbols.table import Kind
from learnd_daemon.evidence.symbols.usage import RESULT, SELF, Usage

RUNS_ON_LOAD = (Kind.STATEMENT, Kind.CALLBACK, Kind.DIRECTIVE)
VALUES = (Kind.VARIABLE, Kind.CONSTANT)

_Index = defaultdict[str, list[Unit]]


class Links:
    """Keys here are `x`, `.x` (a member of anything) and `Family.x`.

    An entry under `*.x` is one whose object is unknown, and so concerns every family.
    """

    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self.language = outline.language
        self.units = outline.units
        self.binders: _Index = defaultdict(list)
        self.writers: _Index = defaultdict(list)
        self.decorated: _Index = defaultdict(list)
        """Definitions whose decorators may change a key."""
        self.members: _Index = defaultdict(list)
        self.namesakes: defaultdict[tuple[str, ...], list[Unit]] = defaultdict(list)
        self.reflective: dict[Unit, bool] = {}
        """Code that computes names, and whether those may be any in the file."""
        self._family: dict[str, str] = {}
        self._owned: set[str] = set()
        self._state: set[str] = set()
        self._aliases: defaultdict[str, set[str]] = defaultdict(set)
        self._loads: dict[Unit, set[Unit]] = {}

        self._find_families()
        for unit in self.units:
            self._bind(unit)
        self._bind_unnamed_imports()
        self.names = {unit: self._keys(unit, unit.usage.names) for unit in self.units}
        self.reads = {unit: self._keys(unit, self._shared(unit)) for unit in self.units}
        for unit in self.units:
            self._note_state(unit)
        self._find_writers()

    def lookup(self, index: Mapping[str, list[Unit]], key: str) -> list[Unit]:
        found = index.get(key, [])
        if (dot := key.find(".")) > 0:
            return found + index.get("*" + key[dot:], [])
        return found

    def own_keys(self, unit: Unit) -> set[str]:
        """The keys by which other code would change what this unit binds."""
        names = {path[-1] for path in unit.paths}
        return {self._own(unit, name) for name in names} if unit.owner else names

    def decorator_keys(self, unit: Unit) -> set[str]:
        return self._keys(unit, unit.decorators.names) if unit.decorators else set()

    def loads(self, unit: Unit) -> set[Unit]:
        """The functions and types that may run when this unit is loaded."""
        if unit not in self._loads:
            found: set[Unit] = set()
            keys = self._keys(unit, unit.early)
            stack = list(keys)
            while stack:
                key = stack.pop()
                built = [m for m in self.members.get(key, ()) if m.implicit]
                for callee in self.lookup(self.binders, key) + built:
                    if callee.kind in (Kind.FUNCTION, Kind.TYPE) and callee not in found:
                        found.add(callee)
                        stack += self.names[callee] - keys
                        keys |= self.names[callee]
            self._loads[unit] = found - {unit}
        return self._loads[unit]

    def _find_families(self) -> None:
        """Types are kin if one's header names the other, or one is inside the other."""
        types = [unit for unit in self.units if unit.kind in TYPES and unit.prefix]
        known = {unit.prefix[-1] for unit in types}
        for unit in types:
            kin = unit.usage.names & known if unit.children else set()
            for other in kin | ({unit.owner} if unit.owner else set()):
                ours, theirs = self._root(unit.prefix[-1]), self._root(other)
                self._family[ours] = self._family[theirs] = min(ours, theirs)

    def _root(self, name: str) -> str:
        while (parent := self._family.get(name, name)) != name:
            name = parent
        return name

    def _own(self, unit: Unit, name: str) -> str:
        return f"{self._root(unit.owner)}.{name}"

    def _bind(self, unit: Unit) -> None:
        names = {path[-1] for path in unit.paths}
        if unit.imported and unit.imported.name:
            names.add(unit.imported.name)
        for path in unit.paths:
            self.namesakes[path].append(unit)
        scope = unit.scope
        in_type = bool(scope and scope.kind in TYPES)
        for name in names:
            if unit.owner:
                keys = [f".{name}", self._own(unit, name)]
                self._owned.add(keys[1])
                # `ns::f` and `Cart::total` look alike when defined away from their scope.
                keys += [name] if self.language.bare_members and not in_type else []
            else:
                keys = [name] if scope is self.outline.root else [name, f".{name}"]
                keys += [f"*.{name}", f".{name}"] if unit.kind is Kind.MACRO else []
            for key in keys:
                self.binders[key].append(unit)
        if unit.owner:
            self.members[unit.owner].append(unit)
            assigned = (key[1:] for key in unit.usage.assigns if key[0] == "@")
            self._owned.update(self._own(unit, name) for name in assigned)
        for name in names if unit.kind is Kind.FUNCTION else ():
            unit.implicit |= name.lstrip("~") == unit.owner
            unit.implicit |= bool(self.language.implicit.match(name))
            unit.protocol |= bool(unit.owner and self.language.protocols.match(name))
        code = unit.text.decode(errors="replace")
        if unit.kind is not Kind.DOC:
            if self.language.reflects_file.search(code):
                self.reflective[unit] = True
            elif unit.owner and self.language.reflects_type.search(code):
                self.reflective[unit] = False

    def _bind_unnamed_imports(self) -> None:
        """Gives each name that the file does not define to the imports that may provide it."""
        imports = [(u, u.imported) for u in self.units if u.imported and u.imported.supplies]
        if not imports:
            return
        used: set[str] = set()
        traits: set[str] = set()
        for unit in self.units:
            if not unit.imported:
                used |= unit.usage.names - unit.usage.locals
                traits |= unit.usage.traits
        used = {"." + key[1:] if key[0] == "@" else key for key in used if key}
        foreign = [key for key in used if key not in self.binders and key != SELF]
        foreign = [key for key in foreign if not self.language.builtins.match(key)]
        for unit, imported in imports:
            if imported.supplies and not (imported.guess and imported.name in used - traits):
                for key in filter(imported.supplies.match, foreign):
                    self.binders[key].append(unit)

    def _keys(self, unit: Unit, spelled: Iterable[str]) -> set[str]:
        """The keys that those mentions in this unit may refer to."""
        keys = set()
        for key in spelled:
            if not key or key in (SELF, RESULT):
                continue
            name = key[1:] if key[0] == "@" else key
            if key[0] != "@":
                keys.add(key)
                member = self.language.bare_members or (unit.owner and key in unit.early)
                if key[0] == "." or not member:
                    continue
            if unit.owner and (own := self._own(unit, name)) in self._owned:
                keys.add(own)
            elif key[0] == "@" or key not in unit.usage.locals:
                keys.add("." + name)
        return keys

    def _shared(self, unit: Unit) -> set[str]:
        """What it reads, without the locals that share no name with anything outside."""
        return {key for key in unit.usage.reads if not self._local(unit, key)}

    def _local(self, unit: Unit, key: str) -> bool:
        return key in unit.usage.locals and not (
            key in self.binders
            or (self.language.bare_members and self._own(unit, key) in self._owned)
        )

    def _note_state(self, unit: Unit) -> None:
        usage = unit.usage
        bound = {path[-1] for path in unit.paths}
        bound = {"." + name for name in bound} if unit.owner else bound
        self._state |= {_loose(key) for key in usage.assigns if not self._local(unit, key)}
        if unit.kind is Kind.VARIABLE:
            self._state |= bound
        elif unit.kind is Kind.TYPE:
            self._state |= {"." + name for name, _ in usage.nested}
        for target, sources in usage.aliases.items():
            if target == RESULT or unit.kind is Kind.VARIABLE or not self._local(unit, target):
                shared = self._keys(unit, self._outer(unit, usage, sources))
                for key in bound if target == RESULT or unit.kind is Kind.VARIABLE else [target]:
                    self._aliases[key] |= shared

    def _outer(self, unit: Unit, usage: Usage, keys: set[str]) -> set[str]:
        """Those keys, with each local replaced by what it may be another name for."""
        found, stack = set(keys), list(keys)
        while stack:
            if (key := stack.pop()) in usage.locals:
                new = usage.aliases.get(key, set()) - found
                found |= new
                stack += new
        return {key for key in found if not self._local(unit, key)}

    def _changes(self, unit: Unit, usage: Usage) -> set[str]:
        """The keys whose value this code may change."""
        changed = self._keys(unit, self._outer(unit, usage, usage.mutates))
        stack = list(changed)
        while stack:
            new = self._aliases.get(_loose(stack.pop()), set()) - changed
            new = {key for key in new if _loose(key) in self._state or key in self._aliases}
            changed |= new
            stack += new
        touched = self._keys(unit, self._outer(unit, usage, usage.touches))
        if unit.kind not in RUNS_ON_LOAD and usage is not unit.decorators:
            touched = {key for key in touched if self._mutable(key)}
        assigned = {key for key in usage.assigns if not self._local(unit, key)}
        return changed | touched | self._keys(unit, assigned)

    def _mutable(self, key: str) -> bool:
        binders = self.lookup(self.binders, key)
        constant = binders and all(binder.kind is Kind.CONSTANT for binder in binders)
        return _loose(key) in self._state and not constant

    def _find_writers(self) -> None:
        changes = {unit: self._changes(unit, unit.usage) for unit in self.units}
        for unit in self.units:
            # Running a function on load does what that function does.
            runs = unit.kind in RUNS_ON_LOAD or unit.kind is Kind.VARIABLE or unit.decorators
            called = (
                [changes[c] for c in self.loads(unit) if c.kind is Kind.FUNCTION] if runs else []
            )
            if unit.kind is Kind.VARIABLE:
                # Building an object is no change to the others of its class.
                called = [{key for key in keys if key.find(".") <= 0} for keys in called]
            if unit.decorators:
                direct = self._changes(unit, unit.decorators)
                direct = {key for key in direct if key[0] != "." and self._bound_here(key)}
                for key in _entries(direct.union(*called)):
                    self.decorated[key].append(unit)
                called = []
            for key in _entries(changes[unit].union(*called)):
                self.writers[key].append(unit)

    def _bound_here(self, key: str) -> bool:
        return any(binder.kind is not Kind.IMPORT for binder in self.lookup(self.binders, key))


def _loose(key: str) -> str:
    """`@x` and `Family.x` as `.x`."""
    return "." + key[1:] if key[:1] == "@" else key[max(key.find("."), 0) :]


def _entries(keys: set[str]) -> Iterator[str]:
    """Where to file a change to those keys, so that `lookup` finds it."""
    loose = {_loose(key) for key in keys}
    yield from keys | loose
    yield from ("*" + key for key in keys if key[0] == ".")
