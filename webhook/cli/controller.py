"""`trialhook controller`."""

import math

import click
import uvloop

from webhook.cli.terminal import cluster_options
from webhook.errors import BadInput
from webhook.kube import durations
from webhook.kube.client.api import connect
from webhook.outcomes import controller
from webhook.outcomes.controller.retention import Retention
from webhook.pod.collector.replay import LogReplay


@click.command("controller")
@click.option(
    "--keep-for",
    metavar="DURATION",
    help="Delete an experiment's results this long after its last trial ended. By default they stay.",
)
@click.option(
    "--keep-most",
    type=click.IntRange(1),
    metavar="N",
    help="Past this many results in a namespace, delete the experiments that ended first. By default they stay.",
)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address of /healthz, /readyz and /metrics.")
@click.option("--port", default=8081, show_default=True, type=click.IntRange(0, 65535), help="Their port.")
@cluster_options
def command(
    keep_for: str | None, keep_most: int | None, host: str, port: int, kubeconfig: str | None, context: str | None
) -> None:
    """Store trials' results, stop whole runs, and end stuck trials."""
    try:
        seconds = math.inf if keep_for is None else durations.seconds(keep_for)
    except ValueError as error:
        raise BadInput(f"--keep-for: {error}") from None
    if seconds < 1:
        raise BadInput(f"--keep-for: {keep_for} would keep nothing; give a second or more, such as 720h")

    async def run() -> None:
        async with connect(kubeconfig, context) as api:
            await controller.run(api, LogReplay, Retention(seconds, keep_most or math.inf), host, port)

    uvloop.run(run())
