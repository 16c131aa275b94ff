"""Any workload, seen as a pod or pod template with something around it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

import msgspec

from webhook.kube import Json, shape
from webhook.kube.shape import QUANTITIES, REQUIRED, STRING_MAP, STRINGS

T = TypeVar("T")

# A Job's pods get these after the Job's own admission.
JOB_CONTROLLERS_LABELS = frozenset(
    prefix + name
    for prefix in ("", "batch.kubernetes.io/")
    for name in ("job-name", "controller-uid", "job-completion-index")
)

_MAX_ANNOTATION_BYTES = 256 * 1024  # the API server's limit for all of an object's annotations
MAX_FAILURE_RULES = 20  # in a Job's podFailurePolicy

# The shapes of the fields that we read. shape.py explains the notation.
METADATA: shape.Fields = {
    **dict.fromkeys(("name", "generateName", "namespace", "uid"), str),
    "labels": STRING_MAP,
    "annotations": STRING_MAP,
    "ownerReferences": [
        {REQUIRED: ("apiVersion", "kind", "name")} | dict.fromkeys(("apiVersion", "kind", "name", "uid"), str)
    ],
}
RESOURCES: shape.Fields = {"requests": QUANTITIES, "limits": QUANTITIES}
_NAMED = {REQUIRED: ("name",), "name": str}
_SECURITY = {
    **dict.fromkeys(("privileged", "allowPrivilegeEscalation", "runAsNonRoot", "readOnlyRootFilesystem"), bool),
    **dict.fromkeys(("runAsUser", "runAsGroup", "fsGroup"), int),
    "capabilities": {"add": STRINGS, "drop": STRINGS},
    "seccompProfile": {"type": str},
}
CONTAINER: shape.Fields = {
    **_NAMED,
    **dict.fromkeys(("image", "imagePullPolicy", "workingDir", "restartPolicy"), str),
    "command": STRINGS,
    "args": STRINGS,
    "env": [{**_NAMED, "value": str, "valueFrom": {"fieldRef": {"fieldPath": str}}}],
    "envFrom": [{"prefix": str, "secretRef": {"name": str}, "configMapRef": {"name": str}}],
    "ports": [dict],
    "resources": RESOURCES,
    "volumeMounts": [
        {REQUIRED: ("name", "mountPath"), "name": str, "mountPath": str, "subPath": str, "subPathExpr": str}
    ],
    "volumeDevices": [{REQUIRED: ("name", "devicePath"), "name": str, "devicePath": str}],
    "securityContext": _SECURITY,
}
_REQUIREMENTS = [{REQUIRED: ("key", "operator"), "key": str, "operator": str, "values": STRINGS}]
_TERMS = {"nodeSelectorTerms": [{"matchExpressions": _REQUIREMENTS, "matchFields": _REQUIREMENTS}]}
_POD: shape.Fields = {
    REQUIRED: ("spec",),
    "metadata": METADATA,
    "spec": {
        REQUIRED: ("containers",),
        **dict.fromkeys(("serviceAccountName", "serviceAccount", "priorityClassName", "restartPolicy"), str),
        **dict.fromkeys(("terminationGracePeriodSeconds", "activeDeadlineSeconds"), int),
        "hostIPC": bool,
        "containers": [CONTAINER],
        "initContainers": [CONTAINER],
        "volumes": [{**_NAMED, "persistentVolumeClaim": {"claimName": str}}],
        "imagePullSecrets": [{"name": str}],
        "nodeSelector": STRING_MAP,
        "tolerations": [dict.fromkeys(("key", "operator", "value", "effect"), str)],
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": _TERMS}},
        "securityContext": _SECURITY,
        "resources": RESOURCES,
        "os": {"name": str},
    },
}
JOB_SIZE = dict.fromkeys(
    ("parallelism", "completions", "backoffLimit", "backoffLimitPerIndex", "ttlSecondsAfterFinished"), int
)
_FAILURE_RULES = {"rules": [{"onExitCodes": {"operator": str, "values": [int]}, "onPodConditions": [dict]}]}
_JOB: shape.Fields = {
    REQUIRED: ("spec",),
    "metadata": METADATA,
    "spec": {REQUIRED: ("template",), "template": _POD, "podFailurePolicy": _FAILURE_RULES, **JOB_SIZE},
}
_POD_SHAPE, _JOB_SHAPE = shape.Shape(_POD), shape.Shape(_JOB)
ANY_OBJECT = shape.Shape({"metadata": METADATA})


@dataclass(slots=True)
class Workload:
    """Views into one object: a change to `pod` or `job` is a change to `root`."""

    root: Json
    pod: Json  # `metadata` and `spec`
    job: Json | None  # the Job, or Job template, that holds `pod`
    path: str  # from `root` to `pod`, such as "spec.template."
    steps: tuple[str | int, ...] = ()  # from `root` to `outermost`
    spec: Json = field(init=False)
    is_pod: bool = field(init=False)
    outermost: Json = field(init=False)  # the Job if there is one, else the pod; mutations change nothing outside it
    is_nested: bool = field(init=False)  # a template inside another kind, such as a CronJob or a JobSet
    controller_kinds: set[object] = field(init=False)  # of a Pod's owners, or of the object that holds a template
    owning_job: Json | None = field(init=False)  # a Pod's reference to the Job that made it

    def __post_init__(self) -> None:
        self.spec, self.is_pod = self.pod["spec"], self.pod is self.root
        self.outermost = self.pod if self.job is None else self.job
        self.is_nested = self.root is not self.outermost
        self.controller_kinds, self.owning_job = set(), None
        if not self.is_pod:
            self.controller_kinds.add(str(self.root.get("kind")))
            return
        for owner in metadata(self.root).get("ownerReferences", ()):
            self.controller_kinds.add(owner["kind"])
            if not self.owning_job and owner["kind"] == "Job" and owner["apiVersion"] == "batch/v1":
                self.owning_job = owner

    @property
    def is_windows(self) -> bool:
        spec = self.spec
        return "windows" in (spec.get("os", {}).get("name"), spec.get("nodeSelector", {}).get("kubernetes.io/os"))

    @property
    def outermost_path(self) -> str:
        return self.path if self.job is None else self.path.removesuffix("spec.template.")

    def replace_with(self, other: "Workload") -> None:
        """Makes this object hold what `other`, an edited copy of it, holds."""
        self.root.clear()
        self.root.update(other.root)
        moved = self.within(self.root)
        self.pod, self.job, self.spec = moved.pod, moved.job, moved.spec
        self.outermost = self.pod if self.job is None else self.job

    def within(self, root: Json) -> "Workload":
        """The same place in a copy of `root`."""
        found: Any = root
        for step in self.steps:
            found = found[step]
        if self.job is None:
            return Workload(root, found, None, self.path, self.steps)
        return Workload(root, found["spec"]["template"], found, self.path, self.steps)

    def copy(self) -> "Workload":
        return self.within(copy(self.root))

    def container(self, index: int) -> tuple[str, Json]:
        return f"{self.path}spec.containers[{index}]", self.spec["containers"][index]

    def containers(self) -> Iterator[tuple[str, Json]]:
        """Every container, init containers first, each with its field path."""
        for group in ("initContainers", "containers"):
            for index, container in enumerate(self.spec.get(group, ())):
                yield f"{self.path}spec.{group}[{index}]", container


def find(obj: Json, kind: str) -> list[Workload]:
    """The workloads in an object, checked for shape. `kind` is "Pod" or "Job" only for the built-in ones."""
    if kind == "Pod":
        _POD_SHAPE.check(obj)
        return [Workload(obj, obj, None, "")]
    if kind == "Job":
        _JOB_SHAPE.check(obj)
        return [Workload(obj, obj["spec"]["template"], obj, "spec.template.")]
    found = list(_templates(obj, obj.get("spec"), "spec.", ("spec",)))
    if found:
        ANY_OBJECT.check(obj)
    return found


def _templates(root: Json, node: Any, path: str, steps: tuple[str | int, ...]) -> Iterator[Workload]:
    if isinstance(node, list):
        for index, item in enumerate(node):
            yield from _templates(root, item, f"{path[:-1]}[{index}].", (*steps, index))
    elif _is_template(node):
        _POD_SHAPE.check(node, path)
        yield Workload(root, node, None, path, steps)
    elif _is_job_template(node, path):
        _JOB_SHAPE.check(node, path)
        yield Workload(root, node["spec"]["template"], node, f"{path}spec.template.", steps)
    elif isinstance(node, dict):
        for key, child in node.items():
            yield from _templates(root, child, f"{path}{key}.", (*steps, key))


def _is_template(node: Any) -> bool:
    """Whether the node is a pod template. One with only unnamed containers is left to its controller."""
    containers = isinstance(node, dict) and isinstance(node.get("spec"), dict) and node["spec"].get("containers")
    return isinstance(containers, list) and any(isinstance(each, dict) and "name" in each for each in containers)


def _is_job_template(node: Any, path: str) -> bool:
    if not isinstance(node, dict) or not isinstance(node.get("spec"), dict):
        return False
    says_so = node.get("kind") == "Job" or path.endswith("jobTemplate.") or ".replicatedJobs[" in path
    return says_so and _is_template(node["spec"].get("template"))


def kind_of(obj: Json) -> str:
    """ "Pod" or "Job" for the built-in kinds; anything else with its API version, as other groups reuse those names."""
    built_in = (obj["apiVersion"], obj["kind"]) in (("v1", "Pod"), ("batch/v1", "Job"))
    return str(obj["kind"]) if built_in else f"{obj['apiVersion']}/{obj['kind']}"


def metadata(obj: Json) -> Json:
    """Returns the object's metadata. Do not edit it: if there is none, the empty map is not part of the object."""
    return obj.get("metadata") or {}


def annotate_if_room(obj: Json, key: str, value: str) -> bool:
    """Sets an annotation, unless the API server would then refuse the object. Returns whether it did."""
    annotations = metadata(obj).get("annotations", {}) | {key: value}
    if len("".join([*annotations, *annotations.values()]).encode()) > _MAX_ANNOTATION_BYTES:
        return False
    obj.setdefault("metadata", {})["annotations"] = annotations
    return True


def copy(value: T) -> T:
    """A deep copy of JSON, twenty times as fast as the standard library's."""
    copied: T = msgspec.to_builtins(value)
    return copied


def command_line(container: Json) -> list[str]:
    """The container's `command`, and then its `args`."""
    return [*container.get("command", ()), *container.get("args", ())]


def named(items: list[Json] | None, name: str) -> Json | None:
    for item in items or ():
        if item["name"] == name:
            return item
    return None
