"""The Pod of a Job that we have admitted. It keeps what its template has, and gets only what a template cannot hold."""

from webhook.admission.mutations import collector, sweep
from webhook.admission.mutations.metadata import give_ids
from webhook.admission.pipeline import creators
from webhook.admission.pipeline.admission import Admission
from webhook.admission.pipeline.mutating import mutate
from webhook.admission.pipeline.record import Record
from webhook.admission.resolve import NotATrial, identity, resolve_job_pod
from webhook.admission.resolve.context import Request
from webhook.admission.resolve.metrics import has_collector
from webhook.contract import katib, keys
from webhook.errors import Denial
from webhook.kube import budgets
from webhook.kube.workloads import Workload, metadata, named

# An edit of a profile can bring these denials about, and the Job's controller would then try again for ever.
_WAIVED = ("not_allowed", "root_user", "no_primary_container", "no_room", "hides_files", "bad_metrics")


def is_from_admitted_job(workload: Workload, request: Request) -> bool:
    """Whether a workload that carries our record is the Pod of a Job that we have admitted.

    Anyone can forge the record, so where workloads may not opt out, it is believed only from the Job controller.
    """
    context, labels = request.context, metadata(workload.pod).get("labels", {})
    is_believed = context.mutates_jobs and (context.allows_opt_out or request.user in creators.JOB_CONTROLLERS)
    is_trial = bool(labels.get(keys.TRIAL)) and labels.get(keys.INJECT) != "false"
    return workload.owning_job is not None and is_believed and is_trial


async def admit(pod: Workload, record: Record, request: Request, admission: Admission) -> None:
    admission.trial = pod.pod["metadata"]["labels"][keys.TRIAL]
    creators.check_job_pod(pod, request)
    admission.run(collector.mend(pod), pod)
    from_template = record.containers_of(pod)
    if _may_need_more(pod, from_template, request):
        await _add_what_is_missing(pod, from_template, request, admission)
    if (chosen := identity.earlier_trainer(pod)) and (trainer := named(pod.spec["containers"], chosen.value)):
        admission.run(collector.share_later_secrets(pod, trainer), pod)
    admission.run(give_ids(pod), pod)
    admission.run(sweep.give_point(pod), pod)


def _may_need_more(pod: Workload, from_template: frozenset[str], request: Request) -> bool:
    """Whether the Pod may need something that its template could not be given. Most do not, and are never resolved."""
    labels, annotations = pod.pod["metadata"]["labels"], pod.pod["metadata"]["annotations"]
    has_metrics = katib.TRIAL_LABEL in labels or bool(annotations.get(keys.METRICS))
    filled_by_limit_range = annotations.get(budgets.FILLED_BY_LIMIT_RANGER, "")
    return (
        any(container["name"] not in from_template for _, container in pod.containers())
        or request.context.profiles.may_tell_pods_apart(request.namespace)
        or (has_metrics and not has_collector(pod))
        or any(name in filled_by_limit_range for name in keys.CONTAINERS)
    )


async def _add_what_is_missing(
    pod: Workload, from_template: frozenset[str], request: Request, admission: Admission
) -> None:
    """Resolves and mutates the Pod. It works on a copy, so that a waived denial leaves no half-made change."""
    mutated, draft = pod.copy(), admission.draft()
    if keys.SWEEP in (annotations := metadata(mutated.pod)["annotations"]):
        annotations.setdefault(keys.SWEEP_OPTIONS, "")  # options that the Job got later must not change its points
    try:
        resolved = await resolve_job_pod(mutated, request, from_template)
        if isinstance(resolved, NotATrial):
            admission.warnings += resolved.warnings
            return
        await mutate(mutated, resolved.trial, request, draft)
    except Denial as denial:
        # Without its collector, a Katib trial would train for nothing.
        lacks_katibs_collector = katib.TRIAL_LABEL in pod.pod["metadata"]["labels"] and not has_collector(pod)
        if denial.reason not in _WAIVED or (denial.reason == "no_room" and lacks_katibs_collector):
            raise
        admission.warnings.append(f"it is let in as its Job was admitted, but a new Job would be denied: {denial}")
    else:
        admission.accept(draft)
        pod.replace_with(mutated)
