"""Finds the GitHub repositories that hold a checkout's reviews: its own and its upstream.

Other remotes, such as a contributor's fork, count only when there is nothing else: their owners
would pass for the team.
"""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from learnd_daemon.evidence import disk, remotes
from learnd_daemon.evidence.git import git
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.text import quoted
from learnd_daemon.reviews.gh import Field, Gh

_REMOTE = re.compile(
    r"(?:(?P<scheme>https?|git|ssh|git\+ssh|ssh\+git)://)?(?:[^/]*@)?(?P<host>\w[\w.-]*)"
    r"(?(scheme)(?::\d*)?/|:)/*(?P<owner>[\w.-]+)/(?P<name>[\w.-]+?)(?:\.git)?/*",
    re.ASCII | re.IGNORECASE,
)
_PUBLIC_NAMES = {"github.com", "www.github.com", "ssh.github.com"}
_MOST_NAMES = 20
_FIELDS = "name owner { __typename login }"


@dataclass(frozen=True)
class Repository:
    """A repository on GitHub."""

    host: str
    owner: str
    name: str
    in_organisation: bool = False

    def __str__(self) -> str:
        return f"{self.host}/{self.owner}/{self.name}"

    def select(self, fields: str) -> str:
        """GraphQL for these fields of it. Names hold nothing that needs escaping."""
        return f'repository(owner: "{self.owner}", name: "{self.name}") {{ {fields} }}'


@dataclass(frozen=True)
class Project:
    """A checkout's repositories on GitHub, and the gh session that reads them."""

    gh: Gh
    root: str
    names: dict[str, Repository]
    """By `HOST/OWNER/NAME` in lower case, including former names that are still in use."""

    @property
    def repositories(self) -> list[Repository]:
        return list(dict.fromkeys(self.names.values()))

    def named(self, name: str) -> Repository | None:
        return self.names.get(name.lower())

    def own(self, name: str) -> Repository:
        """The repository that a caller named, which must be one of this project's."""
        if repository := self.named(name):
            return repository
        raise Refusal(
            Code.INVALID_ARGUMENT,
            f"{quoted(name)} is neither this checkout's repository nor its upstream. "
            f"Use a pull request of {' or '.join(map(str, self.repositories))}.",
        )

    async def ask(self, name: str, fields: Sequence[str], at_once: int = 50) -> list[Field]:
        return await self.gh.ask(self.repositories[0].host, name, fields, at_once)


async def find_project(gh: Gh, root: str, cited: Iterable[str] = ()) -> Project:
    """`cited` are repositories that valid citations name, perhaps as they were called before."""
    own = await _github_remotes(gh, root)
    host = own[0].host
    others = {Repository(at, owner, name) for at, owner, name in (c.split("/") for c in cited)}
    former = sorted((one for one in others - {*own} if one.host == host), key=str)[:_MOST_NAMES]
    fields = [one.select(f"{_FIELDS} parent {{ {_FIELDS} }}") for one in own + former]
    answers = await gh.ask(host, "Repositories", fields, len(fields))
    names: dict[str, Repository] = {}
    for remote, answer in zip(own, answers, strict=False):
        if found := answer.get():
            names[str(remote).lower()] = _repository(host, found)
            for node in filter(None, (found, found["parent"])):
                repository = _repository(host, node)
                names[str(repository).lower()] = repository
    if not names:
        raise Refusal(
            Code.UNAVAILABLE,
            f"{own[0]} does not exist, or your gh login cannot see it. "
            "Check `git remote -v` and `gh auth status`.",
        )
    for name, answer in zip(former, answers[len(own) :], strict=True):
        if answer.node and (repository := _repository(host, answer.node)) in names.values():
            names[str(name).lower()] = repository
    return Project(gh, root, names)


def _repository(host: str, node: dict[str, Any]) -> Repository:
    owner = node["owner"]
    return Repository(host, owner["login"], node["name"], owner["__typename"] == "Organization")


async def _github_remotes(gh: Gh, root: str) -> list[Repository]:
    """The checkout's own remotes on the first GitHub host that has one, `origin` first."""
    urls = await _remote_urls(root)
    chosen = await git(root, "config", "--get-regexp", r"^remote\..*\.gh-resolved$") or b""
    defaults = re.findall(r"^remote\.(.*)\.gh-resolved ", chosen.decode(errors="replace"), re.M)
    own = [name for name in dict.fromkeys(["origin", "upstream", *defaults]) if name in urls]
    found: list[Repository] = []
    unknown: list[str] = []
    for name in dict.fromkeys([*own, *urls]):
        if found and name not in own:
            break
        if not (parts := _REMOTE.fullmatch(urls[name])):
            continue
        host = await _host(gh, parts["host"].lower(), "ssh" in (parts["scheme"] or "ssh").lower())
        if host is None:
            unknown.append(parts["host"])
        elif not found or host == found[0].host:
            found.append(Repository(host, parts["owner"], parts["name"]))
    if found:
        return found
    advice = "Add one with `git remote add`."
    if unknown:
        advice = (
            f"If {unknown[0]} is GitHub Enterprise, gh is not logged in to it: "
            f"run `gh auth login --hostname {unknown[0]}`, or set GH_HOST beside its token."
        )
    raise Refusal(Code.UNAVAILABLE, f"This checkout has no GitHub remote. {advice}")


async def _remote_urls(root: str, hops: int = 3) -> dict[str, str]:
    listing = (await git(root, "remote", "--verbose") or b"").decode(errors="replace")
    urls = dict(re.findall(r"^(\S+)\t(.*) \(fetch\)", listing, re.M))
    # A clone of a local clone has the reviews of that one.
    origin = urls.get("origin", "").removeprefix("file://")
    folder = os.path.join(root, origin)
    if hops and origin and await disk.aside(root, os.path.isdir, folder):
        del urls["origin"]
        return await _remote_urls(folder, hops - 1) | urls
    return urls


async def _host(gh: Gh, written: str, over_ssh: bool) -> str | None:
    if written in _PUBLIC_NAMES:
        return "github.com"
    if await gh.knows(written):
        return written
    if over_ssh and (real := await remotes.ssh_host(written, gh.environment)) != written:
        return await _host(gh, real, over_ssh=False)
    return None
