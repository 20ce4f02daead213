"""`learnd ui` as a process, and headless Chromium to look at it with."""

import contextlib
import shutil
import signal
import subprocess

from tests.support import LEARND, wait_for

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "chrome"])), None)
_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_FLAGS)
        yield browser
        browser.close()


def stand_in_browser(folder):
    """A command for BROWSER, and a function that waits for what it is asked to open."""
    command, told = folder / "browser", folder / "told"
    command.write_text(f'#!/bin/sh\necho "$@" > "{told}"\n')
    command.chmod(0o700)
    return str(command), lambda: wait_for(lambda: told.exists() and told.read_text().strip())


class Ui:
    """The installed command, serving the checkout around `cwd`."""

    def __init__(self, home, cwd, arguments=("--no-open",), env=None):
        self.process = subprocess.Popen(
            [LEARND, "ui", *arguments],
            cwd=cwd,
            env=home.env | (env or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.address = self.process.stdout.readline().strip()
        assert self.address, self.process.communicate()[1]
        self.origin, _, query = self.address.partition("/?")
        self.query, _, self.token = query.partition("#token=")
        self.port = int(self.origin.rpartition(":")[2])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.returncode is None:
            self.stop()

    def at(self, path):
        """The address of a screen, with the token."""
        query = "" if "?" in path else f"?{self.query}"
        return f"{self.origin}{path}{query}#token={self.token}"

    def stop(self, how=signal.SIGINT):
        """Gives what it wrote on standard error."""
        self.process.send_signal(how)
        return self.process.communicate(timeout=30)[1]
