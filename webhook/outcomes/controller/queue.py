"""Keys that wait to be worked on, as in client-go: each is queued once, and is with one worker at a time.

Urgent keys go first. Among keys of the same urgency, their groups take turns, so that no tenant can hold up the others.
"""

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


class _Turns(Generic[K]):
    """Keys in groups that take turns, each with the time since which it has waited."""

    def __init__(self) -> None:
        self._groups: dict[str, dict[K, float]] = {}  # the next to be served is first, in both

    def __bool__(self) -> bool:
        return bool(self._groups)

    def has(self, group: str, key: K) -> bool:
        return key in self._groups.get(group, ())

    def add(self, group: str, key: K, since: float) -> None:
        self._groups.setdefault(group, {}).setdefault(key, since)

    def remove(self, group: str, key: K) -> float | None:
        since = self._groups.get(group, {}).pop(key, None)
        if not self._groups.get(group, True):
            del self._groups[group]
        return since

    def take(self) -> K:
        group = next(iter(self._groups))
        keys = self._groups.pop(group)
        del keys[key := next(iter(keys))]
        if keys:
            self._groups[group] = keys
        return key

    def oldest(self) -> float:
        return min((next(iter(keys.values())) for keys in self._groups.values()), default=math.inf)


class WorkQueue(Generic[K]):
    def __init__(self, group_of: Callable[[K], str]) -> None:
        self._group_of = group_of
        self._urgent, self._ordinary = _Turns[K](), _Turns[K]()
        self._later: dict[K, float] = {}  # when each key that is not due yet will be
        self._timers: list[tuple[float, int, K]] = []  # a heap; an entry that disagrees with `_later` is obsolete
        self._order = itertools.count()
        self._busy: set[K] = set()
        self._again: dict[K, bool] = {}  # the busy keys that were added meanwhile, and whether as urgent
        self._failures: Counter[K] = Counter()
        self._changed = asyncio.Event()

    @property
    def lag(self) -> float:
        """The seconds for which the longest waiting key has been due."""
        return max(time.monotonic() - min(self._urgent.oldest(), self._ordinary.oldest()), 0)

    def add(self, key: K, seconds: float = 0, *, is_urgent: bool = False) -> None:
        """Has `key` worked on in `seconds`, unless it is due sooner. An urgent one passes any backlog."""
        group, now = self._group_of(key), time.monotonic()
        if seconds > 0 and not is_urgent:
            self._add_timer(key, now + seconds)
        elif key in self._busy:
            self._again[key] = is_urgent or self._again.get(key, False)
        elif is_urgent:
            self._urgent.add(group, key, self._ordinary.remove(group, key) or now)
        elif not self._urgent.has(group, key):
            self._ordinary.add(group, key, now)
        self._changed.set()

    async def work(self, handle: Callable[[K], Awaitable[float | None]], workers: int) -> None:
        """For ever. `handle` may return the seconds after which it wants the key again; if it raises, it is retried."""
        await asyncio.gather(*(self._work(handle) for _ in range(workers)))

    async def drained(self, seconds: float) -> None:
        """Waits, for at most `seconds`, until nothing is due."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and (self._busy or self._urgent or self._ordinary):  # noqa: ASYNC110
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
            if key in self._again:
                self.add(key, is_urgent=self._again.pop(key))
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

    def _add_timer(self, key: K, due: float) -> None:
        if due < self._later.get(key, math.inf):
            self._later[key] = due
            heapq.heappush(self._timers, (due, next(self._order), key))
        if len(self._timers) > 2 * len(self._later) + 1000:
            self._timers = sorted((due, next(self._order), each) for each, due in self._later.items())

    async def _take(self) -> K:
        while True:
            while self._timers and self._timers[0][0] <= time.monotonic():
                due, _, key = heapq.heappop(self._timers)
                if self._later.get(key) == due:
                    del self._later[key]
                    self.add(key)
            if turns := self._urgent or self._ordinary:
                self._busy.add(key := turns.take())
                self._later.pop(key, None)  # the work says when it is needed again
                return key
            self._changed.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self._timers[0][0] - time.monotonic() if self._timers else None):
                    await self._changed.wait()
