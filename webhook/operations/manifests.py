"""The objects to install: manifests/, with the options of `trialhook install` applied.

This understands only the part of kustomize that manifests/ uses, so that installing needs no other program.
"""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import jsonpatch
import msgspec

from webhook.kube import Json, documents
from webhook.kube.workloads import copy, named

NAME = "trialhook"  # the name of most of our objects, and of the default namespace
LABELS = {"app.kubernetes.io/name": NAME}
SELECTOR = {"labelSelector": f"app.kubernetes.io/name={NAME}"}

# The kustomize components that `install` has a flag for, in the order in which their patches apply.
SWITCHES = ("cluster-pull-secrets", "no-jobs", "no-opt-out", "no-katib", "no-controller")

# The files that the server can be given, each with the environment variable that holds its path.
FILE_VARIABLES = {
    "registries.yaml": "TRIALHOOK_REGISTRIES",
    "registry-ca.crt": "SSL_CERT_FILE",
    "client-ca.crt": "TRIALHOOK_CLIENT_CA",
}
FILES_CONFIG_MAP_PREFIX = f"{NAME}-files-"
_FILES_MOUNT = "/etc/trialhook/files"

PROFILES_CRD = "trialprofiles.trialhook.dev"
RESULTS_CRD = "trialresults.trialhook.dev"
RESULTS_ROLES = (f"{NAME}-results-view", f"{NAME}-results-edit")
KEEP = "trialhook.dev/keep"  # the annotation and the finalizer that keep an object through `kubectl delete -k`
CRD_KIND = "CustomResourceDefinition"
REGISTRATION_KIND = "MutatingWebhookConfiguration"
_APPLY_ORDER = {"Namespace": -1, "Deployment": 1, REGISTRATION_KIND: 2}  # every other kind is 0

# A wheel holds manifests/ inside the package, and a checkout holds it beside the package.
_PACKAGE = Path(__file__).parents[1]
FOLDER = _PACKAGE / "manifests" if (_PACKAGE / "manifests").is_dir() else _PACKAGE.parent / "manifests"


@dataclass(frozen=True)
class InstallOptions:
    """What an operator chose, with the flags of `trialhook install` or with the chart's values."""

    image: str | None = None
    namespace: str = NAME
    switches: frozenset[str] = frozenset()  # names from SWITCHES
    files: dict[str, str] = field(default_factory=dict)  # each file's text, by its name in FILE_VARIABLES
    katib_namespace: str | None = None
    collector_image: str | None = None
    controller_flags: tuple[str, ...] = ()
    replace_katib: bool = False
    timeout: int = 180  # seconds to wait for a Deployment


class KustomizePatch(NamedTuple):
    """One of a kustomization's `patches`."""

    target: dict[str, str]  # regular expressions for any of `name`, `kind` and `group`
    body: list[Json] | Json  # a JSON patch, or a strategic merge patch

    @property
    def deletes(self) -> bool:
        return isinstance(self.body, dict) and self.body.get("$patch") == "delete"

    def applies_to(self, obj: Json) -> bool:
        actual = {"group": obj["apiVersion"].rpartition("/")[0], "kind": obj["kind"], "name": obj["metadata"]["name"]}
        return all(re.fullmatch(pattern, actual[key]) for key, pattern in self.target.items())


class Kustomization(NamedTuple):
    resources: dict[Path, list[Json]]  # the objects in each file
    patches: list[KustomizePatch]


def render(options: InstallOptions) -> list[Json]:
    """Return every object to install with these options, in the order in which to apply them."""
    objects = _build([FOLDER, *(FOLDER / "components" / name for name in SWITCHES if name in options.switches)])
    webhook = find(objects, "Deployment")
    for deployment in deployments(objects):
        container = container_of(deployment)
        container["image"] = options.image or container["image"]
        if deployment is not webhook:
            container["args"] += options.controller_flags
    if options.collector_image:
        container_of(webhook)["args"].append(f"--collector-image={options.collector_image}")
    if options.katib_namespace:
        container_of(webhook)["env"].append({"name": "KATIB_CORE_NAMESPACE", "value": options.katib_namespace})
    if options.files:
        objects.append(_mount_files(options.files, webhook))
    for obj in objects:
        move_to_namespace(obj, options.namespace)
    return sorted(objects, key=lambda obj: _APPLY_ORDER.get(obj["kind"], 0))


def render_all(namespace: str) -> list[Json]:
    """Return every object that `install` may have made, whichever switches it was given."""
    return render(InstallOptions(namespace=namespace, switches=frozenset({"cluster-pull-secrets"})))


