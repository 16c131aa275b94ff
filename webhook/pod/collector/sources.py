"""Where the metrics come from: the lines of the trainer's output or of a file, or a directory of event files."""

from collections.abc import Callable
from pathlib import Path

from webhook.contract.collector import ATTEMPT_MARK, Arguments
from webhook.pod.collector.aggregator import Aggregator
from webhook.pod.collector.checkpoint import CollectorState
from webhook.pod.collector.readers import patterns
from webhook.pod.collector.readers.json_lines import JsonReader
from webhook.pod.collector.readers.tensorboard import EventFiles
from webhook.pod.collector.readers.text import TextReader
from webhook.pod.collector.reports import Discard
from webhook.pod.collector.tail import Tail
from webhook.pod.collector.trainer import Inherited


class LineSource:
    """The trainer's output or a metrics file, read line by line."""

    def __init__(
        self,
        path: Path,
        arguments: Arguments,
        state: CollectorState,
        aggregator: Aggregator,
        on_attempt: Callable[[], None],
    ) -> None:
        self.tail = Tail(path, state.cursor)
        self._state, self._aggregator, self._on_attempt = state, aggregator, on_attempt
        self._is_output = not arguments.path
        self._reader = line_reader(arguments, state, aggregator)

    @property
    def progress(self) -> int:
        return self.tail.progress

    @property
    def is_empty(self) -> bool:
        cursor = self._state.cursor
        return (not cursor.offset or cursor.inherited_time is not None) and not self.tail.unfinished

    def skip_inherited(self, files: dict[Path, Inherited]) -> None:
        """Passes over what another run wrote. Only its tables' headers count, since ours may add rows to them."""
        if self.tail.path in files:
            old = CollectorState()
            reader = TextReader(self._aggregator.printed_names, old.context, Discard(), old.diagnostics)
            reader.read(self.tail.skip_inherited(files[self.tail.path]))
            self._state.context.headers = old.context.headers

    def read(self, *, thorough: bool) -> bool:
        """Reads one chunk. False if there is none."""
        if (lines := self.tail.read()) is None:
            return False
        self._read_lines(lines)
        if self.tail.has_started_over:
            self._aggregator.start_file()
            self._state.context.start_over()
            self._state.diagnostics.forget_counts()
        return True

    def read_unfinished(self) -> None:
        """Reads the last line although it has no line end."""
        self._read_lines(self.tail.take_unfinished())

    def skip_to_last(self, size: int) -> None:
        self.tail.skip_to_last(size)
        self._aggregator.start_file(at_its_end=True)

    def _read_lines(self, lines: bytes) -> None:
        """Hands the lines to the reader, and starts a new attempt at each of the wrapper's marks."""
        for index, part in enumerate(lines.split(ATTEMPT_MARK + b"\n") if self._is_output else [lines]):
            if index:
                self._on_attempt()
            if part:
                self._reader.read(part)


def open_source(
    path: Path, arguments: Arguments, state: CollectorState, aggregator: Aggregator, on_attempt: Callable[[], None]
) -> LineSource | EventFiles:
    if arguments.format == "tensorboard":
        return EventFiles(
            path,
            state.event_files,
            aggregator.printed_names,
            state.context,
            aggregator,
            state.diagnostics,
            state.add_problem,
        )
    return LineSource(path, arguments, state, aggregator, on_attempt)


def line_reader(
    arguments: Arguments, state: CollectorState, aggregator: Aggregator
) -> TextReader | JsonReader | patterns.PatternReader:
    shared = aggregator.printed_names, state.context, aggregator, state.diagnostics
    if arguments.format == "json":
        return JsonReader(*shared)
    if usable := patterns.compiled(arguments.patterns, state.add_problem):
        return patterns.PatternReader(*shared, usable, state.add_problem)
    return TextReader(*shared)
