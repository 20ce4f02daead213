"""What the daemon and a parsing worker say to each other: length-prefixed MessagePack."""

import struct

from msgspec import Struct

from learnd_daemon.model.symbols import Lines

LENGTH = struct.Struct("!I")


class Resolve(Struct, tag=True):
    """Asks for the symbols of these full names. The reply has one answer for each."""

    names: list[str]


class Find(Struct, tag=True):
    """Asks what a name as typed stands for. The reply is a `Choice` or an `Unresolved`."""

    typed: str
    lines: Lines | None


class ListNames(Struct, tag=True):
    """Asks for every full name with its lines."""


Question = Resolve | Find | ListNames


class Request(Struct):
    """One question about one version of a file."""

    question: Question
    path: str
    content: bytes


def frame(body: bytes) -> bytes:
    return LENGTH.pack(len(body)) + body
