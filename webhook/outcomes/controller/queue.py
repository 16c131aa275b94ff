"""Keys that wait to be worked on, as in client-go: each is queued once, and is with one worker at a time."""

import asyncio
import contextlib
import heapq
import itertools
import math
import time
import traceback
from collections import Counter
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar

from webhook.kube.client.api import ApiError
from webhook.log import log

K = TypeVar("K", bound=Hashable)

_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 0.1, 30


class WorkQueue(Generic[K]):
    def __init__(self) -> None:
        self._due: dict[K, float] = {}
        self._heap: list[tuple[float, int, K]] = []  # an entry that disagrees with `_due` is obsolete
        self._order = itertools.count()
        self._busy: set[K] = set()
        self._failures: Counter[K] = Counter()
        self._changed = asyncio.Event()

    def add(self, key: K, seconds: float = 0, *, is_urgent: bool = False) -> None:
        """Have `key` worked on in `seconds`, unless it is due sooner. An urgent one passes any backlog."""
        due = 0 if is_urgent else time.monotonic() + seconds
        if due < self._due.get(key, math.inf):
            self._due[key] = due
            self._push(key)

    async def work(self, handle: Callable[[K], Awaitable[float | None]], workers: int) -> None:
        """For ever. `handle` may return the seconds after which it wants the key again; if it raises, it is retried."""
        await asyncio.gather(*(self._work(handle) for _ in range(workers)))

    async def drained(self, seconds: float) -> None:
        """Waits, for at most `seconds`, until nothing is due."""
        deadline = time.monotonic() + seconds
        while (now := time.monotonic()) < deadline and (self._busy or min(self._due.values(), default=math.inf) <= now):  # noqa: ASYNC110
            await asyncio.sleep(0.05)

    async def _work(self, handle: Callable[[K], Awaitable[float | None]]) -> None:
        while True:
            key = await self._take()
            try:
                again = await handle(key)
                del self._failures[key]
            except Exception as error:  # one tenant's odd object must not stop the work for all
                again = self._failed(key, error)
            self._busy.remove(key)
            if key in self._due:
                self._push(key)
            if again is not None:
                self.add(key, again)
            await asyncio.sleep(0)  # work that awaits nothing must not starve the watches

    def _failed(self, key: K, error: Exception) -> float:
        if not isinstance(error, ApiError):  # its message might quote a tenant's secret
            place = traceback.extract_tb(error.__traceback__)[-1]
            log("error", "work failed", key=key, cause=f"{type(error).__name__} at {place.filename}:{place.lineno}")
        elif error.status not in (404, 409):  # these only say that the cache is behind
            log("warning", "request failed", key=key, status=error.status, cause=str(error))
        self._failures[key] += 1
        return min(_FIRST_RETRY_SECONDS * 2.0 ** min(self._failures[key] - 1, 16), _LAST_RETRY_SECONDS)

    def _push(self, key: K) -> None:
        heapq.heappush(self._heap, (self._due[key], next(self._order), key))
        if len(self._heap) > 2 * len(self._due) + 1000:
            self._heap = sorted((due, next(self._order), each) for each, due in self._due.items())
        self._changed.set()

    async def _take(self) -> K:
        while True:
            while self._heap and self._heap[0][0] <= time.monotonic():
                due, _, key = heapq.heappop(self._heap)
                if self._due.get(key) == due and key not in self._busy:
                    del self._due[key]
                    self._busy.add(key)
                    return key
            self._changed.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self._heap[0][0] - time.monotonic() if self._heap else None):
                    await self._changed.wait()
