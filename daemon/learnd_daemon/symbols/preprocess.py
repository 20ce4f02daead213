"""Hides from a grammar the preprocessor's constructs that it would misread.

Hidden text is blanked in place, so offsets keep their meaning, and it is never lost: the outline
gives it back to the definition that it stands in, or else makes every symbol cover it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

_Range = tuple[int, int]
CONDITION = re.compile(rb"^[ \t]*#[ \t]*(if|elif|else|endif)(?:n?def)?\b.*", re.M)
NOT_CODE = rb"""//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)|"(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'"""
_LINE = re.compile(rb"^[ \t]*#[ \t]*(?:if|elif|else|endif|region|endregion)\b.*", re.M)
_ARGUMENTS = rb"\((?:[^()\n]|\([^()\n]*\))*\)"
_MACRO = re.compile(
    NOT_CODE
    + rb"|^[ \t]*#(?:\\\n|.)*"
    + rb"|^[ \t]*(?P<shared>[A-Z_]*(?:(?:BEGIN|END)_(?:NAMESPACE|DECLS)|Q_OBJECT)[A-Z_]*)$"
    # Before a declaration, or between its type and its name.
    + rb"|\b(?P<before>[A-Z0-9_]{0,40}(?:API|EXPORT|EXTERN|INLINE|CALLBACK|CDECL|STDCALL|CONSTEXPR"
    + rb"|NODISCARD|DEPRECATED|NORETURN|UNUSED)(?:[0-9_][A-Z0-9_]*)?)(?=\s+[A-Za-z_])"
    # After one.
    + rb"|\b(?P<after>[A-Z_]{0,40}(?:(?:GUARDED_BY|LOCKS_REQUIRED|LOCKS_EXCLUDED|LOCK_FUNCTION)"
    + _ARGUMENTS
    + rb"|_NOEXCEPT|_NOTHROW|_OVERRIDE))(?<=[A-Z)])(?=\s*[;{])",
    re.M,
)


@dataclass(slots=True)
class Source:
    """A file's content, and the ranges of it that the grammar is not shown."""

    content: bytes
    annotations: list[_Range] = field(default_factory=list)
    """Hidden words that belong to the definition around or after them."""
    shared: list[_Range] = field(default_factory=list)
    """Hidden code that may bear on anything."""
    lines: list[_Range] = field(default_factory=list)
    """Hidden `#if` lines, which become the conditions of what stands between them."""

    def shown(self) -> bytes:
        shown = bytearray(self.content)
        for start, end in self.annotations + self.shared + self.lines:
            shown[start:end] = re.sub(rb"[^\n]", b" ", self.content[start:end])
        return bytes(shown)


def c_readings(content: bytes) -> Iterator[Source]:
    """Without annotation macros, and without the arms that open a brace a second time."""
    source = Source(content)
    for found in _MACRO.finditer(content):
        if found.lastgroup == "shared":
            source.shared.append(found.span("shared"))
        elif found.lastgroup == "before" or (found.lastgroup and _follows_name(found)):
            source.annotations.append(found.span(found.lastgroup))
    for start, end in _later_arms(content):
        code = re.sub(NOT_CODE, b"", content[start:end])
        if code.count(b"{") != code.count(b"}"):
            source.shared.append((start, end))
    yield source


def csharp_readings(content: bytes) -> Iterator[Source]:
    """With every arm of each `#if` in a row, or if that does not parse, with only the first."""
    lines = [found.span() for found in _LINE.finditer(content)]
    yield Source(content, lines=lines)
    if arms := list(_later_arms(content)):
        yield Source(content, shared=arms, lines=lines)


def _follows_name(found: re.Match[bytes]) -> bool:
    """An annotation comes after what it annotates; a call or a constant does not."""
    before = found.string[max(found.start() - 80, 0) : found.start()].rstrip()
    return before.endswith((b")", b"const")) or (
        found[0].endswith(b")") and bool(re.search(rb"[\w\]]\Z", before))
    )


def _later_arms(content: bytes) -> Iterator[_Range]:
    """From each `#else` or first `#elif` to its `#endif`, outermost only."""
    depth = arm_depth = start = 0
    for line in CONDITION.finditer(content):
        if line[1] == b"if":
            depth += 1
        elif depth and line[1] == b"endif":
            if depth == arm_depth:
                arm_depth = 0
                yield start, line.start()
            depth -= 1
        elif not arm_depth:
            arm_depth, start = depth, line.start()
