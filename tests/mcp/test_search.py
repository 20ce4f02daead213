"""The search that jobs give to Gemini CLI and OpenCode."""

import pytest

from tests.support import LEARND, Adapter, Repo

TOOL = "pathrule_search_code"


@pytest.fixture(params=["in git", "a plain folder"])
def project(request, repo, tmp_path):
    return repo if request.param == "in git" else Repo(tmp_path / "plain")


@pytest.fixture
def search(home, project):
    project.write({"lib/a.py": "import os\nLIMIT = 3\n", ".gitignore": "build\n"})

    def call(pattern, **more):
        return job.result(TOOL, pattern=pattern, **more)["content"][0]["text"]

    with Adapter([LEARND, "mcp", "--tools", TOOL], project, home.env) as job:
        yield call


def test_it_gives_numbered_lines_and_not_too_many(search, project):
    project.write({"build/b.py": "LIMIT = 4\n", "many.txt": f"-row {'x' * 1000}\n" * 50_000})
    for path in ("", "lib", "*.py", str(project.root / "lib/a.py")):
        assert search("LIM(IT|B)", path=path) == "lib/a.py:2:LIMIT = 3"
    assert search("absent") == "No line matches."
    *lines, last = search("-row").split("\n")
    assert [len(line) for line in lines] == [300] * 100 and "There are more" in last
    assert search("(").startswith("invalid_argument")


def test_it_reaches_no_credential_and_nothing_outside(search, project, tmp_path):
    secrets = [".env", "lib/prod.env", "lib/TLS.KEY", ".aws/config", "lib/.ssh/known_hosts"]
    project.write(dict.fromkeys(secrets, "HIDDEN = 'made-up'\n"))
    Repo(outside := tmp_path / "outside").write({"notes.txt": "HIDDEN = 'made-up'\n"})
    (project.root / "folder").symlink_to(outside)
    (project.root / "file").symlink_to(".env")
    links = ["file", "folder", "folder/", "folder/notes.txt"]
    for path in ["", "*", ":/", ".aws", *secrets, *links, "..", "../outside", str(outside)]:
        assert "made-up" not in search("HIDDEN", path=path, cwd=str(outside)), path


def test_no_other_conversation_pays_for_it(home, repo):
    with home.adapter(repo) as served:
        assert TOOL not in str(served.request("tools/list"))
