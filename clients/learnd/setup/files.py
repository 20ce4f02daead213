"""The kinds of settings file, each able to take learnd in and out of its text.

These are pure: text in, text out, with None for a file that does not exist. `remove` undoes
`install` byte for byte. What the text alone cannot tell afterwards, such as whether an empty
`"hooks": {}` was there before, `install` notes in a receipt. If that is lost, `remove` still takes
out the server and the hooks.
"""

import json
import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypedDict

import tomlkit

from learnd.setup import jsonc
from learnd.setup.jsonc import Address, Document
from learnd.setup.launcher import is_our_hook, is_our_server, updated_server

NAME = "learnd"


class Receipt(TypedDict, total=False):
    """What `install` did to one file that its text does not show. It is kept in `setup.json`."""

    made: Literal["file", "object"]
    """There was no file, or the file had no top-level object."""
    folders: list[str]
    """Those that were made for the file."""
    needs: list[str]
    """The top-level settings that were added for the hooks."""
    had_hooks: bool
    """Whether the user had hooks before those settings were added."""
    empty: dict[str, str]
    """The space inside each container that was there and empty, by its address as JSON."""


@dataclass
class Server:
    """The MCP server's entry, in the table named `table`."""

    table: str
    entry: dict[str, Any]
    env_key: str = "env"


@dataclass
class JsonFile:
    """A JSON file, perhaps with comments, that takes the server, the hooks or both."""

    path: Path
    server: Server | None = None
    # By event: a handler, or a group that holds one in its own "hooks".
    hooks: dict[str, dict[str, Any]] = field(default_factory=dict)
    # Top-level settings that the hooks need, added only where they are missing.
    needs: dict[str, Any] = field(default_factory=dict)

    def install(self, text: str | None, receipt: Receipt) -> str:
        if text is None or jsonc.is_blank(text):
            receipt["made"] = "file" if text is None else "object"
            text = "{}" + jsonc.newline(text or "") + (text or "")
        document = Document(text)
        _expect(document, (), dict)
        for key, value in self.needs.items():
            if key not in document.value:
                _add(document, (), key, value, receipt)
                receipt.setdefault("needs", []).append(key)
                receipt["had_hooks"] = _has_hooks(document)
        if self.server:
            _install_server(document, self.server, receipt)
        for event, wanted in self.hooks.items():
            _install_hook(document, event, wanted, receipt)
        return document.text

    def remove(self, text: str, receipt: Receipt) -> str | None:
        if jsonc.is_blank(text):
            return text
        document = Document(text)
        if self.server and is_our_server(document.get((self.server.table, NAME))):
            _delete(document, (self.server.table, NAME), receipt)
        events = document.get(("hooks",))
        for event in events if self.hooks and isinstance(events, dict) else ():
            for address in reversed(our_hooks(document, event)):
                alone = len(address) > 3 and len(document.get(address[:-1])) == 1
                _delete(document, address[:3] if alone else address, receipt)
        for key in receipt.get("needs", ()):
            # Hooks that the user has added since need it too.
            if document.get((key,)) and (receipt["had_hooks"] or not _has_hooks(document)):
                _delete(document, (key,), receipt)
        if receipt.get("made") and document.text != text and document.padding(()) is not None:
            rest = re.sub(r"\A\{\s*\}\r?\n?", "", document.text)
            return None if receipt["made"] == "file" and not rest else rest
        return document.text


def our_hooks(document: Document, event: str) -> list[Address]:
    """Where learnd's handlers for `event` are."""
    found: list[Address] = []
    items = document.get(("hooks", event))
    for index, item in enumerate(items if isinstance(items, list) else ()):
        address = ("hooks", event, index)
        if is_our_hook(item):
            found.append(address)
        elif isinstance(handlers := document.get((*address, "hooks")), list):
            found += [(*address, "hooks", n) for n, h in enumerate(handlers) if is_our_hook(h)]
    return found


def _has_hooks(document: Document) -> bool:
    events = document.get(("hooks",))
    return isinstance(events, dict) and any(events.values())


def _install_server(document: Document, server: Server, receipt: Receipt) -> None:
    address = (server.table, NAME)
    _container(document, address[:1], {}, receipt)
    entry = document.get(address)
    if NAME not in document.get(address[:1]):
        _add(document, address[:1], NAME, server.entry, receipt)
    elif is_our_server(entry):
        if server.env_key in entry:
            _expect(document, (*address, server.env_key), dict)
        updated = updated_server(entry, server.entry, server.env_key)
        for key in ("command", server.env_key):
            if key not in entry:
                document.add(address, key, updated[key])
            elif entry[key] != updated[key]:
                document.replace((*address, key), updated[key])


def _install_hook(document: Document, event: str, wanted: dict[str, Any], receipt: Receipt) -> None:
    _container(document, ("hooks",), {}, receipt)
    _container(document, ("hooks", event), [], receipt)
    found = our_hooks(document, event)
    if not found:
        _add(document, ("hooks", event), None, wanted, receipt)
    # In place, since Codex knows the hooks that the user trusts by their position.
    command = wanted.get("hooks", [wanted])[0]["command"]
    for address in found:
        if document.get((*address, "command")) != command:
            document.replace((*address, "command"), command)
        # Another release asked for other tools. A group that has the user's own hooks is theirs.
        group = document.get(address[:3])
        is_ours = len(group.get("hooks", [group])) == 1 and {"matcher"} <= group.keys() & wanted
        if is_ours and group["matcher"] != wanted["matcher"]:
            document.replace((*address[:3], "matcher"), wanted["matcher"])


