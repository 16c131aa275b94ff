"""Reading, applying and deleting objects in a way that is safe to repeat, and to run twice at once."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Literal, TypeAlias, TypeVar

from webhook.kube import Json
from webhook.kube.client.api import APPLY, MERGE_PATCH, Api, ApiError, Query
from webhook.kube.kinds import Kind
from webhook.operations.manifests import KEEP, NAME

# The first word of a line of progress.
Action: TypeAlias = Literal[
    "created", "changed", "unchanged", "deleted", "kept", "waiting", "checked", "warning", "mode"
]
ReportProgress: TypeAlias = Callable[[Action, str], None]
T = TypeVar("T")

FIELD_MANAGER = {"fieldManager": NAME}
POLL_SECONDS = 0.5
RBAC = "rbac.authorization.k8s.io/v1"


def reference(api_version: str, kind: str, name: str = "", namespace: str = "") -> Json:
    """Return just enough of an object to compute its path. With no name, it stands for the collection."""
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": namespace}}


def plural(obj: Json) -> str:
    """Return the name of the object's resource in API paths and RBAC rules, such as networkpolicies."""
    kind: str = obj["kind"].lower()
    if kind.endswith("y"):
        return f"{kind[:-1]}ies"
    return f"{kind}es" if kind.endswith("s") else f"{kind}s"


def path(obj: Json, *, collection: bool = False) -> str:
    """Return the API path of `obj`, or of the collection that holds it."""
    namespace, name = (obj["metadata"].get(key, "") for key in ("namespace", "name"))
    return Kind(obj["apiVersion"], obj["kind"], plural(obj)).path(namespace, "" if collection else name)


def title(obj: Json) -> str:
    """Return `Kind namespace/name`, for messages."""
    metadata = obj["metadata"]
    return f"{obj['kind']} {'/'.join(filter(None, (metadata.get('namespace'), metadata['name'])))}"


def labels(obj: Json) -> dict[str, str]:
    return obj.get("metadata", {}).get("labels") or {}


async def list_all(
    api: Api, api_version: str, kind: str, namespace: str = "", query: Query | None = None
) -> list[Json]:
    """Return every object of a kind, in one namespace or in all. A kind that the cluster lacks has none."""
    try:
        pages = [page async for page in api.pages(path(reference(api_version, kind, "", namespace)), query)]
    except ApiError as error:
        if error.status != 404:
            raise
        return []
    return [{"apiVersion": api_version, "kind": kind, **item} for page in pages for item in page["items"]]


async def apply(api: Api, obj: Json) -> Action:
    """Apply `obj` server-side, which leaves alone the fields that others added, and return what that did."""
    before = await api.get(path(obj))
    query = FIELD_MANAGER | {"force": "true"}
    after = await retry_on_conflict(lambda: api.request("PATCH", path(obj), obj, query=query, content_type=APPLY))
    return action_between(before, after)


def action_between(before: Json | None, after: Json) -> Action:
    """Return what a write did, given the object before it (None if absent) and after it."""
    if before is None:
        return "created"
    return "unchanged" if _comparable(before) == _comparable(after) else "changed"


def _comparable(obj: Json) -> Json:
    """Return `obj` without the fields that Kubernetes may change at any moment."""
    volatile = {"status", "rules"} if "aggregationRule" in obj else {"status"}
    return {key: value for key, value in obj.items() if key not in volatile} | {"metadata": labels(obj)}


async def delete(api: Api, obj: Json, report: ReportProgress) -> None:
    """Delete `obj` and report it. One that is absent is no error, and is not reported."""
    try:
        if KEEP in obj["metadata"].get("annotations", {}):
            await stop_keeping(api, obj)
        await api.request("DELETE", path(obj))
    except ApiError as error:
        if error.status != 404:
            raise
    else:
        report("deleted", title(obj))


async def stop_keeping(api: Api, obj: Json) -> None:
    """Remove the annotation and the finalizer that keep one of our objects from being deleted."""
    change: Json = {"annotations": {KEEP: None}}
    if KEEP in obj["metadata"].get("finalizers", ()):
        change["finalizers"] = None
    await api.request("PATCH", path(obj), {"metadata": change}, content_type=MERGE_PATCH)


async def retry_on_conflict(attempt: Callable[[], Awaitable[T]]) -> T:
    """Run `attempt`, which reads and then writes, and repeat it if somebody else wrote in between."""
    for _ in range(10):
        try:
            return await attempt()
        except ApiError as error:
            if error.status != 409:
                raise
    return await attempt()


async def poll(check: Callable[[], Awaitable[bool]], seconds: float) -> bool:
    """Repeat `check` until it returns True. Return False if `seconds` run out first."""
    deadline = time.monotonic() + seconds
    while not await check():
        if time.monotonic() > deadline:
            return False
        await asyncio.sleep(POLL_SECONDS)
    return True


async def wait_until_deleted(api: Api, obj: Json, seconds: float) -> bool:
    """Wait for a deletion under way to finish. Return False if `seconds` run out first."""

    async def is_gone() -> bool:
        found = await api.get(path(obj))
        return not found or "deletionTimestamp" not in found["metadata"]

    return await poll(is_gone, seconds)
