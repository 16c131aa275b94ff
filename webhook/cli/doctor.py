"""`trialhook doctor`."""

import asyncio

import click

from webhook.cli import terminal
from webhook.errors import BadInput, Failure
from webhook.kube.client.api import connect
from webhook.operations import doctor
from webhook.operations.cluster import objects
from webhook.operations.doctor import workload
from webhook.operations.doctor.findings import Finding

_KINDS = dict.fromkeys(("pod", "pods", "po"), "Pod") | dict.fromkeys(("job", "jobs", "job.batch", "jobs.batch"), "Job")


@click.command("doctor")
@click.argument("namespace", required=False)
@click.argument("target", metavar="[pod/NAME | job/NAME]", required=False)
@terminal.home_option
@terminal.cluster_options
def command(
    namespace: str | None, target: str | None, home: str | None, kubeconfig: str | None, context: str | None
) -> None:
    """Check the installation and every enabled namespace, or only NAMESPACE. Exits with 1 if a check fails.

    Given a pod or a Job, say why it was or was not made a trial.
    """
    if namespace and "/" in namespace:  # the workload came first, or alone
        namespace, target = target, namespace
    if namespace is not None:
        terminal.check_namespace(namespace, "NAMESPACE")
    kind, name = _parse_target(target) if target is not None else ("", "")
    tally = terminal.LineCounter()

    def show(subject: str, finding: Finding) -> None:
        tally.show(finding.level, f"{subject}: {finding.text}")
        if finding.fix:
            terminal.show("", f"fix: {finding.fix}")

    async def run() -> None:
        async with connect(kubeconfig, context, terminal.announce_cluster) as api:
            if name:
                where = namespace or api.namespace
                async for finding in workload.explain(api, where, kind, name):
                    show(objects.title(objects.reference("", kind, name, where)), finding)
            else:
                async for subject, finding in doctor.examine(api, home, namespace):
                    show(subject, finding)

    asyncio.run(run())
    if tally["FAILED"]:
        raise Failure(f"{tally['FAILED']} check(s) failed; each has its fix above")


def _parse_target(target: str) -> tuple[str, str]:
    """Return the kind and the name in pod/NAME or job/NAME."""
    kind, _, name = target.partition("/")
    if kind.lower() not in _KINDS or not name.strip(".") or "/" in name:
        raise BadInput(f"{target!r} names no workload; write pod/NAME or job/NAME")
    return _KINDS[kind.lower()], name
