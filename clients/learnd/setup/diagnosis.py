"""How each client is wired, and what stands between it and learnd's findings."""

import contextlib
import os
import re
import tomllib
from collections.abc import Iterator
from typing import Any

from learnd.setup import jsonc
from learnd.setup.clients import TRUST_HOOKS, Client, every_client
from learnd.setup.files import GRACE_KEY, GRACE_MS, NAME, CodexConfig, File, JsonFile, our_hooks
from learnd.setup.launcher import is_our_server
from learnd.setup.plan import SetupError, SetupPlan, read
from learnd_proto.v1 import learnd_pb2 as pb

_HOOK_SWITCHES = {"disableAllHooks": True, "hooksConfig.enabled": False, "features.hooks": False}
_OUTDATED = "lacks part of what this version needs, or starts another copy or LEARND_HOME"


Fault = tuple[str, str]
"""Something that keeps learnd from a client, and what the user can do about it."""


def is_wired(client: Client) -> bool:
    """Whether setup has been run for it, as far as its files can be read."""
    with contextlib.suppress(SetupError):
        return bool(SetupPlan([client], remove=True).changes)
    return False


def checks() -> Iterator[pb.Check]:
    """How each client on this machine stands, for `learnd doctor`. It changes nothing."""
    for client in every_client():
        for detail, fix in _standing(client) if client.found else ():
            yield pb.Check(name=client.name, detail=detail, fix=fix)


def _standing(client: Client) -> list[Fault]:
    setup = f"Run `learnd setup {client.name}`."
    try:
        lacking = [(f"{change.path} {_OUTDATED}", setup) for change in SetupPlan([client]).changes]
    except SetupError as error:
        return [(error.problem, error.fix)]
    # Leaving a client without learnd is a choice, so it needs no fix.
    if not is_wired(client):
        return [(f"not wired. {setup}", "")]
    return lacking or list(obstacles(client)) or [(f"{client.title} is wired", "")]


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
                yield "all hooks are switched off", f"Remove {switch} from {file.path}."
        if isinstance(file, CodexConfig):
            yield from _codex_obstacles(client, file, settings)


def _server_obstacles(client: Client, file: File, entry: dict[str, Any]) -> Iterator[Fault]:
    if entry.get("enabled") is False or entry.get("disabled") is True:
        yield "the learnd server is switched off", f"Enable it in {file.path}."
    if not is_our_server(entry) and "learnd" not in f"{entry.get('command')} {entry.get('args')}":
        fix = f"Rename it in {file.path}, then run `learnd setup {client.name}`."
        yield "another server is named learnd", fix


def _codex_obstacles(client: Client, config: File, settings: dict[str, Any]) -> Iterator[Fault]:
    grace = settings.get(GRACE_KEY)
    if isinstance(grace, int) and 0 < grace < GRACE_MS:
        fix = f"Set {GRACE_KEY} to {GRACE_MS} or more in {config.path}."
        yield "Codex may not wait for learnd's tools", fix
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
                yield "its hooks are not trusted", TRUST_HOOKS
                return


def _text(file: File) -> str:
    return (read(file.path) or "").removeprefix("\ufeff")


def _settings(file: File) -> dict[str, Any]:
    text = _text(file)
    if isinstance(file, CodexConfig):
        return tomllib.loads(text)
    return {} if jsonc.is_blank(text) else dict(jsonc.Document(text).value)
