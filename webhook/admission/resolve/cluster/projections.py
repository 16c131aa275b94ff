"""The kinds that an admission reads, and the few fields that we keep of each object."""

from typing import NamedTuple

import msgspec

from webhook.contract import katib, keys, kinds, limits, neighbours
from webhook.kube import Json
from webhook.kube.kinds import DEPLOYMENTS, JOBS, NAMESPACES, Kind


class Projection(NamedTuple):
    kind: Kind
    fields: tuple[str, ...] = ()  # kept, besides what `trimmed` keeps of the metadata
    only: tuple[str, str] | None = None  # the namespace and name of the one object to watch
    most_bytes: int = 128 * 1024  # of a larger object we keep only its name, and `tooLarge`

    def trimmed(self, obj: Json) -> bytes:
        """The parts of `obj` that an admission reads, as JSON text."""
        metadata = obj["metadata"]
        kept = {key: metadata[key] for key in ("name", "namespace", "uid") if key in metadata}
        if owners := metadata.get("ownerReferences"):
            kept["ownerReferences"] = [{key: owner[key] for key in _OWNER if key in owner} for owner in owners]
        for part, known in (("labels", _LABELS), ("annotations", keys.ANNOTATIONS)):
            if ours := {key: value for key, value in (metadata.get(part) or {}).items() if key in known}:
                kept[part] = ours
        trimmed = {"metadata": kept}
        for field in self.fields:
            parent, _, key = field.rpartition(".")
            holder = obj.get(parent) if parent else obj
            if isinstance(holder, dict) and key in holder:
                (trimmed.setdefault(parent, {}) if parent else trimmed)[key] = holder[key]
        if len(text := msgspec.json.encode(trimmed)) <= self.most_bytes:
            return text
        names = {key: kept[key] for key in ("name", "namespace", "uid") if key in kept}
        return msgspec.json.encode({"metadata": names, "tooLarge": self.most_bytes})


_LABELS = (*keys.LABELS, *neighbours.OWNER_LABELS)
_OWNER = ("apiVersion", "kind", "name", "uid", "controller")
_TRIAL_FIELDS = ("primaryContainerName", "primaryPodLabels", "objective", "metricsCollector", "earlyStoppingRules")

PROFILES = Projection(kinds.PROFILES, ("apiVersion", "kind", "spec"), most_bytes=limits.PROFILE_BYTES)
BUDGETS = (
    Projection(Kind("v1", "LimitRange", "limitranges"), ("spec",)),
    Projection(Kind("v1", "ResourceQuota", "resourcequotas"), ("spec",)),
)
# Read one at a time, since we may not list them.
UNWATCHED = {
    ("v1", "Secret"): Projection(Kind("v1", "Secret", "secrets"), ("type", "data"), most_bytes=512 * 1024),
    ("apps/v1", "Deployment"): Projection(DEPLOYMENTS, ("status.availableReplicas",)),
}


def watched(katib_namespace: str) -> tuple[Projection, ...]:
    trial_fields = ("metadata.labels", *(f"spec.{field}" for field in _TRIAL_FIELDS))
    account_fields = ("imagePullSecrets", "automountServiceAccountToken")
    return (
        Projection(JOBS, ("spec.parallelism", "spec.completions", "spec.completionMode", "spec.manualSelector")),
        Projection(kinds.KATIB_TRIALS, trial_fields),
        Projection(kinds.KATIB_SUGGESTIONS, ("spec.algorithm",)),
        Projection(Kind("v1", "ConfigMap", "configmaps"), ("data",), only=(katib_namespace, katib.CONFIG_MAP)),
        Projection(Kind("v1", "ServiceAccount", "serviceaccounts"), account_fields),
        Projection(NAMESPACES, ("metadata.labels",)),
        Projection(Kind("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses"), ("globalDefault",)),
    )
