"""What Pod Security's levels say about volumes and security contexts."""

from collections.abc import Iterator

from webhook.kube import Json

ALLOWED_CAPABILITY = "NET_BIND_SERVICE"

_AS_GOOD_AS_PRIVILEGED = ("SYS_ADMIN", "CAP_SYS_ADMIN", "ALL")
_RESTRICTED_SOURCES = frozenset(
    {
        "configMap",
        "csi",
        "downwardAPI",
        "emptyDir",
        "ephemeral",
        "image",
        "persistentVolumeClaim",
        "projected",
        "secret",
    }
)


def allows_volume(level: str, volume: Json) -> bool:
    if level == "restricted":
        return _RESTRICTED_SOURCES.issuperset(volume.keys() - {"name"})
    return level != "baseline" or "hostPath" not in volume


def loosened(context: Json) -> Iterator[str]:
    """What a pod's or a container's security context sets that the restricted level forbids."""
    yield from (key for key in ("privileged", "allowPrivilegeEscalation") if context.get(key))
    yield from (key for key in ("runAsUser", "runAsNonRoot") if context.get(key) in (0, False))
    for key in ("seccompProfile", "appArmorProfile"):
        if isinstance(context.get(key), dict) and context[key].get("type") == "Unconfined":
            yield key
    if context.get("procMount") == "Unmasked":
        yield "procMount"
    if any(name != ALLOWED_CAPABILITY for name in context.get("capabilities", {}).get("add", ())):
        yield "capabilities.add"


def is_privileged(context: Json) -> bool:
    """Kubernetes refuses to forbid escalation to such a container, and it would gain nothing."""
    added = context.get("capabilities", {}).get("add", ())
    return bool(context.get("privileged")) or any(name.upper() in _AS_GOOD_AS_PRIVILEGED for name in added)
