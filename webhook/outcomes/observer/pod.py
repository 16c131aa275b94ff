"""The one place that decides what a pod's result is, and for how long the pod has been silent.

A collector leaves its result in two places. Its termination message is part of the pod's status, but exists only once
it has ended, and is shortened to fit 4 KiB. Its log has the whole result at any time, but takes a request to read.
If it was killed before it had read everything, the trainer's own log may still have the values.
"""

import asyncio
import contextlib
import math
import zlib
from collections.abc import AsyncIterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from msgspec.structs import replace

from webhook.contract.masking import Masker, masked_text
from webhook.contract.result import Result, decode, encode, last_lines
from webhook.kube import Json
from webhook.kube.client.api import Api, ApiError
from webhook.outcomes.observer import recovery
from webhook.outcomes.observer.logs import LoggedResult, PodLogs
from webhook.outcomes.status import attempts, objects, stuck, trial_result
from webhook.outcomes.status.model import Observations

LOG_READS_AT_ONCE = 16


class LogsToRead(NamedTuple):
    """Which of a pod's logs can tell more than its status does."""

    collector_state: str | None  # "running" or "terminated"; None if the collector's log has nothing to add
    has_ended: bool  # the pod's trainer and collector have; one more read is then the last
    trainer_started: datetime | None  # None unless the trainer is running
    notable_silence: float  # the seconds without a result after which the trainer's log is read


class LogAccess(NamedTuple):
    """What all the observers of one command or controller share."""

    api: Api
    new_reader: recovery.NewLogReader
    slots: asyncio.Semaphore  # limits the requests that are under way at once


class PodObserver:
    """Reads one pod's logs, and keeps what they said.

    `results` and `doctor` call `read` once. The controller sets `reads_again`, calls `read` on a schedule, and passes
    each new state of the pod to `update`.
    """

    def __init__(self, access: LogAccess, pod: Json, *, reads_again: bool) -> None:
        self.uid = objects.uid(pod)
        self.to_read: LogsToRead | None = None
        self.silence: timedelta | None = None  # as of the last read; None if it is not known
        self.read_error: ApiError | None = None  # why the collector's log cannot be read
        self.has_tried_last_read = False
        self._logs = PodLogs(access.api, pod)
        self._access = access
        self._ended_pod: Json | None = None  # kept only until its last read
        self._reads_again = reads_again
        self._from_message: Result | None = None
        self._from_log = b""  # compressed, since the controller keeps one for each running pod
        self._log_is_final = False  # whether that was read after the collector had ended
        self._last_output: datetime | None = None
        self._last_lines: list[str] = []  # from the trainer's log, where no collector has them
        self.update(pod)

    def update(self, pod: Json) -> None:
        """Takes in the pod's newest state."""
        message = decode(objects.last_end(objects.collector_status(pod)).get("message", ""))
        self._from_message = message and _masked(message)
        to_read = _logs_to_read(pod, self._from_message)
        if to_read != self.to_read:
            self.to_read, self.silence, self.has_tried_last_read = to_read, None, False
            self._ended_pod = pod if to_read and to_read.has_ended else None

    def result(self) -> Result | None:
        """The pod's newest and fullest result that is known so far."""
        result = self._collectors_result()
        return replace(result or Result(metrics={}), last_lines=self._last_lines) if self._last_lines else result

    def _collectors_result(self) -> Result | None:
        if not self.to_read:
            return self._from_message
        # What the log said while the collector ran is older than the message that the collector left at its end.
        log_is_outdated = self._from_message and self.to_read.collector_state != "running" and not self._log_is_final
        result = self._from_message
        if self._from_log and not log_is_outdated:
            result = decode(zlib.decompress(self._from_log).decode())
        if self.read_error:
            result = result or Result(metrics={})
            return replace(
                result, problems=[*result.problems, f"the collector's log cannot be read: {self.read_error}"]
            )
        return result

    @property
    def awaits_last_read(self) -> bool:
        return bool(self.to_read and self.to_read.has_ended) and not self.has_tried_last_read

    @property
    def is_notably_silent(self) -> bool:
        return self.silence is not None and self._is_notable(self.silence)

    async def read(self, *, only_silence: bool = False) -> bool:
        """Reads the logs that are worth reading, and returns whether that changed the result. Raises no ApiError."""
        before = self._from_log, self._last_lines, bool(self.read_error)
        try:
            if self.to_read and self.to_read.has_ended:
                await self.read_last()
            elif not only_silence:
                await self.read_result()
            self.silence = await self._read_silence()
        except ApiError:
            self.silence = None
        return before != (self._from_log, self._last_lines, bool(self.read_error))

    async def read_result(self) -> None:
        """Reads the end of the collector's log, if that has anything to add. Raises ApiError."""
        if not self.to_read or not self.to_read.collector_state:
            return
        try:
            async with self._access.slots:
                logged = await self._logs.last_result()
        except ApiError as error:
            # An error that the next read may not have is kept out of the result, which the controller stores.
            is_lasting = error.status == 403 or not self._reads_again
            self.read_error = error.with_traceback(None) if is_lasting else None
            raise
        self.read_error = None
        if logged:
            self._keep(logged)

    async def read_last(self) -> None:
        """Reads what the logs of an ended pod can add to its termination message. Raises ApiError."""
        try:
            await self.read_result()
            await self._recover()
            await self._read_last_lines()
            self._ended_pod = None
        finally:
            self.has_tried_last_read = True

    async def follow_results(self) -> AsyncIterator[Result]:
        """Keeps and yields each result as the collector logs it, for some minutes. Raises ApiError."""
        async for logged in self._logs.follow_results():
            self._keep(logged)
            yield logged.result

    async def _recover(self) -> None:
        pod, known = self._ended_pod, self.result()
        if not pod or attempts.was_read_to_end(pod, known):
            return
        arguments, exit_code = objects.collector_arguments(pod), objects.trainer_end(pod).get("exitCode")
        if exit_code is None or not recovery.is_possible(arguments):
            return
        reader = self._access.new_reader(arguments)
        async with self._access.slots:
            async for chunk in self._logs.trainer_output():
                reader.feed(chunk)
                await asyncio.sleep(0)  # a long log must not hold up the other trials
        if result := recovery.recovered(known or Result(metrics={}), reader.result(), exit_code):
            self._keep(LoggedResult(result, None))

    async def _read_last_lines(self) -> None:
        if self._ended_pod and recovery.may_quote_log(self._ended_pod, self.result()):
            with contextlib.suppress(ApiError):  # they are not worth holding up the result
                async with self._access.slots:
                    self._last_lines = last_lines(await self._logs.end_of_output(), Masker())

    def _keep(self, logged: LoggedResult) -> None:
        max_bytes = trial_result.MAX_RESULT_BYTES if self._reads_again else math.inf
        self._from_log = zlib.compress(encode(_masked(logged.result), max_bytes), 1)
        self._log_is_final = bool(self.to_read and self.to_read.has_ended)
        self._note_output(logged.time)

    async def _read_silence(self) -> timedelta | None:
        """The time since the trainer last printed a line or had a result logged; None unless it is running."""
        if not self.to_read or not (started := self.to_read.trainer_started):
            return None
        now = datetime.now(UTC)
        if not self._last_output or self._is_notable(now - self._last_output):
            async with self._access.slots:
                printed = await self._logs.last_output()
            # An empty log may just have been rotated. The controller ends silent trials, so it counts from now.
            self._note_output(printed or self._last_output or (now if self._reads_again else started))
        return now - max(self._last_output or now, started)

    def _note_output(self, time: datetime | None) -> None:
        self._last_output = max(filter(None, (self._last_output, time)), default=None)

    def _is_notable(self, silence: timedelta) -> bool:
        return self.to_read is not None and silence.total_seconds() >= self.to_read.notable_silence


