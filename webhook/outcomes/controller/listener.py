"""What running pods say. Their logs are read now and then, and followed only where a rule needs it."""

import asyncio
import contextlib
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from webhook.contract.result import Result, decode, encode
from webhook.kube import Json
from webhook.kube.client.api import Api, ApiError
from webhook.outcomes.controller.queue import WorkQueue
from webhook.outcomes.observer import pods
from webhook.outcomes.status import objects, stored, stuck
from webhook.outcomes.status.model import TrialKey

_POLL_SECONDS = 30
_HURRIED_SECONDS = 3  # for a log that should be followed and is not
_READS_AT_ONCE = 16
_MOST_STREAMS = 128


class _Plan(NamedTuple):
    """What there is to hear of a pod."""

    collector: str | None  # its state, if its log has more than its termination message
    trainer_started: datetime | None  # if it runs
    notable_silence: float
    stops_whole_run: bool
    has_median: bool

    @property
    def follows(self) -> bool:
        return self.collector == "running" and (self.stops_whole_run or self.has_median)


@dataclass(slots=True)
class _Pod:
    key: TrialKey
    logs: pods.Logs
    plan: _Plan | None = None
    tasks: tuple[asyncio.Task[None], ...] = ()
    report: bytes = b""  # the last result in its log, compressed
    is_last_report: bool = False
    refusal: ApiError | None = None
    heard: datetime | None = None
    silence: timedelta | None = None  # when its logs were last read


class Listener:
    """Reads in the background, so that a node that does not answer holds up no other trial."""

    def __init__(self, api: Api, queue: WorkQueue[TrialKey]) -> None:
        self._api = api
        self._queue = queue
        self._pods: dict[TrialKey, dict[str, _Pod]] = {}  # then by uid
        self._turns = asyncio.Semaphore(_READS_AT_ONCE)
        self._streams = 0

    def listen(
        self, key: TrialKey, all_pods: Iterable[Json], now: datetime
    ) -> tuple[dict[str, Result], dict[str, datetime]]:
        """The result of each of a trial's pods, and when it was last heard, as far as is known yet.

        The trial is queued when there is more. Its pods that are not among `all_pods` are forgotten.
        """
        earlier, known = self._pods.pop(key, {}), {}
        results, heard = {}, {}
        for pod in all_pods:
            uid, result = objects.uid(pod), pods.message_of(pod)
            if plan := _plan(pod, result):
                known[uid] = state = earlier.pop(uid, None) or _Pod(key, pods.Logs(self._api, pod))
                self._pursue(state, plan)
                result = _fullest(state, result)
                if state.silence is not None:  # only the silence that was seen counts, not the time since
                    heard[uid] = now - state.silence
            if result:
                results[uid] = result
        for state in earlier.values():
            self._pursue(state, None)
        if known:
            self._pods[key] = known
        return results, heard

    def _pursue(self, pod: _Pod, plan: _Plan | None) -> None:
        if plan == pod.plan:
            return
        for task in pod.tasks:
            task.cancel()
        loops = []
        if plan and plan.collector == "terminated":
            loops.append(self._read_last(pod))
        elif plan:
            loops += [self._poll(pod, plan), *([self._follow(pod, plan)] if plan.follows else ())]
        pod.plan, pod.silence, pod.tasks = plan, None, tuple(map(asyncio.create_task, loops))

    async def _read_last(self, pod: _Pod) -> None:
        while True:
            try:
                await self._read_report(pod)
            except ApiError as error:
                if not 400 <= error.status < 500:
                    await asyncio.sleep(_POLL_SECONDS)
                    continue
            self._queue.add(pod.key, is_urgent=True)
            return

    async def _poll(self, pod: _Pod, plan: _Plan) -> None:
        """A trial that is over before the first turn costs no request."""
        seconds = min(_POLL_SECONDS, max(plan.notable_silence, 1))
        age = (datetime.now(UTC) - plan.trainer_started).total_seconds() if plan.trainer_started else 0
        await asyncio.sleep(min(seconds - age, seconds))
        while True:
            before, was_notable = (pod.report, bool(pod.refusal)), _is_notable(pod.silence, plan)
            try:
                if plan.collector and not plan.follows:
                    await self._read_report(pod)
                pod.silence = await self._silence(pod, plan)
            except ApiError:
                pod.silence = None
            if before != (pod.report, bool(pod.refusal)) or was_notable or _is_notable(pod.silence, plan):
                self._queue.add(pod.key)
            await asyncio.sleep(seconds)

    async def _silence(self, pod: _Pod, plan: _Plan) -> timedelta | None:
        if not plan.trainer_started:
            return None
        now = datetime.now(UTC)
        if not pod.heard or _is_notable(now - pod.heard, plan):
            async with self._turns:
                printed = await pod.logs.last_output()
            # An empty log may just have been rotated, so its silence counts from when it is first seen.
            _hear(pod, printed or pod.heard or now)
        return now - max(pod.heard or now, plan.trainer_started)

    async def _follow(self, pod: _Pod, plan: _Plan) -> None:
        while True:
            with contextlib.suppress(ApiError):
                if self._streams < _MOST_STREAMS and not pod.refusal:
                    await self._stream(pod, plan)
            with contextlib.suppress(ApiError):
                await self._read_report(pod)
            self._queue.add(pod.key)
            await asyncio.sleep(_POLL_SECONDS if pod.refusal else _HURRIED_SECONDS)

    async def _stream(self, pod: _Pod, plan: _Plan) -> None:
        self._streams += 1
        try:
            async for report in pod.logs.reports():
                _take(pod, report)
                has_fired = bool(report.result and report.result.rule_fired)
                self._queue.add(pod.key, 0 if plan.has_median else _POLL_SECONDS, is_urgent=has_fired)
                await asyncio.sleep(0.2)  # however fast a pod prints
        finally:
            self._streams -= 1

    async def _read_report(self, pod: _Pod) -> None:
        try:
            async with self._turns:
                report = await pod.logs.last_report()
        except ApiError as error:
            pod.refusal = error.with_traceback(None) if error.status == 403 else None
            raise
        pod.refusal = None
        _take(pod, report)


def _plan(pod: Json, message: Result | None) -> _Plan | None:
    collector = pods.collector_state(pod) if pods.needs_log(pod, message) else None
    started = objects.running_since(pod) if not objects.has_ended(pod) else None
    if not collector and not started:
        return None
    arguments = objects.collector_arguments(pod)
    has_median = any(rule.median for rule in arguments.rules)
    return _Plan(
        collector, started, stuck.notable_silence(pod), arguments.whole_run and bool(arguments.rules), has_median
    )


def _take(pod: _Pod, report: pods.Report) -> None:
    if report.result:
        pod.report = zlib.compress(encode(report.result, stored.MOST_RESULT_BYTES), 1)
        pod.is_last_report = bool(pod.plan and pod.plan.collector == "terminated")
        _hear(pod, report.time)


def _hear(pod: _Pod, time: datetime | None) -> None:
    pod.heard = max(filter(None, (pod.heard, time)), default=None)


def _is_notable(silence: timedelta | None, plan: _Plan) -> bool:
    return silence is not None and silence.total_seconds() >= plan.notable_silence


def _fullest(pod: _Pod, message: Result | None) -> Result | None:
    """A shortened termination message is newer than any report but the last."""
    is_outdated = message and pod.plan and pod.plan.collector != "running" and not pod.is_last_report
    result = decode(zlib.decompress(pod.report).decode()) if pod.report and not is_outdated else message
    return pods.unreadable(result, pod.refusal) if pod.refusal else result
