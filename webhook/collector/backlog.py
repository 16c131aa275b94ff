"""The points that MLflow has yet to receive. The reader adds to them while the sender takes from them."""

import bisect
import json
import threading
from array import array
from collections.abc import Mapping
from typing import BinaryIO, NamedTuple

# At 24 bytes each. Beyond this, the series lose detail rather than their end.
MOST_POINTS = 50_000


class Point(NamedTuple):
    name: str
    step: int
    time: int  # milliseconds
    value: float


class Backlog:
    def __init__(self) -> None:
        self.thinned = False
        self._lock = threading.Lock()
        self._columns: dict[str, list[array[float]]] = {}  # of steps, times and values

    def __len__(self) -> int:
        with self._lock:
            return sum(len(steps) for steps, _, _ in self._columns.values())

    def add(self, name: str, first_step: int, time: int, new: list[float]) -> None:
        with self._lock:
            steps, times, values = self._columns.setdefault(name, [array("d"), array("d"), array("d")])
            steps.extend(range(first_step, first_step + len(new)))
            times.extend(array("d", [time]) * len(new))
            values.fromlist(new)
        self.thin_to(MOST_POINTS)

    def thin_to(self, most: int) -> None:
        """Drop every second point of the longest series, never its last, until at most `most` are left."""
        while len(self) > most:
            with self._lock:
                self.thinned = True
                for column in max(self._columns.values(), key=lambda columns: len(columns[0])):
                    del column[len(column) % 2 :: 2]

    def oldest(self, most: int) -> list[Point]:
        with self._lock:
            waiting = {name: columns for name, columns in self._columns.items() if columns[0]}
            share = most // max(len(waiting), 1)
            return [
                Point(name, int(step), int(time), value)
                for name, columns in waiting.items()
                for step, time, value in zip(*(column[:share] for column in columns), strict=True)
            ]

    def forget(self, last_steps: Mapping[str, int]) -> None:
        """Drop the points up to these steps."""
        with self._lock:
            for name, columns in self._columns.items():
                end = bisect.bisect_right(columns[0], last_steps.get(name, 0))
                for column in columns:
                    del column[:end]

    def write(self, file: BinaryIO) -> None:
        """A line with the lengths, then the columns as they are in memory: as text they would cost megabytes more."""
        with self._lock:
            lengths = {name: len(steps) for name, (steps, _, _) in self._columns.items()}
            file.write(json.dumps(lengths).encode() + b"\n")
            for columns in self._columns.values():
                file.writelines(columns)

    def read(self, file: BinaryIO) -> None:
        for name, length in json.loads(file.readline()).items():
            self._columns[name] = [array("d"), array("d"), array("d")]
            for column in self._columns[name]:
                column.fromfile(file, length)
