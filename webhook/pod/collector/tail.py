"""Whole lines from a file that grows, and that may appear late, be truncated or be replaced."""

import contextlib
import mmap
import os
import sys
from dataclasses import dataclass
from pathlib import Path

LONGEST_LINE = 64 * 1024
_LANDMARK_BYTES = 1024
_FREED_AT_ONCE = 1024 * 1024  # a whole number of pages anywhere


@dataclass(slots=True)
class Position:
    offset: int = 0
    # The bytes just before `offset`. Unlike size and inode, they tell a rewritten file from one that grew.
    landmark: bytes = b""
    head: bytes = b""  # the file's first bytes, as far as they were read
    in_long_line: bool = False


class Tail:
    def __init__(self, path: Path, position: Position) -> None:
        self.path = path
        self.position = position
        self.unfinished = b""  # what follows the last line end
        self.progress = 0  # bytes passed; unlike the offset, it changes even if the file starts over
        self.has_started_over = False  # the last read gave the end of one file, and the next begins another
        self._file: int | None = None
        self._freed = 0

    def read(self) -> bytes | None:
        """The next lines, which may be none, or None when there is no more for now. Both \\r and \\n end a line."""
        self.has_started_over = False
        if self._file is None and not self._reopen():
            return None
        lines = self._next_lines()
        if lines is None and self._reopen():
            return self._next_lines()
        return lines

    def take_unfinished(self) -> bytes:
        """The last line, once it is known that no line end will follow."""
        line, self.unfinished = self.unfinished, b""
        self._advance(line)
        return line

    def skip_to_last(self, size: int) -> None:
        if self._file is not None and (offset := os.fstat(self._file).st_size - size) > self.position.offset:
            self._move(offset, in_long_line=True)

    def free_what_was_read(self) -> None:
        """Give the blocks behind us back to the volume. The file keeps its size, so its writer notices nothing."""
        end = (self.position.offset - _LANDMARK_BYTES) // _FREED_AT_ONCE * _FREED_AT_ONCE
        if sys.platform == "linux" and end > self._freed:
            start, self._freed = self._freed, end
            with (
                contextlib.suppress(ValueError),  # truncated just now
                self.path.open("r+b") as file,
                mmap.mmap(file.fileno(), end - start, offset=start) as behind,
            ):
                behind.madvise(mmap.MADV_REMOVE)

    def _reopen(self) -> bool:
        """Move to the file that is now at the path, if that is another."""
        try:
            if self._file is not None and os.path.samestat(self.path.stat(), os.fstat(self._file)):
                return False
            file = os.open(self.path, os.O_RDONLY | os.O_NONBLOCK)  # a FIFO would block
        except FileNotFoundError:
            return False
        if self._file is not None:
            os.close(self._file)
        self._file = file
        return True

    def _next_lines(self) -> bytes | None:
        assert self._file is not None
        at = self.position
        data = os.pread(self._file, len(at.landmark) + LONGEST_LINE + 1, at.offset - len(at.landmark))
        if not data.startswith(at.landmark + self.unfinished):
            return self._start_over() if os.fstat(self._file).st_size else None
        data = data[len(at.landmark) :]
        if at.in_long_line:
            return self._skip_rest_of_line(data)
        if end := max(data.rfind(b"\n"), data.rfind(b"\r")) + 1:
            self.unfinished = b""
            self._advance(data[:end])
            return data[:end]
        if len(data) > LONGEST_LINE:
            self.unfinished, at.in_long_line = b"", True
            self._advance(data)
            return data[:LONGEST_LINE] + b"_"  # so that a number cut in two is no number
        self.unfinished = data
        return None

    def _skip_rest_of_line(self, data: bytes) -> bytes | None:
        ends = [index for index in (data.find(b"\n"), data.find(b"\r")) if index >= 0]
        self.position.in_long_line = not ends
        self._advance(data[: min(ends)] if ends else data)
        return b"" if data else None

    def _start_over(self) -> bytes:
        """The old file's unfinished line, unless the same text is being written again and will bring all of it."""
        assert self._file is not None
        line = self.take_unfinished()
        head = os.pread(self._file, len(self.position.head), 0)
        is_rewritten = self.position.head.startswith(head)
        self._move(0, in_long_line=False)
        self._freed, self.position.head, self.has_started_over = 0, b"", True
        return b"" if is_rewritten else line

    def _move(self, offset: int, *, in_long_line: bool) -> None:
        self.position.offset, self.position.in_long_line = offset, in_long_line
        self.position.landmark = self.unfinished = b""

    def _advance(self, data: bytes) -> None:
        if self.position.offset < _LANDMARK_BYTES:
            self.position.head += data[: _LANDMARK_BYTES - self.position.offset]
        self.progress += len(data)
        self.position.offset += len(data)
        self.position.landmark = (self.position.landmark + data[-_LANDMARK_BYTES:])[-_LANDMARK_BYTES:]
