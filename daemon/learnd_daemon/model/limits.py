"""Every stated limit. docs/concepts.md lists them for users."""

from learnd_daemon.model.errors import Code, Refusal

TOPIC_CHARS = 120
STATEMENT_CHARS = 2_000
CUES = 5
CUE_CHARS = 100
REASON_CHARS = 300
SOURCES = 16
SEARCH_CHARS = 100
SEARCH_LINES = 200
SEARCH_FILES = 5_000
CITATIONS = 16
CONFIRMED_AT_ONCE = 200
FILE_BYTES = 8 * 1024 * 1024
PATH_CHARS = 1_024
SYMBOL_CHARS = 512
QUOTE_CHARS = 20_000
EVENT_BYTES = 128 * 1024

CHARS_PER_TOKEN = 4
DEFAULT_TOKENS = 1_500
MAX_TOKENS = 8_000
MIN_TOKENS = 50
INTENT_CHARS = 4_000
QUERY_PATHS = 1_000


def at_most(count: int, limit: int, what: str) -> None:
    """Refuse a `count` past its limit. `what` is the unit: "characters in the topic"."""
    if count > limit:
        raise Refusal(Code.LIMIT_EXCEEDED, f"{count:,} {what}; the limit is {limit:,}. Send less.")


def budget(max_tokens: int) -> int:
    """The characters that an answer may take. Zero asks for the default."""
    if max_tokens and max_tokens < MIN_TOKENS:
        raise Refusal(
            Code.INVALID_ARGUMENT,
            f"max_tokens is {max_tokens}, too few for the notice. Ask for {MIN_TOKENS} or more.",
        )
    return min(max_tokens or DEFAULT_TOKENS, MAX_TOKENS) * CHARS_PER_TOKEN
