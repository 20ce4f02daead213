"""Lists a checkout's code: the files that git does not ignore, less tests and the like."""

import contextlib
import fnmatch
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from learnd_daemon.config import SurveyLists
from learnd_daemon.evidence import disk, files, git
from learnd_daemon.model import limits, paths
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.text import quoted
from learnd_daemon.survey import kinds
from learnd_daemon.survey.kinds import Kind
from learnd_daemon.workspaces.checkout import Checkout

_LINGUIST = {
    "linguist-generated": Kind.GENERATED,
    "linguist-vendored": Kind.VENDORED,
    "linguist-documentation": Kind.DOCS,
}
_NO_LISTS = SurveyLists()
_Marks = Mapping[str, Mapping[Kind, bool]]
"""By path, the kinds that .gitattributes says a file is, or is not."""


class Listing(NamedTuple):
    """Some files, sorted into code and the rest."""

    sizes: dict[str, int]
    """The bytes of each code file, by its path from the root."""
    left_out: Counter[str]
    """How many other files there are, by kind."""
    code_left_out: Counter[str]
    """Those of them that look like code, by the folder whose name decided that, or else singly."""


async def code_files(
    checkout: Checkout,
    under: Collection[str] = (),
    lists: SurveyLists = _NO_LISTS,
    among: Sequence[str] | None = None,
) -> Listing:
    """The code in the checkout, or in the folders and files that `under` names.

    What is named is wanted: a named file is code whatever it is called, and so is code in a named
    folder that is called `vendor`.
    """
    root = checkout.entry.root
    found = among if among is not None else await _all_files(checkout)
    if under and "" not in under:
        folders = tuple(f"{path}/" for path in under)
        found = [path for path in found if path in under or path.startswith(folders)]
    marks = await _linguist_marks(root, found) if checkout.entry.object_format else {}
    listing = Listing({}, Counter(), Counter())
    await disk.steps(root, _sort(root, found, marks, under, lists, listing))
    return listing


async def _all_files(checkout: Checkout) -> list[str]:
    root = checkout.entry.root
    if not checkout.entry.object_format:
        return await disk.steps(root, _walk(root))
    code, listed, errors = await git.run(root, "ls-files", "-z", "-co", "--exclude-standard")
    if code:
        said = quoted(os.fsdecode(errors).strip())
        raise Refusal(Code.UNAVAILABLE, f"git cannot list the files: {said}. Mend the repository.")
    return os.fsdecode(listed).split("\0")[:-1]


def _walk(root: str) -> Iterator[str]:
    for folder, inner, names in os.walk(root):
        # A repository inside this folder is a checkout of its own.
        inner[:] = [name for name in inner if not os.path.lexists(f"{folder}/{name}/.git")]
        yield from (f"{folder}/{name}"[len(root) + 1 :] for name in names)


async def _linguist_marks(root: str, found: Sequence[str]) -> _Marks:
    # With --all, git prints only the attributes that are given, and not three lines for each file.
    asked = os.fsencode("".join(f"{path}\0" for path in found))
    answer = await git.git(root, "check-attr", "--all", "--stdin", "-z", stdin=asked)
    fields = iter(os.fsdecode(answer or b"").split("\0"))
    marks: dict[str, dict[Kind, bool]] = {}
    for path, attribute, value in zip(fields, fields, fields, strict=False):
        if kind := _LINGUIST.get(attribute):
            marks.setdefault(path, {})[kind] = value not in ("unset", "false")
    return marks


def _sort(
    root: str,
    found: Iterable[str],
    marks: _Marks,
    named: Collection[str],
    lists: SurveyLists,
    listing: Listing,
) -> Iterator[None]:
    @cache
    def is_behind_link(folder: str) -> bool:
        return bool(folder) and (
            is_behind_link(paths.folder(folder)) or os.path.islink(f"{root}/{folder}")
        )

    included, excluded = _any_of(lists.include), _any_of(lists.exclude)
    # Git lists a file with a merge conflict three times.
    for path in sorted(set(found)):
        yield
        if excluded and path not in named and excluded.match(path):
            listing.left_out["excluded"] += 1
            continue
        folder, _, name = path.rpartition("/")
        marked = marks.get(path, {})
        is_wanted = path in named or (included and included.match(path))
        # A script may have no suffix, and then its first line decides.
        like_code = path if "." in name else f"{path}.sh"
        kind = Kind.CODE if is_wanted else _kind_by_name(like_code, marked, named)
        if kind is Kind.CODE:
            size, head = 0, b""
            if not (paths.forbidden(path) or is_behind_link(folder)):
                size, head = _peek(f"{root}/{folder}", name)
            is_text = is_wanted or "." in name or head.startswith(b"#!")
            kind = kinds.kind_of_head(head) if is_text else Kind.OTHER
            if kind is Kind.GENERATED and (is_wanted or Kind.GENERATED in marked):
                kind = Kind.CODE
        if kind is Kind.CODE:
            listing.sizes[path] = size
            continue
        listing.left_out[kind] += 1
        if kind is not Kind.OTHER and kinds.has_code_suffix(name):
            listing.code_left_out[kinds.outermost_not_code(folder) or path] += 1


def _any_of(globs: Iterable[str]) -> re.Pattern[str] | None:
    """As in .gitignore, a glob takes in a folder's files, and with no slash applies anywhere."""
    spelled = []
    for glob in (glob.strip().replace("\\", "/").rstrip("/") for glob in globs):
        body = glob.removeprefix("**/").removeprefix("./").lstrip("/")
        is_anchored = "/" in glob and not glob.startswith("**/")
        for start in [""] if is_anchored else ["", "*/"]:
            for middle in {body, body.replace("/**/", "/")}:
                spelled += [f"{start}{middle}", f"{start}{middle}/*"]
    return re.compile("|".join(map(fnmatch.translate, spelled))) if spelled else None


def _kind_by_name(path: str, marked: Mapping[Kind, bool], named: Collection[str]) -> Kind:
    """What .gitattributes says of a file outranks what its path suggests."""
    if said := next((kind for kind, is_so in marked.items() if is_so), None):
        return said
    top = next((folder for folder in paths.ancestors(path) if folder in named), "") if named else ""
    # "_" stands for the named folder, so that what is in it does not count as at the top.
    kind = kinds.kind_of_path(f"_{path[len(top) :]}" if top else path)
    if kind in marked:
        kind = kinds.kind_of_name(os.path.basename(path))
    return Kind.CODE if kind is Kind.GENERATED and kind in marked else kind


def _peek(folder: str, name: str) -> tuple[int, bytes]:
    """A file's size and first bytes. There are none if a finding could not cite it."""
    with contextlib.suppress(files.Unreadable):
        start = files.start_of(folder, name, kinds.HEAD_BYTES)
        if start.status.st_size <= limits.FILE_BYTES:
            return start.status.st_size, start.data
    return 0, b""
