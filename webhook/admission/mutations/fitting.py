"""The resources of the containers that we add: small enough for the pod to be created, and of the pod's QoS class."""

from collections.abc import Iterator

from webhook.admission.mutations import added
from webhook.admission.mutations.notes import Notes, changed, warning
from webhook.admission.trial import Trial
from webhook.contract.profile.settings import BUILT_IN
from webhook.errors import Denial
from webhook.kube import Json, budgets, defaults
from webhook.kube.budgets import Budget
from webhook.kube.quantities import Quantity, parse
from webhook.kube.workloads import Workload, copy

# The limits to fall back on. Below the last, a collector is killed, or cannot start within a grace period.
_FALLBACK_LIMITS: dict[str, tuple[Quantity, ...]] = {
    "cpu": ("250m", "100m", "50m", "20m"),
    "memory": ("64Mi", "48Mi", "40Mi", "32Mi"),
    "ephemeral-storage": ("1Gi", "256Mi", "64Mi"),
}


def usual_resources(spec: Json, trial: Trial, requests: Json, limits: Json) -> Json:
    """Returns the `resources` for a container that we add, chosen so that the pod keeps its QoS class."""
    qos = None if spec.get("resources") else trial.surroundings.budget.qos_class(spec)
    if qos in (None, "BestEffort"):  # a pod-level budget covers the container already
        return {}
    return {"requests": dict(limits if qos == "Guaranteed" else requests), "limits": dict(limits)}


def mutate(workload: Workload, trial: Trial) -> Notes:
    budget, spec = trial.surroundings.budget, workload.spec
    if not budget and not spec.get("resources"):
        return
    if spec.get("resources") and not workload.is_pod:
        # Requests in the template would become the default of the pod's own. So only check, and fit each Pod.
        spec = copy(spec)
    # One at a time, each beside the user's containers and those of ours that came before it.
    pod = {**spec, "initContainers": [], "containers": []}
    ours = []
    for group in ("initContainers", "containers"):
        for container in spec.get(group, ()):
            if added.is_added(container, trial):
                ours.append((group, container))
            else:
                pod[group].append(container)
    pods = _pods_at_once(workload)
    for group, container in ours:
        before, pod = pod, pod | {group: [*pod[group], container]}
        for resource in dict.fromkeys((*budgets.COMPUTE, *budget.ranges, *_FALLBACK_LIMITS)):
            if not any(budget.objections(before, resource)):  # otherwise the pod is refused in any case
                yield from _fit(container, resource, before, pod, budget, pods)


def _pods_at_once(workload: Workload) -> int:
    job = workload.job["spec"] if workload.job else {}
    parallelism: int = job.get("parallelism", defaults.PARALLELISM)
    return max(1, min(parallelism, job.get("completions", parallelism)))


def _fit(container: Json, resource: str, before: Json, pod: Json, budget: Budget, pods: int) -> Notes:
    """Adjusts the container's `resource` until the budget admits `pod`, and denies the workload if nothing fits.

    `before` is the pod without the container. If `pods` of those fitted at once, it tries to keep room for as many.
    """
    wanted = budget.filled(container, resource)
    is_device = resource not in _FALLBACK_LIMITS and any(wanted) and parse(wanted[1] or wanted[0] or 0) > 0
    pods = 1 if pods == 1 or any(budget.objections(before, resource, pods)) else pods
    if not is_device and not (objection := next(budget.objections(pod, resource, pods), None)):
        return
    was_guaranteed = not pod.get("resources") and budget.qos_class(before) == "Guaranteed"
    original, name = copy(container.get("resources", {})), container["name"]
    for count in dict.fromkeys((pods, 1)):
        for request, limit in _choices(resource, *wanted, budget, was_guaranteed):
            container["resources"] = _with_amounts(original, resource, request, limit)
            if any(budget.objections(pod, resource, count)):
                continue
            why = f"{name} needs no {resource}" if is_device else f"makes room for {name} within {objection}"
            yield changed(why, BUILT_IN)
            if count < pods:
                yield warning(f"with {name}, {objection} has room for fewer than {pods} pods at once; raise it")
            if was_guaranteed and budget.qos_class(pod) != "Guaranteed" and request != limit:
                yield warning(f"{name} cannot request {resource} within {objection}, so the pod is not Guaranteed")
            return
    objection = next(budget.objections(pod, resource))
    least = _FALLBACK_LIMITS[resource][-1] if resource in _FALLBACK_LIMITS else "none"
    raise Denial(
        "no_room",
        f"no pod could be created: {objection} leaves no room for the {resource} of {name}, which is added so that the"
        f" collector can read metrics, and needs {least}; raise that, ask for less"
        " in your own containers, or collect no metrics",
    )


def _choices(
    resource: str, request: Quantity | None, limit: Quantity | None, budget: Budget, keep_equal: bool
) -> Iterator[tuple[Quantity | None, Quantity | None]]:
    """Requests and limits to try, the nearest to those wanted first."""
    if resource not in _FALLBACK_LIMITS:
        yield "0", "0"
        return
    yield request, limit
    ranges = [each for each in budget.ranges.get(resource, ()) if not each.is_for_pods]
    least = max((each.least for each in ranges if each.least is not None), key=parse, default="0")
    most = min((each.most for each in ranges if each.most is not None), key=parse, default=least)
    wanted, floor = parse(limit or _FALLBACK_LIMITS[resource][0]), parse(_FALLBACK_LIMITS[resource][-1])
    steps = {parse(each): each for each in (least, most, *_FALLBACK_LIMITS[resource], limit or 0)}
    amounts = sorted((each for each in steps if each >= floor), key=lambda each: (each > wanted, abs(each - wanted)))
    limits = [steps[each] for each in amounts]
    if keep_equal:
        yield from ((each, each) for each in limits)
    for each in limits:
        yield from ((asked, each) for asked in (min(request or least, each, key=parse), least, each))


def _with_amounts(resources: Json, resource: str, request: Quantity | None, limit: Quantity | None) -> Json:
    amounts = (("requests", request), ("limits", limit))
    return resources | {
        bound: resources.get(bound, {}) | {resource: each} for bound, each in amounts if each is not None
    }
