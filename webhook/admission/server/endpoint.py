"""The HTTP side of an admission: who may ask, how large a review may be, and how many may be under way at once."""

import time
from collections.abc import Callable

import fastapi
from fastapi.responses import PlainTextResponse, Response

from webhook.admission.certificates.callers import SecretPath
from webhook.admission.resolve.context import Context, Request
from webhook.admission.server import prometheus, review
from webhook.admission.server.connections import HAS_CERTIFICATE
from webhook.admission.server.decide import decide
from webhook.errors import BadInput, Overloaded, printable
from webhook.log import log

# The API server takes objects of 3 MiB, and an update's review holds two.
MAX_REVIEW_BYTES = 7 * 1024 * 1024
# More than an API server has in flight, so only a flood reaches it.
MAX_UNDER_WAY = 1024
# A review takes some twenty times its size in memory, so those above _LARGE_REVIEW_BYTES share this budget.
MAX_LARGE_BYTES = 2 * MAX_REVIEW_BYTES
_LARGE_REVIEW_BYTES = 64 * 1024

_TRY_AGAIN_STATUSES = (429, 503)
# Users read this when the API server's call to the secret path has failed, and its call to the guard has not.
_NOT_THE_SECRET_PATH = (
    "trialhook answers only the API server, at a secret path, and no call there succeeded; "
    "try again, and if it lasts, run `trialhook doctor`"
)


class _HttpRefusal(Exception):
    """A request that gets an HTTP error and no AdmissionReview. `reason` is a Prometheus label."""

    def __init__(self, status: int, reason: str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason


class AdmissionEndpoint:
    def __init__(
        self,
        context: Context,
        why_not_ready: Callable[[], str | None],
        secret_path: SecretPath | None,
        requires_client_certificate: bool,
    ) -> None:
        self._context = context
        self._why_not_ready = why_not_ready
        self._secret_path = secret_path
        self._requires_client_certificate = requires_client_certificate
        self._under_way = 0
        self._large_reviews: dict[int, int] = {}  # the size of each that is under way, by the id of its request

    async def answer(self, http: fastapi.Request, *, katib_only: bool) -> Response:
        """The AdmissionReview that answers the one in `http`, or an HTTP error in plain text."""
        started = time.monotonic()
        try:
            self._check_may_start(http)
            return Response(await self._admit(http, katib_only, started), media_type="application/json")
        except Overloaded as overloaded:  # `decide` has logged and counted it
            return _error_response(429, str(overloaded))
        except _HttpRefusal as refusal:
            _record_refusal(refusal, time.monotonic() - started)
            return _error_response(refusal.status, str(refusal))

    def _check_may_start(self, http: fastapi.Request) -> None:
        if self._requires_client_certificate and not http.scope["state"][HAS_CERTIFICATE]:
            raise _HttpRefusal(403, "no_client_certificate", "reviews need a client certificate signed by --client-ca")
        if why := self._why_not_ready():
            raise _HttpRefusal(503, "not_ready", why)
        if self._under_way >= MAX_UNDER_WAY:
            raise _HttpRefusal(429, "too_many", f"{MAX_UNDER_WAY} admissions are under way; try again")

    async def _admit(self, http: fastapi.Request, katib_only: bool, started: float) -> bytes:
        self._under_way += 1
        try:
            received = await self._read_review(http)
            if self._secret_path:
                await self._check_caller(http, received, self._secret_path)
            deadline = started + review.time_allowed(http.scope["query_string"])
            request = Request(
                self._context, received.namespace, received.review.user, deadline, katib_only, received.values
            )
            return await decide(received, request, started)
        finally:
            self._under_way -= 1
            self._large_reviews.pop(id(http), None)

    async def _check_caller(self, http: fastapi.Request, received: review.Received, secret_path: SecretPath) -> None:
        """Refuses a stranger with an HTTP error. A denial would also stop the pods whose guard fails open."""
        secret = http.path_params.get("secret")
        # The answer to an update is made from the review alone, so it tells the caller nothing new.
        is_open = self._requires_client_certificate or (secret is None and received.review.operation == "UPDATE")
        if not is_open and not await secret_path.accepts(secret):
            raise _HttpRefusal(403, "no_secret_path", _NOT_THE_SECRET_PATH)
        received.has_guard = secret is not None

    async def _read_review(self, http: fastapi.Request) -> review.Received:
        """Checks the declared size first, and then the size so far, since a chunked body declares none."""
        self._reserve_memory(http, int(http.headers.get("content-length", 0)))
        chunks, size, has_more = [], 0, True
        while has_more:
            message = await http.receive()
            if message["type"] == "http.disconnect":
                raise _HttpRefusal(400, "disconnected", "the client left, or was too slow")
            chunks.append(message["body"])
            size, has_more = size + len(message["body"]), message["more_body"]
            self._reserve_memory(http, size)
        try:
            return review.parse(b"".join(chunks))
        except BadInput as error:
            raise _HttpRefusal(400, "not_a_review", str(error)) from None

    def _reserve_memory(self, http: fastapi.Request, size: int) -> None:
        """Counts a large review of at least `size` bytes against the budget, or refuses it."""
        if size <= _LARGE_REVIEW_BYTES:
            return
        if size > MAX_REVIEW_BYTES:
            raise _HttpRefusal(413, "too_large", f"the review is larger than the limit of {MAX_REVIEW_BYTES >> 20} MiB")
        self._large_reviews[id(http)] = max(size, self._large_reviews.get(id(http), 0))
        if sum(self._large_reviews.values()) > MAX_LARGE_BYTES:
            raise _HttpRefusal(429, "too_many_large", "too many large reviews are under way; try again")


def _error_response(status: int, message: str) -> Response:
    # Without Retry-After, the API server does not try again.
    headers = {"Retry-After": "1"} if status in _TRY_AGAIN_STATUSES else None
    return PlainTextResponse(f"{printable(message)}\n", status, headers)


def _record_refusal(refusal: _HttpRefusal, seconds: float) -> None:
    status, reason = refusal.status, refusal.reason
    outcome = "shed" if status in _TRY_AGAIN_STATUSES else "invalid"
    prometheus.count(outcome, reason, seconds)
    log("warning", "request refused", status=status, outcome=outcome, reason=reason, message=str(refusal))
