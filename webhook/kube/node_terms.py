"""The terms of a pod's required node affinity. Terms are ORed; the requirements within one are ANDed."""

from collections.abc import Mapping

from webhook.kube import Json, selectors

PINNED = "the pod names its node"
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_SET_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")


def required(spec: Json) -> list[Json]:
    """The terms of a pod spec's required node affinity; empty if it has none."""
    terms: list[Json] = spec.get("affinity", {}).get("nodeAffinity", {}).get(_REQUIRED, {}).get("nodeSelectorTerms", [])
    return terms


def require(spec: Json, terms: list[Json]) -> None:
    """Replaces the terms of a pod spec's required node affinity."""
    node_affinity = spec.setdefault("affinity", {}).setdefault("nodeAffinity", {})
    node_affinity.setdefault(_REQUIRED, {})["nodeSelectorTerms"] = terms


def is_empty(term: Json) -> bool:
    return not term.get("matchExpressions") and not term.get("matchFields")


def extended(term: Json, requirements: list[Json]) -> Json:
    return term | {"matchExpressions": [*term.get("matchExpressions", ()), *requirements]}


def permits(term: Json, key: str, value: str) -> bool:
    """Whether the term could match a node with this label."""
    return all(
        selectors.satisfies(requirement, {key: value})
        for requirement in term.get("matchExpressions", ())
        if requirement["key"] == key and requirement["operator"] in _SET_OPERATORS
    )


def forces(term: Json, selector: Mapping[str, str], key: str, value: str) -> bool:
    """Whether the term and the node selector together match only nodes with this label."""
    return selector.get(key) == value or any(
        requirement["key"] == key and requirement["operator"] == "In" and {*requirement.get("values", ())} == {value}
        for requirement in term.get("matchExpressions", ())
    )


def may_run_on(terms: list[Json], labels: Mapping[str, str]) -> bool:
    """Whether the terms could match a node with all of these labels."""
    return not terms or any(all(permits(term, key, value) for key, value in labels.items()) for term in terms)
