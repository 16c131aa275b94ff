"""Default requests and limits for the primary container."""

from collections.abc import Iterator

from webhook.admission.mutations import kueue
from webhook.admission.mutations.notes import WRITTEN, Notes, changed, left_out, left_out_loudly
from webhook.admission.trial import Trial
from webhook.contract import neighbours
from webhook.contract.profile.settings import Setting
from webhook.kube import Json, budgets, quantities
from webhook.kube.workloads import Workload, copy

_HUGE_PAGES = "hugepages-"


def mutate(workload: Workload, trial: Trial) -> Notes:
    wanted = trial.defaults.resources
    if not wanted:
        return
    path, container = workload.container(trial.container.value)
    filled = _limit_range_defaults(workload, container, trial)
    # Huge pages come last, as they are valid only beside cpu or memory.
    for name in sorted({**wanted.limits, **wanted.requests}, key=lambda name: name.startswith(_HUGE_PAGES)):
        as_it_came = copy(container.get("resources", {}))
        for bound in filled.get(name, ()):
            del container["resources"][bound][name]
        notes = list(_set_defaults(name, workload, path, container, trial))
        if name in filled and not any(note.kind == "changed" for note in notes):
            container["resources"] = as_it_came
        yield from notes


def _limit_range_defaults(workload: Workload, container: Json, trial: Trial) -> dict[str, set[str]]:
    """What a LimitRange gave a Pod before we saw it, which is not the user's choice: the bounds, by resource."""
    budget = trial.surroundings.budget
    filled: dict[str, set[str]] = {}
    for bound, name in budgets.filled_by_limit_ranger(workload.pod, container) if workload.is_pod else ():
        default = (budget.default_limits if bound == "limits" else budget.default_requests).get(name)
        if default is None or quantities.parse(default) == budgets.amount(container["resources"][bound][name], name):
            filled.setdefault(name, set()).add(bound)
    return filled


def _set_defaults(name: str, workload: Workload, path: str, container: Json, trial: Trial) -> Notes:
    has_own_limit = name in container.get("resources", {}).get("limits", ())
    for bound, setting in _defaults(name, trial):
        field, resources = f"{path}.resources.{bound}[{name}]", container.get("resources", {})
        if name in resources.get(bound, ()):
            if resources[bound][name] != setting.value:
                yield left_out(field, WRITTEN, setting.source)
        elif _names_any(workload.spec.get("resources", {}), name):
            yield left_out(field, "the pod sets it as a whole, in spec.resources", setting.source)
        elif bound == "requests" and has_own_limit:
            yield left_out(field, "the workload's limit is also its request", setting.source)
        elif neighbours.is_gpu(name) and _has_another_device(resources, name, trial):
            yield left_out(field, "the workload asks for another kind of GPU, or claims a device", setting.source)
        elif trial.is_initializer:
            yield left_out(field, "an initializer does not train", setting.source)
        elif trial.has_queued_owner:
            yield from kueue.hold_back(field, setting.source, trial)
        elif name.startswith(_HUGE_PAGES) and not _names_any(resources, *budgets.COMPUTE):
            yield from left_out_loudly(field, "huge pages need a cpu or memory request beside them", setting.source)
        elif (value := _bounded(bound, name, setting, resources, path)) is None:
            yield left_out(field, "it does not fit the workload's request", setting.source)
        elif objection := _set_if_allowed(
            resources | {bound: resources.get(bound, {}) | {name: value}}, name, workload, trial
        ):
            yield from left_out_loudly(field, f"it does not fit the namespace's {objection}", setting.source)
        else:
            held = "" if value == setting.value else ", held to the limit"
            yield changed(f"a default {bound[:-1]}{held}", setting.source)


def _defaults(name: str, trial: Trial) -> Iterator[tuple[str, Setting[str]]]:
    """Yields the default limit, then the request. A resource that cannot be overcommitted always gets a limit."""
    limit, request = trial.defaults.resources.limits.get(name), trial.defaults.resources.requests.get(name)
    if limit := limit or (request if _must_be_equal(name) else None):
        yield "limits", limit
    if request:
        yield "requests", request


def _set_if_allowed(resources: Json, name: str, workload: Workload, trial: Trial) -> str | None:
    """Gives the primary container these `resources`, or returns the LimitRange or quota that would refuse them."""
    budget, spec, index = trial.surroundings.budget, workload.spec, trial.container.value
    if name in budget.ranges or name in budget.quotas:
        containers = [*spec["containers"]]
        containers[index] = containers[index] | {"resources": resources}
        objections = set(budget.objections(spec | {"containers": containers}, name))
        if new := objections - set(budget.objections(spec, name)):
            return min(new)
    spec["containers"][index]["resources"] = resources
    return None


def _has_another_device(resources: Json, name: str, trial: Trial) -> bool:
    ours = trial.defaults.resources
    named = (each for bound in ("limits", "requests") for each in resources.get(bound, ()))
    others = (each for each in named if each != name and each not in ours.limits and each not in ours.requests)
    return bool(resources.get("claims")) or any(map(neighbours.is_gpu, others))


def _names_any(resources: Json, *names: str) -> bool:
    return any(name in resources.get(bound, ()) for bound in ("limits", "requests") for name in names)


def _must_be_equal(name: str) -> bool:
    return "/" in name or name.startswith(_HUGE_PAGES)  # Kubernetes overcommits neither


def _bounded(bound: str, name: str, setting: Setting[str], resources: Json, path: str) -> object:
    """Returns the default, lowered to the limit if it is a request; None for a limit at odds with the request."""
    other_bound = "requests" if bound == "limits" else "limits"
    other = resources.get(other_bound, {}).get(name)
    if other is None:
        return setting.value
    ours, theirs = quantities.parse(setting.value), budgets.amount(other, f"{path}.resources.{other_bound}[{name}]")
    if ours == theirs or (not _must_be_equal(name) and (ours < theirs) == (bound == "requests")):
        return setting.value
    return other if bound == "requests" else None
