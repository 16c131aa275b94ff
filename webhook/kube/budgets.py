"""What a namespace's LimitRanges and ResourceQuotas, and a pod's own `resources`, let its containers ask for."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from webhook.errors import Denial
from webhook.kube import Json, quantities, selectors, shape
from webhook.kube.quantities import Amount, Quantity, parse

COMPUTE = ("cpu", "memory")  # these decide the QoS class
FILLED_BY_LIMIT_RANGER = "kubernetes.io/limit-ranger"  # an annotation

_RULES = ("min", "max", "maxLimitRequestRatio", "default", "defaultRequest")
_RANGE = shape.Shape({"spec": {"limits": [dict.fromkeys(_RULES, shape.QUANTITIES)]}})
_SCOPE = {shape.REQUIRED: ("scopeName", "operator"), "scopeName": str, "operator": str, "values": shape.STRINGS}
_QUOTA = shape.Shape(
    {"spec": {"hard": shape.QUANTITIES, "scopes": shape.STRINGS, "scopeSelector": {"matchExpressions": [_SCOPE]}}}
)

_Amounts: TypeAlias = tuple[Amount | None, Amount | None]  # a request and a limit


class Range(NamedTuple):
    """One LimitRange's demands on one resource."""

    source: str
    is_for_pods: bool
    least: Quantity | None
    most: Quantity | None
    ratio: Quantity | None

    def admits(self, request: Amount | None, limit: Amount | None) -> bool:
        if self.least is not None and (request is None or request < parse(self.least)):
            return False
        if self.most is not None and (limit is None or max(limit, request or 0) > parse(self.most)):
            return False
        return self.ratio is None or bool(request and limit and limit <= request * parse(self.ratio))


class Quota(NamedTuple):
    """One ResourceQuota's cap on the requests, or the limits, of one resource."""

    source: str
    caps_limits: bool
    hard: Quantity
    scopes: list[Json]  # as a label selector's requirements


@dataclass(slots=True)
class Budget:
    """Each field is by resource."""

    default_requests: dict[str, Quantity] = field(default_factory=dict)
    default_limits: dict[str, Quantity] = field(default_factory=dict)
    ranges: dict[str, list[Range]] = field(default_factory=dict)
    quotas: dict[str, list[Quota]] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.ranges or self.quotas)

    def filled(self, container: Json, resource: str) -> tuple[Quantity | None, Quantity | None]:
        """The container's request and limit, once the API server has filled in what is absent."""
        written = container.get("resources", {})
        limit = written.get("limits", {}).get(resource)
        request = written.get("requests", {}).get(resource, limit)
        return (
            self.default_requests.get(resource) if request is None else request,
            self.default_limits.get(resource) if limit is None else limit,
        )

    def qos_class(self, spec: Json) -> str:
        """Returns the QoS class that the containers give the pod. Pod-level `resources` are not considered."""
        classes = set()
        for container in _containers(spec):
            for resource in COMPUTE:
                request, limit = self._amounts(container, resource)
                if not request and not limit:
                    classes.add("BestEffort")
                else:
                    classes.add("Guaranteed" if request == limit else "Burstable")
        return classes.pop() if len(classes) == 1 else "Burstable"

    def objections(self, spec: Json, resource: str, pods: int = 1) -> Iterator[str]:
        """Yields each limit that `pods` such pods would break with their `resource`, even in an empty namespace."""
        each = [self._amounts(container, resource) for container in _containers(spec)]
        ranges = self.ranges.get(resource, ())
        if ranges and any(limit is not None and (request or 0) > limit for request, limit in each):
            yield f"the default of {ranges[0].source}"
        request, limit = _total(spec, each)
        pod_request, pod_limit = _pod_level(spec, resource)
        requests_too_much = pod_request is not None and (request or 0) > pod_request
        if requests_too_much or (pod_limit is not None and any((own or 0) > pod_limit for _, own in each)):
            yield "the pod's own spec.resources"
        request = request if pod_request is None else pod_request
        limit = limit if pod_limit is None else pod_limit
        for allowed in ranges:
            if not all(allowed.admits(*amounts) for amounts in ([(request, limit)] if allowed.is_for_pods else each)):
                yield allowed.source
        yield from self._broken_quotas(spec, resource, each, (request, limit), pods)

    def _broken_quotas(
        self, spec: Json, resource: str, each: list[_Amounts], total: _Amounts, pods: int
    ) -> Iterator[str]:
        """`each` has every container's amounts, and `total` the pod's."""
        for quota in self.quotas.get(resource, ()):
            if quota.scopes and not selectors.matches({"matchExpressions": quota.scopes}, self._scopes(spec)):
                continue
            must_be_named = resource in COMPUTE and not spec.get("resources")
            is_unnamed = must_be_named and any(amounts[quota.caps_limits] is None for amounts in each)
            if is_unnamed or (total[quota.caps_limits] or 0) * pods > parse(quota.hard):
                yield f"{quota.source} ({'limits' if quota.caps_limits else 'requests'}.{resource}: {quota.hard})"

    def _amounts(self, container: Json, resource: str) -> _Amounts:
        request, limit = self.filled(container, resource)
        try:
            return None if request is None else parse(request), None if limit is None else parse(limit)
        except ValueError:
            raise _not_a_quantity(_place(container, resource)) from None

    def _scopes(self, spec: Json) -> dict[str, str]:
        is_best_effort = not spec.get("resources") and self.qos_class(spec) == "BestEffort"
        scopes = {"BestEffort" if is_best_effort else "NotBestEffort": ""}
        scopes["Terminating" if "activeDeadlineSeconds" in spec else "NotTerminating"] = ""
        return scopes | ({"PriorityClass": name} if (name := spec.get("priorityClassName")) else {})


