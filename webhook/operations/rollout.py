"""The state of our Deployments, in words, and waiting for them."""

import time

from webhook.errors import Failure
from webhook.kube import Json
from webhook.kube.client.api import Api
from webhook.operations import objects
from webhook.operations.manifests import NAME, container_of

_PULL_FAULTS = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName")
_START_FAULTS = ("CreateContainerConfigError", "CreateContainerError", "RunContainerError")
_DRAIN_SECONDS = 40  # a pod's grace period, and a little
_PATIENCE_SECONDS = 15  # the kubelet tries again after ten, and a fault that outlasts that seldom heals


def reference(namespace: str, name: str = NAME) -> Json:
    return objects.reference("apps/v1", "Deployment", name, namespace)


def available(deployment: Json | None) -> int:
    """How many replicas serve; 0 for None."""
    return int((deployment or {}).get("status", {}).get("availableReplicas", 0))


async def pods(api: Api, namespace: str, name: str = NAME) -> list[Json]:
    return await objects.listed(api, "v1", "Pod", namespace, {"labelSelector": f"app.kubernetes.io/name={name}"})


def fault(pod: Json) -> str | None:
    """Why a pod cannot run; None if it runs or is only slow."""
    for status in pod["status"].get("containerStatuses", []):
        waiting = status["state"].get("waiting", {})
        ended = status["state"].get("terminated") or (waiting and status.get("lastState", {}).get("terminated"))
        if "deletionTimestamp" in pod["metadata"]:
            break
        if waiting.get("reason") in _PULL_FAULTS:
            return f"the image cannot be pulled ({waiting['reason']}: {_last_line(waiting)})"
        if waiting.get("reason") in _START_FAULTS:
            return f"the container cannot start ({_last_line(waiting)})"
        if ended:
            return f"the container exits with code {ended['exitCode']} ({_last_line(ended)})"
    return None


def obstacle(deployment: Json, its_pods: list[Json]) -> str:
    """The likeliest reason why not all replicas are ready."""
    causes = [*filter(None, map(fault, its_pods))]
    for obj in (deployment, *its_pods):
        for condition in obj["status"].get("conditions", []):
            if (condition["type"], condition["status"]) in (("ReplicaFailure", "True"), ("PodScheduled", "False")):
                causes.append(f"a pod cannot be placed ({_last_line(condition)})")
    return causes[0] if causes else "its pods have not passed /readyz"


async def wait(api: Api, wanted: Json, seconds: float, report: objects.Report) -> None:
    """Wait until only new replicas of the Deployment `wanted` serve. Raises Failure, with the cause, if they do not."""
    namespace, image = wanted["metadata"]["namespace"], container_of(wanted)["image"]
    deadline, last_sound, shown = time.monotonic() + seconds, time.monotonic(), None

    async def is_complete() -> bool:
        nonlocal last_sound, shown
        deployment = await api.request("GET", objects.path(wanted))
        status, replicas = deployment["status"], deployment["spec"]["replicas"]
        counts = {status.get(key, 0) for key in ("replicas", "updatedReplicas", "availableReplicas")}
        is_current = status.get("observedGeneration", 0) >= deployment["metadata"]["generation"]
        if is_current and counts == {replicas}:
            return True
        progress = (
            f"{status.get('updatedReplicas', 0)} of {replicas} new replicas started, {available(deployment)} serving"
        )
        if is_current and progress != shown:
            report("waiting", shown := progress)
        its_pods = await pods(api, namespace, wanted["metadata"]["name"])
        ours = [pod for pod in its_pods if image in (c["image"] for c in pod["spec"]["containers"])]
        if not any(map(fault, ours)):
            last_sound = time.monotonic()
        if time.monotonic() > min(deadline, last_sound + _PATIENCE_SECONDS):
            raise Failure(
                f"{image} did not become ready: {obstacle(deployment, ours)}. "
                f"Check --image, or see `kubectl -n {namespace} describe pods`, and install again"
            )
        return False

    await objects.until(is_complete, float("inf"))
    await drained(api, namespace, report)  # or an old replica might answer in place of a new one that cannot


async def drained(api: Api, namespace: str, report: objects.Report, *, all_of_them: bool = False) -> None:
    """Wait for the pods that are being deleted to end. One on a lost node never does, so not for long."""

    async def have_ended() -> bool:
        return not any(all_of_them or "deletionTimestamp" in pod["metadata"] for pod in await pods(api, namespace))

    if not await have_ended():
        report("waiting", "old replicas are draining")
        if not await objects.until(have_ended, _DRAIN_SECONDS):
            report("warning", f"some have not ended; see `kubectl -n {namespace} get pods`")


def _last_line(state: Json) -> str:
    return str(state.get("message", "").strip().rpartition("\n")[2][-300:] or "no message")
