"""Turns profiles into one set of Defaults, and fills in their macros."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

import orjson

from webhook.kube import Json, durations
from webhook.trial import Defaults, Setting

# (part of Defaults, key) -> setting. Of two profiles with the same entry, the one that takes precedence is kept.
Entries: TypeAlias = dict[tuple[str, str], Setting]

_MACRO = re.compile(r"\$\{(trial|experiment|namespace|image|user)\}")
_LEVELS = ("none", "hardened", "restricted")


class Merged(NamedTuple):
    defaults: Defaults
    with_macros: Mapping[str, tuple[str, ...]]  # the keys in each part that `fill` has work on


def flatten(spec: Json, source: str) -> Entries:
    entries: Entries = {}
    for part, key, value in _entries(spec):
        if value is not None:
            entries.setdefault((part, key), Setting(value, source))
    return entries


def _entries(spec: Json) -> Iterator[tuple[str, str, Any]]:
    primary, preemption, resources = (spec.get(key, {}) for key in ("primary", "preemption", "resources"))
    image, metrics = dict(spec.get("image", {})), dict(spec.get("metrics", {}))
    pull_secrets = image.pop("pullSecrets", ())
    metrics |= {f"mlflow.{key}": value for key, value in metrics.pop("mlflow", {}).items()}
    parts = {
        "labels": spec.get("labels"),
        "annotations": spec.get("annotations"),
        "primary_labels": primary.get("podLabels"),
        "job": spec.get("job"),
        "service_account": spec.get("serviceAccount"),
        "image": image,
        "pull_secrets": {name: name for name in pull_secrets},
        "priority_class": spec.get("priorityClass"),
        "node_selector": spec.get("nodeSelector"),
        "affinity": spec.get("affinity"),
        "tolerations": _by_content(spec.get("tolerations", ())),
        "spot_labels": preemption.get("nodeLabels"),
        "spot_tolerations": _by_content(preemption.get("tolerations", ())),
        "requests": resources.get("requests"),
        "limits": resources.get("limits"),
        "env": {entry["name"]: entry for entry in spec.get("env", ())},
        "env_from": _by_content(spec.get("envFrom", ())),
        "volumes": {volume["name"]: volume for volume in spec.get("volumes", ())},
        "mounts": {mount["mountPath"].rstrip("/"): mount for mount in spec.get("volumeMounts", ())},
        "command": spec.get("command"),
        "metrics": metrics,
        "security": spec.get("security"),
        "single": {
            "container": primary.get("container"),
            "preemption": preemption.get("mode"),
            "timeout": -int(-durations.seconds(spec["timeout"]) // 1) if "timeout" in spec else None,
            **{key: spec.get(key) for key in ("resourceEnv", "wandb", "s3", "code")},
        },
    }
    for part, values in parts.items():
        for key, value in (values or {}).items():
            yield part, key, value


def _by_content(items: Iterable[Json]) -> dict[str, Json]:
    return {orjson.dumps(item, option=orjson.OPT_SORT_KEYS).decode(): item for item in items}


def merge(profiles: Iterable[Entries]) -> Merged:
    """`profiles` come in order of precedence."""
    parts: dict[str, dict[str, Setting]] = {}
    for entries in profiles:
        for (part, key), setting in entries.items():
            settings = parts.setdefault(part, {})
            settings[key] = _combine(part, key, settings[key], setting) if key in settings else setting
    with_macros = {
        part: keys
        for part, settings in parts.items()
        if (keys := tuple(key for key, setting in settings.items() if _has_macros(part, key, setting.value)))
    }
    return Merged(Defaults(**parts), with_macros)


def _combine(part: str, key: str, first: Setting, second: Setting) -> Setting:
    if (part, key) == ("security", "level"):
        return max(first, second, key=lambda setting: _LEVELS.index(setting.value))
    if key == "allowed" and part in ("service_account", "priority_class"):
        return Setting([name for name in first.value if name in second.value], f"{first.source} and {second.source}")
    return first


def _has_macros(part: str, key: str, value: Any) -> bool:
    takes_macros = (
        part in ("labels", "annotations", "command")
        or (part == "env" and "value" in value)
        or (part == "single" and key in ("code", "wandb"))
        or (part == "metrics" and key.startswith("mlflow."))
    )
    return takes_macros and _MACRO.search(orjson.dumps(value).decode()) is not None


def fill(merged: Merged, macros: Mapping[str, str]) -> Defaults:
    """Expand macros, once: a value that itself looks like a macro stays as it is."""
    if not merged.with_macros:
        return merged.defaults
    # The kubelet expands $(VAR) in env values and commands, and a user's name must not pass for such a reference.
    escaped = {name: value.replace("$", "$$") for name, value in macros.items()}
    filled = {}
    for part, keys in merged.with_macros.items():
        settings = filled[part] = dict(getattr(merged.defaults, part))
        for key in keys:
            is_plain_text = part in ("labels", "annotations") or (key == "code" and part == "single")
            value, source = settings[key]
            settings[key] = Setting(expand(value, macros if is_plain_text else escaped), source)
    return merged.defaults._replace(**filled)


def expand(value: Any, macros: Mapping[str, str]) -> Any:
    if isinstance(value, str):
        return _MACRO.sub(lambda match: macros[match[1]], value) if "${" in value else value
    if isinstance(value, list):
        return [expand(item, macros) for item in value]
    if isinstance(value, dict):
        return {key: expand(item, macros) for key, item in value.items()}
    return value