def _container(document: Document, address: Address, empty: Any, receipt: Receipt) -> None:
    if address[-1] in document.get(address[:-1]):
        _expect(document, address, type(empty))
        if (padding := document.padding(address)) is not None:
            receipt.setdefault("empty", {})[json.dumps(address)] = padding
    else:
        _add(document, address[:-1], str(address[-1]), empty, receipt)


def _add(
    document: Document, address: Address, key: str | None, value: Any, receipt: Receipt
) -> None:
    if not address and (padding := document.padding(())) is not None:
        receipt.setdefault("empty", {})[json.dumps(())] = padding
    document.add(address, key, value)


def _delete(document: Document, address: Address, receipt: Receipt) -> None:
    """Delete an item, and the containers that were made for it."""
    document.delete(address)
    parent = address[:-1]
    if document.padding(parent) is not None:
        padding = receipt.get("empty", {}).get(json.dumps(parent))
        if padding is None and parent:
            _delete(document, parent, receipt)
        else:
            document.pad(parent, padding or "")


def _expect(document: Document, address: Address, kind: type) -> None:
    if not isinstance(document.get(address), kind):
        where = f'"{".".join(map(str, address))}"' if address else "the top level"
        raise ValueError(f"{where} is not {'an object' if kind is dict else 'an array'}")


GRACE_KEY = "mcp_optional_startup_grace_ms"
GRACE_MS = 5000
_GRACE_LINE = f"{GRACE_KEY} = {GRACE_MS} # added by `learnd setup`: wait for its tools"
# A table's header and its lines, without the comments that lead up to the next table.
_OUR_TABLE = re.compile(
    rf"(?:\r?\n){{0,2}}^\[mcp_servers\.{NAME}(?:\.[^\r\n]+)?\][^\r\n]*"
    r"(?:(?:\s++|#[^\r\n]*+)++[^\[][^\r\n]*)*",
    re.MULTILINE,
)


@dataclass
class CodexConfig:
    """Codex's `config.toml`.

    Codex leaves out of its first request a server that takes over a second to start. Marking the
    server `required` would stop Codex when learnd is gone, so the wait is made longer instead.
    """

    path: Path
    server: Server

    def install(self, text: str | None, receipt: Receipt) -> str:
        if text is None:
            receipt["made"] = "file"
        text = text or ""
        settings, eol = tomllib.loads(text), jsonc.newline(text)
        servers = settings.get(self.server.table, {})
        if not isinstance(servers, dict):
            raise ValueError(f'"{self.server.table}" is not a table')
        if GRACE_KEY not in settings:
            # Editors read a `#:schema` line only at the very top.
            at = text.find("\n") + 1 if text.startswith("#:") else 0
            text = text[:at] + _GRACE_LINE + eol + text[at:]
        if NAME not in servers:
            table = self._table(self.server.entry, eol)
            appended = text + eol + (table + eol if text.endswith("\n") else eol + table)
            return self._with_entry(text, self.server.entry, appended)
        if is_our_server(servers[NAME]):
            entry = updated_server(servers[NAME], self.server.entry, "env")
            tables = iter([eol * 2 + self._table(entry, eol)])
            return self._with_entry(text, entry, _OUR_TABLE.sub(lambda _: next(tables, ""), text))
        return text

    def remove(self, text: str, receipt: Receipt) -> str | None:
        servers = tomllib.loads(text).get(self.server.table)
        if isinstance(servers, dict) and is_our_server(servers.get(NAME)):
            text = self._with_entry(text, None, _OUR_TABLE.sub("", text))
        text = re.sub(rf"(?m)^{re.escape(_GRACE_LINE)}\r?\n", "", text)
        return None if receipt.get("made") and not text else text

    def _table(self, entry: dict[str, Any], eol: str) -> str:
        return tomlkit.dumps({self.server.table: {NAME: entry}}).strip().replace("\n", eol)

    def _with_entry(self, text: str, entry: dict[str, Any] | None, edited: str) -> str:
        """`edited` if it is `text` with just that entry changed; else tomlkit's version of that.

        tomlkit deletes the comments that follow a table, so it edits only the inline forms.
        """
        table = self.server.table
        wanted = tomllib.loads(text)
        wanted[table] = wanted.get(table, {}) | {NAME: entry}
        for candidate in (text, edited):
            try:
                found = tomllib.loads(candidate)
            except tomllib.TOMLDecodeError:
                continue
            if found | {table: {NAME: None} | found.get(table, {})} == wanted:
                return candidate
        document: Any = tomlkit.parse(text)
        if entry is None:
            del document[table][NAME]
        else:
            document[table][NAME] = entry
        return tomlkit.dumps(document)


@dataclass
class OwnFile:
    """A file that is learnd's alone, known by its first line."""

    path: Path
    content: str

    def install(self, text: str | None, receipt: Receipt) -> str:
        if text is not None and self.remove(text, receipt) is not None:
            raise ValueError("it was not written by `learnd setup`")
        return self.content

    def remove(self, text: str, receipt: Receipt) -> str | None:
        return None if text.startswith(self.content.partition("\n")[0]) else text


File = JsonFile | CodexConfig | OwnFile
"""Each has `install` and `remove`, which raise ValueError for text that they cannot understand."""
