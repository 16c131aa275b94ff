"""An admission's reads of the cluster: whether a workload is a trial, and the Trial that describes it."""

from typing import NamedTuple

from webhook.admission.resolve import annotations, owners, surroundings
from webhook.admission.resolve.context import Request
from webhook.admission.resolve.description import Resolved, describe
from webhook.admission.resolve.profiles import Profile
from webhook.contract import keys
from webhook.contract.neighbours import is_long_running
from webhook.contract.profile.settings import Setting
from webhook.kube.workloads import Workload, metadata

__all__ = ["NotATrial", "Resolved", "resolve"]


class NotATrial(NamedTuple):
    reason: str  # a Prometheus label
    explanation: str
    warnings: tuple[str, ...] = ()
    opt_out: Setting[str] | None = None  # to be handed on to the workload's pods


async def resolve(
    workload: Workload, request: Request, trying: Profile | None = None, settled: frozenset[str] | None = None
) -> Resolved | NotATrial:
    """`trying` is a reporting profile, to be applied as if it were not.

    `settled` is given for the Pod of a Job that we have mutated: the containers that came with its template.
    """
    blocks = [(f"{workload.path}metadata", metadata(workload.pod))]
    if workload.job is not None and workload.job is not workload.root:
        blocks.append((f"{workload.outermost_path}metadata", metadata(workload.job)))
    serves = is_long_running(workload) and not request.katib_only
    if not workload.is_pod and not serves:
        blocks.append(("metadata", metadata(workload.root)))
    requested = annotations.read(blocks)
    if opted_out := _opted_out(requested, request):
        return opted_out
    if serves and keys.TRIAL not in requested.labels:
        return NotATrial("bystander", f"it is long-running, and its pods lack the label {keys.TRIAL}")

    found = owners.Owners() if serves else await owners.follow(metadata(workload.root), request)
    if request.katib_only and not found.katib_trial:
        return NotATrial("not_katibs", "no Katib Trial owns it", tuple(found.warnings))
    namespace = await surroundings.namespace_labels(request)
    if namespace.get(keys.INJECTION) == keys.ANNOTATED and not found.katib_trial and not annotations.has_any(blocks):
        return NotATrial("bystander", f"its namespace is shared, and it has no {keys.PREFIX} label or annotation")
    if inherited := found.with_keys():
        requested = annotations.read(blocks + inherited)._replace(warnings=requested.warnings)
        if opted_out := _opted_out(requested, request):
            return opted_out
    return await describe(workload, request, requested, found, namespace, trying, settled)


def _opted_out(requested: annotations.Requested, request: Request) -> NotATrial | None:
    inject = requested.labels.get(keys.INJECT)
    if inject and inject.value == "false" and request.context.allows_opt_out:
        return NotATrial("opted_out", f'{inject.source} is "false"', opt_out=inject)
    return None
