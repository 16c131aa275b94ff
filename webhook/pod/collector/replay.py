"""Reads metrics from a copy of the trainer's log, for a trial whose collector was killed before it could."""

import re

from msgspec.structs import replace

from webhook.contract.collector import Arguments
from webhook.contract.result import Result
from webhook.pod.collector.aggregator import Aggregator
from webhook.pod.collector.checkpoint import CollectorState
from webhook.pod.collector.sources import line_reader
from webhook.pod.collector.tail import LONGEST_LINE

_LINE_END = re.compile(rb"[\r\n]")


class LogReplay:
    """Takes the log in pieces, cut anywhere, and gives the metrics that a collector with these arguments reads.

    It reads nothing if they came from a file. Nor does it run a pattern, which is a tenant's code.
    """

    def __init__(self, arguments: Arguments) -> None:
        self._arguments, self._state = arguments, CollectorState()
        self._aggregator = Aggregator(arguments, self._state.aggregates, self._state.diagnostics)
        self._aggregator.applies_rules = False
        self._reader = line_reader(replace(arguments, patterns=()), self._state, self._aggregator)
        self._is_readable = not arguments.path and not arguments.patterns
        self._unfinished = b""

    def feed(self, chunk: bytes) -> None:
        if self._is_readable:
            for start in range(0, len(chunk), LONGEST_LINE):
                self._read(chunk[start : start + LONGEST_LINE])

    def result(self) -> Result:
        """The metrics, and a hint for each that is missing. Call it when the whole log has been fed."""
        if self._unfinished:
            self._read(b"\n")
        metrics = self._aggregator.metrics()
        missing = {name: self._hint(name) for name in self._aggregator.names if name not in metrics}
        return Result(metrics=metrics, missing=missing)

    def _read(self, piece: bytes) -> None:
        first_end = found.start() if (found := _LINE_END.search(piece)) else len(piece)
        line = self._unfinished + piece[:first_end]
        if len(line) > LONGEST_LINE:
            line = line[:LONGEST_LINE] + b"_"  # so that a number cut in two is no number
        data = line + piece[first_end:]
        end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        self._unfinished = data[end:]
        if end:
            self._reader.read(data[:end])

    def _hint(self, name: str) -> str:
        if not self._is_readable:
            return "only the collector reads a metrics file or applies a pattern"
        # Only the collector knows the trainer's Secrets, so nothing of the log is quoted here.
        if self._aggregator.ambiguity(name):
            return "it fits several series in the container's log; `trialhook scan` lists their names"
        return "no value was found in the container's log"
