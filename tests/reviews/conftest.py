"""Runs the real gh, with a scratch home and no variables of the user's, against the mock."""

import asyncio
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from learnd_daemon.reviews import citing, history
from learnd_daemon.reviews.gh import DEADLINE, Gh
from learnd_daemon.reviews.project import find_project
from tests.reviews.github import SCHEMA, GitHub


@pytest.fixture
def github():
    if not shutil.which("gh"):
        pytest.skip("gh, the GitHub CLI, is not installed")
    if not SCHEMA.exists():
        pytest.skip("GitHub's schema is missing: run `make github-schema`")
    # Not under tmp_path, which can be too long for a socket's address.
    with tempfile.TemporaryDirectory() as folder:
        server = GitHub(Path(folder, "github.sock"))
        yield server
        server.close()
    assert not server.faults


@pytest.fixture
def shop(github):
    return github.repository("acme/shop")


@pytest.fixture(scope="module")
def loop():
    """As in the daemon, it outlives a call, and so sees the end of a gh that was killed."""
    with asyncio.Runner() as runner:
        yield runner


@pytest.fixture
def user(github, tmp_path, loop):
    return User(github, tmp_path, loop)


class User:
    """Someone with a clone of acme/shop and a token in their environment."""

    def __init__(self, github, folder, loop):
        self.loop = loop
        self.config = folder / "user/gh"
        self.config.mkdir(parents=True)
        settings = f'version: "1"\nhttp_unix_socket: {github.socket}\n'
        (self.config / "config.yml").write_text(settings)
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.config.parent),
            "GH_CONFIG_DIR": str(self.config),
            "GH_TOKEN": "callers-token",
        }
        self.pauses = {}
        self.root = folder / "shop"
        self.root.mkdir()
        self.git("init", "-q")
        self.git("remote", "add", "origin", "https://github.com/acme/shop.git")

    def git(self, *args):
        command = ["git", "-c", "user.name=Ann", "-c", "user.email=ann@example.com", *args]
        done = subprocess.run(command, cwd=self.root, env=self.env, check=True, capture_output=True)
        return done.stdout.decode().strip()

    def commit(self, path, text):
        (self.root / path).parent.mkdir(exist_ok=True)
        (self.root / path).write_text(text)
        self.git("add", "-A")
        self.git("commit", "-qm", "Change")
        return self.git("rev-parse", "HEAD")

    def log_in(self, host, token):
        (self.config / "hosts.yml").write_text(f"{host}:\n  user: ann\n  oauth_token: {token}\n")

    def _run(self, action, seconds=DEADLINE):
        async def run():
            gh = Gh(self.env, self.pauses, seconds)
            return await action(await find_project(gh, str(self.root)))

        return self.loop.run(run())

    def read(self, citations=(), seconds=DEADLINE, **asked):
        """A page, and what reading it showed of `citations`."""
        question = history.Question(**asked)

        async def read(project):
            reader = citing.Reader(project, citations)
            return await history.Search(reader, question).run(), reader.seen

        return self._run(read, seconds)

    def search(self, **asked):
        return self.read(**asked)[0]

    def pages(self, **asked):
        pages = [self.search(**asked)]
        while pages[-1].next_cursor:
            pages.append(self.search(cursor=pages[-1].next_cursor, **asked))
        return pages

    def bodies(self, **asked):
        """The text of each discussion's comments, on all pages."""
        discussions = [one for page in self.pages(**asked) for one in page.discussions]
        return [[comment.body for comment in one.comments] for one in discussions]

    def citations(self, number):
        discussions = self.search(pulls=(str(number),)).discussions
        return [comment.citation for one in discussions for comment in one.comments]

    def check(self, citations, statement="A conclusion in other words."):
        return self._run(
            lambda project: citing.check(citing.Reader(project, ()), citations, [statement])
        )
