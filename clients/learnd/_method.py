"""Lets each call be written once, as a function that builds its request, for both clients."""

import copy
import functools
import os
from collections.abc import Callable, Coroutine
from typing import Any, Generic, ParamSpec, Self, TypeVar, overload

from google.protobuf.message import Message

from learnd._errors import Refusal
from learnd_proto.home import home as default_home
from learnd_proto.v1 import learnd_pb2 as pb

P = ParamSpec("P")
R = TypeVar("R", bound=Message)
ATTEMPTS = 3
"""Every write is idempotent, so a call that loses its daemon is simply made again."""


class Base:
    """What the blocking and the asyncio client share: whose calls they make, and where to."""

    def __init__(
        self,
        cwd: str | os.PathLike[str] = ".",
        *,
        home: str | os.PathLike[str] | None = None,
        timeout: float | None = 120,
        passive: bool = False,
    ) -> None:
        """Acts on the checkout around `cwd`. The first call starts the daemon if none runs.

        A `passive` client never starts it.
        """
        self.passive = passive
        self.cwd = os.path.abspath(cwd)
        self.home = os.path.abspath(home) if home else default_home()
        self.timeout = timeout
        self._link = Link()
        self._caller: tuple[pb.Caller, str] | None = None

    def at(self, cwd: str | os.PathLike[str]) -> Self:
        """A client for another checkout, on the same connection."""
        other = copy.copy(self)
        other.cwd = os.path.abspath(os.path.join(self.cwd, os.path.expanduser(cwd)))
        return other

    def on_behalf_of(self, caller: pb.Caller, cwd: str = "") -> Self:
        """A client for one tool call of an agent. Without `cwd`, the daemon picks the checkout."""
        other = self.at(cwd)
        other._caller = caller, os.path.expanduser(cwd)
        return other

    def _address(self, request: Any) -> None:
        fields = request.DESCRIPTOR.fields_by_name
        if self._caller and "caller" in fields:
            request.caller.CopyFrom(self._caller[0])
            request.cwd = self._caller[1]
        elif "cwd" in fields:
            request.cwd = self.cwd

    def _call(self, path: str, request: Message, reply: type[Message]) -> Any:
        raise NotImplementedError


class Blocking(Base):
    """A client whose calls return their replies."""


class Awaiting(Base):
    """A client whose calls return coroutines."""


class Link:
    """A channel, and the methods bound to it so far."""

    def __init__(self) -> None:
        self.channel: Any = None
        self.methods: dict[str, Any] = {}

    def attach(self, channel: Any) -> None:
        self.channel, self.methods = channel, {}

    def method(self, path: str, reply: type[Message]) -> Any:
        methods = self.methods  # Another thread may attach a new channel meanwhile.
        if path not in methods:
            methods[path] = self.channel.unary_unary(
                path, lambda request: request.SerializeToString(), reply.FromString
            )
        return methods[path]


class Method(Generic[P, R]):
    """One call, which blocks or is awaited, as its client does."""

    def __init__(self, path: str, reply: type[R], build: Callable[P, Message]) -> None:
        @functools.wraps(build)
        def call(client: Base, /, *args: P.args, **kwargs: P.kwargs) -> Any:
            try:
                request = build(*args, **kwargs)
                client._address(request)
            except ValueError as error:  # A number out of range, or text that is not Unicode.
                raise Refusal("invalid_argument", f"{ascii(str(error))[1:-1][:200]}.") from None
            return client._call(path, request, reply)

        self._call = call
        self.__doc__ = build.__doc__

    @overload
    def __get__(self, client: Blocking, owner: object) -> Callable[P, R]: ...
    @overload
    def __get__(self, client: Awaiting, owner: object) -> Callable[P, Coroutine[Any, Any, R]]: ...
    def __get__(self, client: Any, owner: object) -> Any:
        return self if client is None else functools.partial(self._call, client)


def method(name: str, reply: type[R]) -> Callable[[Callable[P, Message]], Method[P, R]]:
    """`name` is `Service/Method`. It goes over `@staticmethod`."""
    return lambda build: Method(f"/learnd_proto.v1.{name}", reply, build)
