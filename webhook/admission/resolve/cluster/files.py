"""A cluster played by the objects in some files."""

import base64
from collections.abc import Iterable

from webhook.admission.resolve.cluster import Ref
from webhook.kube import Json, Snapshot, budgets
from webhook.kube.workloads import copy


class FileCluster:
    is_live = False

    def __init__(self, objects: Iterable[Json] = (), default_namespace: str = "default") -> None:
        self._objects: dict[tuple[str, str, str, str], Json] = {}
        self._budgets: dict[str, list[Json]] = {}
        for obj in objects:
            metadata = obj.get("metadata")
            if isinstance(metadata, dict):
                namespace = "" if obj["kind"] in _CLUSTER_SCOPED else metadata.get("namespace") or default_namespace
                key = (_group(obj["apiVersion"]), obj["kind"], str(namespace), str(metadata.get("name")))
                self._objects[key] = obj
                if key[:2] in (("", "LimitRange"), ("", "ResourceQuota")) and "name" in metadata:
                    self._budgets.setdefault(key[2], []).append(obj)

    async def get(self, ref: Ref, deadline: float) -> Snapshot | None:
        obj = self._objects.get((_group(ref.api_version), ref.kind, ref.namespace, ref.name))
        if obj is None or not ref.refers_to(obj):
            return None
        return Snapshot(_as_stored(copy(obj)))

    def budget(self, namespace: str) -> budgets.Budget:
        return budgets.read(self._budgets.get(namespace, ()))


_CLUSTER_SCOPED = ("Namespace", "PriorityClass")


def _group(api_version: str) -> str:
    return api_version.rpartition("/")[0]


def _as_stored(obj: Json) -> Json:
    """The API server folds a Secret's `stringData` into its `data`."""
    if obj["kind"] == "Secret" and isinstance(obj.get("stringData"), dict) and isinstance(obj.get("data", {}), dict):
        encoded = {key: base64.b64encode(str(text).encode()).decode() for key, text in obj.pop("stringData").items()}
        obj["data"] = obj.get("data", {}) | encoded
    return obj
