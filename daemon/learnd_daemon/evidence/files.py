"""Reads a cited file and fingerprints it.

A read never blocks on a FIFO, never takes more than the limit, and never follows a link out of the
checkout or into a forbidden file, even if the tree is rearranged meanwhile.
"""

import errno
import hashlib
import os
import secrets
import stat
from typing import NamedTuple
from urllib.parse import quote

from xxhash import xxh3_128_intdigest

from learnd_daemon.evidence import mounts, proxy, signatures
from learnd_daemon.model import limits, passages, paths
from learnd_daemon.model.errors import Code
from learnd_daemon.model.seen import Version
from learnd_daemon.model.text import quoted

SCHEME = "file1"

_FILE = os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW | os.O_NOCTTY
# Linux can pass through a folder without opening it, which is quicker.
_FOLDER = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW
# Git looks this far for a NUL to call a file binary.
_HEAD_BYTES = 8_000
_SEED = secrets.randbits(64)

MISSING = "is missing"
FOLDER = "is a folder"
LINK_ERRORS = (errno.ELOOP, errno.ENOTDIR)


class Unreadable(Exception):
    """A file or folder that gives no evidence, and why."""

    def __init__(self, code: Code, problem: str, head: bytes = b"") -> None:
        self.code = code
        self.problem = problem
        """Follows the path in a sentence."""
        self.head = head
        """The start of a file that is too large."""

    def inside(self, path: str) -> "Unreadable":
        """This fault of `path`, told of the folder that holds it."""
        return Unreadable(self.code, f"has {quoted(path)}, which {self.problem}")


class Content(NamedTuple):
    """A file as it was read."""

    data: bytes
    status: os.stat_result
    target: str
    """The path that was read, once links are resolved."""
    signature: signatures.Signature
    """Empty unless it is settled, and is that of the path that was asked for."""

    @property
    def checksum(self) -> int:
        """Tells this process that it has seen these bytes, much faster than SHA-256."""
        return xxh3_128_intdigest(self.data, _SEED)


def read(root: str, path: str) -> Content:
    """`root` is a real path, and `path` one that `paths.forbidden` allows. Call it via `disk`."""
    try:
        try:
            return read_plain(root, path)
        except OSError as error:
            if error.errno not in LINK_ERRORS:
                raise
        target = os.path.relpath(mounts.follow(root, path), root)
        if target != "." and (why := paths.forbidden(target)):
            raise Unreadable(Code.SOURCE_FORBIDDEN, f"is a link to something that {why}")
        return read_plain(root, target)._replace(signature=())
    except OSError as error:
        raise unreadable(error) from None


def unreadable(error: OSError) -> Unreadable:
    gone = isinstance(error, (FileNotFoundError, NotADirectoryError))
    return Unreadable(Code.SOURCE_MISSING, MISSING if gone else f"is unreadable ({error.strerror})")


def too_large(head: bytes) -> Unreadable:
    return Unreadable(Code.LIMIT_EXCEEDED, f"is larger than {limits.FILE_BYTES >> 20} MiB", head)


def read_plain(root: str, path: str, most: int | None = None) -> Content:
    """As `read`, but follows no link and may raise OSError. With `most`, only so many bytes."""
    if mounts.remote(root) and mounts.remote(f"{root}/{path}", below=False):
        return proxy.call(_open_and_read, root, path, most)
    return _open_and_read(root, path, most)


def _open_and_read(root: str, path: str, most: int | None) -> Content:
    first, *rest = path.split("/")
    fd = os.open(f"{root}/{first}", _FOLDER if rest else _FILE)
    try:
        for left, name in enumerate(rest, 1 - len(rest)):
            parent, fd = fd, os.open(name, _FOLDER if left else _FILE, dir_fd=fd)
            os.close(parent)
        status = os.fstat(fd)
        if not stat.S_ISREG(status.st_mode):
            problem = FOLDER if stat.S_ISDIR(status.st_mode) else "is not a regular file"
            raise Unreadable(Code.SOURCE_MISSING, problem)
        if most is not None:
            return Content(os.read(fd, most), status, path, ())
        signature, size = signatures.if_settled(status), status.st_size
        data = os.read(fd, size + 1) if size <= limits.FILE_BYTES else b""
        # The size is only a hint: the file may be growing, or its file system may read short.
        while len(data) != size and max(size, len(data)) <= limits.FILE_BYTES:
            more = os.read(fd, 1 << 20)
            data, size = data + more, -1 if more else len(data)
        if max(size, len(data)) > limits.FILE_BYTES:
            raise too_large(os.pread(fd, _HEAD_BYTES, 0))
        return Content(data, status, path, signature)
    finally:
        os.close(fd)


def start_of(root: str, path: str, most: int) -> Content:
    """Only the first bytes of a file that is not reached through a link. Call it via `disk`."""
    try:
        return read_plain(root, path, most)
    except OSError as error:
        raise unreadable(error) from None


def printable(path: str) -> str:
    """A path found on disk, with whatever cannot be shown or stored in it spelled as in a URL."""
    return path if paths.is_relative(path) else quote(os.fsencode(path))


def is_binary(data: bytes) -> bool:
    return b"\0" in data[:_HEAD_BYTES]


def with_lf(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n") if b"\r" in data else data


def fingerprint(data: bytes) -> str:
    """The same for CRLF and LF, so that teammates agree."""
    return f"{SCHEME}:{hashlib.sha256(with_lf(data)).hexdigest()}"


def version(data: bytes) -> Version:
    return Version(fingerprint(data), passages.split(with_lf(data).decode(errors="replace")))


def digest(data: bytes) -> str:
    """The proof of reading that `sha256sum` gives."""
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def blob_id(data: bytes, object_format: str) -> str:
    return hashlib.new(object_format, b"blob %d\0%b" % (len(data), data)).hexdigest()


def lines_of(data: bytes, lines: tuple[int, int] | None) -> bytes:
    """Lines `first` to `last`, counted from 1; all of `data` for None."""
    if lines is None:
        return data
    first, last = lines
    return b"\n".join(data.split(b"\n", last)[first - 1 : last])
