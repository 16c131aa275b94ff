"""Caches the answers and faults of image look-ups, and lets equal look-ups share one fetch."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple, TypeAlias

from webhook.admission.registry import manifests
from webhook.admission.registry.faults import OUTAGES, LookupFault, Progress
from webhook.admission.registry.platforms import Nodes
from webhook.admission.registry.reference import Reference
from webhook.caching import SharedTasks, SizedCache
from webhook.errors import Overloaded
from webhook.kube.images import ImageConfig

MAX_PER_NAMESPACE = 64  # fetches under way at once
MAX_PER_REGISTRY = 32  # within a namespace, so that one stalled registry leaves room for its others
FAILURE_SECONDS = 4  # how long a fault is cached; short, so that a retry after a push succeeds
STALE_AFTER_SECONDS = 3  # how long a registry may keep us waiting when there is an earlier answer to use
_MAX_SECONDS = 30  # the API server's longest timeout


class CacheKey(NamedTuple):
    """Look-ups share an answer, or the work of finding it, only where all of this is equal."""

    namespace: str
    credentials: bytes  # the Secrets' fingerprint; the namespace decides which credential providers join them
    reference: Reference
    nodes: Nodes | None  # None where the digest is enough


class Answer(NamedTuple):
    """What a registry said about an image."""

    digest: str
    announced: str  # the digest according to the registry's header
    images: dict[ImageConfig, list[str]]  # each distinct config, with the platforms that have it


Fetch: TypeAlias = Callable[[Answer | None, Progress], Awaitable[Answer]]  # given the earlier answer, if any


class CacheResult(NamedTuple):
    how: str  # a Prometheus label: fetched, revalidated, shared or stale
    answer: Answer
    outage: LookupFault | None = None  # why the answer could not be confirmed
    age: float = 0


class _CachedAnswer(NamedTuple):
    answer: Answer
    fetched_at: float
    text_bytes: int


class _CachedFault(NamedTuple):
    fault: LookupFault
    until: float
    text_bytes: int


class AnswerCache:
    def __init__(self) -> None:
        # Two caches, so that many faults cannot push out the answers.
        self._answers: SizedCache[CacheKey, _CachedAnswer] = SizedCache(8 << 20, lambda known: known.text_bytes)
        self._faults: SizedCache[CacheKey, _CachedFault] = SizedCache(1 << 20, lambda failed: failed.text_bytes)
        self._fetches: SharedTasks[CacheKey, CacheResult | LookupFault] = SharedTasks()
        self._progress: dict[str, dict[CacheKey, Progress]] = {}  # of each running fetch, by namespace

    def fresh(self, key: CacheKey, max_age: float) -> Answer | None:
        """The cached answer, if it is less than `max_age` seconds old."""
        known = self._answers.get(key)
        return known.answer if known and time.monotonic() - known.fetched_at < max_age else None

    async def refresh(self, key: CacheKey, fetch: Fetch, deadline: float) -> CacheResult:
        """Runs `fetch`, or joins a run under way. If the registry is down, the last answer is returned as stale.

        Raises a LookupFault or Overloaded.
        """
        failed = self._faults.get(key)
        if failed and time.monotonic() < failed.until:
            return self._stale(key, failed.fault)
        joined = self._fetches.running(key)
        task = joined or self._start(key, fetch, deadline)
        progress = self._progress[key.namespace][key]
        await self._wait(key, task, progress, deadline)
        if not task.done():
            if progress.tag_moved:
                raise progress.out_of_time().with_notes()
            return self._stale(key, progress.out_of_time())
        result = task.result()
        if isinstance(result, LookupFault):
            return self._stale(key, result)
        return result._replace(how="shared") if joined else result

    async def close(self) -> None:
        await self._fetches.close()

    def _stale(self, key: CacheKey, fault: LookupFault) -> CacheResult:
        """The cached answer if `fault` is only an outage. Otherwise raises `fault`."""
        known = self._answers.get(key)
        if known is None or fault.reason not in OUTAGES:
            raise fault.with_notes()
        return CacheResult("stale", known.answer, fault, time.monotonic() - known.fetched_at)

    async def _wait(
        self, key: CacheKey, task: asyncio.Task[CacheResult | LookupFault], progress: Progress, deadline: float
    ) -> None:
        """Waits for `task` until `deadline`, or less if a cached answer can stand in.

        The task is never cancelled, so that a slow registry still fills the cache.
        """
        now = time.monotonic()
        if now > progress.first_deadline and now - progress.started > (deadline - now) * 0.9:
            return  # the fetch has already taken about as long as this caller could wait, so fail at once
        progress.deadline = max(progress.deadline, deadline)
        if self._answers.get(key):
            await asyncio.wait([task], timeout=min(deadline, progress.started + STALE_AFTER_SECONDS) - now)
            if not progress.tag_moved:
                return
        await asyncio.wait([task], timeout=deadline - time.monotonic())

    def _start(self, key: CacheKey, fetch: Fetch, deadline: float) -> asyncio.Task[CacheResult | LookupFault]:
        running, host = self._progress.setdefault(key.namespace, {}), key.reference.host
        if (
            len(running) >= MAX_PER_NAMESPACE
            or sum(each.reference.host == host for each in running) >= MAX_PER_REGISTRY
        ):
            raise Overloaded(f"namespace {key.namespace} has {len(running)} image look-ups under way; try again")
        running[key] = Progress(host, started=time.monotonic(), first_deadline=deadline, deadline=deadline)
        return self._fetches.start(key, self._fetch_and_store(key, fetch, running[key]))

    async def _fetch_and_store(self, key: CacheKey, fetch: Fetch, progress: Progress) -> CacheResult | LookupFault:
        fetched_at, known = time.monotonic(), self._answers.get(key)
        earlier = known.answer if known else None
        key_bytes = 4 * len(repr(key.nodes))  # the only part of a key that a pod can make large
        try:
            try:
                async with asyncio.timeout(_MAX_SECONDS):
                    answer = await fetch(earlier, progress)
            except TimeoutError:
                raise progress.out_of_time() from None
        except LookupFault as fault:
            if progress.tag_moved or fault.reason not in OUTAGES:
                self._answers.pop(key, None)  # the answer is now wrong, so a later outage must not serve it
            until = min(time.monotonic(), progress.deadline) + FAILURE_SECONDS
            self._faults.put(key, _CachedFault(fault.with_notes(), until, key_bytes + len(fault.cause)))
            return fault.with_notes()
        finally:
            del self._progress[key.namespace][key]
            if not self._progress[key.namespace]:
                del self._progress[key.namespace]
        self._answers.put(
            key, _CachedAnswer(answer, fetched_at, key_bytes + sum(map(manifests.size_of, answer.images)))
        )
        return CacheResult("revalidated" if answer is earlier else "fetched", answer)
