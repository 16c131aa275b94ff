"""Takes a profile apart into the entries that merge one by one."""

import math
import posixpath
from collections.abc import Iterable
from typing import Any, TypeAlias

import orjson

from webhook.kube import Json, durations
from webhook.trial import Setting

# (part of Defaults, key) -> setting
Entries: TypeAlias = dict[tuple[str, str], Setting]

# Each part of Defaults, and the map or list in a profile that fills it.
_PARTS = {
    "labels": "labels",
    "annotations": "annotations",
    "primary_labels": "primary.podLabels",
    "job": "job",
    "service_account": "serviceAccount",
    "image": "image",
    "pull_secrets": "image.pullSecrets",
    "priority_class": "priorityClass",
    "node_selector": "nodeSelector",
    "affinity": "affinity",
    "tolerations": "tolerations",
    "spot_labels": "preemption.nodeLabels",
    "spot_tolerations": "preemption.tolerations",
    "requests": "resources.requests",
    "limits": "resources.limits",
    "env": "env",
    "env_from": "envFrom",
    "volumes": "volumes",
    "mounts": "volumeMounts",
    "command": "command",
    "metrics": "metrics",
    "security": "security",
}
# What comes whole from one profile.
_SINGLE = {"container": "primary.container", "preemption": "preemption.mode"}
_SINGLE |= {field: field for field in ("timeout", "resourceEnv", "wandb", "s3", "code")}


def flatten(spec: Json, source: str) -> Entries:
    parts = {part: _keyed(part, _at(spec, path) or {}) for part, path in _PARTS.items()}
    parts["volumes"] = {
        name: each if len(each) > 1 else each | {"emptyDir": {}} for name, each in parts["volumes"].items()
    }
    parts["image"].pop("pullSecrets", None)
    parts["metrics"] |= {f"mlflow.{key}": value for key, value in parts["metrics"].pop("mlflow", {}).items()}
    if parts["metrics"].get("patterns"):  # or a lesser profile's json would switch them off
        parts["metrics"]["format"] = "text"
    # The API server drops an empty list, so a second pass would find the gap that it filled open again.
    parts["affinity"] = {
        key: {kind: terms for kind, terms in value.items() if terms} or None for key, value in parts["affinity"].items()
    }
    single = parts["single"] = {key: _at(spec, path) for key, path in _SINGLE.items()}
    single["timeout"] = single["timeout"] and math.ceil(durations.seconds(single["timeout"]))
    return {
        (part, key): Setting(value, source)
        for part, values in parts.items()
        for key, value in values.items()
        if value is not None
    }


def field_of(part: str, key: str) -> str:
    """An entry as its profile spells it."""
    return _SINGLE[key] if part == "single" else f"{_PARTS[part]}[{key}]"


def _at(spec: Json, path: str) -> Any:
    block, _, field = path.rpartition(".")
    return (spec.get(block, {}) if block else spec).get(field)


def _keyed(part: str, values: Json | Iterable[Any]) -> Json:
    return dict(values) if isinstance(values, dict) else {_key(part, item): item for item in values}


def _key(part: str, item: Any) -> str:
    match part:
        case "env" | "volumes":
            return str(item["name"])
        case "mounts":
            return posixpath.normpath(str(item["mountPath"]))
        case "pull_secrets":
            return str(item)
        case _:  # a union
            return orjson.dumps(item, option=orjson.OPT_SORT_KEYS).decode()
