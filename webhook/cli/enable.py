"""`trialhook enable`."""

import asyncio

import click

from webhook.cli import terminal
from webhook.contract import keys
from webhook.kube.client.api import connect
from webhook.operations.cluster import namespaces


@click.command("enable")
@terminal.namespace_argument
@click.option("--annotated", is_flag=True, help="For a shared namespace: only the workloads that ask become trials.")
@terminal.cluster_options
def command(namespace: str, annotated: bool, kubeconfig: str | None, context: str | None) -> None:
    """Label NAMESPACE, so that its new Jobs and Pods become trials, and give trialhook its rights there.

    Run it again to switch between the two modes.
    """

    async def run() -> None:
        async with connect(kubeconfig, context, terminal.announce_cluster) as api:
            await namespaces.enable(api, namespace, keys.ANNOTATED if annotated else keys.ENABLED, terminal.show)

    asyncio.run(run())
