"""The finalizer that holds a trial's Pod until the controller has stored its result.

A finalizer covers a TTL, a CronJob's history limit, an eviction and `kubectl delete` alike. Holding back the TTL would
cover only the first, and a webhook on DELETE would miss what goes during its own outage.

It is added after the record is written, so an update never brings it back once the controller has removed it.
"""

from webhook.admission.pipeline.admission import Admission
from webhook.admission.resolve.context import Request
from webhook.contract import collector, katib, keys
from webhook.contract.neighbours import is_long_running
from webhook.kube.workloads import Workload, metadata


def hold_or_release(pod: Workload, request: Request, admission: Admission) -> None:
    """Adds the finalizer to a new Pod that will have a result, and takes it off any other, such as a copy."""
    if request.katib_only and admission.skipped:  # it may be a trial of /mutate, which has been called already
        return
    own = metadata(pod.root)
    should_hold = request.context.holds_pods and not admission.skipped and _will_have_result(pod)
    is_held = keys.RESULT_FINALIZER in own.get("finalizers", ())
    if should_hold and not is_held:
        own["finalizers"] = [*own.get("finalizers", ()), keys.RESULT_FINALIZER]
    elif is_held and not should_hold:
        own["finalizers"] = [each for each in own["finalizers"] if each != keys.RESULT_FINALIZER]


def _will_have_result(pod: Workload) -> bool:
    """Katib stores the results of its own trials, and a long-running pod never has one."""
    labels = metadata(pod.root).get("labels", {})
    if keys.TRIAL not in labels or katib.TRIAL_LABEL in labels or is_long_running(pod):
        return False
    return keys.EXPERIMENT in labels or collector.container_in(pod.spec) is not None
