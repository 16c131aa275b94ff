"""`trialhook uninstall`."""

import asyncio

import click

from webhook.cli import terminal
from webhook.errors import Failure
from webhook.kube.client.api import connect
from webhook.operations import manifests
from webhook.operations.cluster import registration
from webhook.operations.install import direct


@click.command("uninstall")
@terminal.home_option
@terminal.cluster_options
@click.option("--delete-profiles", is_flag=True, help="Also delete every profile, their CRD and our namespace.")
@click.option("--delete-results", is_flag=True, help="Also delete every TrialResult, and their CRD.")
def command(
    home: str | None, kubeconfig: str | None, context: str | None, delete_profiles: bool, delete_results: bool
) -> None:
    """Take the webhook out of a cluster, and give Katib its injector back. Running trials go on."""
    terminal.announce_home(home)
    tally = terminal.LineCounter()

    async def run() -> None:
        async with connect(kubeconfig, context, terminal.announce_cluster) as api:
            installed_in = await registration.installed_namespace(api)
            if home and installed_in and home != installed_in:
                fix = "unset TRIALHOOK_NAMESPACE" if terminal.is_from_variable("home") else "leave --namespace out"
                raise Failure(f"trialhook is installed in {installed_in}, not in {home}; {fix}")
            namespace = home or installed_in or manifests.NAME
            await direct.uninstall(
                api, namespace, delete_profiles=delete_profiles, delete_results=delete_results, report=tally.show
            )

    asyncio.run(run())
    click.echo("trialhook is uninstalled." if tally["deleted"] else "trialhook was not installed; nothing was deleted.")
