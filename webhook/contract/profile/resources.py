"""Quantities, and default requests and limits."""

import contextlib
import re
from typing import Annotated, Self

from pydantic import BeforeValidator, WithJsonSchema, model_validator

from webhook.contract.profile.settings import ByKey, Section, Settings, as_json, entries
from webhook.contract.schema import Block, Fault, Rule, optional
from webhook.errors import suggest
from webhook.kube import names, quantities

_NATIVE = ("cpu", "memory", "ephemeral-storage")
_LEAST_SHARED_MEMORY = 1024 * 1024  # a smaller size lacks its unit, and to the kubelet 0 means no limit
_HUGE_PAGES = re.compile(r"hugepages-([1-9][0-9]{0,9}[KMG]i)")


def _quantity(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise Fault("must be a quantity such as 2, 500m, 1G or 4Gi")
    if not 0 <= quantities.parse(value) < 2**63:
        raise Fault("must be at least 0 and below 8Ei")
    return str(value).strip()


# Without a type, since int-or-string would refuse `cpu: 0.5`, which a pod accepts. That hides it from CEL.
_SCHEMA = {"x-kubernetes-preserve-unknown-fields": True, "pattern": rf"^\+?{quantities.SYNTAX}$", "minimum": 0}
Quantity = Annotated[str, BeforeValidator(_quantity), WithJsonSchema(_SCHEMA)]


def _size_or_none(value: object) -> str:
    if value == "none":
        return "none"
    with contextlib.suppress(ValueError):
        if quantities.parse(size := _quantity(value)) >= _LEAST_SHARED_MEMORY:
            return size
    raise Fault("must be a size of at least 1Mi, such as 8Gi, or none")


_SIZE_SCHEMA = _SCHEMA | {"pattern": rf"^(?:none|\+?{quantities.SYNTAX})$", "minimum": _LEAST_SHARED_MEMORY}
SharedMemory = Annotated[str, BeforeValidator(_size_or_none), WithJsonSchema(_SIZE_SCHEMA)]


class Resources(Section):
    requests: Annotated[Settings[str], ByKey(dict[str, Quantity])] = entries(
        "Default requests. None is added where the container has its own request or limit, and none exceeds the limit."
    )
    limits: Annotated[Settings[str], ByKey(dict[str, Quantity])] = entries(
        "Default limits. None is added below the container's own request."
    )

    @model_validator(mode="after")
    def _fit_a_container(self) -> Self:
        for part, amounts in (("requests", self.requests), ("limits", self.limits)):
            for name, (amount, _) in amounts.items():
                if fault := _fault(name, amount):
                    raise Fault(fault, part, name)
        return self


class CollectorAmounts(Block):
    cpu: Quantity | None = optional("Such as 100m.")
    memory: Quantity | None = optional("Such as 64Mi; the collector needs up to 32Mi.")
    ephemeral_storage: Quantity | None = optional("For its own log.", alias="ephemeral-storage")


def _within_limits(resources: "CollectorResources") -> bool:
    requests, limits = (as_json(each) or {} for each in (resources.requests, resources.limits))
    return all(
        quantities.parse(amount) <= quantities.parse(limits.get(name, amount)) for name, amount in requests.items()
    )


class CollectorResources(Block):
    requests: CollectorAmounts | None = optional("What the collector is sure to get.")
    limits: CollectorAmounts | None = optional("The most that it may use.")

    rules = (Rule("a request is above its limit; lower it", None, _within_limits),)


def _fault(name: str, amount: str) -> str | None:
    if name in _NATIVE:
        return None
    if pages := _HUGE_PAGES.fullmatch(name):
        whole = quantities.parse(amount) % quantities.parse(pages[1]) == 0
        return None if whole else f"must be a multiple of the page size, {pages[1]}"
    # A quota's name for it, requests.NAME, must be a valid key as well.
    extended = "/" in name and "kubernetes.io/" not in name and not name.startswith("requests.")
    if not extended or not names.is_label_key(name) or not names.is_label_key(f"requests.{name}"):
        fix = suggest(name, (*_NATIVE, "nvidia.com/gpu"))
        return f"unknown resource{fix}; use {', '.join(_NATIVE)}, hugepages-SIZE or a name such as nvidia.com/gpu"
    return None if quantities.parse(amount).denominator == 1 else "must be a whole number"
