"""A GitHub on a Unix socket, for the real gh to talk to.

It validates each query against GitHub's published schema, enforces the documented limits on
connections and searches, and executes the query over the repositories that a test has built.
"""

import functools
import itertools
import json
import re
import socketserver
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import NamedTuple

import graphql

SCHEMA = Path(__file__).parents[2] / ".cache/github-schema/schema.graphql"
_ids = itertools.count(3_000_000_001)


@functools.cache
def schema():
    return graphql.build_schema(SCHEMA.read_text(), assume_valid=True, no_location=True)


class Problem(Exception):
    """An error on one field, which GitHub reports inside an HTTP 200."""

    def __init__(self, kind, message):
        super().__init__(message)
        self.kind = kind


def connection(items):
    def resolve(info, first=None, after=None, **_):
        assert first is not None and 1 <= first <= 100, "a connection needs `first`, from 1 to 100"
        start = int(after or 0)
        more = start + first < len(items)
        page = {"hasNextPage": more, "endCursor": str(start + first)}
        return {"nodes": items[start : start + first], "pageInfo": page}

    return resolve


def written(body, by="ann", association="MEMBER", kind="User", **fields):
    number = next(_ids)
    time = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=number % 1_000_000)
    return {
        "fullDatabaseId": str(number),
        "body": body,
        "author": by and {"__typename": kind, "login": by},
        "authorAssociation": association,
        "createdAt": time.strftime("%Y-%m-%dT%H:%M:%SZ"),
        "isMinimized": False,
        **fields,
    }


class Thread(dict):
    def __init__(self, path, **fields):
        self.comments = []
        super().__init__({"__typename": "PullRequestReviewThread"}, id=f"T{next(_ids)}", path=path)
        self.update(line=7, isResolved=False, isOutdated=False, comments=connection(self.comments))
        self.update(fields)

    def say(self, body, review=None, **fields):
        review = review or written("", state="COMMENTED", authorCanPushToRepository=False)
        comment = written(body, **{"state": "SUBMITTED", **fields}, pullRequestReview=review)
        self.comments.append(comment)
        return comment


class Pull(dict):
    def __init__(self, repository, number, title, **fields):
        self.threads, self.reviews, self.comments = [], [], []
        super().__init__(written("", **{"state": "MERGED", "__typename": "PullRequest", **fields}))
        self.update(id=f"P{next(_ids)}", number=number, title=title, repository=repository)
        self.update(reviewThreads=connection(self.threads), reviews=connection(self.reviews))
        self.update(comments=connection(self.comments))

    def thread(self, *bodies, path="pay.py", **fields):
        self.threads.append(Thread(path, **fields))
        for body in bodies:
            self.threads[-1].say(body)
        return self.threads[-1]

    def review(self, body="", state="COMMENTED", can_push=False, **fields):
        review = written(body, state=state, authorCanPushToRepository=can_push, **fields)
        self.reviews.append(review)
        return review

    def say(self, body, **fields):
        self.comments.append(written(body, **fields))
        return self.comments[-1]

    def text(self):
        said = [*self.comments, *self.reviews, *(c for t in self.threads for c in t.comments)]
        return " ".join([self["title"], *(comment["body"] for comment in said if comment)]).lower()


class Repository(dict):
    def __init__(self, name, parent=None, owner="Organization"):
        self.pulls = {}
        self.commits = {}
        """The pull request behind each commit."""
        self.history = {}
        """The commits on each path."""
        login, short = name.split("/")
        target = {"__typename": "Commit", "history": self._history}
        super().__init__(name=short, nameWithOwner=name, parent=parent, object=self._commit)
        self.update(owner={"__typename": owner, "login": login}, pullRequest=self._pull)
        self.update(pullRequests=self._latest, defaultBranchRef={"target": target})

    def pull(self, number, title="A change", commits=(), **fields):
        pull = self.pulls[number] = Pull(self, number, title, **fields)
        self.commits |= dict.fromkeys(commits, pull)
        return pull

    def _pull(self, info, number):
        if number not in self.pulls:
            raise Problem("NOT_FOUND", f"Could not resolve to a PullRequest numbered {number}.")
        return self.pulls[number]

    def _commit(self, info, oid):
        if oid not in self.commits:
            return None
        return {"__typename": "Commit", "associatedPullRequests": connection([self.commits[oid]])}

    def _history(self, info, path=None, **page):
        commits = [self._commit(info, oid) for oid in self.history.get(path, [])]
        return connection(commits)(info, **page)

    def _latest(self, info, states, **page):
        pulls = [pull for _, pull in sorted(self.pulls.items(), reverse=True)]
        return connection([pull for pull in pulls if pull["state"] in states])(info, **page)