def observations_of(observers: Sequence[PodObserver], now: datetime) -> Observations:
    """What the observers know so far, in the form that a trial's status is derived from."""
    results, last_output = {}, {}
    for observer in observers:
        if result := observer.result():
            results[observer.uid] = result
        if observer.silence is not None:  # the time since the last read does not count as silence
            last_output[observer.uid] = now - observer.silence
    unread = frozenset(observer.uid for observer in observers if observer.awaits_last_read)
    return Observations(now, results, last_output, unread=unread)


def _masked(result: Result) -> Result:
    """The result with its quotes masked, which the collector in a Job of an earlier release does not do itself."""
    return replace(
        result,
        missing={name: masked_text(hint) for name, hint in result.missing.items()},
        problems=[*map(masked_text, result.problems)],
        last_lines=[*map(masked_text, result.last_lines)],
    )


def _logs_to_read(pod: Json, from_message: Result | None) -> LogsToRead | None:
    state = next(iter(objects.collector_status(pod).get("state", ())), None)
    has_ended_alone = not state and bool(objects.trainer_end(pod))  # a trainer with no collector, in a pod that runs on
    has_ended = state != "running" and (objects.has_ended(pod) or has_ended_alone)
    has_whole_message = from_message is not None and not from_message.partial
    log_has_more = state == "running" or (state == "terminated" and not has_whole_message)
    trainer_started = None if objects.has_ended(pod) else objects.running_since(pod)
    may_recover = has_ended and (
        not attempts.was_read_to_end(pod, from_message) or recovery.may_quote_log(pod, from_message)
    )
    if not log_has_more and not trainer_started and not may_recover:
        return None
    return LogsToRead(state if log_has_more else None, has_ended, trainer_started, stuck.notable_silence(pod))