def outlives_uninstall(obj: Json) -> bool:
    """Whether an uninstall keeps `obj` by default, because users need it to read what they stored."""
    return obj["kind"] == CRD_KIND or obj["metadata"]["name"] in RESULTS_ROLES


def find(objects: Iterable[Json], kind: str, name: str = NAME) -> Json:
    """Return the object of this kind and name, which must be there."""
    return next(obj for obj in objects if (obj["kind"], obj["metadata"]["name"]) == (kind, name))


def deployments(objects: Iterable[Json]) -> list[Json]:
    return [obj for obj in objects if obj["kind"] == "Deployment"]


def container_of(deployment: Json) -> Json:
    """Return the Deployment's container named trialhook, or its first container if an overlay renamed that one."""
    containers: list[Json] = deployment["spec"]["template"]["spec"]["containers"]
    return named(containers, NAME) or containers[0]


def flag_value(deployment: Json | None, flag: str) -> str | None:
    """Return the value that the Deployment gives a flag, as an argument or as an environment variable."""
    container = container_of(deployment) if deployment else {}
    words = [part for word in container.get("command", []) + container.get("args", []) for part in word.split("=", 1)]
    if flag in words[:-1]:
        return str(words[words.index(flag) + 1])
    variable = "TRIALHOOK_" + flag.lstrip("-").replace("-", "_").upper()
    return next((each.get("value") for each in container.get("env", []) if each["name"] == variable), None)


def read_kustomization(folder: Path) -> Kustomization:
    """Read the objects and the patches that a folder's kustomization.yaml lists. The patches are not applied."""
    (document,) = documents.read([str(folder / "kustomization.yaml")])
    resources: dict[Path, list[Json]] = {}
    for name in document.body.get("resources", []):
        path = (folder / name).resolve()
        if path.is_dir():
            resources |= read_kustomization(path).resources
        else:  # the copy keeps a patch of one YAML alias from changing the others
            resources[path] = [copy(each.body) for each in documents.read([str(path)])]
    patches = []
    for patch in document.body.get("patches", []):
        (body,) = documents.parse(patch["patch"].encode(), str(folder))
        target = patch.get("target") or {"kind": body["kind"], "name": body["metadata"]["name"]}
        patches.append(KustomizePatch(target, body))
    return Kustomization(resources, patches)


def move_to_namespace(obj: Json, namespace: str) -> None:
    """Replace the default namespace with `namespace` wherever `obj` refers to it."""
    if obj["kind"] == "Namespace":
        obj["metadata"]["name"] = namespace
    entries = obj.get("webhooks", [])
    for part in (obj["metadata"], *obj.get("subjects", []), *(each["clientConfig"]["service"] for each in entries)):
        if "namespace" in part:
            part["namespace"] = namespace
    for entry in entries:
        for requirement in entry["namespaceSelector"]["matchExpressions"]:
            requirement["values"] = [namespace if value == NAME else value for value in requirement["values"]]


def _build(folders: list[Path]) -> list[Json]:
    """Return the objects of these kustomizations, with each one's patches applied in turn."""
    objects: list[Json] = []
    for kustomization in map(read_kustomization, folders):
        objects += [obj for in_file in kustomization.resources.values() for obj in in_file]
        for patch in kustomization.patches:
            for obj in list(filter(patch.applies_to, objects)):
                if isinstance(patch.body, list):
                    jsonpatch.apply_patch(obj, patch.body, in_place=True)
                elif patch.deletes:
                    objects.remove(obj)
                else:
                    raise ValueError(f"the patch of {patch.target} is a strategic merge; write it as a JSON patch")
    return objects


def _mount_files(files: dict[str, str], deployment: Json) -> Json:
    """Give the files to the Deployment's container, and return the ConfigMap that holds them."""
    # The name depends on the content, so that a change replaces the pods, and the old pods keep their files.
    name = FILES_CONFIG_MAP_PREFIX + hashlib.sha256(msgspec.json.encode(files, order="sorted")).hexdigest()[:10]
    deployment["spec"]["template"]["spec"]["volumes"] = [{"name": "files", "configMap": {"name": name}}]
    container = container_of(deployment)
    container["volumeMounts"] = [{"name": "files", "mountPath": _FILES_MOUNT, "readOnly": True}]
    container["env"] += [{"name": FILE_VARIABLES[file], "value": f"{_FILES_MOUNT}/{file}"} for file in files]
    metadata = {"name": name, "namespace": NAME, "labels": LABELS}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": files}
