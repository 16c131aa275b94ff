"""Generates the Helm chart's templates from manifests/. CONTRIBUTING.md has the command that writes them.

Each file of objects becomes one template. What a kustomize component adds or removes is put inside an `if` on the
chart's value for that component.
"""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import jsonpatch

from webhook.kube import Json, documents
from webhook.operations import manifests
from webhook.operations.manifests import NAME, KustomizePatch

# The components that have no flag. Each has a group of values, and its `enabled` turns the component on.
_GROUPED_COMPONENTS = ("cert-manager", "monitoring")

# Further values change these objects, so each is printed by a template in the chart's _objects.tpl. That template,
# "trialhook.NAME", finds the generated object in "trialhook.base.NAME".
_CUSTOMIZED = {
    ("Deployment", NAME): "webhook",
    ("Deployment", f"{NAME}-controller"): "controller",
    ("ServiceMonitor", NAME): "serviceMonitor",
    ("PodMonitor", f"{NAME}-controller"): "podMonitor",
    ("PrometheusRule", NAME): "alerts",
}

# Helm makes the release's namespace itself, and keeps objects by an annotation of its own.
_NOT_FOR_HELM = ("namespace.yaml", "keep-policy.yaml")

# Template actions are not YAML, so these words stand in for them until the YAML is written.
_NAMESPACE = "RELEASE_NAMESPACE"
_ACTION = "TEMPLATE_ACTION"


def value_name(flag: str) -> str:
    """Return the chart's name for a flag or a component: noKatib for no-katib."""
    return re.sub(r"-(\w)", lambda found: found[1].upper(), flag)


def templates() -> dict[str, str]:
    """Return the text of each generated template, by its file name."""
    files = manifests.read_kustomization(manifests.FOLDER).resources
    conditions = _Conditions()
    for name in (*manifests.SWITCHES, *_GROUPED_COMPONENTS):
        is_on = f".Values.{value_name(name)}" + (".enabled" if name in _GROUPED_COMPONENTS else "")
        component = manifests.read_kustomization(manifests.FOLDER / "components" / name)
        files |= component.resources
        for in_file in component.resources.values():
            for obj in in_file:
                conditions.add(in_file, obj, is_on)
        for patch in component.patches:
            for in_file in files.values():
                for obj in filter(patch.applies_to, in_file):
                    _apply_conditionally(patch, obj, in_file, is_on, conditions)
    return {
        _template_name(path): _template(path, in_file, conditions)
        for path, in_file in files.items()
        if path.name not in _NOT_FOR_HELM
    }


class _Conditions:
    """The template conditions under which an item is in its list, or a key is in its map."""

    def __init__(self) -> None:
        self._by_place: defaultdict[tuple[int, object], list[str]] = defaultdict(list)

    def add(self, parent: list[Any] | Json, member: Any, condition: str) -> None:
        self.of(parent, member).append(condition)

    def of(self, parent: list[Any] | Json, member: Any) -> list[str]:
        # An item is known by its identity, since a later patch may change its position.
        return self._by_place[id(parent), id(member) if isinstance(parent, list) else member]


def _apply_conditionally(
    patch: KustomizePatch, obj: Json, in_file: list[Json], is_on: str, conditions: _Conditions
) -> None:
    """Add what the patch adds, and keep what it removes. Record for both how they depend on `is_on`."""
    if patch.deletes:
        conditions.add(in_file, obj, f"not {is_on}")
    elif isinstance(patch.body, dict):
        _merge(patch.body, obj, is_on, conditions)
    else:
        for operation in patch.body:
            _apply_operation(operation, obj, is_on, conditions)


def _apply_operation(operation: Json, obj: Json, is_on: str, conditions: _Conditions) -> None:
    """Apply one operation of a JSON patch. Nothing is removed here, so its `test`s check that the indexes still fit."""
    pointer = jsonpatch.JsonPointer(operation["path"])
    parent, key = pointer.to_last(obj)
    if operation["op"] == "test":
        jsonpatch.apply_patch(obj, [operation])
    elif operation["op"] == "remove":
        conditions.add(parent, pointer.resolve(obj) if isinstance(parent, list) else key, f"not {is_on}")
    elif operation["op"] == "add" and key == "-":
        parent.append(operation["value"])
        conditions.add(parent, parent[-1], is_on)
    else:
        raise ValueError(f"the chart cannot follow {operation}; a component may only test, remove and append")


