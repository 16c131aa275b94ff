"""What gets installed: manifests/, built as kustomize would build it for the little of kustomize that it uses."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import jsonpatch
import msgspec

from webhook.kube import Json, documents
from webhook.kube.workloads import copy, named

NAME = "trialhook"  # of most of our objects, and of the default namespace
LABELS = {"app.kubernetes.io/name": NAME}
SELECTOR = {"labelSelector": f"app.kubernetes.io/name={NAME}"}

# The components that `install` has a flag for, in the order in which their patches apply.
SWITCHES = ("cluster-pull-secrets", "no-jobs", "no-opt-out", "no-katib", "no-controller")

# The files that the server can be given, and the variable that tells it of each.
FILE_VARIABLES = {
    "registries.yaml": "TRIALHOOK_REGISTRIES",
    "registry-ca.crt": "SSL_CERT_FILE",
    "client-ca.crt": "TRIALHOOK_CLIENT_CA",
}
_FILES_MOUNT = "/etc/trialhook/files"

PROFILES_DEFINITION = "trialprofiles.trialhook.dev"
RESULTS_DEFINITION = "trialresults.trialhook.dev"
DEFINITION_KIND = "CustomResourceDefinition"
REGISTRATION_KIND = "MutatingWebhookConfiguration"
_ORDER = {"Namespace": -1, "Deployment": 1, REGISTRATION_KIND: 2}

_PACKAGE = Path(__file__).parents[1]
FOLDER = _PACKAGE / "manifests" if (_PACKAGE / "manifests").is_dir() else _PACKAGE.parent / "manifests"  # a checkout


@dataclass(frozen=True)
class Options:
    image: str | None = None
    namespace: str = NAME
    switches: frozenset[str] = frozenset()
    files: dict[str, str] = field(default_factory=dict)  # their text, by the names in FILE_VARIABLES
    katib_namespace: str | None = None
    collector_image: str | None = None
    controller_flags: tuple[str, ...] = ()


def render(options: Options) -> list[Json]:
    """Every object to install with these options, in the order in which to apply them."""
    objects = _build([FOLDER, *(FOLDER / "components" / name for name in SWITCHES if name in options.switches)])
    deployment = find(objects, "Deployment")
    for each in deployments(objects):
        container_of(each)["image"] = options.image or container_of(each)["image"]
        container_of(each)["args"] += options.controller_flags if each is not deployment else ()
    if options.collector_image:
        container_of(deployment)["args"].append(f"--collector-image={options.collector_image}")
    if options.katib_namespace:
        container_of(deployment)["env"].append({"name": "KATIB_CORE_NAMESPACE", "value": options.katib_namespace})
    if options.files:
        objects.append(_mount(options.files, deployment))
    for obj in objects:
        _move(obj, options.namespace)
    return sorted(objects, key=lambda obj: _ORDER.get(obj["kind"], 0))


def render_most(namespace: str) -> list[Json]:
    """Every object that some choice of switches installs."""
    return render(Options(namespace=namespace, switches=frozenset({"cluster-pull-secrets"})))


def find(objects: Iterable[Json], kind: str, name: str = NAME) -> Json:
    return next(obj for obj in objects if (obj["kind"], obj["metadata"]["name"]) == (kind, name))


def deployments(objects: Iterable[Json]) -> list[Json]:
    """The webhook's, and the controller's unless that is left out."""
    return [obj for obj in objects if obj["kind"] == "Deployment"]


def container_of(deployment: Json) -> Json:
    """The Deployment's container named trialhook, or its first if an overlay renamed that."""
    containers: list[Json] = deployment["spec"]["template"]["spec"]["containers"]
    return named(containers, NAME) or containers[0]


def _build(folders: list[Path]) -> list[Json]:
    objects: list[Json] = []
    for folder in folders:
        (kustomization,) = documents.read([str(folder / "kustomization.yaml")])
        files = [str(folder / name) for name in kustomization.body.get("resources", [])]
        objects += [copy(each.body) for each in documents.read(files)]  # unshares YAML's aliases
        for patch in kustomization.body.get("patches", []):
            (operations,) = documents.parse(patch["patch"].encode(), str(folder))
            target = find(objects, **patch["target"])
            if isinstance(operations, list):
                jsonpatch.apply_patch(target, operations, in_place=True)
            elif operations["$patch"] == "delete":
                objects.remove(target)
    return objects


def _mount(files: dict[str, str], deployment: Json) -> Json:
    """A ConfigMap named after its content, so that a change rolls the pods and the old ones keep theirs."""
    name = f"{NAME}-files-{hashlib.sha256(msgspec.json.encode(files, order='sorted')).hexdigest()[:10]}"
    deployment["spec"]["template"]["spec"]["volumes"] = [{"name": "files", "configMap": {"name": name}}]
    container = container_of(deployment)
    container["volumeMounts"] = [{"name": "files", "mountPath": _FILES_MOUNT, "readOnly": True}]
    container["env"] += [{"name": FILE_VARIABLES[file], "value": f"{_FILES_MOUNT}/{file}"} for file in files]
    metadata = {"name": name, "namespace": NAME, "labels": LABELS}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": files}


def _move(obj: Json, namespace: str) -> None:
    if obj["kind"] == "Namespace":
        obj["metadata"]["name"] = namespace
    entries = obj.get("webhooks", [])
    for part in (obj["metadata"], *obj.get("subjects", []), *(each["clientConfig"]["service"] for each in entries)):
        if "namespace" in part:
            part["namespace"] = namespace
    for entry in entries:
        for requirement in entry["namespaceSelector"]["matchExpressions"]:
            requirement["values"] = [namespace if value == NAME else value for value in requirement["values"]]
