"""POST /mutate and /mutate-pod at the level of HTTP: who may ask, how much, and how many at once."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from starlette.types import Receive, Scope, Send

from webhook.admission.resolve.context import Context, Request
from webhook.admission.server import prometheus, review
from webhook.admission.server.connections import HAS_CERTIFICATE
from webhook.admission.server.decide import decide
from webhook.errors import BadInput, Overloaded, printable
from webhook.log import log

# The API server takes objects of 3 MiB, and an update's review holds two.
MAX_REVIEW_BYTES = 7 * 1024 * 1024
# More than an API server has in flight, so only a flood meets it.
MAX_UNDER_WAY = 1024
# Parsed and copied, a review takes some twenty times its size. Ordinary ones are bounded by their number alone.
MAX_LARGE_BYTES = 2 * MAX_REVIEW_BYTES
_LARGE = 64 * 1024

_JSON = (b"content-type", b"application/json")
_TEXT = (b"content-type", b"text/plain; charset=utf-8")


class _Refused(Exception):
    def __init__(self, status: int, reason: str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason


@dataclass(slots=True)
class Endpoint:
    """A plain ASGI app, since FastAPI's request and response objects would cost more than the mutations do."""

    context: Context
    not_ready: Callable[[], str | None]
    requires_client_certificate: bool
    _under_way: int = 0
    _large_bytes: int = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.monotonic()
        try:
            status, headers, body = 200, [_JSON], await self._answer(scope, receive, started)
        except Overloaded as overloaded:
            status, headers, body = 429, [_TEXT], f"{overloaded}\n".encode()
        except _Refused as refused:
            status, headers, body = refused.status, [_TEXT], f"{printable(str(refused))}\n".encode()
            outcome = "shed" if status in (429, 503) else "invalid"
            prometheus.count(outcome, refused.reason, time.monotonic() - started)
            log(
                "warning",
                "request refused",
                status=status,
                outcome=outcome,
                reason=refused.reason,
                message=str(refused),
            )
        if status in (429, 503):
            headers.append((b"retry-after", b"1"))  # without it the API server does not try again
        headers.append((b"content-length", b"%d" % len(body)))
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    async def _answer(self, scope: Scope, receive: Receive, started: float) -> bytes:
        if self.requires_client_certificate and not scope["state"][HAS_CERTIFICATE]:
            raise _Refused(403, "no_client_certificate", "reviews need a client certificate signed by --client-ca")
        if why := self.not_ready():
            raise _Refused(503, "not_ready", why)
        if self._under_way >= MAX_UNDER_WAY:
            raise _Refused(429, "too_many", f"{MAX_UNDER_WAY} admissions are under way; try again")
        self._under_way += 1
        reserved = 0
        try:
            chunks, size, has_more = [], 0, True
            if (declared := _declared_size(scope)) > _LARGE:
                reserved += self._reserve(declared, reserved)
            while has_more:
                message = await receive()
                if message["type"] != "http.request":
                    raise _Refused(400, "disconnected", "the client left, or was too slow")
                chunks.append(message["body"])
                size, has_more = size + len(message["body"]), message["more_body"]
                if size > _LARGE and size > reserved:
                    reserved += self._reserve(size, reserved)
            body = b"".join(chunks)
            chunks.clear()
            try:
                received = review.parse(body)
            except BadInput as error:
                raise _Refused(400, "not_a_review", str(error)) from None
            deadline = started + review.time_allowed(scope["query_string"])
            katib_only = scope["path"] == "/mutate-pod"
            request = Request(
                self.context, received.namespace, received.review.user, deadline, katib_only, received.values
            )
            return await decide(received, request, started)
        finally:
            self._under_way -= 1
            self._large_bytes -= reserved

    def _reserve(self, size: int, reserved: int) -> int:
        if size > MAX_REVIEW_BYTES:
            raise _Refused(413, "too_large", f"the review is larger than the limit of {MAX_REVIEW_BYTES >> 20} MiB")
        if self._large_bytes + size - reserved > MAX_LARGE_BYTES:
            raise _Refused(429, "too_many_large", "too many large reviews are under way; try again")
        self._large_bytes += size - reserved
        return size - reserved


def _declared_size(scope: Scope) -> int:
    return int(dict(scope["headers"]).get(b"content-length", 0))
