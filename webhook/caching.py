"""Ways not to do the same work twice: tasks that callers share, and a cache bounded by size."""

import asyncio
import functools
from collections.abc import Callable, Coroutine
from typing import Any, Generic, TypeVar

from cachetools import LRUCache

K = TypeVar("K")
V = TypeVar("V")

_ENTRY_BYTES = 1024  # about what a key and a small value take


class SharedTasks(Generic[K, V]):
    """At most one running task for each key, for callers to share.

    Await a task through asyncio.shield or asyncio.wait, so that cancelling one caller does not cancel it for the rest.
    """

    def __init__(self) -> None:
        self._tasks: dict[K, asyncio.Task[V]] = {}

    def running(self, key: K) -> asyncio.Task[V] | None:
        task = self._tasks.get(key)
        return task if task and not task.done() else None

    def start(self, key: K, work: Coroutine[Any, Any, V]) -> asyncio.Task[V]:
        """Runs `work` as the task for `key`, which must have none running."""
        task = self._tasks[key] = asyncio.create_task(work)
        task.add_done_callback(functools.partial(self._forget, key))
        return task

    async def close(self) -> None:
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    def _forget(self, key: K, task: asyncio.Task[V]) -> None:
        if self._tasks.get(key) is task:
            del self._tasks[key]
        if not task.cancelled():
            task.exception()  # marks an error as seen, or asyncio would log it when no caller is left


class SizedCache(LRUCache[K, V]):
    """Holds about `max_bytes`. `text_bytes` gives the size of the part of a value that can be large."""

    def __init__(self, max_bytes: int, text_bytes: Callable[[V], int]) -> None:
        super().__init__(max_bytes, lambda value: _ENTRY_BYTES + text_bytes(value))

    def put(self, key: K, value: V) -> None:
        """Sets the entry for `key`. A value larger than a sixteenth of the cache is not kept, nor is the old entry."""
        self.pop(key, None)
        if self.getsizeof(value) - _ENTRY_BYTES <= self.maxsize // 16:
            self[key] = value
