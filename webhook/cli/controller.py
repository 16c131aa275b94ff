"""`trialhook controller`."""

import click
import uvloop

from webhook.cli.terminal import cluster_options
from webhook.errors import BadInput
from webhook.kube import durations
from webhook.kube.client.api import connect
from webhook.outcomes import controller
from webhook.outcomes.controller.store import Retention


@click.command("controller")
@click.option(
    "--keep-for",
    default="2160h",
    show_default=True,
    metavar="DURATION",
    help="Delete a result this long after its trial ended.",
)
@click.option(
    "--keep-most",
    default=5000,
    show_default=True,
    type=click.IntRange(1),
    metavar="N",
    help="Keep this many results in a namespace; those that ended first go first.",
)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address of /healthz and /readyz.")
@click.option("--port", default=8081, show_default=True, type=click.IntRange(0, 65535), help="Their port.")
@cluster_options
def command(keep_for: str, keep_most: int, host: str, port: int, kubeconfig: str | None, context: str | None) -> None:
    """Store trials' results, stop whole runs, and end stuck trials."""
    try:
        seconds = durations.seconds(keep_for)
    except ValueError as error:
        raise BadInput(f"--keep-for: {error}") from None
    if seconds < 1:
        raise BadInput(f"--keep-for: {keep_for} would keep nothing; give a second or more, such as 720h")

    async def run() -> None:
        async with connect(kubeconfig, context) as api:
            await controller.run(api, Retention(seconds, keep_most), host, port)

    uvloop.run(run())
