"""Adds tolerations that a pod lacks."""

from webhook.kube import Json
from webhook.mutations.notes import Notes, changed
from webhook.trial import Settings


def tolerate(spec: Json, wanted: Settings, why: str) -> Notes:
    """Ours go first: Kubernetes lets a Pod's tolerations only grow, and appends its own."""
    present = {_meaning(toleration) for toleration in spec.get("tolerations", ())}
    position = 0
    for toleration, source in wanted.values():
        if (meaning := _meaning(toleration)) not in present:
            present.add(meaning)
            spec.setdefault("tolerations", []).insert(position, toleration)
            position += 1
            yield changed(why, source)


def _meaning(toleration: Json) -> tuple[object, ...]:
    """The user's `tolerationSeconds` stands, but not the five minutes that the API server gives each Pod."""
    get = toleration.get
    key = get("key") or ""
    is_automatic = get("tolerationSeconds") == 300 and key.startswith("node.kubernetes.io/")
    return key, get("operator") or "Equal", get("value") or "", get("effect") or "", is_automatic
