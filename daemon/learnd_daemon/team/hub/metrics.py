"""The hub's Prometheus metrics, and the HTTP server that `--metrics` opens for them.

No label names a member or a workspace.
"""

import socket
import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import ThreadingHTTPServer

from prometheus_client import Counter, Gauge, Histogram, MetricsHandler

from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.team.protocol import Address

STREAMS = Gauge("learnd_hub_streams", "Open streams")
PUSHED = Counter("learnd_hub_pushed_events", "Events pushed", ["outcome"])
PULLED = Counter("learnd_hub_pulled_events", "Events sent to members")
REFUSALS = Counter("learnd_hub_refusals", "Calls refused", ["code"])
RESTORES = Counter("learnd_hub_lost_cursors", "Cursors that show a restore from a backup")
PUSH_SECONDS = Histogram("learnd_hub_push_seconds", "Time to check and store a push")
HEALTHY = Gauge("learnd_hub_healthy", "Whether the database answers")


def serve(address: Address, is_healthy: Callable[[], bool]) -> Address:
    """Serve /metrics, and /healthz for probes that cannot speak gRPC. Gives the bound address."""
    HEALTHY.set_function(is_healthy)

    class Handler(MetricsHandler):
        timeout = 10

        def do_GET(self) -> None:
            if self.path.partition("?")[0] == "/healthz":
                status = HTTPStatus.OK if is_healthy() else HTTPStatus.SERVICE_UNAVAILABLE
                self.send_response(status)
                self.end_headers()
                if self.command != "HEAD":
                    self.wfile.write(f"{status} {status.phrase}".encode())
            else:
                super().do_GET()

        do_HEAD = do_OPTIONS = do_GET  # As load balancers probe.

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in address.host else socket.AF_INET

    try:
        server = Server((address.host, address.port), Handler)
    except OSError as error:
        raise Refusal(
            Code.UNAVAILABLE,
            f"Metrics cannot be served on {address}: {error.strerror}. Give another address.",
        ) from None
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return address._replace(port=server.server_port)
