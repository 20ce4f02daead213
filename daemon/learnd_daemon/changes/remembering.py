"""Keeps what git or the disk has said, for objects that stand for one moment."""

import functools
from collections.abc import Awaitable, Callable
from typing import TypeVar, cast

Method = TypeVar("Method", bound=Callable[..., Awaitable[object]])


def remembered(method: Method) -> Method:
    """As `functools.cache`, for a coroutine method that is given its arguments by position.

    The results go when their object does.
    """

    @functools.wraps(method)
    async def recall(self: object, *args: object) -> object:
        known = vars(self).setdefault("_remembered", {})
        if (method, args) not in known:
            known[method, args] = await method(self, *args)
        return known[method, args]

    return cast(Method, recall)
