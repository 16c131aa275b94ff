"""A profile that sets every field, and ways to list the fields that there are."""

from pathlib import Path
from typing import get_args

from webhook.contract.profile.crd import definition
from webhook.contract.profile.model import Spec
from webhook.contract.profile.settings import Setting
from webhook.contract.schema import Block
from webhook.kube import documents

(EVERYTHING,) = (document.body for document in documents.read([str(Path(__file__).with_name("everything.yaml"))]))


def fields(schema, path):
    """(path, schema) of every field below `schema`."""
    for name, field in schema.get("items", schema).get("properties", {}).items():
        yield f"{path}.{name}", field
        yield from fields(field, f"{path}.{name}")


def spec_fields():
    schema = definition()["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    return dict(fields(schema["properties"]["spec"], "spec"))


def own_fields(model=Spec, path=""):
    """The path of each field, down to where a profile holds what Kubernetes defines."""
    found = []
    for field in model.model_fields.values():
        inner = next(iter(get_args(field.annotation)), field.annotation)
        inner = get_args(inner)[0] if getattr(inner, "__origin__", None) is Setting else inner
        opens = isinstance(inner, type) and issubclass(inner, Block) and field.alias != "affinity"
        found += own_fields(inner, f"{path}{field.alias}.") if opens else [path + field.alias]
    return found


def places(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(inner, dict | list):
            yield from places(inner)
