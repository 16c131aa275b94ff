"""What the controller does to Pods and Jobs, and the Events that say so. Each action is safe to repeat."""

import contextlib
import hashlib
from datetime import UTC, datetime

import msgspec

from webhook.contract import keys
from webhook.contract.result import Breach, encode_breach
from webhook.errors import printable
from webhook.kube import Json
from webhook.kube.client import finalizers
from webhook.kube.client.api import MERGE_PATCH, STRATEGIC_PATCH, Api, ApiError
from webhook.kube.kinds import EVENTS, JOBS, PODS, Kind
from webhook.outcomes.status import objects
from webhook.outcomes.status.model import Reason

_LONGEST_EVENT = 1000
_EXPIRED_DEADLINE = {"activeDeadlineSeconds": 1}


async def stop_pod(api: Api, pod: Json, breach: Breach, time: str) -> None:
    """Asks a pod to stop, by an annotation that its wrapper reads through a downward API volume."""
    await _patch(api, pod, {"metadata": {"annotations": {keys.STOP: encode_breach(breach, time)}}})


async def mark_stuck(api: Api, pod: Json, reason: Reason, time: str) -> None:
    """Gives a pod a condition that says why it will be ended. Raises ApiError if the pod has changed meanwhile.

    A pending pod is also set to Failed, as Kubernetes' pod garbage collector does. A deadline would not end it: it may
    have no kubelet, or one that is waiting for a volume.
    """
    mark = {"type": keys.STUCK_CONDITION, "status": "True", "reason": reason.code, "message": reason.message}
    status: Json = {"conditions": [mark | {"lastTransitionTime": time}]}
    if pod["status"].get("phase") == "Pending":
        status["phase"] = "Failed"
    await _patch(api, pod, {"metadata": _unchanged(pod), "status": status}, "/status", STRATEGIC_PATCH)


async def end_pod(api: Api, pod: Json) -> None:
    """Ends a pod by giving it an expired deadline. Unlike a deletion, that keeps the pod and its logs."""
    await _patch(api, pod, {"spec": _EXPIRED_DEADLINE})


async def end_job(api: Api, job: Json, reason: Reason) -> None:
    """Ends a Job by giving it an expired deadline, which fails it even if it has retries left."""
    annotations = {keys.ENDED: msgspec.json.encode([reason.code, reason.message]).decode()}
    await _patch(api, job, {"metadata": _unchanged(job) | {"annotations": annotations}, "spec": _EXPIRED_DEADLINE})


def has_expired_deadline(obj: Json) -> bool:
    """Whether a Pod or a Job has the deadline that `end_pod` and `end_job` set."""
    return bool(obj["spec"].items() >= _EXPIRED_DEADLINE.items())


async def release(api: Api, pod: Json, finalizer: str = keys.RESULT_FINALIZER) -> None:
    """Takes a finalizer off a pod, so that it can be deleted."""
    await _patch(api, pod, finalizers.removal_of(finalizer), content_type=STRATEGIC_PATCH)


def kind_of(obj: Json) -> Kind:
    return JOBS if objects.is_job(obj) else PODS


async def record_event(api: Api, target: Kind, about: Json, kind: str, code: str, message: str, identity: str) -> None:
    """Creates a Normal or Warning Event. Its name comes from `identity`, so a restart cannot create it twice."""
    metadata = about["metadata"]
    digest = hashlib.sha256(f"{metadata['uid']}/{identity}".encode()).hexdigest()[:16]
    involved = {field: metadata[field] for field in ("namespace", "name", "uid")}
    event = {
        "metadata": {"name": f"{keys.CONTROLLER}.{digest}"},
        "involvedObject": {"apiVersion": target.api_version, "kind": target.kind, **involved},
        "type": kind,
        "reason": printable(code)[:128],
        "message": printable(message)[:_LONGEST_EVENT],
        "source": {"component": keys.CONTROLLER},
        "firstTimestamp": now(),
        "lastTimestamp": now(),
        "count": 1,
    }
    with contextlib.suppress(ApiError):  # either it exists already, or it is not worth a retry
        await api.request("POST", EVENTS.path(metadata["namespace"]), event)


async def _patch(api: Api, obj: Json, changes: Json, subresource: str = "", content_type: str = MERGE_PATCH) -> None:
    """Patches a Pod or a Job, unless it is gone. The uid in the patch protects a newer object of the same name."""
    metadata = obj["metadata"]
    path = kind_of(obj).path(metadata["namespace"], metadata["name"]) + subresource
    changes = changes | {"metadata": changes.get("metadata", {}) | {"uid": metadata["uid"]}}
    try:
        await api.request("PATCH", path, changes, content_type=content_type)
    except ApiError as error:
        if error.status != 404:
            raise


def _unchanged(obj: Json) -> Json:
    """Metadata that makes a patch fail if the object has changed, since it may have started or been suspended."""
    return {field: obj["metadata"][field] for field in ("resourceVersion",) if field in obj["metadata"]}


def now() -> str:
    return objects.timestamp(datetime.now(UTC))
