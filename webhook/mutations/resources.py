"""Default requests and limits for the primary container."""

from fractions import Fraction

from webhook.errors import Denial
from webhook.kube import Json, quantities
from webhook.kube.workloads import Workload
from webhook.mutations.notes import WRITTEN, Notes, changed, left_out
from webhook.trial import Setting, Trial


def mutate(workload: Workload, trial: Trial) -> Notes:
    wanted = trial.defaults
    if not wanted.limits and not wanted.requests:
        return
    path, container = workload.container(trial.container.value)
    resources, pod_level = container.get("resources", {}), workload.spec.get("resources", {})
    written_limits = dict(resources.get("limits", {}))
    for bound, settings in (("limits", wanted.limits), ("requests", wanted.requests)):
        for name, setting in settings.items():
            field = f"{path}.resources.{bound}[{name}]"
            if name in resources.get(bound, ()):
                if resources[bound][name] != setting.value:
                    yield left_out(field, WRITTEN, setting.source)
            elif name in pod_level.get("limits", ()) or name in pod_level.get("requests", ()):
                yield left_out(field, "the pod sets it as a whole, in spec.resources", setting.source)
            elif bound == "requests" and name in written_limits:
                yield left_out(field, "the workload's limit is also its request", setting.source)
            elif (value := _bounded(bound, name, setting, resources, path)) is None:
                yield left_out(field, "it does not fit the workload's request", setting.source)
            else:
                resources.setdefault(bound, {})[name] = value
                container["resources"] = resources
                yield changed(f"a default {bound[:-1]}{'' if value == setting.value else ', capped'}", setting.source)


def _bounded(bound: str, name: str, setting: Setting, resources: Json, path: str) -> object:
    """The default as it can stand beside the container's other bound, or None."""
    other_bound = "requests" if bound == "limits" else "limits"
    other = resources.get(other_bound, {}).get(name)
    must_be_equal = "/" in name or name.startswith("hugepages-")  # Kubernetes overcommits neither
    if other is None:
        return None if must_be_equal and bound == "requests" else setting.value
    ours, theirs = quantities.parse(setting.value), amount(other, f"{path}.resources.{other_bound}[{name}]")
    if bound == "requests":
        return other if ours > theirs or must_be_equal else setting.value
    return None if ours < theirs or (must_be_equal and ours != theirs) else setting.value


def amount(quantity: str | float, field: str) -> Fraction:
    try:
        return quantities.parse(quantity)
    except ValueError:
        raise Denial("malformed", f"{field}: is not a quantity; write it like 500m, 2 or 4Gi") from None
