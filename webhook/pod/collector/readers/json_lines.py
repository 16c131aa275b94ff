"""Metrics in lines that end with a JSON object. The names `a/b` and `a.b` also find {"a": {"b": 1}}."""

import json
import re
from collections.abc import Iterator, Sequence

import msgspec

from webhook.pod.collector.diagnostics import Diagnostics
from webhook.pod.collector.readers import lines, naming, wording
from webhook.pod.collector.readers.lines import BATCH_NAMES, COUNT_NAMES, STEP_NAMES, ReaderContext
from webhook.pod.collector.readers.naming import Label
from webhook.pod.collector.readers.numbers import number
from webhook.pod.collector.reports import BATCH, COUNTER, EPOCH, STEP, Notation, Position, ReportSink, StatementKey

_DEEPEST_NAME = 4
_SPEAKERS = ("rank", "local_rank", "worker", "fold")
_COUNTED = {"epoch", *STEP_NAMES, *COUNT_NAMES, *_SPEAKERS}


class JsonReader:
    def __init__(
        self, names: Sequence[str], context: ReaderContext, sink: ReportSink, diagnostics: Diagnostics
    ) -> None:
        self._context, self._sink, self._diagnostics = context, sink, diagnostics
        self._wanted = [(name, re.split("[/.]", name)) for name in names]

    def read(self, data: bytes) -> None:
        for line in lines.split(lines.cleaned(data, self._context)):
            if (record := record_in(line)) is not None:
                self._read_record(record, line)
            elif line.lstrip().startswith("{") or any(name in line for name, _ in self._wanted):
                self._diagnostics.note_bad_json(line)

    def _read_record(self, record: dict[str, object], line: str) -> None:
        if self._diagnostics.should_inspect(line):
            self._diagnostics.note_line(line, list(names_in(record)))
        if "value" in record and isinstance(named := _first(record, naming.NAME_KEYS), str):
            record = record | {named: record["value"]}
        phase = _first(record, naming.PHASE_KEYS)
        phase = phase if isinstance(phase, str) and naming.phase_of(phase) else ""
        at, words = self._position(record)
        for name, path in self._wanted:
            key: StatementKey | None = StatementKey.exact(name, words)
            found = record[name] if name in record else _nested(record, path)
            if phase or (found is None and " " in name):
                text = name if found is not None else name.partition(" ")[2]
                key = naming.statement_key_of(name, Label(text, Notation.ASSIGNED, phase, is_quoted=True))
                key = key and key._replace(wording=words)
                found = record[text] if text in record else _nested(record, re.split("[/.]", text))
            if key and (value := number(found)) is not None:
                self._sink.add(key, value, at)

    def _position(self, record: dict[str, object]) -> tuple[Position, str]:
        """The record's position, and its wording: which positions it has, and whose it is."""
        counted = {key: count for key in record.keys() & _COUNTED if (count := _count(record[key])) is not None}
        self._context.epoch = counted.get("epoch", self._context.epoch)
        steps = [int(counted[key]) for key in STEP_NAMES if key in counted][:1]
        others = [key for key in COUNT_NAMES if key in counted]
        words = [BATCH if key in BATCH_NAMES else COUNTER for key in others] + [STEP] * len(steps)
        words += [EPOCH] * ("epoch" in counted) + [f"{key}{counted[key]:.0f}" for key in _SPEAKERS if key in counted]
        counts = (*(int(counted[key]) for key in others), *steps)
        at = Position(steps[0] if steps else None, self._context.epoch, counts)
        at.is_rounded = isinstance(record.get("epoch"), float)
        return at, wording.joined(words)


def record_in(line: str) -> dict[str, object] | None:
    """The JSON object with which the line ends, if it does."""
    if (start := line.find("{")) < 0:
        return None
    record: dict[str, object] | None
    try:
        record = msgspec.json.decode(line[start:])
    except (ValueError, RecursionError):
        try:
            record = json.loads(line[start:])  # slower, but knows the NaN and Infinity that Python writes
        except (ValueError, RecursionError):
            record = None
    return record


def names_in(record: dict[str, object], depth: int = _DEEPEST_NAME) -> Iterator[str]:
    """The name of each number in the record, with a / between nested keys."""
    if "value" in record and isinstance(named := _first(record, naming.NAME_KEYS), str):
        yield named
    for key, value in record.items():
        if isinstance(value, dict) and depth > 1:
            yield from (f"{key}/{name}" for name in names_in(value, depth - 1))
        elif number(value) is not None:
            yield key


def _nested(found: object, path: list[str]) -> object:
    for key in path:
        if not isinstance(found, dict):
            return None
        found = found.get(key)
    return found


def _count(value: object) -> float | None:
    count = number(value)
    return count if count is not None and 0 <= count < 1e15 else None


def _first(record: dict[str, object], keys: Sequence[str]) -> object:
    for key in keys:
        if key in record:
            return record[key]
    return None
