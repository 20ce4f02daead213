"""Lists the pull requests that a question is about, most promising first.

Each source is lazy, so a page costs only the queries that lead up to it.
"""

import json
import os
import re
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from learnd_daemon.evidence import disk
from learnd_daemon.evidence.git import git, line
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.text import quoted
from learnd_daemon.reviews.gh import at
from learnd_daemon.reviews.project import Project, Repository
from learnd_daemon.reviews.pulls import PullId, connection
from learnd_daemon.reviews.words import Words

Candidates = AsyncIterator[list[PullId]]
Note = Callable[[str], object]

_MOST_COMMITS = 1000
_COMMITS_IN_A_QUERY = 50
_NUMBER = "number repository { nameWithOwner }"
_BEHIND = f"associatedPullRequests(first: 3) {{ nodes {{ {_NUMBER} }} }}"
_REFERENCE = re.compile(
    r"(?:(?:https?://)?(?P<repository>[\w.-]+(?:/[\w.-]+){2})(?:/pull/|#)|#|pr[ #]*)?"
    r"(?P<number>\d{1,10})(?:[/#?]\S*)?",
    re.ASCII | re.IGNORECASE,
)


def parse_pull(text: str) -> tuple[str, int]:
    """The repository, if named, and the number in `12`, `#12` or a pull request's link."""
    parts = _REFERENCE.fullmatch(text.strip())
    if not parts or not 0 < int(parts["number"]) < 2**31:
        raise Refusal(
            Code.INVALID_ARGUMENT,
            f"{quoted(text)} is not a pull request. Give its number or its link.",
        )
    return parts["repository"] or "", int(parts["number"])


async def by_number(project: Project, wanted: Sequence[tuple[str, int]], note: Note) -> Candidates:
    """A bare number is looked up in a fork and in its upstream, since either could be meant."""
    ids = [
        PullId(repository, number)
        for name, number in wanted
        for repository in ([project.own(name)] if name else project.repositories)
    ]
    answers = await project.ask("Numbers", [pull.select("number") for pull in ids])
    found = [pull for pull, answer in zip(ids, answers, strict=True) if answer.get("pullRequest")]
    if missing := {number for _, number in wanted} - {pull.number for pull in found}:
        message = (
            f"There is no pull request {', '.join(map(str, sorted(missing)))} in "
            f"{' or '.join(map(str, project.repositories))}. Check the number."
        )
        if not found:
            raise Refusal(Code.NOT_FOUND, message)
        note(message)
    yield found


async def by_words(project: Project, words: Words, note: Note) -> Candidates:
    """Those with every word or, when there are none, those with the most."""
    each, any_found = words.for_search(), False
    for repository in project.repositories:
        async for found in _search(project, repository, " ".join(each)):
            any_found = True
            yield found
    if any_found or len(each) == 1:
        return
    # One search a word. In GitHub's advanced search `repo:x a OR b` looks for `b` everywhere, and
    # its older search has no parentheses.
    none: list[PullId] = []
    for repository in project.repositories:
        searches = [_search(project, repository, word) for word in each]
        while hits := Counter([pull for search in searches for pull in await anext(search, none)]):
            if not any_found:
                note("No pull request has all of the words; these have some.")
            any_found = True
            yield [pull for pull, _ in hits.most_common()]


async def _search(project: Project, repository: Repository, text: str) -> Candidates:
    scoped = f"repo:{repository.owner}/{repository.name} is:pr {text}"
    arguments = f"type: ISSUE, query: {json.dumps(scoped, ensure_ascii=False)}, first: 50"
    page = partial(connection, "search", f"... on PullRequest {{ {_NUMBER} }}", arguments)
    async for nodes in _pages(project, "Search", page):
        if found := _ids(project, nodes):
            yield found


async def latest(project: Project) -> Candidates:
    """The merged ones, newest first."""
    arguments = "states: MERGED, orderBy: {field: CREATED_AT, direction: DESC}, first: 50"

    def page(repository: Repository, after: str | None) -> str:
        return repository.select(connection("pullRequests", _NUMBER, arguments, after))

    for repository in project.repositories:
        async for nodes in _pages(project, "Latest", partial(page, repository), "pullRequests"):
            yield _ids(project, nodes)


