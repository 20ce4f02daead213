"""One conversation in an agent client, as the hook processes that the client would run."""

import json
import subprocess
import uuid

CART, LOGIN = "src/pay/cart.py", "src/auth/login.py"
TAX = "Cart totals add tax and round down to whole cents."
LOCKOUT = "An account is locked after three failed login attempts."
REMINDER = "learnd has no findings on"

# A busy test machine must not look like a frozen daemon.
PATIENT = {"LEARND_HOOK_TIMEOUT": "60", "LEARND_HOOK_DEBUG": "1"}


class Conversation:
    """Each method gives the context that was added, or "". Events have Claude Code's shape."""

    def __init__(self, home, cwd):
        self.home, self.cwd, self.id = home, cwd, uuid.uuid4().hex

    def run(self, client, event):
        done = self.home.run("/", "hook", client, input=json.dumps(event), env=PATIENT)
        assert not done.stderr
        return json.loads(done.stdout) if done.stdout else None

    def send(self, name, client="claude", **fields):
        event = {"session_id": self.id, "cwd": str(self.cwd), "hook_event_name": name, **fields}
        answer = self.run(client, event)
        if answer is None:
            return ""
        context = answer["hookSpecificOutput"]["additionalContext"]
        answer.pop("systemMessage", None)  # For the person, when many findings are held.
        # Nothing else, so nothing that could block or change a call.
        assert answer == {
            "hookSpecificOutput": {"hookEventName": name, "additionalContext": context}
        }
        assert context.count("</learnd-findings>") == context.startswith("<learnd-findings>\n")
        return context

    def start(self, source="startup"):
        return self.send("SessionStart", source=source)

    def prompt(self, text):
        return self.send("UserPromptSubmit", prompt=text)

    def tool(self, name, arguments, **fields):
        return self.send("PostToolUse", tool_name=name, tool_input=arguments, **fields)

    def read(self, path, **fields):
        return self.read_lines(path, 1, 2_000, **fields)

    def read_lines(self, path, first, last, **fields):
        file = self.cwd / path
        text = file.read_text(errors="replace") if file.is_file() else ""
        shown = {"content": "\n".join(text.split("\n")[first - 1 : last]), "startLine": first}
        response = {"tool_response": {"type": "text", "file": shown}}
        return self.tool("Read", {"file_path": str(file)}, **(response | fields))

    def announce(self, tool, arguments, **fields):
        name = f"mcp__learnd__pathrule_{tool}"
        assert self.send("PreToolUse", tool_name=name, tool_input=arguments, **fields) == ""

    def call(self, adapter, tool, arguments, **fields):
        """The structured result of one of learnd's tools, with the hook that comes before it."""
        call_id = uuid.uuid4().hex
        self.announce(tool, arguments, tool_use_id=call_id, **fields)
        meta = {"claudecode/toolUseId": call_id}
        name = f"pathrule_{tool}"
        result = adapter.request("tools/call", name=name, arguments=arguments, _meta=meta)
        return result["structuredContent"]

    def edit(self, path, old="", new="", **fields):
        """Makes the edit too, if it is given."""
        file = self.cwd / path
        if old:
            assert file.read_text().count(old) == 1
            file.write_text(file.read_text().replace(old, new))
        arguments = {"file_path": str(file), "old_string": old, "new_string": new}
        return self.tool("Edit", arguments, **fields)

    def shell(self, command, **fields):
        """Runs the command, and tells the hook what it printed."""
        done = subprocess.run(["bash", "-c", command], cwd=self.cwd, capture_output=True, text=True)
        response = {"stdout": done.stdout.rstrip()}
        return self.tool("Bash", {"command": command}, tool_response=response, **fields)
