"""Answers and failures that are remembered, and look-ups under way that others can join."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from webhook.errors import Overloaded
from webhook.registry import manifests
from webhook.registry.faults import OUTAGES, Fault, Progress
from webhook.registry.lookup import Answer, Question
from webhook.registry.recent import Recent

Fetcher: TypeAlias = Callable[[Answer | None, Progress], Awaitable[Answer]]

MAX_PER_NAMESPACE = 64
MAX_PER_REGISTRY = 32  # within a namespace, so that one stalled registry leaves room for its others
FAILURE_SECONDS = 4  # so that an image pushed after a denial is seen as soon as any other
STALE_AFTER_SECONDS = 3  # how long a registry may keep us waiting when there is an earlier answer to use
_MAX_SECONDS = 30  # the API server's longest timeout


class Outcome(NamedTuple):
    result: str  # a Prometheus label
    answer: Answer
    outage: Fault | None = None  # why the answer could not be confirmed
    age: float = 0


class _Known(NamedTuple):
    answer: Answer
    asked: float


class _Failed(NamedTuple):
    fault: Fault
    until: float


@dataclass(frozen=True, slots=True)
class _Flight:
    task: asyncio.Task[Outcome | Fault]
    progress: Progress
    started: float
    due: float  # the deadline of the look-up that started it


class Cache:
    def __init__(self) -> None:
        self._known: Recent[Question, _Known] = Recent(8 << 20)
        self._failed: Recent[Question, _Failed] = Recent(1 << 20)  # apart, so that failures push out no answer
        self._flights: dict[Question, _Flight] = {}
        self._under_way: dict[str, Counter[str]] = {}  # by namespace, then registry

    def fresh(self, question: Question, max_age: float) -> Answer | None:
        known = self._known.get(question)
        return known.answer if known and time.monotonic() - known.asked < max_age else None

    async def refresh(self, question: Question, fetch: Fetcher, deadline: float) -> Outcome:
        failed = self._failed.get(question)
        if failed and time.monotonic() < failed.until:
            return self._stale(question, failed.fault)
        joined = question in self._flights
        flight = self._flights[question] if joined else self._start(question, fetch, deadline)
        await self._wait(question, flight, deadline)
        if not flight.task.done():
            if flight.progress.tag_moved:
                raise flight.progress.out_of_time().noting()
            return self._stale(question, flight.progress.out_of_time())
        outcome = flight.task.result()
        if isinstance(outcome, Fault):
            return self._stale(question, outcome)
        return outcome._replace(result="shared") if joined else outcome

    async def close(self) -> None:
        tasks = [flight.task for flight in self._flights.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _stale(self, question: Question, fault: Fault) -> Outcome:
        known = self._known.get(question)
        if known is None or fault.reason not in OUTAGES:
            raise fault.noting()
        return Outcome("stale", known.answer, fault, time.monotonic() - known.asked)

    async def _wait(self, question: Question, flight: _Flight, deadline: float) -> None:
        """The flight belongs to no waiter: it goes on when one leaves, and a slow registry still fills the cache."""
        now, progress = time.monotonic(), flight.progress
        if now > flight.due and now - flight.started > (deadline - now) * 0.9:
            return  # it has already outlasted a waiter as patient as this one, which is a failure to remember too
        progress.deadline = max(progress.deadline, deadline)
        if self._known.get(question):
            await asyncio.wait([flight.task], timeout=min(deadline, flight.started + STALE_AFTER_SECONDS) - now)
            if not progress.tag_moved:
                return
        await asyncio.wait([flight.task], timeout=deadline - time.monotonic())

    def _start(self, question: Question, fetch: Fetcher, deadline: float) -> _Flight:
        namespace, host = question.namespace, question.reference.host
        counts = self._under_way.setdefault(namespace, Counter())
        if counts.total() >= MAX_PER_NAMESPACE or counts[host] >= MAX_PER_REGISTRY:
            raise Overloaded(f"namespace {namespace} has {counts.total()} image look-ups under way; try again")
        counts[host] += 1
        progress = Progress(host, deadline)
        task = asyncio.create_task(self._fly(question, fetch, progress))
        flight = self._flights[question] = _Flight(task, progress, time.monotonic(), deadline)
        return flight

    async def _fly(self, question: Question, fetch: Fetcher, progress: Progress) -> Outcome | Fault:
        asked, known = time.monotonic(), self._known.get(question)
        earlier = known.answer if known else None
        key_bytes = 4 * len(repr(question.nodes))  # the one part whose size the pod decides
        try:
            try:
                async with asyncio.timeout(_MAX_SECONDS):
                    answer = await fetch(earlier, progress)
            except TimeoutError:
                raise progress.out_of_time() from None
        except Fault as fault:
            if progress.tag_moved or fault.reason not in OUTAGES:
                self._known.discard(question)  # gone, changed or forbidden: no later outage may bring it back
            failed = _Failed(fault.noting(), min(time.monotonic(), progress.deadline) + FAILURE_SECONDS)
            self._failed.put(question, failed, key_bytes + len(fault.cause))
            return failed.fault
        finally:
            self._land(question)
        self._known.put(question, _Known(answer, asked), key_bytes + sum(map(manifests.size_of, answer.images)))
        return Outcome("revalidated" if answer is earlier else "fetched", answer)

    def _land(self, question: Question) -> None:
        del self._flights[question]
        self._under_way[question.namespace] -= Counter([question.reference.host])
        if not self._under_way[question.namespace]:
            del self._under_way[question.namespace]
