"""Katib's own settings: its ConfigMap, with Katib's defaults, and its environment variables."""

import functools
import os
from typing import NamedTuple

from webhook.contract import katib
from webhook.errors import BadInput, Denial
from webhook.kube import Json, documents, quantities, shape
from webhook.kube.workloads import RESOURCES

_COLLECTOR = {"kind": str, "image": str, "imagePullPolicy": str, "resources": RESOURCES, "waitAllProcesses": bool}
_SHAPE = shape.Shape({katib.CONFIG_KEY: {"runtime": {"metricsCollectors": [_COLLECTOR]}}})
_DEFAULT_RESOURCES = {
    "limits": {"cpu": "500m", "memory": "100Mi", "ephemeral-storage": "5Gi"},
    "requests": {"cpu": "50m", "memory": "10Mi", "ephemeral-storage": "500Mi"},
}


class Installation(NamedTuple):
    namespace: str
    db_manager: str


def installation() -> Installation:
    namespace = os.environ.get("KATIB_CORE_NAMESPACE", "kubeflow")
    host = os.environ.get("KATIB_DB_MANAGER_SERVICE_IP", "katib-db-manager")
    domain = os.environ.get("KATIB_DB_MANAGER_SERVICE_NAMESPACE", namespace)
    port = os.environ.get("KATIB_DB_MANAGER_SERVICE_PORT", "6789")
    return Installation(namespace, f"{host}.{domain}:{port}" if domain else f"{host}:{port}")


class CollectorConfig(NamedTuple):
    image: str
    pull_policy: str
    resources: Json
    wait_all_processes: bool | None


def collector_config(config_map: Json, kind: str, namespace: str) -> CollectorConfig:
    data = config_map.get("data")
    text = data.get(katib.CONFIG_KEY) if isinstance(data, dict) else None
    try:
        if not isinstance(text, str):
            raise BadInput(f"it has no key {katib.CONFIG_KEY}; restore it from Katib's manifests")
        return _read(text, kind)
    except (BadInput, Denial) as error:
        raise Denial("katib_config", f"ConfigMap {namespace}/{katib.CONFIG_MAP}: {error}") from None


@functools.lru_cache(maxsize=16)
def _read(text: str, kind: str) -> CollectorConfig:
    config: Json = next(iter(documents.parse(text.encode(), katib.CONFIG_KEY)), {})
    _SHAPE.check({katib.CONFIG_KEY: config})
    entries = (config or {}).get("runtime", {}).get("metricsCollectors", ())
    entry = next((each for each in reversed(entries) if each.get("kind") == kind), None)
    if entry is None:
        raise BadInput(f"runtime.metricsCollectors has no entry of kind {kind}; add one, with its image")
    if not entry.get("image", "").strip():
        raise BadInput(f"runtime.metricsCollectors: the entry of kind {kind} has no image; add one")
    policy = entry.get("imagePullPolicy")
    return CollectorConfig(
        entry["image"],
        policy if policy in ("Always", "Never") else "IfNotPresent",
        _resources(entry.get("resources", {}), kind),
        entry.get("waitAllProcesses"),
    )


def _resources(written: Json, kind: str) -> Json:
    """Katib's rule for each of its three resources: zero or absent takes the default, negative takes nothing."""
    resources = {}
    for bound, defaults in _DEFAULT_RESOURCES.items():
        values = {name: str(value) for name, value in written.get(bound, {}).items()}
        for name, default in defaults.items():
            try:
                amount = quantities.parse(values.get(name, 0))
            except ValueError:
                field = f"runtime.metricsCollectors: resources.{bound}.{name} of kind {kind}"
                raise BadInput(f"{field} is not a quantity; write it like {default}") from None
            if amount < 0:
                del values[name]
            elif amount == 0:
                values[name] = default
        if values:
            resources[bound] = values
    return resources
