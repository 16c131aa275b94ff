"""Which values each index of a sweep gets."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Annotated, TypeAlias

from msgspec import Meta, Struct

from webhook.contract.sweep import drawing
from webhook.contract.sweep.ranges import Axis, Logarithmic

MAX_POINTS = 1000
MAX_VARIABLES = 32

Row: TypeAlias = dict[str, int]  # for each variable, which of its values a point has
# Anyone can write a pod's annotation, so what is read from it is bounded.
_Name: TypeAlias = Annotated[str, Meta(max_length=128)]
_Count: TypeAlias = Annotated[int, Meta(ge=0, le=MAX_POINTS)]


class Repeat(Struct, frozen=True):
    """A point's configuration: the points that differ from it only in the repeated variable, such as a seed."""

    variable: _Name
    configuration: _Count  # counts from 0 within the sweep
    points: _Count  # how many the configuration has


class Point(Struct, frozen=True, omit_defaults=True):
    """All that one pod needs to know of its sweep. It is the JSON of the annotation trialhook.dev/point."""

    values: Annotated[dict[_Name, str], Meta(max_length=MAX_VARIABLES)] = {}
    points: _Count = 0  # how many the sweep has
    logarithmic: Annotated[tuple[_Name, ...], Meta(max_length=MAX_VARIABLES)] = ()  # the variables with a `log` range
    repeat: Repeat | None = None


class Sweep:
    """A sweep's points. It has none where the indexes are the user's own."""

    def __init__(self, axes: Mapping[str, Axis], rows: Iterable[Row], repeat: str = "") -> None:
        self.variables = tuple(axes)
        self._axes = tuple(axes.values())
        self._rows = [tuple(map(row.__getitem__, axes)) for row in rows]
        self._logarithmic = tuple(name for name, axis in axes.items() if isinstance(axis, Logarithmic))
        self._repeats = self._group(repeat) if repeat else None
        self.size = len(self._rows)

    def point(self, index: int) -> Point:
        """An index past the end, which a Job gets only if it is made larger, starts again with the first point."""
        if not self._rows:
            return Point()
        index %= self.size
        levels = zip(self.variables, self._axes, self._rows[index], strict=True)
        values = {name: axis.value(level) for name, axis, level in levels}
        return Point(values, self.size, self._logarithmic, self._repeats[index] if self._repeats else None)

    def differs_in(self, variables: Collection[str]) -> bool:
        """Whether no two points agree in all of these variables."""
        return len(set(self._only(variables))) == self.size

    def _group(self, repeat: str) -> list[Repeat]:
        settings = self._only(set(self.variables) - {repeat})
        counts = Counter(settings)
        groups = {each: Repeat(repeat, number, count) for number, (each, count) in enumerate(counts.items())}
        return [groups[each] for each in settings]

    def _only(self, variables: Collection[str]) -> list[tuple[int, ...]]:
        columns = [column for column, name in enumerate(self.variables) if name in variables]
        return [tuple(map(row.__getitem__, columns)) for row in self._rows]


def count_cells(axes: Mapping[str, Axis]) -> int:
    return math.prod(axis.size for axis in axes.values())


def rows_of(axes: Mapping[str, Axis], trials: int | None, seed: int) -> list[Row]:
    """Draws `trials` combinations. With None it gives them all, the last variable changing fastest."""
    sizes = [axis.size for axis in axes.values()]
    cells = range(count_cells(axes)) if trials is None else drawing.draw(sizes, trials, seed)
    return [dict(zip(axes, _levels(cell, sizes), strict=True)) for cell in cells]


def _levels(cell: int, sizes: Sequence[int]) -> list[int]:
    levels = []
    for size in reversed(sizes):
        cell, level = divmod(cell, size)
        levels.append(level)
    return levels[::-1]
