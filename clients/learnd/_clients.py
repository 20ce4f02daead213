"""The blocking and the asyncio client: whose calls they make, and how these reach the daemon."""

import asyncio
import copy
import functools
import os
from collections.abc import AsyncGenerator, Container, Generator
from typing import Any, Self

import grpc
from google.protobuf.message import Message

from learnd._calls import Calls, Path
from learnd._errors import Refusal, raise_if_refused
from learnd._method import Awaiting, Blocking, Fields
from learnd.launch import daemon as launcher
from learnd_proto.home import PASSIVE
from learnd_proto.home import home as default_home
from learnd_proto.v1 import learnd_pb2 as pb
from learnd_proto.v1.learnd_pb2_grpc import LearndStub

_ATTEMPTS = 3
"""Every write is idempotent, so a call that loses its daemon is simply made again."""
_GOES_AWAY = "The daemon keeps going away. Run `learnd doctor`."


class _Link:
    """The connection that a client shares with its copies."""

    def __init__(self, passive: bool) -> None:
        self.channel: Any = None
        self._metadata = (PASSIVE,) if passive else None

    def method(self, path: str, request: Message, reply: type[Message]) -> Any:
        call = self.channel.unary_unary(path, type(request).SerializeToString, reply.FromString)
        return functools.partial(call, metadata=self._metadata)

    def watch(self, cwd: str) -> Any:
        request = pb.WatchStatesRequest(cwd=cwd)
        return LearndStub(self.channel).WatchStates(request, metadata=self._metadata)


class _Base(Calls):
    def __init__(
        self,
        cwd: Path = ".",
        *,
        home: Path | None = None,
        timeout: float | None = 120,
        passive: bool = False,
    ) -> None:
        """Acts on the checkout around `cwd`. The first call starts the daemon if none runs.

        A `passive` client never starts it, and registers no checkout.
        """
        self.cwd = os.path.abspath(cwd)
        self.home = os.path.abspath(home) if home else default_home()
        self.timeout = timeout
        self._reach = launcher.require if passive else launcher.ensure
        self._link = _Link(passive)
        self._tool_call: Fields = {}

    def at(self, cwd: Path) -> Self:
        """A client for another checkout, on the same connection."""
        other = copy.copy(self)
        other.cwd = os.path.abspath(os.path.join(self.cwd, os.path.expanduser(cwd)))
        return other

    def on_behalf_of(self, caller: pb.Caller, cwd: str = "") -> Self:
        """A client for one tool call of an agent. Without `cwd`, the daemon picks the checkout."""
        other = self.at(cwd)
        other._tool_call = {"caller": caller, "cwd": os.path.expanduser(cwd)}
        return other

    def _address(self, fields: Container[str]) -> Fields:
        """Who asks and where, for a request that has these fields."""
        if self._tool_call and "caller" in fields:
            return self._tool_call
        return {"cwd": self.cwd} if "cwd" in fields else {}


class Client(_Base, Blocking):
    """Safe to share between threads. Every call raises `Refusal` if it is not carried out."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if channel := self._link.channel:
            self._link.channel = None
            channel.close()

    def running(self) -> pb.HelloReply | None:
        """The daemon's version and pid if it runs. Starts nothing."""
        return launcher.hello(self.home)

    def stop_daemon(self) -> bool:
        """Return once the daemon has gone. False if none ran."""
        return launcher.stop(self.home)

    def watch(self) -> Generator[pb.StateChanges, None, None]:
        """Changes of state as they happen.

        An empty message says that the stream is live. It comes first, and again if the daemon
        restarts or the checkout is replaced, when changes may have been missed.
        """
        failures = 0
        while failures < _ATTEMPTS:
            stream = self._connected(again=failures > 0).watch(self.cwd)
            try:
                for changes in stream:
                    failures = 0
                    yield changes
            except grpc.RpcError as error:
                raise_if_refused(error)
                failures += 1
            finally:
                stream.cancel()
        raise Refusal("unavailable", _GOES_AWAY)

    def _connected(self, again: bool) -> _Link:
        if again or self._link.channel is None:
            self._reach(self.home)
            self._link.channel = launcher.channel(self.home)
        return self._link

    def _call(self, path: str, request: Message, reply: type[Message]) -> Any:
        for attempt in range(_ATTEMPTS):
            link = self._connected(again=attempt > 0)
            try:
                return link.method(path, request, reply)(request, timeout=self.timeout)
            except grpc.RpcError as error:
                raise_if_refused(error)
        raise Refusal("unavailable", _GOES_AWAY)


class AsyncClient(_Base, Awaiting):
    """The calls of `Client`, to be awaited. For use on one event loop."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        if channel := self._link.channel:
            self._link.channel = None
            await channel.close()

    async def watch(self) -> AsyncGenerator[pb.StateChanges, None]:
        """As `Client.watch`."""
        failures = 0
        while failures < _ATTEMPTS:
            stream = (await self._connected(again=failures > 0)).watch(self.cwd)
            try:
                async for changes in stream:
                    failures = 0
                    yield changes
            except grpc.RpcError as error:
                raise_if_refused(error)
                failures += 1
            finally:
                stream.cancel()
        raise Refusal("unavailable", _GOES_AWAY)

    async def _connected(self, again: bool) -> _Link:
        if (failed := self._link.channel) is None or again:
            await asyncio.to_thread(self._reach, self.home)
            if self._link.channel is failed:
                target = launcher.target(self.home)
                self._link.channel = grpc.aio.insecure_channel(target, launcher.CHANNEL_OPTIONS)
        return self._link

    async def _call(self, path: str, request: Message, reply: type[Message]) -> Any:
        for attempt in range(_ATTEMPTS):
            link = await self._connected(again=attempt > 0)
            try:
                return await link.method(path, request, reply)(request, timeout=self.timeout)
            except grpc.RpcError as error:
                raise_if_refused(error)
        raise Refusal("unavailable", _GOES_AWAY)
