"""When the controller reads pods' logs. What is read, and what it means, is up to observer/pod.py.

A running pod's logs are polled. Where a stop rule needs the controller, the collector's log is followed as well.
"""

import asyncio
import contextlib
from collections.abc import Container, Coroutine, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from webhook.kube import Json
from webhook.kube.client.api import ApiError
from webhook.outcomes.controller.queue import WorkQueue
from webhook.outcomes.observer.pod import LogAccess, LogsToRead, PodObserver, observations_of
from webhook.outcomes.status import objects
from webhook.outcomes.status.model import Observations, TrialKey

_POLL_SECONDS = 30
_FAST_POLL_SECONDS = 3  # for a log that should be followed, while it cannot be
_PAUSE_BETWEEN_RESULTS_SECONDS = 0.2  # bounds the work that a fast-printing pod can cause
_MAX_STREAMS = 128


class _Schedule(NamedTuple):
    """All that decides how a pod's logs are read. When it changes, the pod's tasks are started anew."""

    to_read: LogsToRead
    follows_collector: bool
    has_median_rule: bool


@dataclass(slots=True)
class _PolledPod:
    key: TrialKey
    observer: PodObserver
    schedule: _Schedule | None = None
    tasks: tuple[asyncio.Task[None], ...] = ()


class LogPoller:
    """Reads logs in the background, so that a node that does not answer holds up no other trial."""

    def __init__(self, access: LogAccess, queue: WorkQueue[TrialKey]) -> None:
        self._access = access
        self._queue = queue
        self._pods: dict[TrialKey, dict[str, _PolledPod]] = {}  # by trial, then by uid
        self._open_streams = 0

    def observe(self, key: TrialKey, pods: Iterable[Json], already_read: Container[str], now: datetime) -> Observations:
        """What is known so far of a trial's pods. The trial is queued again when their logs tell more.

        Polling starts for each of `pods` that needs it, unless its uid is `already_read`. It stops for the trial's
        other pods.
        """
        earlier = self._pods.pop(key, {})
        observers = []
        for pod in pods:
            is_done = objects.uid(pod) in already_read and objects.has_ended(pod)
            if polled := earlier.pop(objects.uid(pod), None):
                polled.observer.update(pod)
                is_done &= not polled.observer.awaits_last_read  # it was stored just before the pod ended
            else:
                polled = _PolledPod(key, PodObserver(self._access, pod, reads_again=True))
            polled.observer.has_tried_last_read |= is_done
            self._set_schedule(polled, None if is_done else _schedule_of(pod, polled.observer))
            if polled.schedule:
                self._pods.setdefault(key, {})[objects.uid(pod)] = polled
            observers.append(polled.observer)
        for polled in earlier.values():
            self._set_schedule(polled, None)
        return observations_of(observers, now)

    def _set_schedule(self, pod: _PolledPod, schedule: _Schedule | None) -> None:
        if schedule == pod.schedule:
            return
        for task in pod.tasks:
            task.cancel()
        pod.schedule = schedule
        pod.tasks = tuple(map(asyncio.create_task, self._loops(pod, schedule))) if schedule else ()

    def _loops(self, pod: _PolledPod, schedule: _Schedule) -> list[Coroutine[None, None, None]]:
        if schedule.to_read.has_ended:
            return [self._read_final_result(pod)]
        if schedule.follows_collector:
            return [self._poll(pod, schedule), self._follow(pod, schedule)]
        return [self._poll(pod, schedule)]

    async def _read_final_result(self, pod: _PolledPod) -> None:
        """Tries until the log has been read, or the API server says that it cannot be."""
        while True:
            try:
                await pod.observer.read_last()
            except ApiError as error:
                if not 400 <= error.status < 500:
                    self._queue.add(pod.key, is_urgent=True)  # what is known is stored meanwhile
                    await asyncio.sleep(_POLL_SECONDS)
                    continue
            self._queue.add(pod.key, is_urgent=True)
            return

    async def _poll(self, pod: _PolledPod, schedule: _Schedule) -> None:
        observer, started = pod.observer, schedule.to_read.trainer_started
        interval = min(_POLL_SECONDS, max(schedule.to_read.notable_silence, 1))
        age = (datetime.now(UTC) - started).total_seconds() if started else 0
        await asyncio.sleep(min(interval - age, interval))  # a trial that ends within one interval costs no request
        while True:
            was_silent = observer.is_notably_silent
            has_new_result = await observer.read(only_silence=schedule.follows_collector)
            if has_new_result or was_silent or observer.is_notably_silent:
                self._queue.add(pod.key)
            await asyncio.sleep(interval)

    async def _follow(self, pod: _PolledPod, schedule: _Schedule) -> None:
        """Streams the collector's log, and polls it quickly whenever no stream is to be had."""
        observer = pod.observer
        while True:
            with contextlib.suppress(ApiError):
                if self._open_streams < _MAX_STREAMS and not observer.read_error:
                    await self._stream(pod, schedule)
            with contextlib.suppress(ApiError):
                await observer.read_result()
            self._queue.add(pod.key)
            await asyncio.sleep(_POLL_SECONDS if observer.read_error else _FAST_POLL_SECONDS)

    async def _stream(self, pod: _PolledPod, schedule: _Schedule) -> None:
        delay = 0 if schedule.has_median_rule else _POLL_SECONDS  # only a median rule is checked on every result
        self._open_streams += 1
        try:
            async for result in pod.observer.follow_results():
                self._queue.add(pod.key, delay, is_urgent=result.rule_fired is not None)
                await asyncio.sleep(_PAUSE_BETWEEN_RESULTS_SECONDS)
        finally:
            self._open_streams -= 1


def _schedule_of(pod: Json, observer: PodObserver) -> _Schedule | None:
    """None if the pod's logs have nothing to tell."""
    if not (to_read := observer.to_read):
        return None
    arguments = objects.collector_arguments(pod)
    has_median_rule = any(rule.median for rule in arguments.rules)
    needs_controller = has_median_rule or (arguments.whole_run and bool(arguments.rules))
    return _Schedule(to_read, needs_controller and to_read.collector_state == "running", has_median_rule)
