"""Metrics in the event files of a directory and its sub-folders, as they grow.

A file is a row of records: a length of 8 bytes, its checksum of 4, an event, and its checksum of 4.
"""

import functools
import itertools
import math
import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from webhook.pod.collector.diagnostics import Diagnostics
from webhook.pod.collector.readers import events
from webhook.pod.collector.readers.lines import ReaderContext
from webhook.pod.collector.readers.naming import PLAIN
from webhook.pod.collector.reports import STEP, Notation, Position, ReportSink, StatementKey
from webhook.pod.collector.trainer import Inherited

_HEADER_BYTES, _FOOTER_BYTES = 12, 4
_READ_BYTES = 64 * 1024
_CHECKED_BYTES = 1024  # a checksum in Python is too slow for pictures
_MOST_FILES = 1000


@dataclass(slots=True)
class RecordCursor:
    offset: int = 0
    is_resyncing: bool = False  # after damage or a skip, until the start of a record is found
    inherited: int = 0  # the bytes that it had before the trainer started


class EventFiles:
    def __init__(
        self,
        directory: Path,
        cursors: dict[str, RecordCursor],
        names: Sequence[str],
        context: ReaderContext,
        sink: ReportSink,
        diagnostics: Diagnostics,
        add_problem: Callable[[str], None],
    ) -> None:
        self._directory, self._cursors, self._names = directory, cursors, names
        self._context, self._sink, self._diagnostics, self._add_problem = context, sink, diagnostics, add_problem
        endings = (re.split("[/ ]", name)[-1].encode(errors="replace") for name in names)
        self._mention = re.compile(b"|".join([*map(re.escape, endings), b"epoch", events.PURGE_MARK]) if names else b"")
        self._statement_keys = functools.lru_cache(maxsize=256)(self._statement_keys_of)
        self._waiting: list[str] = []
        self._list_again_at = 0.0
        self.progress = 0
        self.tags: list[str] = []  # kept only if no name is asked for

    @property
    def is_empty(self) -> bool:
        return all(cursor.offset == cursor.inherited > 0 for cursor in self._cursors.values())

    def skip_inherited(self, files: dict[Path, Inherited]) -> None:
        """Passes over what other runs wrote."""
        for path, (size, _, _) in files.items():
            if path.is_relative_to(self._directory):
                self._cursors[str(path.relative_to(self._directory))] = RecordCursor(size, inherited=size)

    def read(self, *, thorough: bool) -> bool:
        """Reads one chunk. False if there is none, or, unless `thorough`, if it is too soon to look again."""
        if self._read_waiting():
            return True
        if not thorough and time.monotonic() < self._list_again_at:
            return False
        started = time.monotonic()
        self._waiting = self._grown_files()
        self._list_again_at = started + min((time.monotonic() - started) * 200, 10)  # 0.5% of the time
        return self._read_waiting()

    def skip_to_last(self, size: int) -> None:
        for file in self._grown_files():
            cursor = self._cursors[file]
            if (offset := (self._directory / file).stat().st_size - size) > cursor.offset:
                cursor.offset, cursor.is_resyncing = offset, True

    def _read_waiting(self) -> bool:
        while self._waiting:
            file = self._waiting.pop(0)
            if self._read_file(file):
                self._waiting.insert(0, file)
                return True
        return False

    def _grown_files(self) -> list[str]:
        """The files with unread bytes, oldest first: a file's name begins with the time of its creation."""
        grown = []
        most = _MOST_FILES + sum(cursor.inherited > 0 for cursor in self._cursors.values())
        for path in itertools.islice(_event_files(self._directory), most + 1):
            file = str(path.relative_to(self._directory))
            if file not in self._cursors and len(self._cursors) >= most:
                self._add_problem(f"only {_MOST_FILES} event files are read; give metrics.path this trial's own folder")
            elif (size := path.stat().st_size) != (cursor := self._cursors.setdefault(file, RecordCursor())).offset:
                cursor.offset = 0 if size < cursor.offset else cursor.offset
                grown.append(file)
        return sorted(grown, key=lambda file: (Path(file).name, file))

    def _read_file(self, file: str) -> bool:
        """Reads the whole records in the file's next chunk. False if there are none."""
        cursor, folder = self._cursors[file], file.rpartition("/")[0]
        start = cursor.offset
        with (self._directory / file).open("rb", buffering=0) as stream:
            size = os.fstat(stream.fileno()).st_size
            data, at = os.pread(stream.fileno(), _READ_BYTES, start), 0
            while at + _HEADER_BYTES <= len(data):
                if (length := _record_length(data[at : at + _HEADER_BYTES])) is None:
                    if not cursor.is_resyncing:
                        self._note_damage(file)
                    at, cursor.is_resyncing = at + 1, True
                    continue
                begin, end = at + _HEADER_BYTES, at + _HEADER_BYTES + length
                if start + end + _FOOTER_BYTES > size or (at and end + _FOOTER_BYTES > len(data)):
                    break  # half written, or for the next read
                try:
                    if end + _FOOTER_BYTES > len(data):
                        self._read_event(_FileWindow(stream.fileno(), start + begin), length, folder)
                    elif self._mention.search(data, begin, end) or self._diagnostics.should_inspect(""):
                        event, footer = data[begin:end], data[end : end + _FOOTER_BYTES]
                        if length <= _CHECKED_BYTES and events.checksum(event) != footer:
                            raise ValueError("the checksum differs")
                        self._read_event(event, length, folder)
                except ValueError:
                    self._note_damage(file)
                at, cursor.is_resyncing = end + _FOOTER_BYTES, False
                cursor.offset = start + at
        cursor.offset = start + at
        self.progress += at
        return at > 0

    def _read_event(self, event: events.ByteSource, size: int, folder: str) -> None:
        step, scalars = events.scalars_in(event, size)
        if not scalars and events.is_purge(event, size):
            for name in self._names:
                tags = [name.removeprefix(PLAIN), *(name[at + 1 :] for at, mark in enumerate(name) if mark == "/")]
                for key in {key for tag in tags for key in _keys_of(folder, tag, [name])}:
                    self._sink.purge(key, step)
        for tag, value in scalars:
            if tag.rpartition("/")[2] == "epoch" and math.isfinite(value):
                self._context.epoch = value
            epoch = step if tag.startswith("epoch_") else self._context.epoch
            # A writer that is given no step writes 0 each time.
            at = Position(step, epoch, (step,) if step else ())
            for key in self._statement_keys(folder, tag):
                self._sink.add(key, value, at)

    def _statement_keys_of(self, folder: str, tag: str) -> list[StatementKey]:
        self._diagnostics.note_line("", [tag])
        if not self._names and tag not in self.tags:
            self.tags.append(tag)
        return _keys_of(folder, tag, self._names)

    def _note_damage(self, file: str) -> None:
        self._add_problem(f"part of the event file {file} is damaged, and was skipped")


