"""Answers and failures that are remembered, and look-ups under way that others can join."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple, TypeAlias

from webhook.admission.registry import manifests
from webhook.admission.registry.faults import OUTAGES, Fault, Progress
from webhook.admission.registry.platforms import Nodes
from webhook.admission.registry.reference import Reference
from webhook.caching import SharedTasks, SizedCache
from webhook.errors import Overloaded
from webhook.kube.images import Image

MAX_PER_NAMESPACE = 64
MAX_PER_REGISTRY = 32  # within a namespace, so that one stalled registry leaves room for its others
FAILURE_SECONDS = 4  # so that an image pushed after a denial is seen as soon as any other
STALE_AFTER_SECONDS = 3  # how long a registry may keep us waiting when there is an earlier answer to use
_MAX_SECONDS = 30  # the API server's longest timeout


class CacheKey(NamedTuple):
    """Look-ups share an answer, or the work of finding it, only where all of this is equal."""

    namespace: str
    credentials: bytes  # the Secrets' fingerprint; the namespace decides which credential providers join them
    reference: Reference
    nodes: Nodes | None  # None where the digest is enough


class Answer(NamedTuple):
    digest: str
    announced: str  # the digest according to the registry's header
    images: dict[Image, list[str]]  # each different one, with the platforms that have it


Fetch: TypeAlias = Callable[[Answer | None, Progress], Awaitable[Answer]]  # given the earlier answer, if any


class CacheResult(NamedTuple):
    how: str  # a Prometheus label
    answer: Answer
    outage: Fault | None = None  # why the answer could not be confirmed
    age: float = 0


class _Known(NamedTuple):
    answer: Answer
    asked: float
    text_bytes: int


class _Failed(NamedTuple):
    fault: Fault
    until: float
    text_bytes: int


class Cache:
    def __init__(self) -> None:
        # Apart, so that failures push out no answer.
        self._known: SizedCache[CacheKey, _Known] = SizedCache(8 << 20, lambda known: known.text_bytes)
        self._failed: SizedCache[CacheKey, _Failed] = SizedCache(1 << 20, lambda failed: failed.text_bytes)
        self._fetches: SharedTasks[CacheKey, CacheResult | Fault] = SharedTasks()
        self._progress: dict[str, dict[CacheKey, Progress]] = {}  # of each running fetch, by namespace

    def fresh(self, key: CacheKey, max_age: float) -> Answer | None:
        """The cached answer, if it is less than `max_age` seconds old."""
        known = self._known.get(key)
        return known.answer if known and time.monotonic() - known.asked < max_age else None

    async def refresh(self, key: CacheKey, fetch: Fetch, deadline: float) -> CacheResult:
        """The answer of `fetch`, or of one under way; in an outage, the last answer. Raises a Fault or Overloaded."""
        failed = self._failed.get(key)
        if failed and time.monotonic() < failed.until:
            return self._stale(key, failed.fault)
        joined = self._fetches.running(key)
        task = joined or self._start(key, fetch, deadline)
        progress = self._progress[key.namespace][key]
        await self._wait(key, task, progress, deadline)
        if not task.done():
            if progress.tag_moved:
                raise progress.out_of_time().noting()
            return self._stale(key, progress.out_of_time())
        result = task.result()
        if isinstance(result, Fault):
            return self._stale(key, result)
        return result._replace(how="shared") if joined else result

    async def close(self) -> None:
        await self._fetches.close()

    def _stale(self, key: CacheKey, fault: Fault) -> CacheResult:
        known = self._known.get(key)
        if known is None or fault.reason not in OUTAGES:
            raise fault.noting()
        return CacheResult("stale", known.answer, fault, time.monotonic() - known.asked)

    async def _wait(
        self, key: CacheKey, task: asyncio.Task[CacheResult | Fault], progress: Progress, deadline: float
    ) -> None:
        """Waits for `task` as long as is useful. It goes on afterwards, so a slow registry still fills the cache."""
        now = time.monotonic()
        if now > progress.first_deadline and now - progress.started > (deadline - now) * 0.9:
            return  # it has already outlasted a waiter as patient as this one, which is a failure to remember too
        progress.deadline = max(progress.deadline, deadline)
        if self._known.get(key):
            await asyncio.wait([task], timeout=min(deadline, progress.started + STALE_AFTER_SECONDS) - now)
            if not progress.tag_moved:
                return
        await asyncio.wait([task], timeout=deadline - time.monotonic())

    def _start(self, key: CacheKey, fetch: Fetch, deadline: float) -> asyncio.Task[CacheResult | Fault]:
        running, host = self._progress.setdefault(key.namespace, {}), key.reference.host
        if (
            len(running) >= MAX_PER_NAMESPACE
            or sum(each.reference.host == host for each in running) >= MAX_PER_REGISTRY
        ):
            raise Overloaded(f"namespace {key.namespace} has {len(running)} image look-ups under way; try again")
        running[key] = Progress(host, started=time.monotonic(), first_deadline=deadline, deadline=deadline)
        return self._fetches.start(key, self._fetch_and_store(key, fetch, running[key]))

    async def _fetch_and_store(self, key: CacheKey, fetch: Fetch, progress: Progress) -> CacheResult | Fault:
        asked, known = time.monotonic(), self._known.get(key)
        earlier = known.answer if known else None
        key_bytes = 4 * len(repr(key.nodes))  # the one part whose size the pod decides
        try:
            try:
                async with asyncio.timeout(_MAX_SECONDS):
                    answer = await fetch(earlier, progress)
            except TimeoutError:
                raise progress.out_of_time() from None
        except Fault as fault:
            if progress.tag_moved or fault.reason not in OUTAGES:
                self._known.pop(key, None)  # gone, changed or forbidden: no later outage may bring it back
            until = min(time.monotonic(), progress.deadline) + FAILURE_SECONDS
            self._failed.put(key, _Failed(fault.noting(), until, key_bytes + len(fault.cause)))
            return fault.noting()
        finally:
            del self._progress[key.namespace][key]
            if not self._progress[key.namespace]:
                del self._progress[key.namespace]
        self._known.put(key, _Known(answer, asked, key_bytes + sum(map(manifests.size_of, answer.images))))
        return CacheResult("revalidated" if answer is earlier else "fetched", answer)
