"""Which of an image's platforms a pod may run on."""

from collections.abc import Collection, Iterable
from typing import NamedTuple, TypeAlias

from webhook.kube import Json

_NODE_LABELS = {
    f"{prefix}kubernetes.io/{attribute}": attribute for prefix in ("", "beta.") for attribute in ("os", "arch")
}
_ALIASES = {"x86_64": "amd64", "x86-64": "amd64", "aarch64": "arm64", "i386": "386"}
_USUAL_VARIANTS = {"amd64": "v1", "arm64": "v8", "arm": "v7"}

# What containerd takes on a node of each architecture when the usual variant is missing, best first.
_OLDER_ARM = [("arm", "v6"), ("arm", "v5")]
_FALLBACKS = {"amd64": [("386", "")], "arm64": [("arm", "v8"), ("arm", ""), *_OLDER_ARM], "arm": _OLDER_ARM}


class Platform(NamedTuple):
    os: str
    arch: str
    variant: str = ""  # empty for the usual one

    @classmethod
    def of(cls, os: str, arch: str, variant: str) -> "Platform":
        arch = _ALIASES.get(arch, arch)
        variant = f"v{variant}" if variant.isdigit() else variant.removesuffix(".0")
        return cls(os, arch, "" if variant == _USUAL_VARIANTS.get(arch) else variant)

    def __str__(self) -> str:
        return "/".join(filter(None, self))


class Requirement(NamedTuple):
    attribute: str  # os or arch
    among: bool  # true for the operator In, false for NotIn
    values: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.attribute} {'' if self.among else 'not '}{' or '.join(self.values)}"


Term: TypeAlias = tuple[Requirement, ...]
Nodes: TypeAlias = tuple[Term, ...]  # a node must meet every requirement of any one term

_LINUX = Requirement("os", True, ("linux",))
_ANY_LINUX: Nodes = ((_LINUX,),)
_MAX_TERMS = 32  # an affinity with more distinct terms is ignored


def nodes_of(selector: Json, affinity: Json | None) -> Nodes:
    """The operating systems and architectures that a pod's node selector and affinity allow.

    Malformed parts are ignored, since the API server will refuse them.
    """
    if not selector and not affinity:
        return _ANY_LINUX
    common = [Requirement(_NODE_LABELS[key], True, (str(selector[key]),)) for key in _NODE_LABELS if key in selector]
    required = affinity.get("requiredDuringSchedulingIgnoredDuringExecution") if isinstance(affinity, dict) else None
    # An empty term matches no node, so it adds no platform.
    terms = [term for term in _objects(required, "nodeSelectorTerms") if any(term.values())] or [{}]
    nodes = tuple(dict.fromkeys(_linux_unless_said([*common, *_requirements(term)]) for term in terms))
    return nodes if len(nodes) <= _MAX_TERMS else (_linux_unless_said(common),)


def choose(offered: Collection[Platform], nodes: Nodes) -> list[Platform]:
    """The platforms that some permitted node would pull."""
    chosen: set[Platform] = set()
    for term in nodes:
        usable = [platform for platform in offered if _allows(term, "os", platform.os)]
        about_arch = [each for each in term if each.attribute == "arch"]
        if not about_arch:
            chosen.update(usable)
            continue
        named = {value for each in about_arch for value in each.values if value in _FALLBACKS}
        for arch in named.union(platform.arch for platform in usable):
            if _allows(term, "arch", arch):
                chosen.update(_pulled_by(arch, usable))
    return [platform for platform in offered if platform in chosen]


def describe(nodes: Nodes) -> str:
    return "; or ".join(", ".join(map(str, term)) for term in nodes)[:200]


def _pulled_by(arch: str, usable: list[Platform]) -> list[Platform]:
    """The platforms that a node of this architecture may pull."""
    for wanted in ((arch, ""), *_FALLBACKS.get(arch, ())):
        if found := [platform for platform in usable if (platform.arch, platform.variant) == wanted]:
            return found
    return [platform for platform in usable if platform.arch == arch]  # newer variants, which no label tells apart


def _allows(term: Term, attribute: str, value: str) -> bool:
    return all((value in each.values) == each.among for each in term if each.attribute == attribute)


def _linux_unless_said(term: list[Requirement]) -> Term:
    return tuple(term) if any(each.attribute == "os" for each in term) else (_LINUX, *term)


def _requirements(term: Json) -> Iterable[Requirement]:
    for expression in _objects(term, "matchExpressions"):
        attribute = _NODE_LABELS.get(str(expression.get("key")))
        operator, values = expression.get("operator"), expression.get("values")
        if attribute and operator in ("In", "NotIn") and isinstance(values, list):
            yield Requirement(attribute, operator == "In", tuple(map(str, values)))


def _objects(parent: object, key: str) -> list[Json]:
    items = parent.get(key) if isinstance(parent, dict) else None
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []
