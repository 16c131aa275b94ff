"""What a namespace's LimitRanges demand of each container."""

from collections.abc import Iterable
from typing import NamedTuple

from webhook.errors import Denial
from webhook.kube import Json, quantities, shape
from webhook.kube.quantities import Quantity

_RULES = ("min", "max", "default", "maxLimitRequestRatio")
_SHAPE: shape.Fields = {"spec": {"limits": [dict.fromkeys(_RULES, shape.QUANTITIES)]}}


class Range(NamedTuple):
    """For one resource. None is no demand."""

    least: Quantity | None
    most: Quantity | None
    default_limit: Quantity | None
    ratio: Quantity | None

    def admits(self, request: Quantity | None, limit: Quantity | None) -> bool:
        """Whether a container passes, once the API server has filled in whichever of the two is absent."""
        limit = self.default_limit if limit is None else limit
        request = limit if request is None else request
        ascending = [quantities.parse(each) for each in (self.least, request, limit, self.most) if each is not None]
        if ascending != sorted(ascending):
            return False
        if self.ratio is None or limit is None or request is None:
            return True
        return quantities.parse(limit) <= quantities.parse(request) * quantities.parse(self.ratio)

    def nearest(self, amount: Quantity) -> Quantity:
        raised = amount if self.least is None else max(amount, self.least, key=quantities.parse)
        return raised if self.most is None else min(raised, self.most, key=quantities.parse)


def for_containers(objects: Iterable[Json]) -> dict[str, Range]:
    """By resource. A container must satisfy every LimitRange, so the strictest value of each rule counts."""
    found: dict[str, dict[str, list[Quantity]]] = {}
    for obj in objects:
        shape.check(obj, _SHAPE, f"LimitRange {obj['metadata']['name']}: ")
        for item in obj.get("spec", {}).get("limits", ()):
            for rule in _RULES if item.get("type") == "Container" else ():
                for name, amount in item.get(rule, {}).items():
                    found.setdefault(name, {each: [] for each in _RULES})[rule].append(amount)
    try:
        return {
            name: Range(
                least=max(rules["min"], key=quantities.parse, default=None),
                most=min(rules["max"], key=quantities.parse, default=None),
                default_limit=min(rules["default"] or rules["max"], key=quantities.parse, default=None),
                ratio=min(rules["maxLimitRequestRatio"], key=quantities.parse, default=None),
            )
            for name, rules in found.items()
        }
    except ValueError:
        raise Denial("malformed", "a LimitRange holds what is not a quantity; write it like 500m or 4Gi") from None
