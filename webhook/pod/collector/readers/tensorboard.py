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

from webhook.pod.collector.hints import Clues
from webhook.pod.collector.readers import events
from webhook.pod.collector.readers.lines import Memory
from webhook.pod.collector.readers.naming import PLAIN
from webhook.pod.collector.reports import Form, Origin, Reports

_HEADER_BYTES, _FOOTER_BYTES = 12, 4
_READ_BYTES = 64 * 1024
_CHECKED_BYTES = 1024  # a checksum in Python is too slow for pictures
_MOST_FILES = 1000


@dataclass(slots=True)
class Place:
    offset: int = 0
    is_lost: bool = False  # looking for the start of a record


class EventFiles:
    def __init__(
        self,
        directory: Path,
        places: dict[str, Place],
        names: Sequence[str],
        memory: Memory,
        reports: Reports,
        clues: Clues,
        complain: Callable[[str], None],
    ) -> None:
        self._directory, self._places, self._names = directory, places, names
        self._memory, self._reports, self._clues, self._complain = memory, reports, clues, complain
        endings = (re.split("[/ ]", name)[-1].encode(errors="replace") for name in names)
        self._mention = re.compile(b"|".join(map(re.escape, [*endings, b"epoch"])) if names else b"")
        self._origins = functools.lru_cache(maxsize=256)(self._origins_of)
        self._waiting: list[str] = []
        self._list_again_at = 0.0
        self.progress = 0
        self.tags: list[str] = []  # kept only if no name is asked for

    @property
    def is_empty(self) -> bool:
        return not self._places

    def read(self, *, thorough: bool) -> bool:
        """Take in one piece. False if there is none, or, unless `thorough`, if it is too soon to look again."""
        if self._read_waiting():
            return True
        if not thorough and time.monotonic() < self._list_again_at:
            return False
        started = time.monotonic()
        self._waiting = self._grown_files()
        self._list_again_at = started + min((time.monotonic() - started) * 200, 10)  # a large tree, less often
        return self._read_waiting()

    def skip_to_last(self, size: int) -> None:
        for file in self._grown_files():
            place = self._places[file]
            if (offset := (self._directory / file).stat().st_size - size) > place.offset:
                place.offset, place.is_lost = offset, True

    def _read_waiting(self) -> bool:
        while self._waiting:
            file = self._waiting.pop(0)
            if self._read_file(file):
                self._waiting.insert(0, file)
                return True
        return False

    def _grown_files(self) -> list[str]:
        """The oldest first, since a file's name begins with its time."""
        grown = []
        for path in itertools.islice(_event_files(self._directory), _MOST_FILES + 1):
            file = str(path.relative_to(self._directory))
            if file not in self._places and len(self._places) == _MOST_FILES:
                self._complain(f"only {_MOST_FILES} event files are read; give metrics.path this trial's own folder")
            elif (size := path.stat().st_size) != (place := self._places.setdefault(file, Place())).offset:
                place.offset = 0 if size < place.offset else place.offset
                grown.append(file)
        return sorted(grown, key=lambda file: (Path(file).name, file))

    def _read_file(self, file: str) -> bool:
        place, folder = self._places[file], file.rpartition("/")[0]
        start = place.offset
        with (self._directory / file).open("rb", buffering=0) as stream:
            size = os.fstat(stream.fileno()).st_size
            data, at = os.pread(stream.fileno(), _READ_BYTES, start), 0
            while at + _HEADER_BYTES <= len(data):
                if (length := _length(data[at : at + _HEADER_BYTES])) is None:
                    if not place.is_lost:
                        self._note_damage(file)
                    at, place.is_lost = at + 1, True
                    continue
                begin, end = at + _HEADER_BYTES, at + _HEADER_BYTES + length
                if start + end + _FOOTER_BYTES > size or (at and end + _FOOTER_BYTES > len(data)):
                    break  # half written, or for the next read
                try:
                    if end + _FOOTER_BYTES > len(data):
                        self._read_event(_Window(stream.fileno(), start + begin), length, folder)
                    elif self._mention.search(data, begin, end) or self._clues.wants(""):
                        event, footer = data[begin:end], data[end : end + _FOOTER_BYTES]
                        if length <= _CHECKED_BYTES and events.checksum(event) != footer:
                            raise ValueError("the checksum differs")
                        self._read_event(event, length, folder)
                except ValueError:
                    self._note_damage(file)
                at, place.is_lost = end + _FOOTER_BYTES, False
                place.offset = start + at
        place.offset = start + at
        self.progress += at
        return at > 0

    def _read_event(self, event: events.Bytes, size: int, folder: str) -> None:
        step, scalars = events.scalars_in(event, size)
        for tag, value in scalars:
            if tag.rpartition("/")[2] == "epoch" and math.isfinite(value):
                self._memory.epoch = value
            epoch = step if tag.startswith("epoch_") else self._memory.epoch
            for origin in self._origins(folder, tag):
                self._reports.add(origin, value, step, epoch, 0)

    def _origins_of(self, folder: str, tag: str) -> list[Origin]:
        """A name is a tag, after as many of its file's folders as it takes to tell it from others."""
        self._clues.note_line("", [tag])
        if not self._names and tag not in self.tags:
            self.tags.append(tag)
        path = f"{folder}/{tag}".removeprefix("/")
        origins = [Origin.exact(name) for name in self._names if name == PLAIN + path and not folder]
        for name in self._names:
            if len(name) >= len(tag) and f"/{path}".endswith(f"/{name}"):
                origins.append(Origin(name, path, path.removesuffix(name), Form.ASSIGNED))
        return origins

    def _note_damage(self, file: str) -> None:
        self._complain(f"part of the event file {file} is damaged, and was skipped")


class _Window:
    """An event that is too long to hold, such as a picture that may have scalars beside it."""

    def __init__(self, file: int, start: int) -> None:
        self._file, self._start = file, start

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return os.pread(self._file, index.stop - index.start, self._start + index.start)
        return os.pread(self._file, 1, self._start + index)[0]


def _event_files(directory: Path) -> Iterator[Path]:
    def fail_at_the_top(error: OSError) -> None:
        if error.filename == str(directory) and not isinstance(error, FileNotFoundError):
            raise error

    for folder, _, files in os.walk(directory, onerror=fail_at_the_top):
        yield from (path for file in files if "tfevents" in file and (path := Path(folder, file)).is_file())


@functools.lru_cache(maxsize=256)
def _length(header: bytes) -> int | None:
    return int.from_bytes(header[:8], "little") if events.checksum(header[:8]) == header[8:] else None
