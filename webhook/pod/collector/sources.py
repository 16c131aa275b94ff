"""Where the metrics come from: the lines of the trainer's output or of a file, or a directory of event files."""

from collections.abc import Callable
from pathlib import Path

from webhook.contract.collector import ATTEMPT_MARK, Arguments
from webhook.pod.collector.ledger import Ledger
from webhook.pod.collector.readers import patterns
from webhook.pod.collector.readers.json_lines import JsonReader
from webhook.pod.collector.readers.tensorboard import EventFiles
from webhook.pod.collector.readers.text import TextReader
from webhook.pod.collector.state import State
from webhook.pod.collector.tail import Tail


class Lines:
    def __init__(
        self, path: Path, arguments: Arguments, state: State, ledger: Ledger, on_attempt: Callable[[], None]
    ) -> None:
        self.tail = Tail(path, state.position)
        self._state, self._ledger, self._on_attempt = state, ledger, on_attempt
        self._is_output = not arguments.path
        self._reader = _reader(arguments, state, ledger)

    @property
    def progress(self) -> int:
        return self.tail.progress

    @property
    def is_empty(self) -> bool:
        return not self._state.position.offset and not self.tail.unfinished

    def read(self, *, thorough: bool) -> bool:
        """Take in one piece. False if there is none."""
        if (lines := self.tail.read()) is None:
            return False
        self._take(lines)
        if self.tail.has_started_over:
            self._ledger.start_file()
            self._state.memory.start_over()
            self._state.clues.forget_counts()
        return True

    def read_unfinished(self) -> None:
        """Take in the last line although it has no line end."""
        self._take(self.tail.take_unfinished())

    def skip_to_last(self, size: int) -> None:
        self.tail.skip_to_last(size)
        self._ledger.start_file(at_its_end=True)

    def _take(self, lines: bytes) -> None:
        for index, part in enumerate(lines.split(ATTEMPT_MARK + b"\n") if self._is_output else [lines]):
            if index:
                self._on_attempt()
            if part:
                self._reader.read(part)


def open_source(
    path: Path, arguments: Arguments, state: State, ledger: Ledger, on_attempt: Callable[[], None]
) -> Lines | EventFiles:
    if arguments.format == "tensorboard":
        return EventFiles(path, state.event_files, ledger.names, state.memory, ledger, state.clues, state.complain)
    return Lines(path, arguments, state, ledger, on_attempt)


def _reader(arguments: Arguments, state: State, ledger: Ledger) -> TextReader | JsonReader | patterns.PatternReader:
    shared = ledger.names, state.memory, ledger, state.clues
    if arguments.format == "json":
        return JsonReader(*shared)
    if usable := patterns.compiled(arguments.patterns, state.complain):
        return patterns.PatternReader(*shared, usable, state.complain)
    return TextReader(*shared)