class _FileWindow:
    """Reads bytes from the file on demand, for an event too large for memory, such as a picture beside scalars."""

    def __init__(self, file: int, start: int) -> None:
        self._file, self._start = file, start

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return os.pread(self._file, index.stop - index.start, self._start + index.start)
        return os.pread(self._file, 1, self._start + index)[0]


def _keys_of(folder: str, tag: str, names: Sequence[str]) -> list[StatementKey]:
    """A key for each of the names that matches the tag. A name may put the file's last folders before the tag."""
    path = f"{folder}/{tag}".removeprefix("/")
    keys = [StatementKey.exact(name, STEP) for name in names if name == PLAIN + path and not folder]
    for name in names:
        if len(name) >= len(tag) and f"/{path}".endswith(f"/{name}"):
            keys.append(StatementKey(name, path, path.removesuffix(name), Notation.ASSIGNED, STEP))
    return keys


def _event_files(directory: Path) -> Iterator[Path]:
    def fail_at_the_top(error: OSError) -> None:
        if error.filename == str(directory) and not isinstance(error, FileNotFoundError):
            raise error

    for folder, _, files in os.walk(directory, onerror=fail_at_the_top):
        yield from (path for file in files if "tfevents" in file and (path := Path(folder, file)).is_file())


@functools.lru_cache(maxsize=256)
def _record_length(header: bytes) -> int | None:
    """The length in a record's header; None if its checksum is wrong."""
    return int.from_bytes(header[:8], "little") if events.checksum(header[:8]) == header[8:] else None
