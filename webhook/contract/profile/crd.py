"""The CustomResourceDefinition, from the model. manifests/crd.yaml is its output."""

from typing import Any

from webhook.contract.profile import GROUP, KIND, PLURAL, VERSION
from webhook.contract.profile.model import TrialProfile
from webhook.kube import Json

_COLUMNS = (
    ("Mode", "string", ".spec.mode"),
    ("Priority", "integer", ".spec.priority"),
    ("Valid", "string", '.status.conditions[?(@.type=="Valid")].status'),
    ("Age", "date", ".metadata.creationTimestamp"),
    ("Fault", "string", '.status.conditions[?(@.type=="Valid")].message'),
)
_CONDITION = {
    "type": "object",
    "required": ["type", "status", "lastTransitionTime"],
    "properties": {
        **{name: {"type": "string"} for name in ("type", "status", "reason", "message")},
        "observedGeneration": {"type": "integer"},
        "lastTransitionTime": {"type": "string", "format": "date-time"},
    },
}
_STATUS = {
    "description": "Written by the controller.",
    "type": "object",
    "properties": {
        "conditions": {
            "description": "`Valid` is False, with the fault as its message, if admission skips the profile.",
            "type": "array",
            "items": _CONDITION,
        }
    },
}


def definition() -> Json:
    schema = TrialProfile.model_json_schema()
    schema = _structural(schema, schema.pop("$defs"))
    schema["properties"]["status"] = _STATUS
    version = {
        "name": VERSION,
        "served": True,
        "storage": True,
        "additionalPrinterColumns": [{"name": name, "type": kind, "jsonPath": path} for name, kind, path in _COLUMNS],
        "subresources": {"status": {}},
        "schema": {"openAPIV3Schema": schema},
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{PLURAL}.{GROUP}"},
        "spec": {
            "group": GROUP,
            "scope": "Namespaced",
            "names": {"kind": KIND, "listKind": f"{KIND}List", "plural": PLURAL, "singular": KIND.lower()},
            "versions": [version],
        },
    }


def _structural(schema: Json, definitions: Json) -> Json:
    """JSON Schema as Kubernetes takes it: with no references, no `const`, and no null for "unset"."""
    rest = {key: value for key, value in schema.items() if key not in ("title", "default")}
    if "anyOf" in rest:
        return _structural(rest.pop("anyOf")[0] | rest, definitions)
    if "$ref" in rest:
        return _structural(definitions[rest.pop("$ref").rpartition("/")[2]] | rest, definitions)
    if "const" in rest:
        rest["enum"] = [rest.pop("const")]
    inner: dict[str, Any] = {
        key: _structural(rest.pop(key), definitions) for key in ("items", "additionalProperties") if key in rest
    }
    if "properties" in rest:
        inner["properties"] = {name: _structural(each, definitions) for name, each in rest.pop("properties").items()}
    return dict(sorted(rest.items())) | inner