def _merge(patch: Any, target: Any, is_on: str, conditions: _Conditions) -> None:
    """Apply a strategic merge patch that only adds. As in kustomize, lists merge by name and new items come first."""
    if isinstance(patch, dict):
        for key, value in patch.items():
            if key in target:
                _merge(value, target[key], is_on, conditions)
            else:
                target[key] = value
                conditions.add(target, key, is_on)
    elif isinstance(patch, list):
        by_name = {item["name"]: item for item in target}
        for item in reversed(patch):
            if item["name"] in by_name:
                _merge(item, by_name[item["name"]], is_on, conditions)
            else:
                target.insert(0, item)
                conditions.add(target, item, is_on)
    elif patch != target:
        raise ValueError(f"the chart cannot follow a change from {target!r} to {patch!r}; a merge may only add")


def _template_name(source: Path) -> str:
    is_of_component = source.parent.parent.name == "components"
    return f"{source.parent.name}-{source.name}" if is_of_component else source.name


def _template(source: Path, in_file: list[Json], conditions: _Conditions) -> str:
    origin = source.relative_to(manifests.FOLDER.resolve().parent)
    lines = [f"{{{{/* Generated from {origin}. Edit that file, and refresh as CONTRIBUTING.md says. */}}}}"]
    for obj in in_file:
        text = _object_template(obj, conditions)
        if name := _CUSTOMIZED.get((obj["kind"], obj["metadata"]["name"])):
            lines += [f'{{{{- define "trialhook.base.{name}" }}}}', text, "{{- end }}"]
            text = f'{{{{ include "trialhook.{name}" . }}}}'
        required = conditions.of(in_file, obj)
        lines += [*(f"{{{{- if {each} }}}}" for each in required), "---", text, *["{{- end }}"] * len(required)]
    return "\n".join(lines) + "\n"


def _object_template(obj: Json, conditions: _Conditions) -> str:
    manifests.move_to_namespace(obj, _NAMESPACE)
    if manifests.outlives_uninstall(obj):
        obj["metadata"].setdefault("annotations", {})["helm.sh/resource-policy"] = "keep"
    text = documents.write([_with_actions(obj, conditions)]).rstrip("\n")
    text = text.replace("{{", '{{ "{{" }}')  # Prometheus has templates too
    text = re.sub(rf"(?:- |\S+: ){_ACTION} (.*)", r"{{- \1 }}", text)
    text = text.replace(_NAMESPACE, "{{ quote .Release.Namespace }}")
    # cert-manager's objects have the namespace inside two longer names.
    text = text.replace(f"{NAME}.{NAME}.svc", NAME + ".{{ .Release.Namespace }}.svc")
    return text.replace(f"inject-ca-from: {NAME}/", "inject-ca-from: {{ .Release.Namespace }}/")


def _with_actions(value: Any, conditions: _Conditions) -> Any:
    """Return a copy of `value` with a stand-in for `if` before each conditional member, and one for `end` after it."""
    if isinstance(value, list):
        items = []
        for item in value:
            opening, closing = _actions(conditions.of(value, item))
            items += [*opening, _with_actions(item, conditions), *closing]
        return items
    if isinstance(value, dict):
        fields: Json = {}
        for key, inner in value.items():
            opening, closing = _actions(conditions.of(value, key))
            fields |= {f"before-{key}-{number}": action for number, action in enumerate(opening)}
            fields[key] = _with_actions(inner, conditions)
            fields |= {f"after-{key}-{number}": action for number, action in enumerate(closing)}
        return fields
    return value


def _actions(required: list[str]) -> tuple[list[str], list[str]]:
    return [f"{_ACTION} if {each}" for each in required], [f"{_ACTION} end"] * len(required)
