"""What Pod Security's levels say about volumes."""

from webhook.kube import Json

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
