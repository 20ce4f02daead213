"""Gives a remote's many addresses one spelling, with no credential in it."""

import os
import re
from collections.abc import Mapping
from urllib.parse import unquote

from learnd_daemon.evidence import programs
from learnd_daemon.model.text import clean

_HOST = r"(\[[^]/]*\]|[^/:@?#]*)"
_HELPER = re.compile(r"^[\w+.-]+::")
# A password may hold any character, so after "user:" everything up to the last "@" goes.
_URL = re.compile(rf"[\w+.-]+://(?:[^/:]*:.*@|[^/]*@)?{_HOST}[^/?#]*(.*)", re.S)
_SCP = re.compile(rf"(?:[^/]*@)?{_HOST}:(.*)", re.S)
_SSH_SCHEMES = ("ssh://", "git+ssh://", "ssh+git://")
# A repository chooses this name, and ssh may put it in a command of the user's configuration.
_SAFE_HOST = re.compile(r"\w[\w.-]*", re.ASCII)
_SSH_SECONDS = 2


def normalise(url: str, root: str) -> str:
    """`host/path` for a remote, and the real path for a local origin of the checkout at `root`."""
    url = _HELPER.sub("", url.strip())
    if not url:
        return ""
    if remote := _remote(url):
        return _spelling(remote[1], remote[2])
    local = unquote(url.removeprefix("file://")) if url.startswith("file://") else url
    return os.path.realpath(os.path.join(root, local.replace("\0", ""))).removesuffix("/.git")


async def without_alias(url: str) -> str:
    """The spelling of an SSH remote on the host that ssh would connect to. "" for any other."""
    url = _HELPER.sub("", url.strip())
    remote = _remote(url) if "://" not in url or url.startswith(_SSH_SCHEMES) else None
    return _spelling(await ssh_host(remote[1], os.environ), remote[2]) if remote else ""


async def ssh_host(alias: str, environment: Mapping[str, str]) -> str:
    """`ssh -G` prints what its configuration makes of a name, and connects to nothing."""
    if not _SAFE_HOST.fullmatch(alias):
        return alias
    try:
        _, output, _ = await programs.run(["ssh", "-G", alias], environment, _SSH_SECONDS)
    except OSError:  # It is not installed, or timed out.
        return alias
    found = re.search(rb"^hostname (\S+)$", output, re.MULTILINE)
    return os.fsdecode(found[1]).lower() if found else alias


def _remote(url: str) -> re.Match[str] | None:
    """Its host, then its path."""
    return None if url.startswith("file://") else _URL.fullmatch(url) or _SCP.fullmatch(url)


def _spelling(host: str, path: str) -> str:
    path = re.split("[?#]", path.lower())[0].strip("/").removesuffix(".git")
    host = host.lower().removeprefix("ssh.").removeprefix("www.")
    return clean(f"{host or 'localhost'}/{path}")
