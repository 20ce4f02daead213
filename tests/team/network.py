"""A loopback load balancer between a daemon and its hubs, which keeps the traffic and can fail."""

import contextlib
import itertools
import socket
import threading


class Network:
    def __init__(self, *hubs):
        self.traffic = bytearray()
        self.lost = bytearray()
        self.is_up = True
        self.loses_replies = False
        """Requests still reach the hub."""
        self._hubs = itertools.cycle(hubs)
        self._sockets = []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._sockets.append(self._listener)
        self.go_down()

    def drop_connections(self):
        while self._sockets:
            _end(self._sockets.pop())

    def go_down(self):
        self.is_up = False
        self.drop_connections()

    def come_up(self):
        if self.loses_replies:
            self.go_down()
            self.loses_replies = False
        self.is_up = True

    def _accept(self):
        with self._listener, contextlib.suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                threading.Thread(target=self._connect, args=(near,), daemon=True).start()

    def _connect(self, near):
        host, port = next(self._hubs).address.split(":")
        with near, contextlib.suppress(OSError), socket.create_connection((host, port)) as far:
            self._sockets += [near, far]
            if self.is_up:
                back = threading.Thread(target=self._relay, args=(far, near, True), daemon=True)
                back.start()
                self._relay(near, far, False)
                back.join()

    def _relay(self, source, target, is_reply):
        with contextlib.suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                self.traffic += data
                if is_reply and self.loses_replies:
                    self.lost += data
                else:
                    target.sendall(data)
        _end(source)
        _end(target)


def _end(connection):
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