class Request(NamedTuple):
    url: str
    token: str
    operation: str
    query: str


class Reply(NamedTuple):
    status: int
    body: dict | str
    headers: dict | None = None


HANG = Reply(0, "")


class GitHub:
    def __init__(self, socket):
        self.socket = socket
        self.repositories = {}
        self.members = set()
        """Private members of every organisation, whom only a direct question reveals."""
        self.requests = []
        self.searches = []
        self.faults = []
        """Queries that the real GitHub would have rejected."""
        self.hung_up = threading.Event()
        self._replies = {}
        self._server = socketserver.ThreadingUnixStreamServer(str(socket), _Handler)
        self._server.daemon_threads = True
        self._server.github = self
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def repository(self, name, **fields):
        repository = self.repositories[name.lower()] = Repository(name, **fields)
        return repository

    def reply(self, operation, *replies):
        """Scripts the next answers to an operation. None stands for the ordinary answer."""
        self._replies[operation] = list(replies)

    def asked(self, operation):
        return [request for request in self.requests if request.operation == operation]

    def answer(self, url, token, request):
        document = graphql.parse(request["query"])
        operation = document.definitions[0]
        self.faults += graphql.validate(schema(), document)
        if operation.operation is not graphql.OperationType.QUERY:
            self.faults.append("not read-only")
        self.requests.append(Request(url, token, operation.name.value, request["query"]))
        if not token:
            return Reply(401, {"message": "Requires authentication"})
        if (script := self._replies.get(operation.name.value)) and (reply := script.pop(0)):
            return reply
        root = {
            name: getattr(self, f"_{name}") for name in ("repository", "node", "search", "user")
        }
        result = graphql.execute_sync(schema(), document, root)
        body = {"data": result.data}
        for error in result.errors or ():
            if not isinstance(error.original_error, Problem):
                self.faults.append(error)
            kind = getattr(error.original_error, "kind", None)
            entry = {"type": kind, "path": error.path, "message": error.message}
            body.setdefault("errors", []).append(entry)
        return Reply(200, body)

    def _repository(self, info, owner, name, **_):
        if f"{owner}/{name}".lower() not in self.repositories:
            raise Problem("NOT_FOUND", f"Could not resolve to a Repository named {owner}/{name}.")
        return self.repositories[f"{owner}/{name}".lower()]

    def _node(self, info, id):
        pulls = [pull for one in self.repositories.values() for pull in one.pulls.values()]
        nodes = [*pulls, *(thread for pull in pulls for thread in pull.threads)]
        return next(node for node in nodes if node["id"] == id)

    def _user(self, info, login):
        return {"organization": {"id": "O1"} if login in self.members else None}

    def _search(self, info, query, type, **page):
        self.searches.append(query)
        tokens = re.findall(r'"[^"]*"|\S+', query)
        assert "OR" not in tokens, "advanced search would drop the qualifiers after it"
        words = [token.strip('"') for token in tokens if not re.match(r"\w+:", token)]
        assert len(" ".join(words)) <= 256, "too long a search"
        found = [
            pull
            for token in tokens
            if token.startswith("repo:")
            for pull in self.repositories[token[5:].lower()].pulls.values()
            if all(word in pull.text() for word in words)
        ]
        return connection(found)(info, **page)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        github = self.server.github
        request = b""
        while size := int(self.rfile.readline(), 16):
            request += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        token = self.headers.get("Authorization", "").removeprefix("token ")
        reply = github.answer(self.headers["Host"] + self.path, token, json.loads(request))
        if reply is HANG:
            self.rfile.read()
            github.hung_up.set()
            return
        text = isinstance(reply.body, str)
        body = (reply.body if text else json.dumps(reply.body, ensure_ascii=False)).encode()
        kind = "text/html" if text else "application/json; charset=utf-8"
        headers = {"Content-Type": kind, "Content-Length": len(body), **(reply.headers or {})}
        self.send_response(reply.status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
