"""The digest that a review gives out with a file's changes: `VERSION-CHANGES`, both in hex.

A review shows only the changes that hold its findings. So unlike a hash of the file, which stands
for all of it, this digest names each change that came with it, and vouches for no other. It is
checked by making it again, so nothing is stored.
"""

import hashlib
import re
from collections.abc import Iterable

from learnd_daemon.model.events import Source

_VERSION_DIGITS, _CHANGE_DIGITS = 8, 4
_FORM = re.compile(r"[0-9a-f]{8}-(?:[0-9a-f]{4})*")


def of_review(fingerprint: str, shown: Iterable[Source]) -> str:
    """For the file that has `fingerprint` today, once all changes to these sources were shown."""
    changes = sorted({_change(fingerprint, recorded) for recorded in shown})
    return f"{_version(fingerprint)}-{''.join(changes)}"


def is_of_review(digest: str) -> bool:
    return bool(_FORM.fullmatch(digest))


def is_of_version(digest: str, fingerprint: str) -> bool:
    return digest.startswith(f"{_version(fingerprint)}-")


def vouches(digest: str, fingerprint: str, recorded: Source) -> bool:
    """Whether it came with the change from `recorded` to the file that has `fingerprint`."""
    changes = re.findall("." * _CHANGE_DIGITS, digest.partition("-")[2])
    return is_of_version(digest, fingerprint) and _change(fingerprint, recorded) in changes


def _version(fingerprint: str) -> str:
    return fingerprint.rpartition(":")[2][:_VERSION_DIGITS]


def _change(fingerprint: str, recorded: Source) -> str:
    change = f"{fingerprint} {recorded.fingerprint} {recorded.symbol}"
    return hashlib.sha256(change.encode()).hexdigest()[:_CHANGE_DIGITS]
