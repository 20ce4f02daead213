"""Refusals: the stable codes that every interface reports."""

from enum import StrEnum


class Code(StrEnum):
    SOURCE_CHANGED = "source_changed"
    SOURCE_MISSING = "source_missing"
    SOURCE_FORBIDDEN = "source_forbidden"
    SECRET_DETECTED = "secret_detected"
    LIMIT_EXCEEDED = "limit_exceeded"
    INVALID_ARGUMENT = "invalid_argument"
    NOT_FOUND = "not_found"
    NOT_AUTHOR = "not_author"
    RETIRED = "retired"
    RETRACTED = "retracted"
    CHANGED_MEANWHILE = "changed_meanwhile"
    NOT_A_CHECKOUT = "not_a_checkout"
    UNAVAILABLE = "unavailable"


class Refusal(Exception):
    """A request that was not carried out. The message gives the cause, then the next step."""

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code
        self.message = message
