"""The HTTPS server that the API server calls.

A review passes through connections.py (limits on slow clients), app.py (the routes), endpoint.py (limits on size and
number), review.py (parsing) and decide.py (the pipeline, the log and the metrics).
"""

import asyncio
import contextlib
import gc
import logging
import os
import resource
import socket
from dataclasses import dataclass
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from webhook.admission.certificates.callers import SecretPath
from webhook.admission.katib import config as katib_config
from webhook.admission.registry import Registry
from webhook.admission.resolve.cluster import Cluster
from webhook.admission.resolve.cluster.files import FileCluster
from webhook.admission.resolve.cluster.live import LiveCluster
from webhook.admission.resolve.context import Context
from webhook.admission.resolve.profiles import Profiles
from webhook.admission.server import connections
from webhook.admission.server.app import create_app
from webhook.admission.server.tls import Certificate, serving_certificate
from webhook.errors import Failure
from webhook.kube.client.api import Api
from webhook.log import log

# The longest that the API server waits for a webhook, so nobody is left to hear a later answer.
_FINISH_SECONDS = 30
_OPEN_FILES = 8192
# By default Python collects garbage every 700 allocations, so in every review, and a full collection stalls them all.
_GC_THRESHOLDS = (10_000, 20, 100)


@dataclass(frozen=True, slots=True)
class ServerOptions:
    host: str
    port: int
    cert_dir: Path | None
    client_ca: Path | None
    namespace: str
    image: str
    allows_opt_out: bool
    mutates_jobs: bool
    holds_pods: bool
    drain_seconds: int
    shares_certificate: bool  # whether the replicas keep one certificate in a Secret
    has_secret_path: bool  # whether only callers that know the registration's secret path are answered


async def serve(options: ServerOptions, api: Api | None, registry: Registry, profiles: Profiles) -> None:
    """Answer admissions until a signal ends it. With no `api`, the cluster is taken to be empty."""
    async with contextlib.AsyncExitStack() as stack:
        _raise_open_files_limit()
        listener = stack.enter_context(_listen(options.host, options.port))
        stack.push_async_callback(registry.close)
        certificate = await stack.enter_async_context(
            serving_certificate(
                cert_dir=options.cert_dir,
                client_ca=options.client_ca,
                api=api if options.shares_certificate else None,
                namespace=options.namespace,
                host=options.host,
            )
        )
        cluster: Cluster = FileCluster()
        live = None
        if api:
            cluster = live = LiveCluster(api, katib_config.installation().namespace, profiles.replace)
            await stack.enter_async_context(live.watching())
        context = Context(
            cluster, registry, profiles, options.image, options.allows_opt_out, options.mutates_jobs, options.holds_pods
        )
        secret_path = None
        if api and options.has_secret_path:
            secret_path = SecretPath(api, options.namespace, lambda: certificate.expires)
            stack.callback(asyncio.create_task(secret_path.keep_current()).cancel)
        app = create_app(context, live, certificate, secret_path, requires_client_certificate=bool(options.client_ca))
        server = uvicorn.Server(_uvicorn_config(app, certificate, options.drain_seconds))
        logging.basicConfig(handlers=[_LibraryLogHandler()], level=logging.ERROR)
        stack.callback(asyncio.create_task(connections.drop_slow_clients(server.server_state)).cancel)
        gc.freeze()  # what was imported stays for good, so collections need not look at it again
        gc.set_threshold(*_GC_THRESHOLDS)
        log("info", "listening", host=options.host, port=listener.getsockname()[1], image=options.image)
        await server.serve([listener])


async def own_image(api: Api) -> str | None:
    """The image of the Pod that this runs in, which is the collector's too; None in a pod not from our manifests."""
    name = os.environ.get("TRIALHOOK_POD_NAME")
    if not name:
        return None
    pod = await api.request("GET", f"/api/v1/namespaces/{api.namespace}/pods/{name}")
    return next((str(each["image"]) for each in pod["spec"]["containers"] if each["name"] == "trialhook"), None)


def _uvicorn_config(app: FastAPI, certificate: Certificate, drain_seconds: int) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        http=connections.Connection,
        ws="none",
        lifespan="off",
        ssl_context_factory=lambda *_: certificate.context,
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        date_header=False,
        timeout_keep_alive=connections.IDLE_SECONDS,
        timeout_lame_duck=drain_seconds,
        timeout_graceful_shutdown=_FINISH_SECONDS,
    )


def _raise_open_files_limit() -> None:
    """The soft limit is often 1024, which is fewer than the connections that we accept."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _OPEN_FILES)), hard))


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise Failure(f"cannot listen on {host} port {port}: {cause}; choose another --host or --port") from None


class _LibraryLogHandler(logging.Handler):
    """Writes libraries' errors to our log. It leaves out an exception's text, which may quote a request."""

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[0].__name__ if record.exc_info and record.exc_info[0] else None
        log("error", "library error", logger=record.name, message=record.getMessage().partition("\n")[0], error=error)
