"""Serves plain async functions as gRPC methods, for the daemon and the hub alike.

A `Refusal` becomes a status whose details read "CODE: message".
"""

import inspect
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

import grpc
import structlog
from google.protobuf.descriptor import ServiceDescriptor
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from learnd_daemon.model.errors import Code, Refusal

log = structlog.get_logger()

_STATUS = {
    Code.SOURCE_CHANGED: grpc.StatusCode.FAILED_PRECONDITION,
    Code.SOURCE_MISSING: grpc.StatusCode.NOT_FOUND,
    Code.SOURCE_FORBIDDEN: grpc.StatusCode.PERMISSION_DENIED,
    Code.SECRET_DETECTED: grpc.StatusCode.INVALID_ARGUMENT,
    Code.LIMIT_EXCEEDED: grpc.StatusCode.RESOURCE_EXHAUSTED,
    Code.INVALID_ARGUMENT: grpc.StatusCode.INVALID_ARGUMENT,
    Code.NOT_FOUND: grpc.StatusCode.NOT_FOUND,
    Code.NOT_AUTHOR: grpc.StatusCode.PERMISSION_DENIED,
    Code.RETIRED: grpc.StatusCode.FAILED_PRECONDITION,
    Code.RETRACTED: grpc.StatusCode.FAILED_PRECONDITION,
    Code.CHANGED_MEANWHILE: grpc.StatusCode.ABORTED,
    Code.NOT_A_CHECKOUT: grpc.StatusCode.FAILED_PRECONDITION,
    Code.UNAVAILABLE: grpc.StatusCode.UNAVAILABLE,
}
# Details travel percent-encoded in metadata, which clients may refuse past 8 KiB.
_DETAIL_BYTES = 2_400

Context = grpc.aio.ServicerContext[Any, Any]


class Service(NamedTuple):
    """One gRPC service, and the functions that answer its methods."""

    descriptor: ServiceDescriptor
    handlers: Mapping[str, Callable[..., Any]]
    """By method name. Each takes the server's state and the request, and returns or yields."""


async def install(
    server: grpc.aio.Server, services: Sequence[Service], state: Callable[[Context], object]
) -> health.aio.HealthServicer:
    """Add `services`, health and reflection. `state` gives each handler's first argument."""
    for descriptor, handlers in services:
        methods: dict[str, grpc.RpcMethodHandler[Any, Any]] = {}
        for method in descriptor.methods:
            handler = handlers[method.name]
            streams = inspect.isasyncgenfunction(handler)
            kind = (
                grpc.unary_stream_rpc_method_handler
                if streams
                else grpc.unary_unary_rpc_method_handler
            )
            methods[method.name] = kind(
                (_stream if streams else _unary)(handler, state),
                GetMessageClass(method.input_type).FromString,
                lambda reply: reply.SerializeToString(),
            )
        generic = grpc.method_handlers_generic_handler(descriptor.full_name, methods)
        server.add_generic_rpc_handlers([generic])
    names = [service.descriptor.full_name for service in services]
    checker = health.aio.HealthServicer()
    for name in names:
        await checker.set(name, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(checker, server)
    reflection.enable_server_reflection(
        [*names, health.SERVICE_NAME, reflection.SERVICE_NAME], server
    )
    return checker


def _unary(handler: Callable[..., Any], state: Callable[[Context], object]) -> Callable[..., Any]:
    async def call(request: object, context: Context) -> object:
        try:
            return await handler(state(context), request)
        except Exception as error:
            await _refuse(context, error)

    return call


def _stream(handler: Callable[..., Any], state: Callable[[Context], object]) -> Callable[..., Any]:
    async def call(request: object, context: Context) -> AsyncIterator[object]:
        try:
            async for reply in handler(state(context), request):
                yield reply
        except Exception as error:
            await _refuse(context, error)

    return call


async def _refuse(context: Context, error: Exception) -> NoReturn:
    if not isinstance(error, Refusal):
        log.error("call_failed", exc_info=error)
        error = Refusal(Code.UNAVAILABLE, f"learnd failed ({type(error).__name__}). See its log.")
    details = str(error).encode(errors="replace")[:_DETAIL_BYTES].decode(errors="ignore")
    await context.abort(_STATUS[error.code], details)
