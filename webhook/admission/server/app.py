"""The server's routes: two for admissions, two probes, and Prometheus' metrics."""

from fastapi import FastAPI, Request
from fastapi.responses import PlainTextResponse, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from webhook.admission.certificates.callers import SecretPath
from webhook.admission.resolve.cluster.live import LiveCluster
from webhook.admission.resolve.context import Context
from webhook.admission.server import prometheus
from webhook.admission.server.endpoint import AdmissionEndpoint
from webhook.admission.server.tls import Certificate


def create_app(
    context: Context,
    live: LiveCluster | None,
    certificate: Certificate,
    secret_path: SecretPath | None,
    *,
    requires_client_certificate: bool,
) -> FastAPI:
    def why_not_ready() -> str | None:
        if certificate.expires is None:
            return "the certificate is not loaded yet"
        if secret_path and not secret_path.is_published and not requires_client_certificate:
            return "the secret path is not in the registration yet"
        if live and (waiting := live.waiting_for()):
            return f"still listing {', '.join(waiting)}"
        return None

    # Otherwise FastAPI looks for an OpenTelemetry provider at each request. Our metrics are Prometheus'.
    app = FastAPI(openapi_url=None, telemetry={"tracing": False, "metrics": False, "logs": False})
    admissions = AdmissionEndpoint(context, why_not_ready, secret_path, requires_client_certificate)
    metrics = prometheus.create_registry(context, live.watches if live else (), certificate)

    async def mutate(request: Request) -> Response:
        return await admissions.answer(request, katib_only=False)

    async def mutate_katib_pod(request: Request) -> Response:
        return await admissions.answer(request, katib_only=True)

    # Unlike `app.post`, `add_route` skips dependency injection, which these routes do not use.
    app.add_route("/mutate", mutate, methods=["POST"])
    app.add_route("/mutate-pod", mutate_katib_pod, methods=["POST"])
    if secret_path:
        app.add_route("/mutate/{secret}", mutate, methods=["POST"])
        app.add_route("/mutate-pod/{secret}", mutate_katib_pod, methods=["POST"])

    @app.get("/healthz")
    async def healthz() -> Response:
        return PlainTextResponse("ok\n")

    @app.get("/readyz")
    async def readyz() -> Response:
        why = why_not_ready()
        return PlainTextResponse(f"{why}\n", 503) if why else PlainTextResponse("ok\n")

    @app.get("/metrics")
    async def expose_metrics() -> Response:
        return Response(generate_latest(metrics), media_type=CONTENT_TYPE_LATEST)

    return app
