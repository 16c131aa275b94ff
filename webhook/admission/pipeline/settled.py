"""Tells the Pod of a Job that we have mutated, which is the commonest admission and needs next to nothing."""

from webhook.admission.pipeline.original import Record
from webhook.admission.resolve.context import Request
from webhook.admission.resolve.description import has_collector
from webhook.contract import katib, keys
from webhook.kube import budgets
from webhook.kube.workloads import Workload

# The denials that an edit of a profile could bring about. A Job's controller would try again for ever.
NEVER_DENIED = ("not_allowed", "root_user", "no_primary_container", "no_room", "hides_files", "bad_metrics")

_JOB_CONTROLLERS = ("system:serviceaccount:kube-system:job-controller", "system:kube-controller-manager")


def containers_of_template(pod: Workload, record: Record | None, request: Request) -> frozenset[str] | None:
    """The containers that the Pod's Job had when we mutated it; None if we did not.

    Anyone could forge the record, but gains by that only where a workload may not simply opt out.
    """
    context, labels = request.context, pod.pod["metadata"].get("labels", {})
    is_trusted = context.mutates_jobs and (context.allows_opt_out or request.user in _JOB_CONTROLLERS)
    if not record or not is_trusted or not labels.get(keys.TRIAL) or labels.get(keys.INJECT) == "false":
        return None
    if record.containers is not None:
        return frozenset(record.containers)
    level_none = not any("securityContext" in each for each in pod.spec["containers"])
    return frozenset(each["name"] for _, each in pod.containers() if level_none or "securityContext" in each)


def needs_more(pod: Workload, containers: frozenset[str], request: Request) -> bool:
    """Whether the Pod may need something that its Job's template could not be given."""
    annotations = pod.pod["metadata"]["annotations"]
    is_katibs = katib.TRIAL_LABEL in pod.pod["metadata"]["labels"]
    return (
        any(each["name"] not in containers for _, each in pod.containers())
        or request.context.profiles.may_tell_pods_apart(request.namespace)
        or ((is_katibs or bool(annotations.get(keys.METRICS))) and not has_collector(pod))
        or keys.COLLECTOR_CONTAINER in (filled := annotations.get(budgets.FILLED_BY_LIMIT_RANGER, ""))
        or keys.SHELL_CONTAINER in filled
    )