def read(objects: Iterable[Json]) -> Budget:
    """The budget that one namespace's LimitRanges and ResourceQuotas make. Denies a malformed one."""
    budget = Budget()
    for obj in objects:
        source = f"{obj['kind']} {obj['metadata']['name']}"
        expected, add = (_RANGE, _add_range) if obj["kind"] == "LimitRange" else (_QUOTA, _add_quota)
        expected.check(obj, f"{source}: ")
        add(budget, obj.get("spec", {}), source)
    return budget


def _add_range(budget: Budget, spec: Json, source: str) -> None:
    for item in spec.get("limits", ()):
        by_resource = defaultdict[str, Json](dict)
        for rule in _RULES if item.get("type") in ("Container", "Pod") else ():
            for resource, amount in item.get(rule, {}).items():
                _amount(amount, f"{source}: {rule}: {resource}")
                by_resource[resource][rule] = amount
        for resource, rules in by_resource.items():
            allowed = Range(source, item["type"] == "Pod", *map(rules.get, _RULES[:3]))
            budget.ranges.setdefault(resource, []).append(allowed)
            limit = rules.get("default", allowed.most)
            request = rules.get("defaultRequest", allowed.least if limit is None else limit)
            for defaults, amount in ((budget.default_limits, limit), (budget.default_requests, request)):
                if amount is not None and not allowed.is_for_pods:  # of several, the API server takes any
                    defaults[resource] = min(amount, defaults.get(resource, amount), key=parse)


def _add_quota(budget: Budget, spec: Json, source: str) -> None:
    scopes = [{"key": name, "operator": "Exists"} for name in spec.get("scopes", ())]
    for each in spec.get("scopeSelector", {}).get("matchExpressions", ()):
        operator = each["operator"] if each["operator"] in ("In", "NotIn", "DoesNotExist") else "Exists"
        scopes.append(each | {"key": each["scopeName"], "operator": operator})
    for name, hard in spec.get("hard", {}).items():
        _amount(hard, f"{source}: {name}")
        resource = name.removeprefix("limits.").removeprefix("requests.")
        budget.quotas.setdefault(resource, []).append(Quota(source, name.startswith("limits."), hard, scopes))


def limit_of(spec: Json, container: Json, resource: str, budget: Budget) -> Amount | None:
    """The limit that a container will run under: its own, a LimitRange's default, or its pod's."""
    limit = budget.filled(container, resource)[1] or spec.get("resources", {}).get("limits", {}).get(resource)
    found = amount(limit, _place(container, resource)) if limit else 0
    return found if found > 0 else None


def filled_by_limit_ranger(pod: Json, container: Json) -> Iterator[tuple[str, str]]:
    """Which `requests` and `limits` of the container a LimitRange gave it, by the Pod's annotation."""
    note = pod.get("metadata", {}).get("annotations", {}).get(FILLED_BY_LIMIT_RANGER, "")
    for clause in note.partition(": ")[2].split("; ", 2048):
        what, _, who = clause.partition(" for ")
        names, _, bound = what.rpartition(" ")
        if who.rpartition(" ")[2] == container["name"]:
            present = container.get("resources", {}).get(f"{bound}s", ())
            yield from ((f"{bound}s", name) for name in names.split(", ") if name in present)


def _place(container: Json, resource: str) -> str:
    return f"the container {container['name'][:63]}: resources: {resource}"


def _containers(spec: Json) -> list[Json]:
    return [*spec.get("initContainers", ()), *spec["containers"]]


def _amount(quantity: Quantity | None, place: str) -> Amount | None:
    return None if quantity is None else amount(quantity, place)


def amount(quantity: Quantity, place: str) -> Amount:
    """The quantity as a number, or a Denial that names its `place`."""
    try:
        return quantities.parse(quantity)
    except ValueError:
        raise _not_a_quantity(place) from None


def _not_a_quantity(place: str) -> Denial:
    return Denial("malformed", f"{place}: is not a quantity; write it like 500m, 2 or 4Gi")


def _total(spec: Json, each: list[_Amounts]) -> _Amounts:
    """The most that runs at once: an init container and the sidecars before it, or all sidecars and containers."""
    ends_first = [container.get("restartPolicy") != "Always" for container in spec.get("initContainers", ())]
    ends_first += [False] * len(spec["containers"])

    def peak(amounts: list[Amount | None]) -> Amount | None:
        running: Amount = 0
        most: Amount = 0
        for own, ends in zip(amounts, ends_first, strict=True):
            if own:
                most = max(most, running + own)
                if not ends:
                    running += own
        return None if all(own is None for own in amounts) else most

    return peak([request for request, _ in each]), peak([limit for _, limit in each])


def _pod_level(spec: Json, resource: str) -> _Amounts:
    """Returns the pod-level request and limit. With limits set, an absent request is the containers', or the limit."""
    if not (written := spec.get("resources")):
        return None, None
    request, limit = (
        _amount(written.get(bound, {}).get(resource), "spec.resources") for bound in ("requests", "limits")
    )
    if request is None and written.get("limits"):
        request = _total(spec, [Budget()._amounts(each, resource) for each in _containers(spec)])[0]
    return limit if request is None else request, limit
