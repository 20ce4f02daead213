"""Runs a search that a finding cites, and fingerprints what it finds.

The evidence is the lines that contain a literal text, each with its file, whatever its position and
indentation. Finding none is evidence too. Ignored, binary and credential files are left out, and
so are exports of findings, which name every text that was ever searched for.
"""

import codecs
import errno
import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from learnd_daemon.evidence import disk, files, listing
from learnd_daemon.evidence.tracked import Tracked
from learnd_daemon.model import limits, paths
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.text import quoted

SCHEME = "search1"

_SHOWN_CHARS = 200
_WHOLE_CHARS = 20_000
_EXPORT = re.compile(rb'(?:\xef\xbb\xbf)?\{"kind":"\w+","version":\d+,"id":"[0-9a-f]{32}"')


class Line(NamedTuple):
    """A line that contains the text."""

    path: str
    number: int
    text: str
    """Without its indentation, and only the part around the match if it is long."""
    checksum: bytes
    """Of the whole line without its indentation. With `path`, it tells one line from another."""
    whole: str
    """The whole line without its indentation, or "" if nobody could read one so long."""


async def run(root: str, path: str, text: str) -> list[Line]:
    """Search the file or folder at `path`, "." for the root, for a checked text, or refuse."""
    if path != "." and (why := paths.forbidden(path)):
        raise Refusal(Code.SOURCE_FORBIDDEN, f"{quoted(path)} {why}. Search code.")
    try:
        content = await disk.run(root, _file_or_folder, root, path)
        if path != ".":
            await Tracked(root).refuse_ignored({path, content.target} if content else {f"{path}/"})
        if content:
            lines = matches(path, content.data, text)
        else:
            found = _search(root, await listing.under(root, path), text)
            lines = await disk.steps(root, found)
    except files.Unreadable as fault:
        raise Refusal(
            fault.code, f"{quoted(path)} {fault.problem}. {_ADVICE[fault.code]}"
        ) from None
    if len(lines) > limits.SEARCH_LINES:
        raise Refusal(
            Code.LIMIT_EXCEEDED,
            f"{quoted(text)} is on more than {limits.SEARCH_LINES} lines in {quoted(path)}. "
            "Search for a longer text, or in a folder further down.",
        )
    return sorted(lines)


def matches(path: str, data: bytes, text: str) -> list[Line]:
    """The lines of one file that contain `text`. It stops at one past the limit."""
    wanted, path, data = text.encode(), files.printable(path), _from_utf16(data)
    at = data.find(wanted)
    if at < 0 or files.is_binary(data) or paths.forbidden(path) or _EXPORT.match(data):
        return []
    lines: list[Line] = []
    number, end = 1, 0
    while at >= 0 and len(lines) <= limits.SEARCH_LINES:
        start = data.rfind(b"\n", 0, at) + 1
        number += data.count(b"\n", end, start)
        end = found if (found := data.find(b"\n", at)) >= 0 else len(data)
        line = data[start:end].removeprefix(codecs.BOM_UTF8).strip()
        whole, checksum = line.decode(errors="replace"), hashlib.sha256(line).digest()
        kept = whole if len(whole) <= _WHOLE_CHARS else ""
        lines.append(Line(path, number, _shown(whole, text), checksum, kept))
        at = data.find(wanted, end + 1)
    return lines


def fingerprint(lines: Iterable[Line]) -> str:
    """The same in any order. A line that a file has twice counts twice."""
    by_file = defaultdict(list)
    for line in lines:
        by_file[line.path].append(line)
    return combine(map(file_checksum, by_file.values()))


def file_checksum(lines: list[Line]) -> bytes:
    """One file's share of a fingerprint, from its matches."""
    # macOS may spell an accent in a name with two code points.
    path = unicodedata.normalize("NFC", lines[0].path).encode()
    return hashlib.sha256(b"".join([path, b"\0", *sorted(x.checksum for x in lines)])).digest()


def combine(file_checksums: Iterable[bytes]) -> str:
    return f"{SCHEME}:{hashlib.sha256(b''.join(sorted(file_checksums))).hexdigest()}"


def is_text(data: bytes) -> bool:
    return not files.is_binary(_from_utf16(data))


def read_listed(root: str, path: str) -> files.Content | None:
    """A file of a listing. None if it is gone, a link, no regular file or a large binary."""
    if paths.forbidden(files.printable(path)):
        return None
    try:
        return files.read_plain(root, path)
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENXIO, *files.LINK_ERRORS):  # ENXIO: a socket.
            return None
        raise files.unreadable(error).inside(path) from None
    except files.Unreadable as fault:
        if fault.head and is_text(fault.head):
            raise fault.inside(path) from None
        return None


_ADVICE = {
    Code.LIMIT_EXCEEDED: "Search a folder further down, or cite one search for each of several.",
    Code.SOURCE_MISSING: "Search a file or folder of this checkout that can be read.",
    Code.SOURCE_FORBIDDEN: "Search a file or folder of this checkout by its real path.",
    Code.INVALID_ARGUMENT: "Search a file of text.",
    Code.UNAVAILABLE: "Try again.",
}


def _file_or_folder(root: str, path: str) -> files.Content | None:
    """The content of a file, or None for a folder."""
    try:
        content = files.read(root, path)
    except files.Unreadable as fault:
        if fault.problem == files.FOLDER:
            return None
        raise
    if not is_text(content.data):
        raise files.Unreadable(Code.INVALID_ARGUMENT, "is a binary file")
    return content


def _search(root: str, listed: list[str], text: str) -> Iterator[Line | None]:
    count = 0
    for path in listed:
        content = read_listed(root, path)
        lines = matches(path, content.data, text) if content else []
        yield from (*lines, None)
        if (count := count + len(lines)) > limits.SEARCH_LINES:
            return


def _from_utf16(data: bytes) -> bytes:
    """As UTF-8, if a byte order mark says UTF-16. Windows tools save code so, full of NULs."""
    marked = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16", errors="replace").encode() if marked else data


def _shown(whole: str, text: str) -> str:
    if len(whole) <= _SHOWN_CHARS:
        return whole
    start = max(0, whole.find(text.strip()) - (_SHOWN_CHARS - len(text)) // 2)
    end = start + _SHOWN_CHARS
    return f"{'…' if start else ''}{whole[start:end]}{'…' if end < len(whole) else ''}"
