"""Our two Deployments: whether they are ready, why not, and waiting for them."""

import asyncio
import time

from webhook.errors import Failure
from webhook.kube import Json
from webhook.kube.client.api import Api
from webhook.operations.cluster import objects
from webhook.operations.cluster.objects import ReportProgress
from webhook.operations.manifests import NAME, container_of

_PULL_ERRORS = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName")
_START_ERRORS = ("CreateContainerConfigError", "CreateContainerError", "RunContainerError")
_TERMINATION_SECONDS = 40  # a little more than a pod's grace period
# The kubelet tries a failing container again after ten seconds. One that fails twice seldom recovers.
_GIVE_UP_SECONDS = 15


def reference(home: str, name: str = NAME) -> Json:
    return objects.reference("apps/v1", "Deployment", name, home)


async def read(api: Api, home: str, name: str = NAME) -> Json | None:
    """Return the Deployment of that name, by default the webhook's, or None if it does not exist."""
    return await api.get(objects.path(reference(home, name)))


def available_replicas(deployment: Json | None) -> int:
    return int((deployment or {}).get("status", {}).get("availableReplicas", 0))


async def pods(api: Api, home: str, name: str = NAME) -> list[Json]:
    """Return the pods of the Deployment of that name."""
    return await objects.list_all(api, "v1", "Pod", home, {"labelSelector": f"app.kubernetes.io/name={name}"})


def why_pod_fails(pod: Json) -> str | None:
    """Return why a pod cannot run, or None if it runs, is only slow to start, or is being deleted."""
    if "deletionTimestamp" in pod["metadata"]:
        return None
    for status in pod["status"].get("containerStatuses", []):
        waiting = status["state"].get("waiting", {})
        ended = status["state"].get("terminated") or (waiting and status.get("lastState", {}).get("terminated"))
        if waiting.get("reason") in _PULL_ERRORS:
            return f"the image cannot be pulled ({waiting['reason']}: {_last_line(waiting)})"
        if waiting.get("reason") in _START_ERRORS:
            return f"the container cannot start ({_last_line(waiting)})"
        if ended:
            return f"the container exits with code {ended['exitCode']} ({_last_line(ended)})"
    return None


def why_not_ready(deployment: Json, its_pods: list[Json]) -> str:
    """Return the likeliest reason why not all of a Deployment's replicas are ready."""
    causes = [*filter(None, map(why_pod_fails, its_pods))]
    for obj in (deployment, *its_pods):
        for condition in obj["status"].get("conditions", []):
            if (condition["type"], condition["status"]) in (("ReplicaFailure", "True"), ("PodScheduled", "False")):
                causes.append(f"a pod cannot be placed ({_last_line(condition)})")
    return causes[0] if causes else "its pods have not passed /readyz"


async def wait(api: Api, home: str, name: str, seconds: float, report: ReportProgress) -> None:
    """Wait until only new replicas of a Deployment serve. Raise Failure, with the cause, if they do not in time."""
    started = last_without_failure = time.monotonic()
    reported = None
    while not _is_rolled_out(deployment := await api.request("GET", objects.path(reference(home, name)))):
        if _status_is_current(deployment) and _progress(deployment) != reported:
            reported = _progress(deployment)
            report("waiting", reported)
        image = container_of(deployment)["image"]
        new_pods = [pod for pod in await pods(api, home, name) if _runs_image(pod, image)]
        if not any(map(why_pod_fails, new_pods)):
            last_without_failure = time.monotonic()
        if time.monotonic() > min(started + seconds, last_without_failure + _GIVE_UP_SECONDS):
            raise Failure(
                f"{image} did not become ready: {why_not_ready(deployment, new_pods)}. "
                f"Check the image's name, or see `kubectl -n {home} describe pods`, and install again"
            )
        await asyncio.sleep(objects.POLL_SECONDS)
    # Otherwise an old replica of the webhook might answer the dry run that is meant to test the new ones.
    await wait_for_pods_to_end(api, home, NAME, report)


async def wait_for_pods_to_end(
    api: Api, home: str, name: str, report: ReportProgress, *, every_pod: bool = False
) -> None:
    """Wait for a Deployment's terminating pods to end, or with `every_pod` for all of its pods.

    A pod on a lost node never ends, so after a while this only warns.
    """

    async def have_ended() -> bool:
        return not any(every_pod or "deletionTimestamp" in pod["metadata"] for pod in await pods(api, home, name))

    if not await have_ended():
        report("waiting", "old replicas are draining")
        if not await objects.poll(have_ended, _TERMINATION_SECONDS):
            report("warning", f"some have not ended; see `kubectl -n {home} get pods`")


def _status_is_current(deployment: Json) -> bool:
    return bool(deployment["status"].get("observedGeneration", 0) >= deployment["metadata"]["generation"])


def _is_rolled_out(deployment: Json) -> bool:
    counts = {deployment["status"].get(key, 0) for key in ("replicas", "updatedReplicas", "availableReplicas")}
    return _status_is_current(deployment) and counts == {deployment["spec"]["replicas"]}


def _progress(deployment: Json) -> str:
    started, wanted = deployment["status"].get("updatedReplicas", 0), deployment["spec"]["replicas"]
    return f"{started} of {wanted} new replicas started, {available_replicas(deployment)} serving"


def _runs_image(pod: Json, image: str) -> bool:
    return any(container["image"] == image for container in pod["spec"]["containers"])


def _last_line(state: Json) -> str:
    """Return the end of the `message` of a container's state or of a condition."""
    return str(state.get("message", "").strip().rpartition("\n")[2][-300:] or "no message")
