"""Reads a tool's arguments as models send them: nulls, numbers as strings, arrays as text."""

import contextlib
import json
import re
from collections.abc import Collection, Mapping
from typing import Any

from learnd import Refusal

_STARTS_AS_JSON = re.compile(r'\s*(?:\[\s*[{"]|\{\s*")')


class Arguments:
    """The arguments of one call, or the fields of one object among them."""

    def __init__(self, given: Mapping[str, Any], known: Collection[str]) -> None:
        self._given = {name: value for name, value in given.items() if value is not None}
        # Dropping a misspelt `replaces_id` or `quote` in silence would change what is recorded.
        if unknown := [name for name in self._given if name not in known]:
            raise _invalid(unknown[0], f"is not an argument here. Use {', '.join(known)}")

    def text(self, name: str) -> str:
        value = self._given.get(name, "")
        if isinstance(value, bool) or not isinstance(value, str | int | float):
            raise _invalid(name, "must be a string")
        return str(value)

    def required(self, name: str) -> str:
        if not (value := self.text(name)).strip():
            raise _invalid(name, "is required")
        return value

    def number(self, name: str) -> int:
        return _whole(name, self._given.get(name) or 0)

    def items(self, name: str) -> list[Any]:
        value = _decoded(name, self._given.get(name, []))
        items = value if isinstance(value, list) else [value]
        return [_decoded(name, item) for item in items if item not in (None, "")]

    def texts(self, name: str) -> list[str]:
        return [Arguments({name: item}, [name]).text(name) for item in self.items(name)]

    def objects(self, name: str, known: Collection[str]) -> list["Arguments"]:
        """A string among them stands for an object with only the first of the `known` fields."""
        items = [{next(iter(known)): i} if isinstance(i, str) else i for i in self.items(name)]
        if not all(isinstance(item, dict) for item in items):
            raise _invalid(name, f"must be a list of objects with {', '.join(known)}")
        return [Arguments(item, known) for item in items]

    def lines(self, name: str) -> list[int]:
        """`[10, 40]`, `"10-40"`, `10` or `{"start": 10, "end": 40}`."""
        match self.items(name):
            case [str(span)]:
                items: list[Any] = re.split(r"\s*[-–:,]\s*", span.strip().replace("L", ""))
            case [dict(span)]:
                items = list(span.values())
            case items:
                pass
        return [_whole(name, item) for item in items]


def _decoded(name: str, value: Any) -> Any:
    # A path may start with a bracket too: "[id]/page.tsx".
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(value)
        if _STARTS_AS_JSON.match(value):
            raise _invalid(name, "is JSON that is cut short or malformed. Send it again, whole")
    return value


def _whole(name: str, value: Any) -> int:
    with contextlib.suppress(ValueError, TypeError, OverflowError):
        number = float(value.replace(",", "").lstrip("#") if isinstance(value, str) else value)
        if number >= 0 and number == int(number):
            return int(number)
    raise _invalid(name, "must be a whole number, 0 or more")


def _invalid(name: str, fault: str) -> Refusal:
    return Refusal("invalid_argument", f"{name[:60]!a} {fault}.")
