"""Stands in for `claude -p`: starts the MCP server that it is given, and prints as Claude does.

The file named by STAND_IN lists what to do in each conversation; its last line repeats.
"""

import fcntl
import functools
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

from tests.support import Adapter, wait_for

PROMPT = sys.stdin.read()
FOLDER = Path(os.environ["STAND_IN"]).parent


def emit(**event):
    print(json.dumps(event), flush=True)


def use(tool):
    emit(type="assistant", message={"content": [{"type": "tool_use", "name": tool}]})


def finish(text, is_error=False):
    emit(type="assistant", message={"content": [{"type": "text", "text": text}]})
    usage = {"input_tokens": 900, "cache_read_input_tokens": 100, "output_tokens": 50}
    emit(type="result", is_error=is_error, result=text, usage=usage, total_cost_usd=0.25)
    sys.exit(int(is_error))


class Learnd(Adapter):
    def __init__(self):
        server = json.loads(sys.argv[sys.argv.index("--mcp-config") + 1])["mcpServers"]["learnd"]
        super().__init__([server["command"], *server["args"]], "/", server["env"])
        self.request("tools/list")

    def result(self, tool, /, **arguments):
        use(f"mcp__learnd__{tool}")
        return super().result(tool, **arguments)


@functools.cache
def server():
    return Learnd()


def parts():
    """What it is asked to read: each file's path and numbered lines."""
    listed = re.findall(r'^- (".*")(?:, lines (\d+) to (\d+))?$', PROMPT.split("\n\n")[1], re.M)
    for path, first, last in listed:
        lines = list(enumerate(Path(json.loads(path)).read_text().splitlines(), 1))
        yield json.loads(path), lines[int(first or 1) - 1 : int(last or len(lines))]


def show(lines):
    use("Read")
    shown = "\n".join(f"{number}\t{line}" for number, line in lines)
    emit(type="user", message={"content": [{"type": "tool_result", "content": shown}]})


def read():
    server()
    for _, lines in parts():
        show(lines)


def skim():
    """Reads the first part, and the top of the others."""
    server()
    for number, (_, lines) in enumerate(parts()):
        show(lines[:3] if number else lines)


def note():
    """One finding, on the first file that it is asked to read."""
    (path, _), word = next(parts()), os.urandom(6).hex()
    server().call("record_learning", topic=f"About {word}", statement=word, sources=[path])


def record():
    read()
    note()


def refused():
    server().result("pathrule_record_learning", topic="a", statement="b", sources=["no.py"])


def save():
    """Someone saves the last file that it is asked to read."""
    Path(list(parts())[-1][0]).touch()


def meet():
    """Goes on only once three conversations have come this far."""
    (FOLDER / f"met-{os.getpid()}").touch()
    wait_for(lambda: len(list(FOLDER.glob("met-*"))) >= 3, 120)


def wait():
    (FOLDER / "waiting").touch()
    wait_for((FOLDER / "go").exists, 120)


def no_server():
    emit(type="system", subtype="init", tools=["Read"], mcp_servers=[{"status": "failed"}])
    hang()


def no_word_of_the_server():
    use("Read")


def managed():
    sys.exit("You cannot use --strict-mcp-config when an enterprise MCP config is present")


def judge():
    """Goes by each topic: confirms "true", corrects "false", retires "gone", leaves any other."""
    call = json.loads(re.search(r"with (\{.*\})\.", PROMPT)[1])
    while call:
        page = server().call("review_learning", **call)
        judge_page(server(), page)
        call = page.get("next_cursor") and {"action": "recheck", "cursor": page["next_cursor"]}


def judge_page(learnd, page):
    topics = {finding["id"]: finding["topic"] for finding in page.get("findings", ())}
    changes = [change for change in page.get("changes", ()) if "digest" in change]
    digests = [{"path": change["path"], "digest": change["digest"]} for change in changes]
    if true := [id_ for id_, topic in topics.items() if "true" in topic]:
        learnd.call("review_learning", action="confirm", ids=true, sources=digests)
    if gone := [id_ for id_, topic in topics.items() if "gone" in topic]:
        learnd.call("review_learning", action="retire", ids=gone, reason="It is gone.")
    for id_ in (id_ for id_, topic in topics.items() if "false" in topic):
        correction = {"topic": "Mended", "statement": "It is otherwise.", "replaces_id": id_}
        learnd.call("record_learning", **correction, sources=["src/pay/cart.py"])


def idle():
    server()


def hang():
    """Ignores SIGTERM, as does a child that it starts."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    child = subprocess.Popen(["sleep", "600"])
    (FOLDER / "pids.new").write_text(f"{os.getpid()} {child.pid}")
    (FOLDER / "pids.new").rename(FOLDER / "pids")
    child.wait()


def loop():
    server()
    while True:
        use("Read")


def retry():
    while True:
        emit(type="system", subtype="api_retry", error_status=429, error="rate_limit")


def log_out():
    finish("Not logged in · Please run /login", is_error=True)


def crash():
    sys.exit("\x1b]0;title\x07error: unknown option '--tools'")


script = Path(os.environ["STAND_IN"])
with open(FOLDER / "prompts", "a") as prompts:
    fcntl.flock(prompts, fcntl.LOCK_EX)
    now, *later = script.read_text().splitlines()
    script.write_text("\n".join(later or [now]))
    print(json.dumps(PROMPT), file=prompts)
for action in now.split():
    globals()[action]()
finish("That is all.")
