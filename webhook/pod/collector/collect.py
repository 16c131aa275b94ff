"""Collects one trainer's metrics: reads what is new, acts on the stop rules, and builds the result."""

import contextlib
import time
from pathlib import Path

from webhook.contract.collector import LOG_FILE, STOP_FILE, Arguments
from webhook.contract.result import Ending, Result, last_lines
from webhook.pod.collector import checkpoint, trainer
from webhook.pod.collector.aggregator import Aggregator
from webhook.pod.collector.secrets import masker
from webhook.pod.collector.sources import LineSource, open_source

_SAVE_BYTES = 4 * 1024 * 1024
_SAVE_SECONDS = 1
# How much of the log's end is read, and for how long, when there is no time left for all of it.
_ENDING_BYTES = 1024 * 1024
_ENDING_SECONDS = 2


class Collector:
    def __init__(self, arguments: Arguments, directory: Path, *, keep_points: bool = False) -> None:
        """`directory` is shared with the wrapper. With `keep_points`, each value also joins MLflow's backlog."""
        self._arguments, self._directory = arguments, directory
        self._checkpoint = directory / "checkpoint"
        self.state, self.backlog = checkpoint.load(self._checkpoint)
        self.aggregator = Aggregator(
            arguments, self.state.aggregates, self.state.diagnostics, self.backlog if keep_points else None
        )
        self.exit = trainer.read_exit(directory)
        path = Path(arguments.path or directory / LOG_FILE)
        self._source = open_source(path, arguments, self.state, self.aggregator, self._start_attempt)
        if self.state.is_fresh:
            self.state.is_fresh = False
            self._source.skip_inherited(trainer.read_inherited(directory))
        if not arguments.path and isinstance(self._source, LineSource) and self._source.tail.is_in_freed_part():
            self.state.incomplete = True
        self._shown_path = arguments.shown_path or str(path)
        self._saved_progress, self._saved_at = 0, 0.0
        self._unreadable = ""
        self._is_leaving = False

    @property
    def progress(self) -> int:
        """The bytes read since this process started."""
        return self._source.progress

    @property
    def has_started(self) -> bool:
        return self._arguments.unwrapped or trainer.has_started(self._directory)

    @property
    def has_read_all(self) -> bool:
        """Whether the trainer has ended, and all that it wrote has been read."""
        return self.exit is not None and self.exit.time == self.state.read_up_to_exit

    def read(self, seconds: float, *, thorough: bool = False) -> bool:
        """Reads what is new, for about `seconds` at most, and acts on the rules. True if nothing is left to read.

        With `thorough`, a directory of event files is listed again even if that was done a moment ago.
        """
        deadline = time.monotonic() + seconds
        self.exit, attempts = trainer.read_exit(self._directory), trainer.read_attempts(self._directory)
        self._read_stop_order()
        # A metrics file does not mark where an attempt begins. If we had read to the last attempt's exit, what
        # follows is the new one's. Otherwise it may be either's, so no rule acts until we have caught up.
        if self._arguments.path and attempts > self.state.attempts and self.state.read_up_to_exit:
            self._start_attempt(attempts)
        is_between_attempts = bool(self._arguments.path) and attempts > self.state.attempts
        self.aggregator.applies_rules = not self.exit and not is_between_attempts
        self.aggregator.expects_restart = is_between_attempts
        has_just_ended = self.exit is not None and not self.has_read_all
        if self.exit and self.exit.has_lost_output:
            self.state.incomplete = True
            self.state.add_problem("the metrics volume could not take all of the output; give the node more disk")
        if has_just_ended and isinstance(self._source, LineSource):
            self._source.tail.rewind_if_written_again()
        while self._read_chunk(thorough=thorough or has_just_ended):
            if time.monotonic() > deadline:
                if attempts <= self.state.attempts:  # or else the mark of a later attempt may lie ahead
                    self._act_on_rules(attempts)
                return False
        if is_between_attempts:
            self._start_attempt(attempts)
        if self.exit and self.exit == trainer.read_exit(self._directory):  # else a new attempt is writing
            self.read_unfinished()
            self.state.read_up_to_exit = self.exit.time
        self._act_on_rules(attempts)
        return True

    def read_to_the_end(self, seconds: float) -> None:
        """Reads what is left. If that takes over `seconds`, skips to the last values and reports the gap."""
        self._is_leaving = True
        if self._arguments.unwrapped and isinstance(self._source, LineSource):
            self._source.tail.rewind_if_written_again()
        if not self.read(seconds, thorough=True):
            self.state.incomplete = True
            self.state.add_problem("the trainer printed faster than could be read; values before the last are missing")
            with contextlib.suppress(OSError):  # the read reports it
                self._source.skip_to_last(_ENDING_BYTES)
            self.read(_ENDING_SECONDS, thorough=True)

    def read_unfinished(self) -> None:
        """Reads the last line although it has no line end."""
        if isinstance(self._source, LineSource):
            self._source.read_unfinished()

    def save_if_due(self) -> None:
        unsaved = self.progress - self._saved_progress
        if unsaved > _SAVE_BYTES or (unsaved and time.monotonic() - self._saved_at > _SAVE_SECONDS):
            self.save()

    def save(self) -> None:
        """Writes the checkpoint, and frees the part of the trainer's output that has been read."""
        self._saved_progress, self._saved_at = self.progress, time.monotonic()
        try:
            checkpoint.save(self.state, self.backlog, self._checkpoint)
        except OSError as error:
            self.state.add_problem(f"cannot write {self._checkpoint}: {error.strerror}; a restart may lose values")
        # Also if the checkpoint failed: on a full volume, this makes room for the next one.
        if not self._arguments.path and isinstance(self._source, LineSource):
            try:
                self._source.tail.free_what_was_read()
            except OSError as error:
                self.state.add_problem(f"cannot free the part of {self._shown_path} that was read: {error.strerror}")

    def result(self) -> Result:
        metrics, fired, is_whole_run = self.aggregator.metrics(), self.state.fired, self._arguments.whole_run
        stopped_by = self.state.stop_order if is_whole_run else fired or self.state.stop_order
        was_stopped = self.exit is not None and self.exit.ending in (Ending.STOPPED, None)
        end = self.exit if self.has_read_all else None
        mask = masker().mask
        problems = [
            *self.aggregator.problems(),
            *self.state.diagnostics.problems(self._arguments),
            *self.state.problems,
            self._unreadable,
        ]
        return Result(
            metrics=metrics,
            missing={name: mask(self._hint(name)) for name in self.aggregator.names if name not in metrics},
            exit_code=end.code if end else None,
            ending=end.ending if end else None,
            incomplete=self.state.incomplete or bool(end and self._unreadable),
            stopped_by=stopped_by if was_stopped else None,
            rule_fired=fired if is_whole_run else None,
            problems=[mask(problem) for problem in problems if problem],
            usage=trainer.read_usage(self._directory),
            last_lines=self._last_lines(),
        )

    def _last_lines(self) -> list[str]:
        """Of an attempt that crashed, or that was killed with its wrapper, as for want of memory."""
        has_failed = self.exit.ending == Ending.CRASHED if self.exit else self._is_leaving
        if not has_failed or (self.exit and self.exit.has_lost_output):
            return []
        return last_lines(trainer.read_end_of_output(self._directory), masker())

    def _read_chunk(self, *, thorough: bool) -> bool:
        """Reads one chunk. False if there is none, or if the source cannot be read."""
        try:
            self._unreadable = ""
            return self._source.read(thorough=thorough)
        except OSError as error:
            kind = "regular file" if isinstance(self._source, LineSource) else "directory"
            fix = f"it must be a {kind} that the collector's user may read"
            self._unreadable = f"cannot read {self._shown_path}: {error.strerror}; {fix}"
            return False

    def _read_stop_order(self) -> None:
        """Notes the controller's order to stop, unless the trainer had ended before it came."""
        if self._arguments.control and not self.state.stop_order and not self.has_read_all:
            self.state.stop_order = trainer.read_stop_order(Path(self._arguments.control))

    def _start_attempt(self, attempts: int = 0) -> None:
        self.aggregator.start_attempt()
        self.state.attempts, self.state.read_up_to_exit = attempts or self.state.attempts + 1, None
        self.state.context.start_over()
        if self.state.fired:
            self.state.fired = None
            with contextlib.suppress(OSError):  # the wrapper removes it too, but we may have made it since
                (self._directory / STOP_FILE).unlink()

    def _act_on_rules(self, attempts: int) -> None:
        """Has the wrapper stop the trainer, if a rule has fired and that attempt still runs."""
        breach = self.state.fired or next(iter(self.state.aggregates.breaches.values()), None)
        if not breach or trainer.read_exit(self._directory) or trainer.read_attempts(self._directory) != attempts:
            return
        if not self.state.fired:
            self.state.fired = breach
            self.save()
        if not self._arguments.whole_run and not (stop := self._directory / STOP_FILE).exists():
            try:
                stop.touch()
            except OSError as error:
                self.state.add_problem(f"cannot stop the trainer through {stop}: {error.strerror}")

    def _hint(self, name: str) -> str:
        if ambiguity := self.aggregator.ambiguity(name):
            return ambiguity.removeprefix(f"{name} is ")
        if not self._source.is_empty and any(name in columns for columns in self.state.context.headers.values()):
            return "it heads a column, but no row has had a number there"
        if not self._source.is_empty:
            return self.state.diagnostics.hint(name, self._arguments)
        if self.state.cursor.inherited_time is not None or self.state.event_files:
            return f"{self._shown_path} holds only what was there before the trainer started"
        if not self.has_started:
            return "no output has come: the trainer is yet to start, or it gave up waiting for the collector"
        if self._arguments.path:
            wanted = "line could be read from" if isinstance(self._source, LineSource) else "event file was found in"
            return f"no {wanted} {self._shown_path}; check metrics.path"
        if self.exit:
            return "the trainer printed nothing"
        return "the trainer has printed no line; if it buffers its output, make it flush"
