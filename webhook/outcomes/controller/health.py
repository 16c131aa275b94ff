"""The controller's probes and Prometheus metrics.

They are served from a thread of their own, so that a controller that is only busy still answers, and is not killed.
"""

import asyncio
import contextlib
import math
import threading
import time
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Gauge, ProcessCollector, generate_latest

from webhook.errors import Failure

_DEAD_SECONDS = 300  # for which the event loop must not have turned at all

_REGISTRY = CollectorRegistry()
ProcessCollector(registry=_REGISTRY)
_LAG = Gauge("trialhook_controller_lag_seconds", "How long the oldest due trial has waited.", registry=_REGISTRY)
FAILED_WRITES = Counter("trialhook_controller_failed_writes", "Results that could not be stored.", registry=_REGISTRY)


class Health:
    """What the event loop last said of itself."""

    def __init__(self, is_ready: Callable[[], bool], lag: Callable[[], float]) -> None:
        self.is_ready = is_ready
        self._lag = lag
        self._last_beat = math.inf

    @property
    def is_alive(self) -> bool:
        return time.monotonic() - self._last_beat < _DEAD_SECONDS

    async def beat(self) -> None:
        while True:
            self._last_beat = time.monotonic()
            _LAG.set(self._lag())
            await asyncio.sleep(1)


@contextlib.contextmanager
def serving(health: Health, host: str, port: int) -> Iterator[None]:
    """Answers /healthz, /readyz and /metrics."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            is_well = {"/healthz": health.is_alive, "/readyz": health.is_ready(), "/metrics": True}.get(self.path)
            body = generate_latest(_REGISTRY) if self.path == "/metrics" else b""
            self.send_response(404 if is_well is None else 200 if is_well else 503)
            self.send_header("Content-Type", CONTENT_TYPE_LATEST)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            with contextlib.suppress(OSError):  # the prober has given up
                self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            """Probes are not worth a line in the log."""

    try:
        server = ThreadingHTTPServer((host, port), Handler)
    except OSError as error:
        raise Failure(f"cannot listen on {host}:{port} ({error.strerror}); choose another --host or --port") from None
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
