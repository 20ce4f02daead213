"""How each client is wired, and what stands between it and learnd's findings."""

import os
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from learnd.setup import jsonc
from learnd.setup.clients import CLIENTS, TRUST_HOOKS, Client
from learnd.setup.files import GRACE_KEY, GRACE_MS, NAME, CodexConfig, File, JsonFile, our_hooks
from learnd.setup.launcher import Launcher, is_our_server
from learnd.setup.plan import SetupError, SetupPlan, read

_OUTDATED = "lacks part of what this version needs, or starts another copy or LEARND_HOME"


@dataclass(frozen=True)
class Fault:
    """Something that keeps learnd from a client, and what the user can do about it."""

    problem: str
    fix: str


@dataclass(frozen=True)
class Wiring:
    """How one client stands, for `learnd doctor`."""

    client: str
    title: str
    # Whether setup has been run for this client. If not, that is its one fault.
    wired: bool
    faults: list[Fault]
    is_readable: bool = True


def wiring() -> list[Wiring]:
    """One entry for each client on this machine. It changes nothing."""
    launcher = Launcher.current()
    return [_wiring(client) for make in CLIENTS.values() if (client := make(launcher)).found]


def _wiring(client: Client) -> Wiring:
    setup = f"Run `learnd setup {client.name}`."
    try:
        wired = bool(SetupPlan([client], remove=True, writing=False).changes)
        faults = [
            Fault(f"{change.path} {_OUTDATED}", setup)
            for change in SetupPlan([client], writing=False).changes
        ]
        if not wired:
            faults = [Fault("learnd is not set up", setup)]
        faults = faults or list(obstacles(client))
    except SetupError as error:
        return Wiring(
            client.name, client.title, False, [Fault(error.problem, error.fix)], is_readable=False
        )
    return Wiring(client.name, client.title, wired, faults)


def obstacles(client: Client) -> Iterator[Fault]:
    """The user's own settings that keep learnd out. Setup does not overrule them."""
    for file in client.files:
        if not isinstance(file, JsonFile | CodexConfig):
            continue
        settings = _settings(file)
        entry = file.server and settings.get(file.server.table, {}).get(NAME)
        if isinstance(entry, dict):
            yield from _server_obstacles(client, file, entry)
        for switch, off in _HOOK_SWITCHES.items():
            value: Any = settings
            for key in switch.split("."):
                value = value.get(key) if isinstance(value, dict) else None
            if value is off:
                yield Fault("all hooks are switched off", f"Remove {switch} from {file.path}.")
        if isinstance(file, CodexConfig):
            yield from _codex_obstacles(client, file, settings)


_HOOK_SWITCHES = {"disableAllHooks": True, "hooksConfig.enabled": False, "features.hooks": False}


def _server_obstacles(client: Client, file: File, entry: dict[str, Any]) -> Iterator[Fault]:
    if entry.get("enabled") is False or entry.get("disabled") is True:
        yield Fault("the learnd server is switched off", f"Enable it in {file.path}.")
    if not is_our_server(entry) and "learnd" not in f"{entry.get('command')} {entry.get('args')}":
        fix = f"Rename it in {file.path}, then run `learnd setup {client.name}`."
        yield Fault("another server is named learnd", fix)


def _codex_obstacles(client: Client, config: File, settings: dict[str, Any]) -> Iterator[Fault]:
    grace = settings.get(GRACE_KEY)
    if isinstance(grace, int) and 0 < grace < GRACE_MS:
        fix = f"Set {GRACE_KEY} to {GRACE_MS} or more in {config.path}."
        yield Fault("Codex may not wait for learnd's tools", fix)
    hooks = next(file for file in client.files if isinstance(file, JsonFile))
    document = jsonc.Document(_text(hooks) or "{}")
    states = {
        (os.path.realpath(path), *place): state
        for key, state in settings.get("hooks", {}).get("state", {}).items()
        for path, *place in [key.rsplit(":", 3)]
    }
    for event in hooks.hooks:
        name = re.sub(r"(?<=.)(?=[A-Z])", "_", event).lower()
        for address in our_hooks(document, event):
            place = (os.path.realpath(hooks.path), name, str(address[2]), str(address[-1]))
            state = states.get(place, {})
            if "trusted_hash" not in state or state.get("enabled") is False:
                yield Fault("its hooks are not trusted", TRUST_HOOKS)
                return


def _text(file: File) -> str:
    return (read(file.path) or "").removeprefix("\ufeff")


def _settings(file: File) -> dict[str, Any]:
    text = _text(file)
    if isinstance(file, CodexConfig):
        return tomllib.loads(text)
    return {} if jsonc.is_blank(text) else dict(jsonc.Document(text).value)
