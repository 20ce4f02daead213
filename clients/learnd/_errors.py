"""The one exception that the SDK raises."""

import re

import grpc

_DETAILS = re.compile(r"([a-z]+(?:_[a-z]+)*): (.*)", re.S)


class Refusal(Exception):
    """A call that was not carried out."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code
        """Stable, such as `source_changed`."""
        self.message = message
        """The cause, then the next step."""


def refusal_of(error: grpc.RpcError) -> Refusal | None:
    """None where the daemon was not reached, or went away before it answered."""
    if said := _DETAILS.fullmatch(error.details() or ""):
        return Refusal(said[1], said[2])
    match error.code():
        case grpc.StatusCode.UNAVAILABLE | grpc.StatusCode.CANCELLED:
            return None
        case grpc.StatusCode.RESOURCE_EXHAUSTED:
            return Refusal("limit_exceeded", "The request is larger than 4 MiB. Send less.")
        case grpc.StatusCode.DEADLINE_EXCEEDED:
            return Refusal("unavailable", "The daemon did not answer in time. Run `learnd doctor`.")
    return Refusal("unavailable", f"{error.details()}. Run `learnd doctor`.")


def unreachable() -> Refusal:
    return Refusal("unavailable", "The daemon keeps going away. Run `learnd doctor`.")
