"""The answers about one file as bytes that hold none of its code or names, and so may be stored.

Each word of a part's name is given as a place in the file, which whoever unpacks must have.
Symbols share most of their parts, so each part is written once, and is one object when unpacked.
"""

import re
from collections.abc import Sequence

from msgspec import Struct, msgpack

from learnd_daemon.model.symbols import Lines, Part, Symbol, Unresolved

Answer = Symbol | Unresolved


class _Symbol(Struct, tag=True):
    lines: Lines
    fingerprint: str
    tag: str
    parts: list[int]
    """Positions among the file's parts."""
    covered: tuple[Lines, ...]


class _Packed(Struct, array_like=True):
    words: list[tuple[int, int]]
    """Ranges of the file's bytes."""
    names: str
    """The parts' names, each followed by a NUL, as a format whose fields are `words`."""
    lines: list[Lines]
    tags: list[str]
    answers: list[_Symbol | Unresolved]


_DECODER = msgpack.Decoder(_Packed)


def pack(answers: Sequence[Answer], content: bytes) -> bytes:
    positions: dict[Part, int] = {}
    packed: list[_Symbol | Unresolved] = []
    for answer in answers:
        if isinstance(answer, Symbol):
            itself, *others = answer.parts
            used = [positions.setdefault(part, len(positions)) for part in others]
            packed.append(
                _Symbol(answer.lines, answer.fingerprint, itself.tag, used, answer.covered)
            )
        else:
            packed.append(answer)
    words, names = _as_format("".join(f"{part.name}\0" for part in positions), content)
    lines, tags = [part.lines for part in positions], [part.tag for part in positions]
    return msgpack.encode(_Packed(words, names, lines, tags, packed))


def unpack(data: bytes, content: bytes, asked: Sequence[str]) -> list[Answer]:
    """The answers for the names `asked`, in the order in which they were packed."""
    packed = _DECODER.decode(data)
    names = packed.names.format(*(content[start:end].decode() for start, end in packed.words))
    imports = [name.startswith(("import ", "an import")) for name in names.split("\0")]
    parts = list(map(Part, names.split("\0"), packed.lines, packed.tags, imports))
    answers: list[Answer] = []
    for name, answer in zip(asked, packed.answers, strict=True):
        if isinstance(answer, _Symbol):
            own = (Part(name, answer.lines, answer.tag), *map(parts.__getitem__, answer.parts))
            answers.append(Symbol(name, answer.lines, answer.fingerprint, own, answer.covered))
        else:
            answers.append(answer)
    return answers


def _as_format(names: str, content: bytes) -> tuple[list[tuple[int, int]], str]:
    """A word that is not in the file is learnd's own, as in "a statement", and stays."""
    places: list[tuple[int, int]] = []
    fields = {"{": "{{", "}": "}}"}
    for word in dict.fromkeys(re.findall(r"\w+", names)):
        if (start := content.find(spelled := word.encode())) >= 0:
            fields[word] = f"{{{len(places)}}}"
            places.append((start, start + len(spelled)))
    return places, re.sub(r"\w+|[{}]", lambda found: fields.get(found[0], found[0]), names)
