"""Extends uvicorn's HTTP connections: limits on slow clients, the client's certificate, and one write for a reply."""

import asyncio
import time
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.server import ServerState

# Longer than the 90 s for which the API server keeps a connection: it does not retry a POST that meets a closed one.
IDLE_SECONDS = 120
REQUEST_SECONDS = 10  # the time that a client gets to send one request; the API server needs milliseconds
MAX_CONNECTIONS = 1536  # room for probes beside the admissions that may be under way
MAX_HEADER_BYTES = 64 * 1024

HAS_CERTIFICATE = "has_client_certificate"  # a key of the ASGI scope's state


class _BufferedTransport:
    """Joins what is written in one turn of the event loop into a single write.

    uvicorn writes a reply's head and body separately, and each write costs a TLS record and a system call.
    """

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport, self._loop = transport, loop
        self._unsent: list[bytes] = []
        self.is_closing = transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if not self._unsent:
            self._loop.call_soon(self._flush)
        self._unsent.append(data)

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        if self._unsent and not self.is_closing():
            self._transport.write(b"".join(self._unsent))
        self._unsent.clear()


class Connection(HttpToolsProtocol):
    """One client's connection, with a deadline for as long as it is the client's turn to send."""

    expires: float | None = None  # the deadline; None while we are working on a reply
    _header_bytes: int | None = 0  # received so far of a request's headers; None once they are complete

    def connection_made(self, transport: Any) -> None:
        super().connection_made(cast(asyncio.Transport, _BufferedTransport(transport, self.loop)))
        self.app_state = {HAS_CERTIFICATE: bool(transport.get_extra_info("peercert"))}
        self.expires = time.monotonic() + IDLE_SECONDS
        if len(self.connections) > MAX_CONNECTIONS:
            self._make_room()

    def _make_room(self) -> None:
        """Closes the connection nearest to its deadline. Refusing the new one could shut out the API server."""
        others = [each for each in self.connections if isinstance(each, Connection) and each is not self]
        waiting = [each for each in others if each.expires is not None]
        dropped = min(waiting, key=lambda each: each.expires or 0, default=self)
        self.connections.discard(dropped)
        dropped.transport.abort()

    def data_received(self, data: bytes) -> None:
        if self._header_bytes == 0:
            self.expires = time.monotonic() + REQUEST_SECONDS
        if self._header_bytes is not None:
            self._header_bytes += len(data)
        super().data_received(data)
        if self._header_bytes is not None and self._header_bytes > MAX_HEADER_BYTES:
            self.send_400_response(f"The request's headers are larger than {MAX_HEADER_BYTES >> 10} KiB.")

    def on_headers_complete(self) -> None:
        self._header_bytes = None
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._header_bytes = 0
        self.expires = time.monotonic() + IDLE_SECONDS if self.cycle.response_complete else None
        super().on_message_complete()

    def on_response_complete(self) -> None:
        if self.expires is None:
            self.expires = time.monotonic() + IDLE_SECONDS
        if self.pipeline or self.transport.is_closing():
            super().on_response_complete()
        else:  # skip uvicorn's idle timer, since `drop_slow_clients` closes idle connections
            self.flow.resume_reading()


async def drop_slow_clients(state: ServerState) -> None:
    """Closes the connections that are past their deadline, once a second, until cancelled."""
    while True:
        await asyncio.sleep(1)
        now = time.monotonic()
        for connection in list(state.connections):
            if isinstance(connection, Connection) and connection.expires is not None and connection.expires < now:
                connection.transport.abort()
