"""What the controller does to Pods and Jobs, and the Events that say so. Each may be done twice."""

import contextlib
import hashlib
from datetime import UTC, datetime

import msgspec

from webhook.contract import keys
from webhook.contract.result import Breach, encode_breach
from webhook.errors import printable
from webhook.kube import Json
from webhook.kube.client.api import MERGE_PATCH, Api, ApiError
from webhook.kube.kinds import EVENTS, JOBS, PODS
from webhook.outcomes.status import objects
from webhook.outcomes.status.model import Reason

_STRATEGIC_PATCH = "application/strategic-merge-patch+json"
_LONGEST_EVENT = 1000
_AT_ONCE = {"activeDeadlineSeconds": 1}


async def stop_pod(api: Api, pod: Json, breach: Breach) -> None:
    """The pod's wrapper sees the annotation through a downward API volume."""
    await _patch(api, pod, {"metadata": {"annotations": {keys.STOP: encode_breach(breach)}}})


async def mark_stuck(api: Api, pod: Json, reason: Reason, time: str) -> None:
    """Leave the reason on a pod that is to be ended, unless it has changed since it was judged.

    A pending one is failed here, as Kubernetes' own collector of pods does: it may have no kubelet, or one that is
    waiting for a volume and looks at no deadline.
    """
    mark = {"type": keys.STUCK_CONDITION, "status": "True", "reason": reason.code, "message": reason.message}
    status: Json = {"conditions": [mark | {"lastTransitionTime": time}]}
    if pod["status"].get("phase") == "Pending":
        status["phase"] = "Failed"
    await _patch(api, pod, {"metadata": _unchanged(pod), "status": status}, "/status", _STRATEGIC_PATCH)


async def end_pod(api: Api, pod: Json) -> None:
    """By a deadline that has passed, so that the pod stays, with its logs and the reason."""
    await _patch(api, pod, {"spec": _AT_ONCE})


async def end_job(api: Api, job: Json, reason: Reason) -> None:
    """By a deadline that has passed, which fails a Job whatever retries it has left."""
    annotations = {keys.ENDED: msgspec.json.encode([reason.code, reason.message]).decode()}
    await _patch(api, job, {"metadata": _unchanged(job) | {"annotations": annotations}, "spec": _AT_ONCE})


def is_ended(obj: Json) -> bool:
    """Whether a Pod or a Job has been given that deadline."""
    return bool(obj["spec"].items() >= _AT_ONCE.items())


async def record_event(api: Api, about: Json, kind: str, code: str, message: str, identity: str) -> None:
    """An Event of the `kind` Normal or Warning. It is named after `identity`, so a restart does not repeat it."""
    metadata, target = about["metadata"], JOBS if objects.is_job(about) else PODS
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
    with contextlib.suppress(ApiError):  # it is there already, or it is not worth holding anything up for
        await api.request("POST", EVENTS.path(metadata["namespace"]), event)


async def _patch(api: Api, obj: Json, changes: Json, subresource: str = "", content_type: str = MERGE_PATCH) -> None:
    """The uid makes sure that it is not a namesake. An object that is gone needs no change."""
    metadata = obj["metadata"]
    path = (JOBS if objects.is_job(obj) else PODS).path(metadata["namespace"], metadata["name"]) + subresource
    changes = changes | {"metadata": changes.get("metadata", {}) | {"uid": metadata["uid"]}}
    try:
        await api.request("PATCH", path, changes, content_type=content_type)
    except ApiError as error:
        if error.status != 404:
            raise


def _unchanged(obj: Json) -> Json:
    """Metadata with which a patch is refused if the object has changed: it may have started, or been suspended."""
    return {field: obj["metadata"][field] for field in ("resourceVersion",) if field in obj["metadata"]}


def now() -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
