"""Environment variables, as a container takes them."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, WithJsonSchema

from webhook.contract.profile.text import DataKey, Name, ShortName
from webhook.contract.schema import Block, Rule, Syntax, one_of, optional, required
from webhook.kube import names

# Newer API servers take more, but a profile should work on each.
EnvName = Annotated[
    str,
    Syntax(
        r"(?:[-_a-zA-Z]|\.[-_a-zA-Z0-9])[-._a-zA-Z0-9]*",
        "a variable's name: letters, digits, '_', '-' and '.', not starting with a digit",
        names.MAX_NAME,
    ),
]
METADATA_FIELD = rf"metadata\.(?:name|namespace|uid|(?:labels|annotations)\['{names.LABEL_KEY}'\])"
_FIELD_PATH = Syntax(
    rf"{METADATA_FIELD}|spec\.(?:nodeName|serviceAccountName)|status\.(?:hostIP|podIP)s?",
    "metadata.name, .namespace, .uid, .labels['KEY'] or .annotations['KEY']; spec.nodeName or .serviceAccountName; "
    "or status.hostIP, .hostIPs, .podIP or .podIPs",
    names.MAX_NAME,
)
_RESOURCE = Syntax(
    r"(?:limits|requests)\.(?:cpu|memory|ephemeral-storage|hugepages-[0-9]+[KMG]i)",
    "limits.NAME or requests.NAME, of cpu, memory, ephemeral-storage or hugepages-SIZE",
    names.MAX_LABEL,
)
_Divisor = Annotated[
    str,
    Syntax(r"1(?:[mkMGTPE]|[KMGTPE]i)?", "1, or 1 with a unit such as 1m or 1Mi", 3),
    BeforeValidator(lambda value: str(value) if isinstance(value, int) else value),
    WithJsonSchema({"x-kubernetes-int-or-string": True}),
]


class FieldRef(Block):
    api_version: Literal["v1"] | None = optional("The version of the pod's schema.")
    field_path: Annotated[str, _FIELD_PATH] = required("The field, such as spec.nodeName or metadata.labels['team'].")


class ResourceFieldRef(Block):
    container_name: ShortName | None = optional("The container to read; by default the one that gets the variable.")
    resource: Annotated[str, _RESOURCE] = required("The request or limit, such as limits.memory.")
    divisor: _Divisor | None = optional("The unit of the result, such as 1m or 1Mi; by default 1.")

    rules = (
        Rule(
            "the divisor must be 1 or 1m for cpu, and 1 or a unit of bytes such as 1Mi for the rest",
            None,
            lambda self: self.divisor in (None, "1") or (self.divisor == "1m") == self.resource.endswith(".cpu"),
        ),
    )


class SourceRef(Block):
    name: Name = required("Its name, in the trial's namespace.")
    optional: bool | None = optional("Whether the pod may start without it.")


class KeyRef(SourceRef):
    key: DataKey = required("The key that holds the value.")


class ValueSource(Block):
    field_ref: FieldRef | None = optional("A field of the pod.")
    resource_field_ref: ResourceFieldRef | None = optional("A request or limit of a container.")
    config_map_key_ref: KeyRef | None = optional("A key of a ConfigMap.")
    secret_key_ref: KeyRef | None = optional("A key of a Secret.")

    rules = (one_of("fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef"),)


class EnvVar(Block):
    name: EnvName = required("The variable's name.")
    value: str | None = optional("Its value. Macros and $(OTHER_VARIABLE) are expanded.")
    value_from: ValueSource | None = optional("Where the kubelet finds its value.")

    rules = (
        Rule(
            "set value or valueFrom, not both",
            "!has(self.valueFrom) || !has(self.value) || self.value == ''",
            lambda self: not (self.value_from and self.value),
        ),
    )


class EnvFrom(Block):
    prefix: EnvName | None = optional("Text to put in front of each variable's name.")
    config_map_ref: SourceRef | None = optional("A ConfigMap, each key of which becomes a variable.")
    secret_ref: SourceRef | None = optional("A Secret, each key of which becomes a variable.")

    rules = (one_of("configMapRef", "secretRef"),)
