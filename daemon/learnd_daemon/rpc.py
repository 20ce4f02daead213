"""Serves plain async functions as gRPC methods, for the daemon and the hub alike.

A `Refusal` becomes a status whose details read "CODE: message".
"""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

import grpc
import structlog
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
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
ReportHealth = Callable[[bool], Awaitable[None]]


class Service(NamedTuple):
    """One gRPC service, and the functions that answer its methods."""

    descriptor: ServiceDescriptor
    handlers: Mapping[str, Callable[..., Any]]
    """By method name. Each takes the server's state and the request, and returns or yields."""


async def install(
    server: grpc.aio.Server, services: Sequence[Service], state: Callable[[Context], object]
) -> ReportHealth:
    """Add `services`, health and reflection. `state` gives each handler's first argument."""
    for descriptor, handlers in services:
        methods = {m.name: _method(m, handlers[m.name], state) for m in descriptor.methods}
        generic = grpc.method_handlers_generic_handler(descriptor.full_name, methods)
        server.add_generic_rpc_handlers([generic])
    names = [service.descriptor.full_name for service in services]
    checker = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(checker, server)
    reflection.enable_server_reflection(
        [*names, health.SERVICE_NAME, reflection.SERVICE_NAME], server
    )

    async def report(healthy: bool) -> None:
        statuses = health_pb2.HealthCheckResponse
        for name in ("", *names):
            await checker.set(name, statuses.SERVING if healthy else statuses.NOT_SERVING)

    await report(True)
    return report


def _method(
    method: MethodDescriptor, handler: Callable[..., Any], state: Callable[[Context], object]
) -> "grpc.RpcMethodHandler[Any, Any]":
    async def unary(request: object, context: Context) -> object:
        try:
            return await handler(state(context), request)
        except Exception as error:
            await _refuse(context, error)

    async def stream(request: object, context: Context) -> AsyncIterator[object]:
        try:
            async for reply in handler(state(context), request):
                yield reply
        except Exception as error:
            await _refuse(context, error)

    read = GetMessageClass(method.input_type).FromString
    write = GetMessageClass(method.output_type).SerializeToString
    if method.server_streaming:
        return grpc.unary_stream_rpc_method_handler(stream, read, write)
    return grpc.unary_unary_rpc_method_handler(unary, read, write)


async def _refuse(context: Context, error: Exception) -> NoReturn:
    if not isinstance(error, Refusal):
        log.error("call_failed", exc_info=error)
        error = Refusal(Code.UNAVAILABLE, f"learnd failed ({type(error).__name__}). See its log.")
    details = str(error).encode(errors="replace")[:_DETAIL_BYTES].decode(errors="ignore")
    await context.abort(_STATUS[error.code], details)
