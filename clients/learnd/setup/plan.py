"""Works out every change to the clients' files, then makes them.

Nothing is written until every file has been read and understood. Each file is replaced atomically,
through any symbolic link, keeping its mode, byte order mark and line ends.
"""

import contextlib
import difflib
import json
import os
import stat
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from learnd import Refusal
from learnd.setup.clients import Client
from learnd.setup.files import File, Receipt
from learnd_proto.home import home

_BOM = "\ufeff"
_ROUNDS = 8
_SETTLE_SECONDS = 0.15
_MEND = "Mend the file, then run `learnd setup` again."


class SetupError(Refusal):
    """A file that setup cannot work with."""

    def __init__(self, problem: str, fix: str) -> None:
        sentence = problem[0].upper() + problem[1:]
        super().__init__("invalid_argument", f"{sentence}. {fix} Nothing was changed.")
        self.problem, self.fix = problem, fix


@dataclass
class Change:
    """One file's text before and after. None stands for a file that does not exist."""

    client: Client
    path: Path
    before: str | None
    after: str | None

    def diff(self) -> str:
        # No context: these files hold other servers' keys.
        lines = difflib.unified_diff(
            (self.before or "").splitlines(),
            (self.after or "").splitlines(),
            os.devnull if self.before is None else str(self.path),
            os.devnull if self.after is None else str(self.path),
            n=0,
            lineterm="",
        )
        return "\n".join(lines)


class SetupPlan:
    """The changes that would put learnd in the clients' files, or take it out."""

    def __init__(self, clients: list[Client], *, remove: bool = False) -> None:
        self._clients, self._remove = clients, remove
        self._receipts_path = Path(home(), "setup.json")
        self._receipts: dict[str, Receipt] = {}
        with contextlib.suppress(OSError, ValueError):
            self._receipts = json.loads(self._receipts_path.read_bytes())
        self.changes = self._outstanding()

    def apply(self) -> None:
        for change in self.changes:
            if not _writable(change.path):
                fix = "Make it writable, or copy in the lines that --dry-run shows."
                raise SetupError(f"{change.path} is read-only", fix)
        try:
            self._write()
            if self._remove and self.changes:
                self._remove_made_folders()
        except OSError as error:
            problem = f"Cannot write {error.filename or 'the settings'}: {error.strerror}"
            raise Refusal("unavailable", f"{problem}. Mend that, and run this again.") from None

    def _write(self) -> None:
        """Make the changes, and make them again where a running client's own save came between."""
        pending = self.changes
        for _ in range(_ROUNDS):
            if not pending:
                return
            with contextlib.suppress(SetupError):  # A file may be half written just now.
                for change in pending:
                    self._apply(change)
                # A client that read the file before this write may be about to save it.
                time.sleep(_SETTLE_SECONDS)
                pending = self._outstanding()
        if pending:
            fix = f"Close {pending[0].client.title}, and run the command again to finish."
            raise Refusal(
                "unavailable", f"Another program keeps rewriting {pending[0].path}. {fix}"
            )

    def _outstanding(self) -> list[Change]:
        changes: list[Change] = []
        for client in self._clients:
            for file in client.files:
                if change := self._change(client, file, changes):
                    changes.append(change)
        return changes

    def _change(self, client: Client, file: File, planned: list[Change]) -> Change | None:
        # Two clients can share a file, or have links to one.
        target = os.path.realpath(file.path)
        earlier = [c.after for c in planned if os.path.realpath(c.path) == target]
        before = earlier[-1] if earlier else read(file.path)
        text = before and before.removeprefix(_BOM)
        receipt = self._receipts.setdefault(str(file.path), {})
        try:
            if self._remove:
                after = None if text is None else file.remove(text, receipt)
            else:
                after = file.install(text, receipt)
        except (ValueError, RecursionError) as error:
            raise SetupError(f"cannot parse {file.path}: {error}", _MEND) from None
        if after == text:
            return None
        if after is not None and before and before.startswith(_BOM):
            after = _BOM + after
        return Change(client, file.path, before, after)

    def _remove_made_folders(self) -> None:
        receipts = [self._receipts.pop(str(change.path), {}) for change in self.changes]
        for folder in sorted((f for r in receipts for f in r.get("folders", ())), reverse=True):
            with contextlib.suppress(OSError):
                os.rmdir(folder)
        self._save_receipts()

    def _apply(self, change: Change) -> None:
        """Does nothing if the file is no longer as the change found it."""
        target = Path(os.path.realpath(change.path))
        if not self._remove:
            missing = [str(folder) for folder in target.parents if not folder.exists()]
            if missing:
                self._receipts[str(change.path)]["folders"] = missing
            # First, so that an interrupted setup can still be removed exactly.
            self._save_receipts()
        # The slow part, which waits for the disk, comes before the last look at the file.
        with _staged(target, change.after or "") as staged:
            if read(change.path) != change.before:
                return
            if change.after is None:
                target.unlink()
            else:
                os.replace(staged, target)

    def _save_receipts(self) -> None:
        if receipts := {path: receipt for path, receipt in self._receipts.items() if receipt}:
            with _staged(self._receipts_path, json.dumps(receipts, indent=2) + "\n") as staged:
                os.replace(staged, self._receipts_path)
        else:
            self._receipts_path.unlink(missing_ok=True)


def read(path: Path) -> str | None:
    try:
        return path.read_bytes().decode()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise SetupError(f"cannot read {path}: {error.strerror}", _MEND) from None
    except UnicodeDecodeError:
        raise SetupError(f"cannot read {path}: it is not UTF-8", _MEND) from None


def _writable(path: Path) -> bool:
    path = Path(os.path.realpath(path))
    folder = next(parent for parent in path.parents if parent.exists())
    return os.access(folder, os.W_OK) and (not path.exists() or os.access(path, os.W_OK))


@contextlib.contextmanager
def _staged(path: Path, text: str) -> Iterator[str]:
    """A file beside `path`, with its mode and with `text` on disk, ready to take its place."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with open(descriptor, "wb") as file:
            file.write(text.encode())
            with contextlib.suppress(FileNotFoundError):
                os.fchmod(descriptor, stat.S_IMODE(path.stat().st_mode))
            file.flush()
            os.fsync(descriptor)
        yield temporary
    finally:
        Path(temporary).unlink(missing_ok=True)
