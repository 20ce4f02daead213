"""Reads whole pull requests: every thread, review and comment, through all nested pages.

A pull request comes back complete or not at all, so a comment that it lacks has been deleted.
"""

import json
from collections.abc import Iterator, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec

from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.reviews.gh import Field, at, failure
from learnd_daemon.reviews.project import Project, Repository

BATCH = 5
"""Pull requests in one query: few enough for GitHub's limit of 10 s."""
_PAGES_IN_A_QUERY = 10


def connection(name: str, fields: str, arguments: str, after: str | None = None) -> str:
    """GraphQL for one page of a list. A string in JSON is also one in GraphQL."""
    page = f"pageInfo {{ hasNextPage endCursor }} nodes {{ {fields} }}"
    return f"{name}({arguments}, after: {json.dumps(after)}) {{ {page} }}"


_AUTHOR = "author { __typename login } authorAssociation"
_COMMENT = f"__typename fullDatabaseId {_AUTHOR} body createdAt isMinimized"
_REVIEW = "state isMinimized authorCanPushToRepository"
_THREAD_COMMENT = f"{_COMMENT} state pullRequestReview {{ {_REVIEW} }}"
# Only the first comments: GitHub charges for each thread asked for, and most threads are short.
_THREAD = "__typename id path line originalLine isResolved isOutdated " + connection(
    "comments", _THREAD_COMMENT, "first: 20"
)
# By type, its lists and the fields of their items.
_LISTS = {
    "PullRequest": {
        "reviewThreads": _THREAD,
        "reviews": f"{_COMMENT} submittedAt {_REVIEW}",
        "comments": _COMMENT,
    },
    "PullRequestReviewThread": {"comments": _THREAD_COMMENT},
}
_PULL = f"__typename id title state {_AUTHOR} mergedBy {{ __typename login }} " + " ".join(
    connection(name, fields, "first: 50") for name, fields in _LISTS["PullRequest"].items()
)
_ANCHORS = {
    "IssueComment": "issuecomment-",
    "PullRequestReview": "pullrequestreview-",
    "PullRequestReviewComment": "discussion_r",
}

T = TypeVar("T")


class _Node(msgspec.Struct, rename="camel"):
    def __repr__(self) -> str:
        # Keeps a comment's text out of any traceback or log line.
        return f"<{type(self).__name__}>"


class Nodes(_Node, Generic[T]):
    """All the items of one of GitHub's paged lists."""

    nodes: list[T]


class Actor(_Node):
    """A GitHub account: a person's, an app's or an import's placeholder."""

    login: str
    kind: str = msgspec.field(name="__typename")


class Authored(_Node):
    """Something that an account wrote. The author is None once the account is deleted."""

    author: Actor | None
    author_association: str


class Review(_Node):
    """What a review decides for the comments that belong to it."""

    state: str
    is_minimized: bool
    author_can_push_to_repository: bool


class Comment(Authored):
    """A comment in a thread or in the conversation, or a review with its summary."""

    kind: str = msgspec.field(name="__typename")
    full_database_id: str | int
    body: str
    created_at: str
    is_minimized: bool
    submitted_at: str | None = None
    state: str = ""
    author_can_push_to_repository: bool = False
    pull_request_review: Review | None = None

    @property
    def anchor(self) -> str:
        return f"{_ANCHORS[self.kind]}{self.full_database_id}"

    @property
    def time(self) -> str:
        return self.submitted_at or self.created_at

    @property
    def review(self) -> "Review | Comment":
        """The review that it belongs to. One that belongs to none stands for itself."""
        return self.pull_request_review or self


class Thread(_Node):
    """The comments on one place in the code or, with no path, the pull request's conversation."""

    comments: Nodes[Comment]
    path: str = ""
    line: int | None = None
    original_line: int | None = None
    is_resolved: bool = False
    is_outdated: bool = False


class Pull(Authored):
    """A pull request with everything that was said in it."""

    title: str
    state: str
    merged_by: Actor | None
    review_threads: Nodes[Thread]
    reviews: Nodes[Comment]
    comments: Nodes[Comment]
    team: set[str] = set()
    """Logins that count as the team's whatever their association. `filters.find_team` adds them."""

    def discussions(self) -> list[Thread]:
        """Each thread, then the conversation, with their comments in the order written."""
        said = [*self.comments.nodes, *(one for one in self.reviews.nodes if one.body.strip())]
        return [*self.review_threads.nodes, Thread(Nodes(sorted(said, key=lambda one: one.time)))]

    def everything(self) -> Iterator[Comment]:
        """Every comment, and every review even if it has no summary."""
        for thread in self.review_threads.nodes:
            yield from thread.comments.nodes
        yield from self.reviews.nodes
        yield from self.comments.nodes


class PullId(NamedTuple):
    """Names a pull request."""

    repository: Repository
    number: int

    def __str__(self) -> str:
        return f"{self.repository}#{self.number}"

    def select(self, fields: str) -> str:
        return self.repository.select(f"pullRequest(number: {self.number}) {{ {fields} }}")


async def read_pulls(project: Project, ids: Sequence[PullId]) -> dict[PullId, Pull | Refusal]:
    """Each pull request in full, or the reason why that one could not be read."""
    answers = await project.ask("Pulls", [pull.select(_PULL) for pull in ids], BATCH)
    return {
        pull: await _read_on(project, pull, answer)
        for pull, answer in zip(ids, answers, strict=True)
    }


async def _read_on(project: Project, pull: PullId, answer: Field) -> Pull | Refusal:
    """Adds all later pages to the first ones, which are in `answer`."""
    whole = at(answer.node, "pullRequest")
    if answer.problem and (whole or answer.problem.type != "NOT_FOUND"):
        return failure(answer.problem.message)
    if whole is None:
        return Refusal(Code.NOT_FOUND, f"There is no {pull}. Check the number.")
    while unfinished := list(_unfinished(whole)):
        fields = [_next_page(node, name) for node, name in unfinished]
        pages = await project.ask("Pages", fields, _PAGES_IN_A_QUERY)
        for (node, name), page in zip(unfinished, pages, strict=True):
            read, more = node[name]["nodes"], at(page.node, name, "nodes")
            if page.problem or read is None or more is None:
                return failure(page.problem.message if page.problem else "a page was missing")
            node[name] = page.node[name] | {"nodes": read + more}
    try:
        return msgspec.convert(whole, Pull)
    except msgspec.ValidationError:
        # GitHub leaves a null for what it could not load, not always with an error.
        return failure("part of the pull request was missing")


def _unfinished(pull: Any) -> Iterator[tuple[Any, str]]:
    """Each list with pages still to read: the pull request or thread that has it, and its name."""
    for node in filter(None, [pull, *(at(pull, "reviewThreads", "nodes") or ())]):
        for name in _LISTS[node["__typename"]]:
            if at(node, name, "pageInfo", "hasNextPage"):
                yield node, name


def _next_page(node: Any, name: str) -> str:
    kind, after = node["__typename"], node[name]["pageInfo"]["endCursor"]
    page = connection(name, _LISTS[kind][name], "first: 100", after)
    return f"node(id: {json.dumps(node['id'])}) {{ ... on {kind} {{ {page} }} }}"
