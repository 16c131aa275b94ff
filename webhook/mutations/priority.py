"""The priority class."""

from webhook.kube.workloads import Workload
from webhook.mutations.choices import choose
from webhook.mutations.notes import Notes, changed, left_out
from webhook.trial import Trial


def mutate(workload: Workload, trial: Trial) -> Notes:
    if not trial.defaults.priority_class:
        return
    spec, field = workload.spec, f"{workload.path}spec.priorityClassName"
    current = spec.get("priorityClassName")
    written = None if trial.surroundings.priority_is_global_default else current
    default = yield from choose("PriorityClass", field, written, trial.defaults.priority_class, trial)
    if default is None or default.value == current:
        return
    if not workload.is_pod and ("priority" in spec or "preemptionPolicy" in spec):
        yield left_out(
            field, "the workload sets priority or preemptionPolicy, which must match its class", default.source
        )
        return
    spec["priorityClassName"] = default.value
    # The API server derived these from the old class, and refuses a Pod on which they disagree with the new one.
    spec.pop("priority", None)
    spec.pop("preemptionPolicy", None)
    yield changed("the default priority class", default.source)
