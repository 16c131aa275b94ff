"""Decides whether a workload is a trial, and reads all that its mutations need to know into a Trial."""

from typing import NamedTuple

from webhook.admission.katib import trials
from webhook.admission.resolve import annotations, description, owners, surroundings
from webhook.admission.resolve.context import Request
from webhook.admission.resolve.description import Candidate, Resolved
from webhook.admission.resolve.profiles import Profile
from webhook.contract import keys
from webhook.contract.neighbours import is_initializer, is_long_running
from webhook.contract.profile.settings import Setting
from webhook.kube import Json
from webhook.kube.workloads import Workload, metadata

__all__ = ["NotATrial", "Resolved", "resolve", "resolve_job_pod"]


class NotATrial(NamedTuple):
    reason: str  # a Prometheus label
    explanation: str
    warnings: tuple[str, ...] = ()
    opt_out: Setting[str] | None = None  # the label, to be handed down to the workload's pods


async def resolve(workload: Workload, request: Request, trying: Profile | None = None) -> Resolved | NotATrial:
    """Returns the workload's Trial, or why it is none. `trying` is a report-mode profile to apply too."""
    found = await _examine(workload, request)
    return found if isinstance(found, NotATrial) else await description.describe(found, trying)


async def resolve_job_pod(pod: Workload, request: Request, from_template: frozenset[str]) -> Resolved | NotATrial:
    """Like `resolve`, for the Pod of a Job that we have admitted. `from_template` names that Job's containers."""
    found = await _examine(pod, request)
    return found if isinstance(found, NotATrial) else await description.describe_job_pod(found, from_template)


async def _examine(workload: Workload, request: Request) -> Candidate | NotATrial:
    """Reads the workload's keys, owners and namespace. Its own keys come first, so an opt-out costs no read."""
    serves = is_long_running(workload) and not request.katib_only
    blocks = _metadata_blocks(workload, with_root=not serves)
    requested = annotations.read(blocks)
    if opted_out := _opted_out(requested, request):
        return opted_out
    if serves and keys.TRIAL not in requested.labels:
        return NotATrial("bystander", f"it is long-running, and its pods lack the label {keys.TRIAL}")

    found = owners.Owners.from_workload(workload) if serves else await owners.follow(workload, request)
    if request.katib_only and not found.katib_trial:
        return NotATrial("not_katibs", "no Katib Trial owns it", tuple(found.warnings))
    namespace = await surroundings.namespace_labels(request)
    if namespace.get(keys.INJECTION) == keys.ANNOTATED and not found.katib_trial and not annotations.has_any(blocks):
        return NotATrial("bystander", f"its namespace is shared, and it has no {keys.PREFIX} label or annotation")
    warnings = requested.warnings + found.warnings  # none about the keys of its owners, which it cannot mend
    if inherited := found.metadata_blocks():
        requested = annotations.read(blocks + inherited)
        if opted_out := _opted_out(requested, request):
            return opted_out
    katib = found.katib_trial and trials.describe(found.katib_trial[1], request.namespace)
    return Candidate(
        workload=workload,
        request=request,
        labels=requested.labels,
        annotations=requested.annotations,
        warnings=warnings,
        owners=found,
        namespace_labels=namespace,
        katib=katib,
        is_initializer=is_initializer(found.job),
    )


def _metadata_blocks(workload: Workload, *, with_root: bool) -> list[tuple[str, Json]]:
    """The metadata of the pod and of the objects around it, innermost first, each with its field path."""
    blocks = [(f"{workload.path}metadata", metadata(workload.pod))]
    if workload.job is not None and workload.job is not workload.root:
        blocks.append((f"{workload.outermost_path}metadata", metadata(workload.job)))
    if with_root and not workload.is_pod:
        blocks.append(("metadata", metadata(workload.root)))
    return blocks


def _opted_out(requested: annotations.Requested, request: Request) -> NotATrial | None:
    inject = requested.labels.get(keys.INJECT)
    if inject and inject.value == "false" and request.context.allows_opt_out:
        return NotATrial("opted_out", f'{inject.source} is "false"', opt_out=inject)
    return None