@dataclass
class Trail:
    """What the checkout's own history says about some paths."""

    names: set[str] = field(default_factory=set)
    """The paths, and the names that those files had before."""
    commits: dict[str, int] = field(default_factory=dict)
    """With the time of each."""
    untraced: list[str] = field(default_factory=list)
    """Paths whose history the checkout lacks, as a shallow or partial clone does."""

    def covers(self, path: str) -> bool:
        return any(name in ("", path) or path.startswith(f"{name}/") for name in self.names)


async def trace(project: Project, paths: Sequence[str]) -> Trail:
    trail = Trail(set(paths))
    root = project.root
    shallow = await line(root, "rev-parse", "--is-shallow-repository") == "true"
    for path in paths:
        is_folder = await disk.run(root, os.path.isdir, os.path.join(root, path))
        follow = [] if is_folder else ["--follow", "--name-only"]
        options = ["-z", "--format=/%H %ct", f"-{_MOST_COMMITS}", *follow]
        log = b"" if shallow else await git(root, "log", *options, "--", f":(literal){path or '.'}")
        if not log:
            trail.untraced.append(path)
        for entry in os.fsdecode(log or b"").split("\0"):
            # No path in a commit starts with a slash.
            if entry.startswith("/"):
                commit, time = entry[1:].split()
                trail.commits[commit] = int(time)
            elif entry:
                trail.names.add(entry.removeprefix("\n"))
    return trail


async def by_path(project: Project, trail: Trail, note: Note) -> Candidates:
    """Those behind the paths' commits, newest first."""
    commits = sorted(trail.commits, key=lambda commit: -trail.commits[commit])[:_MOST_COMMITS]
    if len(commits) == _MOST_COMMITS:
        note(f"Only the latest {_MOST_COMMITS:,} commits are followed.")
    for start in range(0, len(commits), _COMMITS_IN_A_QUERY):
        fields = [
            repository.select(f'object(oid: "{commit}") {{ ... on Commit {{ {_BEHIND} }} }}')
            for commit in commits[start : start + _COMMITS_IN_A_QUERY]
            for repository in project.repositories
        ]
        answers = await project.ask("Commits", fields, len(fields))
        yield _behind(project, [answer.get("object") for answer in answers])
    for path in trail.untraced:
        known = False
        for repository in project.repositories:
            async for nodes in _history(project, repository, path):
                known = known or bool(nodes)
                yield _behind(project, nodes)
        if not known:
            note(f"No commit touches {quoted(path, 80)}.")


def _history(project: Project, repository: Repository, path: str) -> AsyncIterator[list[Any]]:
    arguments = f"path: {json.dumps(path or None, ensure_ascii=False)}, first: 50"

    def page(after: str | None) -> str:
        commits = f"... on Commit {{ {connection('history', _BEHIND, arguments, after)} }}"
        return repository.select(f"defaultBranchRef {{ target {{ {commits} }} }}")

    return _pages(project, "History", page, "defaultBranchRef", "target", "history")


async def _pages(
    project: Project, name: str, field_after: Callable[[str | None], str], *route: str
) -> AsyncIterator[list[Any]]:
    """The nodes on each page of the list that `route` leads to within a field."""
    after = None
    while page := (await project.ask(name, [field_after(after)]))[0].get(*route):
        yield page["nodes"] or []
        if not page["pageInfo"]["hasNextPage"]:
            return
        after = page["pageInfo"]["endCursor"]


def _behind(project: Project, commits: list[Any]) -> list[PullId]:
    """A commit that was never pushed is null."""
    lists = (at(commit, "associatedPullRequests", "nodes") or [] for commit in commits)
    return _ids(project, [node for nodes in lists for node in nodes])


def _ids(project: Project, nodes: list[Any]) -> list[PullId]:
    """Drops pull requests of other repositories, such as other forks that share a commit."""
    host = project.repositories[0].host
    return [
        PullId(repository, node["number"])
        for node in filter(None, nodes)
        if (repository := project.named(f"{host}/{node['repository']['nameWithOwner']}"))
    ]
