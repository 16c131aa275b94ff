"""One kind's objects, kept current by list and watch."""

import asyncio
import random
import time
from collections.abc import Callable

from webhook.cluster.api import Api, ApiError
from webhook.cluster.kinds import Kind
from webhook.kube import Json
from webhook.log import log

# A connection that dies silently is noticed when its watch should have ended.
_WATCH_SECONDS = (45, 75)
_RETRY_SECONDS = (0.3, 0.9)
_IDLE_RETRY_SECONDS = 3


class Watch:
    """Objects are held as JSON text, which takes a fifth of the memory."""

    def __init__(self, api: Api, kind: Kind, on_change: Callable[[dict[str, bytes]], None] | None = None) -> None:
        self.kind = kind
        self.objects: dict[str, bytes] = {}  # by "namespace/name"
        self.is_filled = False
        self.is_forbidden = False
        self._api = api
        self._on_change = on_change
        self._path = kind.path(kind.only[0] if kind.only else "")
        self._query = {"fieldSelector": f"metadata.name={kind.only[1]}"} if kind.only else {}
        self._version: str | None = None
        self._broken_since: float | None = time.monotonic()
        self._last_status: int | None = None

    @property
    def staleness(self) -> float:
        return 0 if self._broken_since is None else time.monotonic() - self._broken_since

    async def run(self) -> None:
        while True:
            try:
                if self._version is None:
                    await self._list()
                await self._follow()
            except ApiError as error:
                self._handle(error.status, str(error))
            except Exception as error:  # an event that we cannot read must not end the watch for good
                self._handle(-1, type(error).__name__)
            await asyncio.sleep(self._pause())

    def _pause(self) -> float:
        if self._last_status in (403, 404) and not self._on_change:  # likely to last, and GETs stand in meanwhile
            return _IDLE_RETRY_SECONDS
        return 0.05 if self._last_status is None else random.uniform(*_RETRY_SECONDS)

    async def _list(self) -> None:
        objects: dict[str, bytes] = {}
        async for page in self._api.pages(self._path, self._query):
            for obj in page.get("items") or ():
                objects[_key(obj)] = self.kind.trimmed(obj)
            version = page["metadata"]["resourceVersion"]
        self._replace(objects)
        self._version = version

    async def _follow(self) -> None:
        query = self._query | {"resourceVersion": str(self._version)}
        async for event in self._api.watch(self._path, query, random.randint(*_WATCH_SECONDS), self._connected):
            obj = event["object"]
            if event["type"] == "DELETED":
                self.objects.pop(_key(obj), None)
            elif event["type"] != "BOOKMARK":
                self.objects[_key(obj)] = self.kind.trimmed(obj)
            self._version = obj["metadata"]["resourceVersion"]
            if self._on_change and event["type"] != "BOOKMARK":
                self._on_change(self.objects)

    def _connected(self) -> None:
        self._broken_since = self._last_status = None

    def _replace(self, objects: dict[str, bytes]) -> None:
        self.objects, self.is_filled, self.is_forbidden = objects, True, False
        if self._on_change:
            self._on_change(objects)

    def _handle(self, status: int, message: str) -> None:
        if status not in (0, 429):  # after a lost connection the watch resumes; anything else may have lost events
            self._version = None
        if status == 404:  # no such CRD, so no such objects, until it appears
            self._replace({})
            self._broken_since = None
        else:
            self.is_forbidden = status == 403
            self._broken_since = self._broken_since or time.monotonic()
            if status not in (410, self._last_status):
                log("warning", "watch failed", resource=self.kind.plural, status=status, cause=message)
        self._last_status = status


def _key(obj: Json) -> str:
    return f"{obj['metadata'].get('namespace', '')}/{obj['metadata']['name']}"
