"""The routes."""

from fastapi import FastAPI
from fastapi.responses import PlainTextResponse, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from webhook.admission.resolve.cluster.live import LiveCluster
from webhook.admission.resolve.context import Context
from webhook.admission.server import prometheus
from webhook.admission.server.endpoint import Endpoint
from webhook.admission.server.tls import Certificate

_ADMISSION_PATHS = ("/mutate", "/mutate-pod")


def create_app(
    context: Context, live: LiveCluster | None, certificate: Certificate, *, requires_client_certificate: bool
) -> ASGIApp:
    def not_ready() -> str | None:
        if certificate.expires is None:
            return "the certificate is not loaded yet"
        if live and (waiting := live.waiting_for()):
            return f"still listing {', '.join(waiting)}"
        return None

    endpoint = Endpoint(context, not_ready, requires_client_certificate)
    # FastAPI knows the admission routes only to answer other methods on them; see `route`.
    app = FastAPI(routes=[Route(path, endpoint, methods=["POST"]) for path in _ADMISSION_PATHS], openapi_url=None)
    metrics = prometheus.exposed(context, live.watches if live else (), certificate)

    @app.get("/healthz")
    async def healthz() -> Response:
        return PlainTextResponse("ok\n")

    @app.get("/readyz")
    async def readyz() -> Response:
        why = not_ready()
        return PlainTextResponse(f"{why}\n", 503) if why else PlainTextResponse("ok\n")

    @app.get("/metrics")
    async def expose() -> Response:
        return Response(generate_latest(metrics), media_type=CONTENT_TYPE_LATEST)

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        """FastAPI's middleware does nothing for an admission, and would take a tenth of its time."""
        is_admission = scope["path"] in _ADMISSION_PATHS and scope["method"] == "POST"
        await (endpoint if is_admission else app)(scope, receive, send)

    return route
