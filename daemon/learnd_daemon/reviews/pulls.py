"""Reads whole pull requests: every thread, review and comment, through all nested pages.

A pull request comes back complete or not at all, so a comment that it lacks has been deleted.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec

from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.reviews.gh import failure
from learnd_daemon.reviews.project import Project, Repository

BATCH = 5
"""Pull requests in one query: few enough for GitHub's limit of 10 s."""
_PAGES_IN_A_QUERY = 10

_AUTHOR = "author { __typename login } authorAssociation"
_COMMENT = f"fullDatabaseId {_AUTHOR} body createdAt isMinimized"
_REVIEW = "state isMinimized authorCanPushToRepository"
_THREAD_COMMENT = f"{_COMMENT} state pullRequestReview {{ {_REVIEW} }}"


def _connection(name: str, fields: str, first: int, after: str = "null") -> str:
    page = f"pageInfo {{ hasNextPage endCursor }} nodes {{ {fields} }}"
    return f"{name}(first: {first}, after: {after}) {{ {page} }}"


# Only the first comments: GitHub charges for each thread asked for, and most threads are short.
_THREAD = "id path line originalLine isResolved isOutdated " + _connection(
    "comments", _THREAD_COMMENT, 20
)
_CONNECTIONS = {
    "PullRequest": {
        "reviewThreads": _THREAD,
        "reviews": f"{_COMMENT} submittedAt state authorCanPushToRepository",
        "comments": _COMMENT,
    },
    "PullRequestReviewThread": {"comments": _THREAD_COMMENT},
}
_PULL = f"fragment Pull on PullRequest {{ id title state {_AUTHOR} mergedBy {{ login }} %s }}" % (
    " ".join(_connection(name, fields, 50) for name, fields in _CONNECTIONS["PullRequest"].items())
)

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
    kind: str = msgspec.field(name="__typename", default="User")


class Authored(_Node):
    """Something that an account wrote. The author is None once the account is deleted."""

    author: Actor | None
    author_association: str


class ReviewState(_Node):
    """What a review decides for the comments that belong to it."""

    state: str
    is_minimized: bool
    author_can_push_to_repository: bool


class Comment(Authored):
    """A comment in the pull request's conversation."""

    full_database_id: str | int
    body: str
    created_at: str
    is_minimized: bool

    @property
    def anchor(self) -> str:
        return f"issuecomment-{self.full_database_id}"

    @property
    def time(self) -> str:
        return self.created_at

    @property
    def review(self) -> ReviewState | None:
        return None


class ThreadComment(Comment):
    """A comment on a place in the code."""

    state: str
    pull_request_review: ReviewState | None

    @property
    def anchor(self) -> str:
        return f"discussion_r{self.full_database_id}"

    @property
    def review(self) -> ReviewState | None:
        return self.pull_request_review


class Review(Comment):
    """A review, whose summary is a comment in the conversation."""

    submitted_at: str | None
    state: str
    author_can_push_to_repository: bool

    @property
    def anchor(self) -> str:
        return f"pullrequestreview-{self.full_database_id}"

    @property
    def time(self) -> str:
        return self.submitted_at or self.created_at

    @property
    def review(self) -> ReviewState:
        return ReviewState(self.state, self.is_minimized, self.author_can_push_to_repository)


class Thread(_Node):
    """The comments on one place in the code."""

    comments: Nodes[ThreadComment]
    path: str
    line: int | None
    original_line: int | None
    is_resolved: bool
    is_outdated: bool


class Discussion(NamedTuple):
    """A thread's comments or, with no thread, the pull request's conversation."""

    thread: Thread | None
    """None for the conversation."""
    comments: Sequence[Comment]


class Pull(Authored):
    """A pull request with everything that was said in it."""

    title: str
    state: str
    merged_by: Actor | None
    review_threads: Nodes[Thread]
    reviews: Nodes[Review]
    comments: Nodes[Comment]

    def discussions(self) -> list[Discussion]:
        """Each thread, then the conversation, with their comments in the order written."""
        said = [*self.comments.nodes, *(one for one in self.reviews.nodes if one.body.strip())]
        return [
            *(Discussion(thread, thread.comments.nodes) for thread in self.review_threads.nodes),
            Discussion(None, sorted(said, key=lambda comment: comment.time)),
        ]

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


