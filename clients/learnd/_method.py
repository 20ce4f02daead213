"""Lets each call be declared once, for the blocking and the asyncio client alike."""

import functools
import inspect
import os
from collections.abc import Callable, Coroutine, Mapping
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar, cast, overload

from google.protobuf import descriptor_pool
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from learnd._errors import Refusal

P = ParamSpec("P")
R = TypeVar("R", bound=Message, covariant=True)
Fields = dict[str, Any]


class Blocking:
    """A client whose calls return their replies."""


class Awaiting:
    """A client whose calls return coroutines."""


class Method(Protocol[P, R]):
    """A call as a type checker sees it: it blocks or is awaited, as its client does."""

    @overload
    def __get__(self, client: Blocking, owner: object) -> Callable[P, R]: ...
    @overload
    def __get__(self, client: Awaiting, owner: object) -> Callable[P, Coroutine[Any, Any, R]]: ...


def method(
    name: str, reply: type[R]
) -> Callable[[Callable[Concatenate[Any, P], Fields | None]], Method[P, R]]:
    """Makes a declaration call the daemon's `Service.Method`.

    Each argument that is given fills the request's field of its name, if there is one. The
    declaration's body may return the fields that take more working out.
    """
    rpc = descriptor_pool.Default().FindMethodByName(f"learnd_proto.v1.{name}")
    path, fields = f"/{rpc.containing_service.full_name}/{rpc.name}", rpc.input_type.fields_by_name
    request_type = GetMessageClass(rpc.input_type)

    def decorate(declared: Callable[Concatenate[Any, P], Fields | None]) -> Method[P, R]:
        signature = inspect.signature(declared)
        _, *names = signature.parameters

        @functools.wraps(declared)
        def call(client: Any, /, *args: P.args, **kwargs: P.kwargs) -> Any:
            given = dict(zip(names, args, strict=False)) | kwargs
            try:
                values = declared(client, *args, **kwargs) or {}
                for key, value in given.items():
                    if key in fields and key not in values:
                        values[key] = listed(value) if fields[key].is_repeated else value
                request = request_type(**values, **client._address(fields))
            except ValueError as error:  # A number out of range, or text that is not Unicode.
                raise Refusal("invalid_argument", f"{ascii(str(error))[1:-1][:200]}.") from None
            return client._call(path, request, reply)

        vars(call)["__signature__"] = signature.replace(return_annotation=reply)  # For `help`.
        return cast(Method[P, R], call)

    return decorate


def listed(given: Any) -> list[Any]:
    """One value stands for a list of one, and a path for its string."""
    values = [given] if isinstance(given, str | int | Mapping | os.PathLike) else given or ()
    return [os.fspath(value) if isinstance(value, os.PathLike) else value for value in values]
