"""`trialhook disable`."""

import asyncio

import click

from webhook.cli import terminal
from webhook.kube.client.api import connect
from webhook.operations.cluster import namespaces


@click.command("disable")
@terminal.namespace_argument
@terminal.cluster_options
def command(namespace: str, kubeconfig: str | None, context: str | None) -> None:
    """Undo `enable`. The trials that NAMESPACE already has stay as they are."""

    async def run() -> None:
        async with connect(kubeconfig, context, terminal.announce_cluster) as api:
            await namespaces.disable(api, namespace, terminal.show)

    asyncio.run(run())