@dataclass(frozen=True, repr=False)
class _Unfinished:
    """A connection with pages still to read."""

    pull: PullId
    kind: str
    node: dict[str, Any]
    name: str


async def read_pulls(project: Project, ids: Sequence[PullId]) -> dict[PullId, Pull | Refusal]:
    """Each pull request in full, or the reason why that one could not be read."""
    pulls: dict[PullId, Pull | Refusal] = {}
    for start in range(0, len(ids), BATCH):
        pulls |= await _read_batch(project, ids[start : start + BATCH])
    return pulls


async def _read_batch(project: Project, ids: Sequence[PullId]) -> dict[PullId, Pull | Refusal]:
    fields = (
        f"p{index}: {repository.field} {{ pullRequest(number: {number}) {{ ...Pull }} }}"
        for index, (repository, number) in enumerate(ids)
    )
    answer = await project.query(f"query Pulls {{ {' '.join(fields)} }} {_PULL}")
    nodes: dict[PullId, dict[str, Any]] = {}
    failed: dict[PullId, Refusal] = {}
    for index, pull in enumerate(ids):
        problem = answer.problem(f"p{index}")
        node = ((answer.data or {}).get(f"p{index}") or {}).get("pullRequest")
        if problem and (node or problem.type != "NOT_FOUND"):
            failed[pull] = failure(problem.message)
        elif node is None:
            failed[pull] = Refusal(Code.NOT_FOUND, f"There is no {pull}. Check the number.")
        else:
            nodes[pull] = node
    while unfinished := [
        connection
        for pull, node in nodes.items()
        if pull not in failed
        for connection in _unfinished(pull, "PullRequest", node)
    ]:
        failed |= await _read_next_pages(project, unfinished[:_PAGES_IN_A_QUERY])
    return {pull: failed.get(pull) or _complete(nodes[pull]) for pull in ids}


def _unfinished(pull: PullId, kind: str, node: dict[str, Any]) -> Iterator[_Unfinished]:
    for name in _CONNECTIONS[kind]:
        if node[name] and node[name]["pageInfo"]["hasNextPage"]:
            yield _Unfinished(pull, kind, node, name)
    if kind == "PullRequest":
        for thread in filter(None, node["reviewThreads"]["nodes"] or ()):
            yield from _unfinished(pull, "PullRequestReviewThread", thread)


async def _read_next_pages(
    project: Project, connections: list[_Unfinished]
) -> dict[PullId, Refusal]:
    """Extends each connection by a page, and names the pull requests for which that failed."""
    declared, fields, variables = [], [], {}
    for index, more in enumerate(connections):
        page = _connection(more.name, _CONNECTIONS[more.kind][more.name], 100, f"$after{index}")
        declared.append(f"$id{index}: ID!, $after{index}: String")
        fields.append(f"n{index}: node(id: $id{index}) {{ ... on {more.kind} {{ {page} }} }}")
        variables[f"id{index}"] = more.node["id"]
        variables[f"after{index}"] = more.node[more.name]["pageInfo"]["endCursor"]
    document = f"query Pages({', '.join(declared)}) {{ {' '.join(fields)} }}"
    answer = await project.query(document, **variables)
    failed = {}
    for index, more in enumerate(connections):
        problem = answer.problem(f"n{index}")
        read = more.node[more.name]
        found = ((answer.data or {}).get(f"n{index}") or {}).get(more.name)
        if problem or not found or read["nodes"] is None or found["nodes"] is None:
            failed[more.pull] = failure(problem.message if problem else "a page was missing")
        else:
            read["nodes"] += found["nodes"]
            read["pageInfo"] = found["pageInfo"]
    return failed


def _complete(node: dict[str, Any]) -> Pull | Refusal:
    try:
        return msgspec.convert(node, Pull)
    except msgspec.ValidationError:
        # GitHub leaves a null for what it could not load, not always with an error.
        return failure("part of the pull request was missing")
