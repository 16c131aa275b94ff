"""Whole lines from a file that grows, and that may appear late, be truncated or be replaced."""

import contextlib
import mmap
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from webhook.contract.result import READ_FOR_LAST_LINES
from webhook.pod.collector.trainer import Inherited

LONGEST_LINE = 64 * 1024
_COMPARED_BYTES = 1024
_FREED_AT_ONCE = 1024 * 1024  # a whole number of pages anywhere


@dataclass(slots=True)
class LineCursor:
    offset: int = 0
    # The bytes just before `offset`. Unlike size and inode, they tell a rewritten file from one that grew.
    last_bytes: bytes = b""
    head: bytes = b""  # the file's first bytes, as far as they were read
    in_long_line: bool = False  # the rest of a line over LONGEST_LINE is being skipped
    inherited_time: int | None = None  # while all that was passed is another run's, when the file was last written


class Tail:
    def __init__(self, path: Path, cursor: LineCursor) -> None:
        self.path = path
        self.cursor = cursor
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

    def skip_inherited(self, inherited: Inherited) -> bytes:
        """Moves past what another run wrote, if the file still has it. Returns that part's first and last lines."""
        with contextlib.suppress(OSError), self.path.open("rb") as file:
            head = file.read(min(inherited.size, LONGEST_LINE))
            start = file.seek(max(inherited.size - LONGEST_LINE, len(head)))
            end = file.read(inherited.size - start)
            if start + len(end) == inherited.size and (head + end).endswith(inherited.last_bytes):
                self.cursor.offset, self.cursor.last_bytes = inherited.size, inherited.last_bytes
                self.cursor.head, self.cursor.inherited_time = head[:_COMPARED_BYTES], inherited.modified
                return head + end
        return b""

    def rewind_if_written_again(self) -> None:
        """For when the trainer has ended: a file that is as it was inherited, but newer, has been written again."""
        with contextlib.suppress(OSError):
            now = self.path.stat()
            if now.st_size == self.cursor.offset and self.cursor.inherited_time not in (None, int(now.st_mtime)):
                self._move(0, in_long_line=False)
                self.cursor.head = b""

    def is_in_freed_part(self) -> bool:
        """Whether what comes next was read and freed by an earlier collector, which could not save its place."""
        with contextlib.suppress(OSError), self.path.open("rb") as file:
            file.seek(self.cursor.offset)
            return file.read(_COMPARED_BYTES) == bytes(_COMPARED_BYTES)
        return False

    def skip_to_last(self, size: int) -> None:
        if self._file is not None and (offset := os.fstat(self._file).st_size - size) > self.cursor.offset:
            self._move(offset, in_long_line=True)

    def free_what_was_read(self) -> None:
        """Punches a hole where the file has been read, but for its last lines. Its writer notices nothing."""
        end = (self.cursor.offset - READ_FOR_LAST_LINES) // _FREED_AT_ONCE * _FREED_AT_ONCE
        if sys.platform == "linux" and end > self._freed:
            start, self._freed = self._freed, end
            with (
                contextlib.suppress(ValueError),  # truncated just now
                self.path.open("r+b") as file,
                mmap.mmap(file.fileno(), end - start, offset=start) as behind,
            ):
                behind.madvise(mmap.MADV_REMOVE)

    def _reopen(self) -> bool:
        """Opens the file that is now at the path. False if there is none, or if it is the one already open."""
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
        cursor = self.cursor
        data = os.pread(self._file, len(cursor.last_bytes) + LONGEST_LINE + 1, cursor.offset - len(cursor.last_bytes))
        if not data.startswith(cursor.last_bytes + self.unfinished):
            return self._start_over() if os.fstat(self._file).st_size or cursor.inherited_time else None
        data = data[len(cursor.last_bytes) :]
        if cursor.in_long_line:
            return self._skip_rest_of_line(data)
        if end := max(data.rfind(b"\n"), data.rfind(b"\r")) + 1:
            self.unfinished = b""
            self._advance(data[:end])
            return data[:end]
        if len(data) > LONGEST_LINE:
            self.unfinished, cursor.in_long_line = b"", True
            self._advance(data)
            return data[:LONGEST_LINE] + b"_"  # so that a number cut in two is no number
        self.unfinished = data
        return None

    def _skip_rest_of_line(self, data: bytes) -> bytes | None:
        ends = [index for index in (data.find(b"\n"), data.find(b"\r")) if index >= 0]
        self.cursor.in_long_line = not ends
        self._advance(data[: min(ends)] if ends else data)
        return b"" if data else None

    def _start_over(self) -> bytes:
        """Goes back to the start of a file that was truncated or replaced, and returns its old unfinished line.

        That line is dropped if the new file begins like the old one, since it will then come again, whole.
        """
        assert self._file is not None
        line = self.take_unfinished()
        head = os.pread(self._file, len(self.cursor.head), 0)
        is_rewritten = self.cursor.head.startswith(head)
        self._move(0, in_long_line=False)
        self._freed, self.cursor.head, self.has_started_over = 0, b"", True
        return b"" if is_rewritten else line

    def _move(self, offset: int, *, in_long_line: bool) -> None:
        self.cursor.offset, self.cursor.in_long_line = offset, in_long_line
        self.cursor.last_bytes = self.unfinished = b""
        self.cursor.inherited_time = None

    def _advance(self, data: bytes) -> None:
        if data:
            self.cursor.inherited_time = None
        if self.cursor.offset < _COMPARED_BYTES:
            self.cursor.head += data[: _COMPARED_BYTES - self.cursor.offset]
        self.progress += len(data)
        self.cursor.offset += len(data)
        self.cursor.last_bytes = (self.cursor.last_bytes + data[-_COMPARED_BYTES:])[-_COMPARED_BYTES:]
