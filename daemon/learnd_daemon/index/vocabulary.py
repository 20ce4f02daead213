"""What English tells ranking without a model: which words mean alike, and which mean little."""

from importlib.resources import files

from learnd_daemon.model import words


def _groups(name: str) -> list[set[str]]:
    lines = files("learnd_daemon.index").joinpath(name).read_text("utf-8").splitlines()
    # The last term of a word is the whole of it.
    return [
        {term for word in line.split() for term in words.terms(word)[-1:]}
        for line in lines
        if not line.startswith("#")
    ]


def _synonyms() -> dict[str, tuple[str, ...]]:
    found: dict[str, set[str]] = {}
    for group in _groups("synonyms.txt"):
        for term in group:
            found.setdefault(term, set()).update(group - {term})
    return {term: tuple(sorted(others)) for term, others in found.items()}


SYNONYMS = _synonyms()
GENERIC = frozenset[str]().union(*_groups("generic.txt"))
