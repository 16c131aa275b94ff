"""A real cluster: watches answer what they can, and a miss is a live GET, so nothing is too new to be seen."""

import asyncio
import contextlib
import functools
import re
import time
from collections.abc import AsyncIterator, Callable

import msgspec

from webhook.admission.resolve.cluster import Forbidden, Ref, projections
from webhook.admission.resolve.cluster.projections import Projection
from webhook.admission.resolve.cluster.watch import Objects, Watch
from webhook.caching import SharedTasks, SizedCache
from webhook.errors import Denial
from webhook.kube import Snapshot, budgets
from webhook.kube.client.api import JSON, METADATA_ONLY, Api, ApiError
from webhook.kube.kinds import Kind

# How long a GET's answer is reused where no watch would tell us of a change. We may only `get` Secrets, so a
# revoked one works this much longer. Absence is never remembered: the object may be created the next moment.
_SECRET_SECONDS = 5
_OWNER_SECONDS = 30
_REMEMBERED_BYTES = 4 << 20

_API_VERSION = re.compile(r"([a-z0-9][a-z0-9.-]*/)?[a-z0-9][a-z0-9-]*")


def _parse(text: bytes) -> Snapshot:
    obj = Snapshot(msgspec.json.decode(text))
    if "tooLarge" in obj:
        size = f"trialhook's limit of {obj['tooLarge'] >> 10} KiB"
        raise Denial("too_large", f"{obj['metadata']['name']}, which the workload needs, is over {size}; shorten it")
    return obj


# A trial's Job, its pods and their reinvocations arrive close together, and read the same objects.
_parse_small, _parse_large = (functools.lru_cache(maxsize=count)(_parse) for count in (1024, 16))
_SMALL_BYTES = 1536


@functools.lru_cache(maxsize=256)
def _read_budget(objects: tuple[tuple[str, bytes], ...]) -> budgets.Budget:
    return budgets.read(msgspec.json.decode(text) | {"kind": kind} for kind, text in objects)


class LiveCluster:
    is_live = True

    def __init__(self, api: Api, katib_namespace: str, on_profiles: Callable[[str, Objects], None]) -> None:
        self._api = api
        self._profiles = Watch(api, projections.PROFILES, on_profiles)
        self._watches = {
            (each.kind.api_version, each.kind.kind): Watch(api, each) for each in projections.watched(katib_namespace)
        }
        self._budget_watches = [Watch(api, each, self._note_budget) for each in projections.BUDGETS]
        self.watches = [self._profiles, *self._budget_watches, *self._watches.values()]
        self._unfilled = self.watches
        self._budget_objects: dict[str, tuple[tuple[str, bytes], ...]] = {}  # by namespace
        self._plurals = {("v1", "Secret"): "secrets"}
        self._recent: SizedCache[Ref, tuple[float, bytes]] = SizedCache(_REMEMBERED_BYTES, lambda entry: len(entry[1]))
        self._reads: SharedTasks[Ref, bytes | None] = SharedTasks()

    @contextlib.asynccontextmanager
    async def watching(self) -> AsyncIterator[None]:
        tasks = [asyncio.create_task(watch.run()) for watch in self.watches]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    def waiting_for(self) -> list[str]:
        """Returns the kinds whose caches are still empty. One that we may not list is skipped, except profiles."""
        if self._unfilled:
            self._unfilled = [
                watch
                for watch in self._unfilled
                if not watch.is_filled and (watch is self._profiles or not watch.is_forbidden)
            ]
        return [watch.kind.plural for watch in self._unfilled]

    def budget(self, namespace: str) -> budgets.Budget:
        return _read_budget(self._budget_objects.get(namespace, ()))

    def _note_budget(self, namespace: str, _objects: Objects) -> None:
        self._budget_objects.pop(namespace, None)
        found = [
            (each.kind.kind, text) for each in self._budget_watches for text in each.objects_in(namespace).values()
        ]
        if found:
            self._budget_objects[namespace] = tuple(found)

    async def get(self, ref: Ref, deadline: float) -> Snapshot | None:
        watch = self._watches.get((ref.api_version, ref.kind))
        if watch and not watch.is_forbidden and (text := watch.objects_in(ref.namespace).get(ref.name)):
            cached = _parse_small(text) if len(text) <= _SMALL_BYTES else _parse_large(text)
            if ref.refers_to(cached):
                return cached
        expires, text = self._recent.get(ref, (0, None))
        if expires < time.monotonic():
            text = await self._shared_read(ref, watch, deadline)
        obj = _parse(text) if text else None
        return obj if obj and ref.refers_to(obj) else None

    async def _shared_read(self, ref: Ref, watch: Watch | None, deadline: float) -> bytes | None:
        """GETs the object. Concurrent callers, such as the pods of one sweep, share one request."""
        task = self._reads.running(ref) or self._reads.start(ref, self._read(ref, watch))
        try:
            return await asyncio.wait_for(asyncio.shield(task), deadline - time.monotonic())
        except (ApiError, TimeoutError) as error:
            status = error.status if isinstance(error, ApiError) else 0
            if status == 403:
                raise Forbidden from None
            cause = f"the API server answered {status}" if status else "the API server did not answer"
            raise Denial("cluster_unreachable", f"could not read {ref}: {cause}; try again") from None

    async def _read(self, ref: Ref, watch: Watch | None) -> bytes | None:
        is_owner = ref.uid is not None
        known = None if is_owner else projections.UNWATCHED.get((ref.api_version, ref.kind))
        projection = watch.projection if watch else known or await self._discover(ref)
        if projection is None or ref.name in (".", "..") or "/" in ref.name or "%" in ref.name:
            return None
        path = projection.kind.path(ref.namespace, ref.name)
        obj = await self._api.get(path, accept=JSON if projection.fields else METADATA_ONLY)
        if obj is None:
            return None
        text = projection.trimmed(obj)
        if not watch:
            self._recent.put(ref, (time.monotonic() + (_SECRET_SECONDS if known else _OWNER_SECONDS), text))
        return text

    async def _discover(self, ref: Ref) -> Projection | None:
        key = (ref.api_version, ref.kind)
        if key not in self._plurals and _API_VERSION.fullmatch(ref.api_version):
            served = await self._api.get(Kind(ref.api_version, "", "").path().rstrip("/")) or {}
            for resource in served.get("resources") or ():
                if resource["namespaced"] and "/" not in resource["name"]:
                    self._plurals[ref.api_version, resource["kind"]] = resource["name"]
        return Projection(Kind(*key, self._plurals[key])) if key in self._plurals else None
