"""Label selectors, and the requirements that they and node selector terms are made of."""

from collections.abc import Mapping

from webhook.kube import Json


def matches(selector: Json, labels: Mapping[str, str]) -> bool:
    """Whether a LabelSelector selects `labels`. An empty one selects everything."""
    wanted = selector.get("matchLabels")
    if wanted and not wanted.items() <= labels.items():
        return False
    requirements = selector.get("matchExpressions")
    return not requirements or all(satisfies(requirement, labels) for requirement in requirements)


def satisfies(requirement: Json, labels: Mapping[str, str]) -> bool:
    value = labels.get(requirement.get("key", ""))
    match requirement.get("operator"):
        case "In":
            return value is not None and value in (requirement.get("values") or ())
        case "NotIn":
            return value is None or value not in (requirement.get("values") or ())
        case "Exists":
            return value is not None
        case "DoesNotExist":
            return value is None
        case operator:
            raise ValueError(f"{operator!r} is not a selector's operator; use In, NotIn, Exists or DoesNotExist")
