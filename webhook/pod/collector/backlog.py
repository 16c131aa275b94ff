"""The points that MLflow has yet to receive. The reader adds to them while the sender takes from them."""

import bisect
import json
import math
import threading
import time
from array import array
from collections.abc import Mapping
from typing import BinaryIO, NamedTuple, Self

# At 32 bytes each. Beyond this, the series are thinned out.
MOST_POINTS = 20_000


class Point(NamedTuple):
    name: str
    number: int  # counts the name's points from 1
    step: int | None  # the trainer's own
    time: int  # milliseconds
    value: float


class _PointQueue:
    """One name's points, in four columns: numbers, steps or NaN, times and values."""

    def __init__(self, count: int = 0, step: float = math.nan, timestamp: int = 0, has_epochs: bool = True) -> None:
        self.count = count  # of all points ever added
        self.step, self.timestamp = step, timestamp  # of the last point
        self.has_epochs = has_epochs  # every point so far had a whole epoch, which can then serve as its step
        self.columns = [array("d") for _ in range(4)]

    def __len__(self) -> int:
        return len(self.columns[0])

    def drop(self, points: slice) -> None:
        for column in self.columns:
            del column[points]


class Backlog:
    def __init__(self) -> None:
        self.thinned = False
        self._lock = threading.RLock()
        self._queues: dict[str, _PointQueue] = {}
        self._held: set[str] = set()

    def __len__(self) -> int:
        with self._lock:
            return sum(map(len, self._queues.values()))

    def add(self, name: str, value: float, step: int | None, epoch: float | None) -> None:
        with self._lock:
            queue = self._queues[name] if name in self._queues else self._queues.setdefault(name, _PointQueue())
            # MLflow's steps are whole, and one series must not mix epochs with the points' numbers.
            queue.has_epochs = queue.has_epochs and epoch is not None and not epoch % 1
            position = step if step is not None else epoch if epoch is not None and queue.has_epochs else math.nan
            # Of several points at one step, MLflow shows the one with the latest time, so times must differ.
            queue.timestamp = max(time.time_ns() // 1_000_000, queue.timestamp + (position == queue.step))
            queue.count, queue.step = queue.count + 1, position
            for column, number in zip(queue.columns, (queue.count, position, queue.timestamp, value), strict=True):
                column.append(number)
            if not queue.count % 100:  # counting them all is slow
                self.thin_to(MOST_POINTS)

    def hold(self, name: str, is_held: bool) -> None:
        """Holds a name's points back until the end, or releases them. They are held while they may be settings."""
        with self._lock:
            (self._held.add if is_held else self._held.discard)(name)

    def discard(self, name: str) -> None:
        with self._lock:
            if name in self._queues:
                self._queues[name].drop(slice(None))
                self._queues[name].has_epochs = True

    def thin_to(self, most: int) -> None:
        """Drops every second point of the longest series, never its last, until at most `most` are left."""
        with self._lock:
            while len(self) > most:
                self.thinned = True
                longest = max(self._queues.values(), key=len)
                longest.drop(slice(len(longest) % 2, None, 2))

    def oldest(self, most: int, *, with_held: bool) -> list[Point]:
        """Up to `most` points to send next, shared evenly among the names."""
        with self._lock:
            waiting = {
                name: each for name, each in self._queues.items() if each and (with_held or name not in self._held)
            }
            share = most // max(len(waiting), 1)
            return [
                Point(name, int(number), None if math.isnan(step) else int(step), int(timestamp), value)
                for name, queue in waiting.items()
                for number, step, timestamp, value in zip(*(column[:share] for column in queue.columns), strict=True)
            ]

    def forget(self, last_numbers: Mapping[str, int]) -> None:
        """Drops each name's points up to the given number, once they have been sent."""
        with self._lock:
            for name, queue in self._queues.items():
                queue.drop(slice(bisect.bisect_right(queue.columns[0], last_numbers.get(name, 0))))

    def write(self, file: BinaryIO) -> None:
        """Writes a line of JSON about the queues, then their columns in binary, which takes megabytes less memory."""
        with self._lock:
            about = {
                name: (len(it), it.count, it.step, it.timestamp, it.has_epochs) for name, it in self._queues.items()
            }
            file.write(json.dumps(about).encode() + b"\n")
            for queue in self._queues.values():
                file.writelines(queue.columns)

    @classmethod
    def read(cls, file: BinaryIO) -> Self:
        backlog = cls()
        for name, (length, *fields) in json.loads(file.readline()).items():
            backlog._queues[name] = _PointQueue(*fields)
            for column in backlog._queues[name].columns:
                column.fromfile(file, length)
        return backlog
