"""Following one kind's objects by list and watch."""

import asyncio
import random
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator

from webhook.kube import Json
from webhook.kube.client.api import Api, ApiError, Query
from webhook.kube.kinds import Kind
from webhook.log import log

# Each watch lasts a random time in this range, so a connection that has died silently is noticed soon.
_WATCH_SECONDS = (45, 75)
_RETRY_SECONDS = (0.3, 0.9)
_IDLE_RETRY_SECONDS = 3


class ListWatch(ABC):
    """Lists, then watches, and lists again whenever events may have been lost. A subclass keeps the objects."""

    def __init__(
        self, api: Api, kind: Kind, query: Query | None = None, *, namespace: str = "", is_essential: bool = True
    ) -> None:
        self.kind = kind
        self.is_filled = False
        self.is_forbidden = False
        self._api = api
        self._is_essential = is_essential
        self._path = kind.path(namespace)
        self._query = dict(query or {})
        self._version: str | None = None
        self._broken_since: float | None = time.monotonic()
        self._last_status: int | None = None

    @abstractmethod
    async def replace(self, listed: AsyncIterator[Json]) -> None:
        """Replaces all objects with those in `listed`, which may raise an error partway."""

    @abstractmethod
    def update(self, obj: Json, is_deleted: bool) -> None:
        """Takes in an object that was added or changed, or the last state of one that was deleted."""

    @property
    def staleness(self) -> float:
        """The seconds for which the watch has been broken; 0 while it works."""
        return 0 if self._broken_since is None else time.monotonic() - self._broken_since

    async def run(self) -> None:
        while True:
            try:
                if self._version is None:
                    await self.replace(self._list())
                    self.is_filled, self.is_forbidden = True, False
                await self._follow()
            except ApiError as error:
                self._handle(error.status, str(error))
            except Exception as error:  # an event that we cannot read must not end the watch for good
                self._handle(-1, type(error).__name__)
            await asyncio.sleep(self._pause())

    def _pause(self) -> float:
        if self._last_status in (403, 404) and not self._is_essential:  # likely to last, and GETs stand in meanwhile
            return _IDLE_RETRY_SECONDS
        return 0.05 if self._last_status is None else random.uniform(*_RETRY_SECONDS)

    async def _list(self) -> AsyncIterator[Json]:
        try:
            async for page in self._api.pages(self._path, self._query):
                for obj in page.get("items") or ():
                    yield obj
                version = page["metadata"]["resourceVersion"]
        except ApiError as error:
            if error.status != 404:
                raise
            self._handle(404, str(error))  # no such CRD, so no such objects, until it appears
        else:
            self._version = version

    async def _follow(self) -> None:
        if self._version is None:
            return
        query = self._query | {"resourceVersion": self._version}
        async for event in self._api.watch(self._path, query, random.randint(*_WATCH_SECONDS), self._connected):
            if event["type"] != "BOOKMARK":
                self.update(event["object"], event["type"] == "DELETED")
            self._version = event["object"]["metadata"]["resourceVersion"]
            await asyncio.sleep(0)  # a burst of events is read from a buffer, and would keep admissions waiting

    def _connected(self) -> None:
        self._broken_since = self._last_status = None

    def _handle(self, status: int, message: str) -> None:
        """Records a failure, decides whether to list again, and logs the failure unless it is a repeat."""
        if status not in (0, 429):  # after a lost connection the watch resumes; anything else may have lost events
            self._version = None
        if status == 404:
            self._broken_since = None
        else:
            self.is_forbidden = status == 403
            self._broken_since = self._broken_since or time.monotonic()
            if status not in (410, self._last_status):
                log("warning", "watch failed", resource=self.kind.plural, status=status, cause=message)
        self._last_status = status
