"""Works out from a file's text whatever its reading lacks to judge and show the evidence in it."""

import functools
from collections import defaultdict
from collections.abc import Iterator

from learnd_daemon.evidence import files, recorded, search
from learnd_daemon.model.deciding import Deciding, Region
from learnd_daemon.model.errors import Refusal
from learnd_daemon.model.events import Source
from learnd_daemon.model.ledger import Ledger
from learnd_daemon.model.readings import Reading, narrowed
from learnd_daemon.model.symbols import Symbol, Unresolved
from learnd_daemon.symbols.parser import SymbolParser

# Following lines through this much text takes about 10 ms of the serving loop.
_MOST_BYTES_FOLLOWED = 500_000
_NO_GIT = Unresolved("unsupported", "git could not be asked for its recorded text", transient=True)


async def complete(
    parser: SymbolParser, ledger: Ledger, root: str, path: str, data: bytes, reading: Reading
) -> Reading:
    """`reading`, with nothing lacking, even for evidence that arrives meanwhile."""
    while True:
        wanting = lacking(ledger, path, reading)
        cited = {source.symbol for source in wanting if source.symbol_fingerprint}
        if names := sorted(cited - reading.symbols.keys()):
            symbols = await parser.resolve(path, files.with_lf(data), names, owner=root)
            reading = reading._replace(symbols={**reading.symbols, **symbols})
        elif old := list(filter(reading.lacks_renewal, wanting)):
            reading = await _with_renewals(parser, root, old, reading)
        else:
            return complete_at_once(path, data, reading, wanting)


def complete_at_once(path: str, data: bytes, reading: Reading, wanting: list[Source]) -> Reading:
    """`reading`, with what takes neither the parser nor git: searches and deciding lines."""
    if not wanting:
        return reading
    texts = {source.search for source in wanting} - {""}
    found = {text: search.fingerprint(search.matches(path, data, text)) for text in texts}
    return reading._replace(
        searches={**reading.searches, **found},
        followed={**reading.followed, **_followed(files.with_lf(data), reading, wanting)},
    )


def lacking(ledger: Ledger, path: str, reading: Reading) -> list[Source]:
    return list(filter(reading.lacks, sources_in(ledger, path)))


def sources_in(ledger: Ledger, path: str) -> Iterator[Source]:
    return (
        source
        for finding in ledger.by_path.get(path, ())
        for evidence in finding.evidence
        for source in evidence.sources
        if source.path == path
    )


def _followed(
    text: bytes, reading: Reading, wanting: list[Source]
) -> dict[tuple[str, str], Deciding | None]:
    region = functools.cache(functools.partial(Region, text))
    followed: dict[tuple[str, str], Deciding | None] = {}
    for source in wanting:
        key, symbol = (source.symbol, source.landmarks), reading.symbol(source)
        if not source.landmarks or key in followed:
            continue
        if not symbol and (source.symbol_fingerprint or len(text) > _MOST_BYTES_FOLLOWED):
            followed[key] = None
        else:
            followed[key] = region(symbol.lines if symbol else None).follow(source.landmarks)
    return followed


async def _with_renewals(
    parser: SymbolParser, root: str, old: list[Source], reading: Reading
) -> Reading:
    """Applies today's rules to the texts that `old` were taken from, so no old rule is kept."""
    try:
        texts = await recorded.texts(root, old)
    except Refusal:
        return reading._replace(symbols={**reading.symbols, **{s.symbol: _NO_GIT for s in old}})
    by_text: dict[str, dict[str, Source]] = defaultdict(dict)
    for source in old:
        by_text[source.fingerprint][source.symbol] = source
    symbols, renewals = dict(reading.symbols), dict(reading.renewals)
    for fingerprint, by_name in by_text.items():
        text, names = texts.get(fingerprint), sorted(by_name)
        found = await parser.resolve(old[0].path, text, names, owner=root) if text else {}
        for name, source in by_name.items():
            then = found.get(name)
            if isinstance(then, Unresolved) and then.transient:
                symbols[name] = then
            else:
                renewal = narrowed(source, then) if isinstance(then, Symbol) else None
                renewals[fingerprint, name] = renewal
    return reading._replace(symbols=symbols, renewals=renewals)
