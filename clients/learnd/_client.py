"""The blocking client."""

from collections.abc import Generator
from typing import Any, Self

import grpc
from google.protobuf.message import Message

from learnd._all_calls import AllCalls
from learnd._errors import refusal_of, unreachable
from learnd._method import ATTEMPTS, Blocking
from learnd.launch import daemon as launcher
from learnd_proto.v1 import learnd_pb2 as pb
from learnd_proto.v1.learnd_pb2_grpc import LearndStub


class Client(AllCalls, Blocking):
    """Safe to share between threads. Every call raises `Refusal` if it is not carried out."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if channel := self._link.channel:
            self._link.attach(None)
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
        while failures < ATTEMPTS:
            self._connect(again=failures > 0)
            stream = LearndStub(self._link.channel).WatchStates(pb.WatchStatesRequest(cwd=self.cwd))
            try:
                for changes in stream:
                    failures = 0
                    yield changes
            except grpc.RpcError as error:
                if refusal := refusal_of(error):
                    raise refusal from None
                failures += 1
            finally:
                stream.cancel()
        raise unreachable()

    def _connect(self, again: bool) -> None:
        if again or self._link.channel is None:
            reach = launcher.require if self.passive else launcher.ensure
            reach(self.home)
            self._link.attach(
                grpc.insecure_channel(launcher.target(self.home), launcher.CHANNEL_OPTIONS)
            )

    def _call(self, path: str, request: Message, reply: type[Message]) -> Any:
        for attempt in range(ATTEMPTS):
            self._connect(again=attempt > 0)
            try:
                return self._link.method(path, reply)(request, timeout=self.timeout)
            except grpc.RpcError as error:
                if refusal := refusal_of(error):
                    raise refusal from None
        raise unreachable()
