"""Keeps a sweep from holding up the deletion of its namespace for ever.

Kubernetes deletes a namespace's Jobs only once its pods are gone. With backoffLimitPerIndex, which a sweep has, the Job
controller holds a failed pod until it has created the next, and in such a namespace it can create none.
"""

from collections.abc import Iterable

from webhook.kube import Json
from webhook.kube.client.api import Api
from webhook.kube.kinds import NAMESPACES
from webhook.outcomes.controller import actions
from webhook.outcomes.status import objects

_JOB_FINALIZER = "batch.kubernetes.io/job-tracking"


async def release_failed_pods(api: Api, namespace: str, pods: Iterable[Json]) -> bool:
    """If the namespace is being deleted, releases the pods that are held so. Returns whether any is still held."""
    if not (held := list(filter(_awaits_successor, pods))):
        return False
    found = await api.get(NAMESPACES.path(name=namespace))
    if not found or "deletionTimestamp" not in found["metadata"]:
        return True
    for pod in held:
        await actions.release(api, pod, _JOB_FINALIZER)
    return False


def _awaits_successor(pod: Json) -> bool:
    metadata = pod["metadata"]
    is_held = "deletionTimestamp" in metadata and _JOB_FINALIZER in metadata.get("finalizers", ())
    return is_held and pod["status"].get("phase") == "Failed" and objects.INDEX_FAILURES[0] in objects.annotations(pod)
