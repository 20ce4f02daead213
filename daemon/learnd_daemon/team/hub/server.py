"""The hub's life: it listens, follows its database's changes and health, and stops cleanly."""

import asyncio
import contextlib
import signal
import ssl
import threading
from pathlib import Path

import grpc
import structlog

from learnd_daemon import rpc
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.rpc import ReportHealth
from learnd_daemon.team import protocol
from learnd_daemon.team.hub import handlers, metrics
from learnd_daemon.team.hub.admin import Options
from learnd_daemon.team.hub.storage import Storage
from learnd_daemon.team.protocol import Address
from learnd_proto import __version__

log = structlog.get_logger()

_METRICS_PORT = 7434
_GRACE = 5.0
_CHECK_SECONDS = 1.0
_OPTIONS = (
    # By default a second hub would share the port in silence, perhaps with another database.
    ("grpc.so_reuseport", 0),
    # A machine that vanished must not keep one of its member's streams.
    ("grpc.keepalive_time_ms", 60_000),
)


def credentials(address: Address, cert: str, key: str) -> grpc.ServerCredentials | None:
    """None, for no TLS, only on loopback."""
    if not (cert or key or address.needs_tls):
        return None
    if not (cert and key):
        raise Refusal(
            Code.INVALID_ARGUMENT,
            "TLS needs both --tls-cert and --tls-key. Only a hub on loopback may go without.",
        )
    try:
        pair = Path(key).read_bytes(), Path(cert).read_bytes()
        # gRPC would only say that it could not bind.
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(cert, key, password="")
    except ssl.SSLError:
        raise Refusal(
            Code.INVALID_ARGUMENT,
            "--tls-cert and --tls-key are not a certificate and its key. Give both in PEM form, "
            "without a passphrase.",
        ) from None
    return grpc.ssl_server_credentials([pair])


async def serve(storage: Storage, options: Options) -> None:
    address = protocol.address(options["listen"])
    tls = credentials(address, options["tls_cert"], options["tls_key"])
    await storage.scrub()  # The last hub may have been killed before it could.
    hub, healthy = handlers.Hub(storage, options["rate"]), threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, hub.stopping.set)
    server = grpc.aio.server(options=_OPTIONS)
    report = await rpc.install(server, [hub.service], handlers.token_of)
    address = _bind(server, address, tls)
    details = {"listen": str(address), "tls": bool(tls), "database": storage.name}
    healthy.set()
    if options["metrics"]:
        wanted = protocol.address(options["metrics"], _METRICS_PORT)
        details["metrics"] = str(metrics.serve(wanted, healthy.is_set))
    await server.start()
    jobs = _check_health(storage, healthy, report), _follow(storage, hub)
    tasks = list(map(asyncio.create_task, jobs))
    log.info("hub_started", version=__version__, **details)
    await hub.stopping.wait()
    for task in tasks:
        task.cancel()
    healthy.clear()
    await report(False)
    hub.wake(None)
    await server.stop(_GRACE)
    log.info("hub_stopped")


def _bind(server: grpc.aio.Server, address: Address, tls: grpc.ServerCredentials | None) -> Address:
    try:
        where = str(address)
        port = server.add_secure_port(where, tls) if tls else server.add_insecure_port(where)
    except RuntimeError:
        raise Refusal(
            Code.UNAVAILABLE,
            f"The hub cannot listen on {address}: it is in use, or not this machine's. "
            "Give another with --listen.",
        ) from None
    return address._replace(port=port)


async def _follow(storage: Storage, hub: handlers.Hub) -> None:
    while True:
        with contextlib.suppress(Refusal):  # The health check logs the outage.
            await storage.listen(hub.wake)
        await asyncio.sleep(_CHECK_SECONDS)


async def _check_health(storage: Storage, healthy: threading.Event, report: ReportHealth) -> None:
    """The hub is healthy while its database answers."""
    while True:
        try:
            await storage.run(lambda tx: tx.query("SELECT 1 FROM workspaces LIMIT 1"))
            healthy.set()
        except Refusal as refusal:
            if healthy.is_set():
                log.error("database_failed", error=refusal.message)
            healthy.clear()
        await report(healthy.is_set())
        await asyncio.sleep(_CHECK_SECONDS)
