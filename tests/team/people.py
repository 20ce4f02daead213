"""A member's machine: a daemon, a clone, and a network that leads to the hubs."""

import os
import signal

from learnd_daemon.api.transfer import is_notice
from learnd_daemon.model import events
from tests.support import ids, state, wait_for


class Person:
    def __init__(self, home, repo, network, token):
        self.home = home
        self.repo = repo
        self.network = network
        self.token = token
        self.client = home.client(repo)

    def join(self, **options):
        joined = self.client.join_team(self.network.address, self.token, **options)
        self.sync()
        return joined

    def sync(self):
        return self.client.sync_team()

    def reconnect(self):
        self.network.come_up()
        self.sync()

    def record(self, statement, source="src/pay/cart.py", **options):
        return self.client.record(statement[:100], statement, [source], as_is=True, **options).id

    def state(self, id_):
        return state(self.client, id_)

    def given(self, path="src/pay/cart.py"):
        return ids(self.client.context(paths=[path]))

    def lines(self):
        lines, page = [], None
        while page is None or page.next_cursor:
            page = self.client.export_events(page.next_cursor if page else "")
            lines += [line for line in page.lines if not is_notice(line)]
        return lines

    def events(self):
        return [events.decode(line.encode()) for line in self.lines()]

    def wait_for(self, id_, wanted):
        """With no `sync`: the live stream must bring it."""
        wait_for(lambda: id_ in ids(self.client.inspect(state=wanted)))

    def kill(self):
        if running := self.client.running():
            os.kill(running.pid, signal.SIGKILL)
            wait_for(lambda: not self.client.running())
