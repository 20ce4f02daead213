"""The asyncio client."""

import asyncio
from collections.abc import AsyncGenerator
from typing import Any, Self

import grpc
from google.protobuf.message import Message

from learnd._all_calls import AllCalls
from learnd._errors import refusal_of, unreachable
from learnd._method import ATTEMPTS, Awaiting
from learnd.launch import daemon as launcher
from learnd_proto.v1 import learnd_pb2 as pb
from learnd_proto.v1.learnd_pb2_grpc import LearndStub


class AsyncClient(AllCalls, Awaiting):
    """The calls of `Client`, to be awaited. For use on one event loop."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        if channel := self._link.channel:
            self._link.attach(None)
            await channel.close()

    async def watch(self) -> AsyncGenerator[pb.StateChanges, None]:
        """As `Client.watch`."""
        failures = 0
        while failures < ATTEMPTS:
            await self._connect(again=failures > 0)
            stub: Any = LearndStub(self._link.channel)
            stream = stub.WatchStates(pb.WatchStatesRequest(cwd=self.cwd))
            try:
                async for changes in stream:
                    failures = 0
                    yield changes
            except grpc.RpcError as error:
                if refusal := refusal_of(error):
                    raise refusal from None
                failures += 1
            finally:
                stream.cancel()
        raise unreachable()

    async def _connect(self, again: bool) -> None:
        if (failed := self._link.channel) is None or again:
            reach = launcher.require if self.passive else launcher.ensure
            await asyncio.to_thread(reach, self.home)
            if self._link.channel is failed:
                target = launcher.target(self.home)
                self._link.attach(grpc.aio.insecure_channel(target, launcher.CHANNEL_OPTIONS))

    async def _call(self, path: str, request: Message, reply: type[Message]) -> Any:
        for attempt in range(ATTEMPTS):
            await self._connect(again=attempt > 0)
            try:
                return await self._link.method(path, reply)(request, timeout=self.timeout)
            except grpc.RpcError as error:
                if refusal := refusal_of(error):
                    raise refusal from None
        raise unreachable()
