"""The collector's main loop: it follows the trainer, publishes the result, and exits on SIGTERM."""

import contextlib
import math
import os
import signal
import time
from pathlib import Path
from typing import TYPE_CHECKING

from webhook.contract import result
from webhook.contract.collector import Arguments
from webhook.pod.collector.collect import Collector
from webhook.pod.collector.secrets import masker

if TYPE_CHECKING:
    from webhook.pod.collector.tracking import Tracker

_POLL_SECONDS = 0.2
_LOG_SECONDS = 5
_LOG_SECONDS_FOR_MEDIAN = 1  # the controller follows the log to apply that rule
_REPEAT_SECONDS = 120  # the kubelet rotates logs, and `results` reads only the newest file
_SIGNAL_WAIT_SECONDS = 4
_LAST_READ_SECONDS = 15  # with 10 more for MLflow, this fits the usual grace period of 30


def run(arguments: Arguments, directory: Path, message_path: Path, message_bytes: int, mlflow_uri: str | None) -> None:
    """Collects until SIGTERM or SIGINT, keeping a result of at most `message_bytes` in `message_path`."""
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda received, _: signals.append(received))
    collector = Collector(arguments, directory, keep_points=bool(mlflow_uri))
    collector.save()
    tracker = _start_tracker(mlflow_uri, collector) if mlflow_uri else None
    pause = _LOG_SECONDS_FOR_MEDIAN if any(rule.median for rule in arguments.rules) else _LOG_SECONDS
    publisher = _Publisher(collector, tracker, message_path, message_bytes, pause)
    _follow(collector, publisher, signals)

    collector.read_to_the_end(_LAST_READ_SECONDS)
    collector.save()
    if tracker:
        publisher.publish()  # now, in case the grace period ends while we wait for MLflow
        if arguments.unwrapped:  # no exit file has told us that the last line is whole
            collector.read_unfinished()
        tracker.finish(collector.result(), collector.exit, is_unwrapped=arguments.unwrapped)
    # A line with no end counts in the result but is not saved: if only we are being restarted, it may yet grow.
    collector.read_unfinished()
    publisher.publish(last=True)


def _start_tracker(uri: str, collector: Collector) -> "Tracker":
    from webhook.pod.collector.tracking import Tracker  # TLS and HTTP cost a third of our memory

    return Tracker(uri, collector.backlog, collector.state.pod)


def _follow(collector: Collector, publisher: "_Publisher", signals: list[int]) -> None:
    """Reads and publishes until a signal arrives in `signals`."""
    # The kernel drops a signal that PID 1 does not handle yet. So if the trainer ended before we were listening,
    # the kubelet's only SIGTERM may be gone, and we exit without it. We do so only once, since if the pod lives on,
    # the kubelet restarts us.
    early_exit = None if collector.state.exited_without_signal else collector.exit
    leave_at = time.monotonic() + _SIGNAL_WAIT_SECONDS
    while not signals:
        caught_up = collector.read(_POLL_SECONDS)
        collector.save_if_due()
        publisher.publish_if_due()
        if not caught_up:
            continue
        if early_exit and collector.exit == early_exit and time.monotonic() > leave_at:
            collector.state.exited_without_signal = True
            return
        time.sleep(_POLL_SECONDS)


class _Publisher:
    """Writes the result to the termination message at each change, in case of SIGKILL, and less often to the log."""

    def __init__(self, collector: Collector, tracker: "Tracker | None", path: Path, limit: int, pause: float) -> None:
        self._collector, self._tracker, self._path, self._limit = collector, tracker, path, limit
        self._pause = pause
        self._version: object = None  # changes whenever the result may have changed
        self._milestone: object = None  # changes when there is news that is logged without the pause
        self._line = self._logged_line = b""
        self._logged_at = -math.inf

    def publish_if_due(self) -> None:
        state = self._collector.state
        milestone = (
            len(state.diagnostics.missing),
            self._collector.exit,
            self._collector.has_read_all,
            state.fired,
            state.stop_order,
            len(state.problems),
        )
        version = (
            milestone,
            self._collector.progress,
            self._collector.has_started,
            self._tracker and self._tracker.problem,
        )
        waited = time.monotonic() - self._logged_at
        if version != self._version or waited > _REPEAT_SECONDS:
            self._version = version
            self.publish()
        news = self._line != self._logged_line and (waited > self._pause or milestone != self._milestone)
        if news or waited > _REPEAT_SECONDS:
            self._milestone = milestone
            self._log()

    def publish(self, *, last: bool = False) -> None:
        current = self._collector.result()
        if self._tracker and self._tracker.problem:
            current.problems.append(masker().mask(self._tracker.problem))
        self._line = result.encode(current)
        try:
            self._write(self._line if len(self._line) <= self._limit else result.encode(current, self._limit))
        except OSError as error:
            self._collector.state.add_problem(f"cannot write the result to {self._path}: {error.strerror}")
        if last:
            self._log()

    def _write(self, message: bytes) -> None:
        # The file is a mount, so it cannot be replaced. Padding keeps it valid JSON between the two calls.
        with os.fdopen(os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o666), "wb", buffering=0) as file:
            file.write(message.ljust(os.fstat(file.fileno()).st_size))
            file.truncate(len(message))

    def _log(self) -> None:
        self._logged_line, self._logged_at = self._line, time.monotonic()
        with contextlib.suppress(OSError):  # the termination message matters more
            os.write(1, self._line + b"\n")
