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


def raise_if_refused(error: grpc.RpcError) -> None:
    """Returns only where the daemon was not reached, or went away before it answered."""
    if said := _DETAILS.fullmatch(error.details() or ""):
        raise Refusal(said[1], said[2]) from None
    match error.code():
        case grpc.StatusCode.UNAVAILABLE | grpc.StatusCode.CANCELLED:
            return
        case grpc.StatusCode.RESOURCE_EXHAUSTED:
            code, message = "limit_exceeded", "The request is larger than 4 MiB. Send less."
        case grpc.StatusCode.DEADLINE_EXCEEDED:
            code, message = "unavailable", "The daemon did not answer in time. Run `learnd doctor`."
        case _:
            code, message = "unavailable", f"{error.details()}. Run `learnd doctor`."
    raise Refusal(code, message) from None
