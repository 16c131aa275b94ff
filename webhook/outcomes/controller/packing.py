"""Shrinks objects for the controller's caches, which may hold tens of thousands: trims fields, and compresses."""

import zlib

import msgspec

from webhook.contract import keys, neighbours, tekton
from webhook.contract.wrapper import wrapper_length
from webhook.kube import Json
from webhook.outcomes.status import objects

_METADATA = ("name", "namespace", "uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp")
_ANNOTATIONS = (*keys.WRITTEN_BY_US, keys.SWEEP, keys.SWEEP_OPTIONS, neighbours.ARGO_STEP, *objects.INDEX_FAILURES)
_JOB_SPEC = ("suspend", "parallelism", "completions", "completionMode", "activeDeadlineSeconds", "successPolicy")
_JOB_STATUS = ("conditions", "active", "completedIndexes", "failedIndexes")
_POD_SPEC = ("schedulingGates", "securityContext", "activeDeadlineSeconds")
_POD_STATUS = ("phase", "reason", "message", "startTime", "conditions")
_CONTAINER = ("name", "image", "restartPolicy", "securityContext", "resources")
_CONTAINER_STATUS = ("name", "state", "lastState", "restartCount")


def pack(obj: object) -> bytes:
    return zlib.compress(msgspec.json.encode(obj), 1)


def unpack(packed: bytes) -> Json:
    obj: Json = msgspec.json.decode(zlib.decompress(packed))
    return obj


def trimmed(obj: Json) -> Json:
    """The parts of a Pod or a Job that webhook.outcomes.status reads."""
    if objects.is_job(obj):
        spec = _only(obj["spec"], _JOB_SPEC) | {"template": _template(obj["spec"]["template"])}
        return {"metadata": _metadata(obj), "spec": spec, "status": _only(obj["status"], _JOB_STATUS)}
    status = _only(obj["status"], _POD_STATUS)
    for part in ("initContainerStatuses", "containerStatuses"):
        status[part] = [_only(each, _CONTAINER_STATUS) for each in obj["status"].get(part, ())]
    return _template(obj) | {"status": status}


def _metadata(obj: Json) -> Json:
    kept = _only(
        obj.get("metadata", {}), (*_METADATA, "deletionGracePeriodSeconds", "finalizers", "labels", "ownerReferences")
    )
    return kept | {"annotations": _only(objects.annotations(obj), _ANNOTATIONS)}


def _template(pod: Json) -> Json:
    spec, trainer = _only(pod["spec"], _POD_SPEC), objects.trainer(pod)
    for part in ("initContainers", "containers"):
        spec[part] = [
            _container(tekton.as_written(pod["spec"], each), is_trainer=each is trainer)
            for each in pod["spec"].get(part, ())
        ]
    if volumes := objects.secret_volumes(pod):
        spec["volumes"] = volumes
    return {"metadata": _metadata(pod), "spec": spec}


def _container(container: Json, is_trainer: bool) -> Json:
    kept = _only(container, _CONTAINER)
    if is_trainer or container["name"] == keys.COLLECTOR_CONTAINER:
        for part in ("command", "args"):
            words = container.get(part, [])
            kept[part] = words[wrapper_length(words) :]
    return kept | _only(container, ("env", "envFrom")) if is_trainer else kept


def _only(fields: Json, names: tuple[str, ...]) -> Json:
    return {name: fields[name] for name in names if name in fields}
