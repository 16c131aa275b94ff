"""`trialhook serve`."""

import contextlib
import signal
import sys
from pathlib import Path

import click
import uvloop

from webhook.admission import server
from webhook.admission.registry import Registry, load_settings
from webhook.admission.resolve.profiles import Profiles
from webhook.admission.server.tls import LOOPBACK
from webhook.cli.admission_options import DEFAULT_IMAGE, DEFAULT_NAMESPACE, admission_options, read_profiles
from webhook.kube.client.api import connect, in_pod

# A pod keeps serving this long after SIGTERM, since the API server learns only later that it is ending.
_POD_DRAIN_SECONDS = 5


@click.command("serve")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port", default=8443, show_default=True, type=click.IntRange(0, 65535), help="The port; 0 is any free one."
)
@click.option(
    "--cert-dir", type=Path, metavar="FOLDER", help="Holds tls.crt and tls.key.  [default: a certificate of its own]"
)
@click.option(
    "--client-ca", type=Path, metavar="FILE", help="Take reviews only from clients with a certificate of this CA."
)
@click.option("--kubeconfig", metavar="FILE", help="The cluster to read. Without it, none, unless this runs in a pod.")
@admission_options
@click.option(
    "--namespace", help="Our own namespace, whose profiles apply everywhere.  [default: the pod's, or trialhook]"
)
@click.option("--no-opt-out", is_flag=True, help='Ignore the label trialhook.dev/inject: "false".')
@click.option("--no-jobs", is_flag=True, help="The registration sends Pods and no Jobs, so sweeps are refused.")
@click.option("--hold-pods", is_flag=True, help="Keep each trial's Pod until the controller has stored its result.")
@click.option(
    "--drain-seconds", type=click.IntRange(0), help="Keep serving this long after SIGTERM.  [default: 5 in a pod, or 0]"
)
def command(
    host: str,
    port: int,
    cert_dir: Path | None,
    client_ca: Path | None,
    kubeconfig: str | None,
    profile_paths: tuple[str, ...],
    image: str | None,
    collector_image: str | None,
    registries: str | None,
    namespace: str | None,
    no_opt_out: bool,
    no_jobs: bool,
    hold_pods: bool,
    drain_seconds: int | None,
) -> None:
    """Serve admissions over HTTPS."""
    registry = Registry(load_settings(registries), as_user=False)
    profile_documents = read_profiles(profile_paths)
    is_in_cluster = in_pod() and not kubeconfig
    default_drain_seconds = _POD_DRAIN_SECONDS if is_in_cluster else 0

    async def run() -> None:
        async with connect(kubeconfig) if kubeconfig or is_in_cluster else contextlib.nullcontext() as api:
            own_cluster = api if is_in_cluster else None
            options = server.ServerOptions(
                host=host,
                port=port,
                cert_dir=cert_dir,
                client_ca=client_ca,
                namespace=namespace or (own_cluster.namespace if own_cluster else DEFAULT_NAMESPACE),
                image=collector_image
                or image
                or (own_cluster and await server.own_image(own_cluster))
                or DEFAULT_IMAGE,
                allows_opt_out=not no_opt_out,
                mutates_jobs=not no_jobs,
                holds_pods=hold_pods,
                drain_seconds=default_drain_seconds if drain_seconds is None else drain_seconds,
                shares_certificate=is_in_cluster,
                has_secret_path=is_in_cluster and host not in LOOPBACK,
            )
            await server.serve(options, api, registry, Profiles(options.namespace, profile_documents))

    # After a graceful shutdown, uvicorn raises the signal again. These handlers turn that into exit code 0.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit(0))
    uvloop.run(run())
