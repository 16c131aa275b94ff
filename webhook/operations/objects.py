"""Reading, applying and deleting objects in a way that is safe to repeat, and to run twice at once."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Literal, TypeAlias, TypeVar

from webhook.kube import Json
from webhook.kube.client.api import APPLY, Api, ApiError, Query
from webhook.kube.kinds import Kind
from webhook.operations.manifests import NAME

# The word that opens a line of progress.
Action: TypeAlias = Literal[
    "created", "changed", "unchanged", "deleted", "kept", "waiting", "checked", "warning", "mode"
]
Report: TypeAlias = Callable[[Action, str], None]
T = TypeVar("T")

MANAGER = {"fieldManager": NAME}
RBAC = "rbac.authorization.k8s.io/v1"


def reference(api_version: str, kind: str, name: str = "", namespace: str = "") -> Json:
    """Enough of an object to find it by; with no name, its collection."""
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": namespace}}


def plural(obj: Json) -> str:
    kind: str = obj["kind"].lower()
    return f"{kind}es" if kind.endswith("s") else f"{kind[:-1]}ies" if kind.endswith("y") else f"{kind}s"


def path(obj: Json, *, collection: bool = False) -> str:
    """The API path of `obj`, or of the collection that holds it."""
    namespace, name = (obj["metadata"].get(key, "") for key in ("namespace", "name"))
    return Kind(obj["apiVersion"], obj["kind"], plural(obj)).path(namespace, "" if collection else name)


def title(obj: Json) -> str:
    """`Kind namespace/name`, for messages."""
    metadata = obj["metadata"]
    return f"{obj['kind']} {'/'.join(filter(None, (metadata.get('namespace'), metadata['name'])))}"


def labels(obj: Json) -> dict[str, str]:
    return obj.get("metadata", {}).get("labels") or {}


async def listed(api: Api, api_version: str, kind: str, namespace: str = "", query: Query | None = None) -> list[Json]:
    """Every object of a kind, in one namespace or in all; none if the cluster has no such kind."""
    try:
        pages = [page async for page in api.pages(path(reference(api_version, kind, "", namespace)), query)]
    except ApiError as error:
        if error.status != 404:
            raise
        return []
    return [{"apiVersion": api_version, "kind": kind, **item} for page in pages for item in page["items"]]


async def apply(api: Api, obj: Json) -> Action:
    """Apply `obj` server-side, which leaves alone the fields that others added, and say what that did."""
    before = await api.get(path(obj))
    query = MANAGER | {"force": "true"}
    after = await despite_races(lambda: api.request("PATCH", path(obj), obj, query=query, content_type=APPLY))
    return action_between(before, after)


def action_between(before: Json | None, after: Json) -> Action:
    """What a write did, given the object before it (None if absent) and after it."""
    return "created" if before is None else "unchanged" if _content(before) == _content(after) else "changed"


def _content(obj: Json) -> Json:
    """`obj` less what controllers write to it at any moment."""
    theirs = {"status", "rules"} if "aggregationRule" in obj else {"status"}
    return {key: value for key, value in obj.items() if key not in theirs} | {"metadata": labels(obj)}


async def delete(api: Api, obj: Json, report: Report) -> None:
    """Delete `obj` and report it. One that is absent is no error, and is not reported."""
    try:
        await api.request("DELETE", path(obj))
    except ApiError as error:
        if error.status != 404:
            raise
    else:
        report("deleted", title(obj))


async def despite_races(attempt: Callable[[], Awaitable[T]]) -> T:
    """Run a read-then-write again when somebody else wrote in between."""
    for _ in range(10):
        try:
            return await attempt()
        except ApiError as error:
            if error.status != 409:
                raise
    return await attempt()


async def until(check: Callable[[], Awaitable[bool]], seconds: float) -> bool:
    """Repeat `check` until it passes; False if `seconds` run out first."""
    deadline = time.monotonic() + seconds
    while not await check():
        if time.monotonic() > deadline:
            return False
        await asyncio.sleep(0.5)
    return True


async def until_gone(api: Api, obj: Json, seconds: float) -> bool:
    """Wait for a deletion under way to finish; False if `seconds` run out first."""

    async def is_gone() -> bool:
        found = await api.get(path(obj))
        return not found or "deletionTimestamp" not in found["metadata"]

    return await until(is_gone, seconds)
