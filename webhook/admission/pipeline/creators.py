"""Who created a trial. The annotation holds the user that the API server names, whatever the workload came with."""

from webhook.admission.mutations.notes import Notes, changed
from webhook.admission.resolve.context import Request
from webhook.admission.trial import Trial
from webhook.contract import keys
from webhook.contract.profile.settings import BUILT_IN
from webhook.kube.workloads import Workload, annotate_if_room, metadata

JOB_CONTROLLERS = ("system:serviceaccount:kube-system:job-controller", "system:kube-controller-manager")


def record(workload: Workload, trial: Trial, request: Request) -> Notes:
    """Names the creator on a new trial, unless a controller creates it for somebody else or there will be no result."""
    is_by_controller = trial.katib or workload.is_nested or (workload.owning_job and request.user in JOB_CONTROLLERS)
    _set(workload, None if is_by_controller or trial.is_long_running else request.user)
    yield changed("a result says who created the trial", BUILT_IN)


def check_job_pod(pod: Workload, request: Request) -> None:
    """A Job's Pod keeps its Job's creator, unless someone other than the Job controller made it."""
    if request.user not in JOB_CONTROLLERS and _of(pod) is not None:
        _set(pod, request.user)


def keep(update: Workload, stored: Workload) -> None:
    _set(update, _of(stored))


def _of(workload: Workload) -> str | None:
    user: str | None = metadata(workload.pod).get("annotations", {}).get(keys.USER)
    return user


def _set(workload: Workload, user: str | None) -> None:
    if not user or not annotate_if_room(workload.pod, keys.USER, user):
        metadata(workload.pod).get("annotations", {}).pop(keys.USER, None)
