"""A metric's curve: how it is thinned to a bounded size, and how the curves of a trial's attempts are joined."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct

MOST_POINTS = 64


class Point(NamedTuple):
    """One report. Its position is the epoch and the step that the trainer printed, if it printed any."""

    number: int  # counts the reports from 1
    value: float
    epoch: float | None = None
    step: float | None = None


class Metric(Struct, frozen=True, omit_defaults=True):
    """One metric's summary. In a result that had to be shortened it has no curve, or only `last`."""

    last: float
    min: float | None = None
    max: float | None = None
    count: int | None = None
    curve: list[float] = []
    steps: list[float] = []  # where each value of the curve lies, in `unit`
    unit: str = ""  # "step", "epoch" or "report"; a stored result may not say
    epochs: list[float] = []  # each value's epoch, if one was printed and it is not the unit
    reports: list[int] = []  # each value's number, if the curve lacks some reports and they are not the unit
    resumed: int | None = None  # if there were several attempts, the number of the last one's first report
    unsure: bool = False  # it may not be the series that was meant, so no rule may act on it
    bests: list[tuple[int, float]] = []  # only in stored results: the number and value of each new best


def metric_of(points: Sequence[Point], most: int = MOST_POINTS) -> Metric:
    """The summary of a series. `points` are all of its reports, or what `thin` has left of them."""
    points = thin(points, most)
    numbers = [point.number for point in points]
    epochs = _rising([point.epoch for point in points])
    steps = _rising([point.step for point in points])
    axes: dict[str, list[float]] = {"step": steps, "epoch": epochs}
    unit = next((unit for unit, axis in axes.items() if axis and (len(axis) == 1 or len(set(axis)) > 1)), "report")
    lowest, highest = _extremes(point.value for point in points)
    return Metric(
        last=points[-1].value,
        min=lowest,
        max=highest,
        count=numbers[-1],
        curve=[point.value for point in points],
        steps=axes.get(unit) or list(numbers),
        unit=unit,
        epochs=[] if unit == "epoch" else epochs,
        reports=[] if unit == "report" or len(points) == numbers[-1] else numbers,
    )


def points_of(metric: Metric) -> list[Point]:
    """The reports that a summary still has. With no curve, that is only the last."""
    size, count = len(metric.curve), max(metric.count or 1, len(metric.curve))
    if not size:
        return [Point(count, metric.last)]
    evenly = [count - round((count - 1) * place / max(size - 1, 1)) for place in reversed(range(size))]
    numbers = metric.reports or (metric.unit == "report" and list(map(int, metric.steps))) or evenly
    epochs = metric.steps if metric.unit == "epoch" else metric.epochs
    steps = metric.steps if metric.unit in ("step", "") else []
    unknown = [None] * size
    return list(map(Point, numbers, metric.curve, epochs or unknown, steps or unknown))


def thin(points: Sequence[Point], most: int = MOST_POINTS) -> list[Point]:
    """At most `most` points, which must be 4 or more: the first, the last, and the extremes of equal stretches.

    So the best value up to the end of any stretch survives. A stretch's length is a power of two, so thinning now and
    then as the reports come gives the same points as thinning once.
    """
    if points[-1].number <= most:
        return list(points)
    length = 2 ** math.ceil(math.log2(points[-1].number / (most // 2 - 1)))
    kept = {points[0].number: points[0], points[-1].number: points[-1]}
    for _, group in itertools.groupby(points, lambda point: (point.number - 1) // length):
        stretch = list(group)
        numbers = [point for point in stretch if not math.isnan(point.value)] or stretch
        for point in (min(numbers, key=_value), max(numbers, key=_value)):
            kept[point.number] = point
    return [kept[number] for number in sorted(kept)]


def thinned(metric: Metric, most: int) -> Metric:
    """The same summary, with a curve of at most `most` points; with none if that is 0."""
    if not most:
        return Metric(metric.last, metric.min, metric.max, metric.count, resumed=metric.resumed, unsure=metric.unsure)
    if len(metric.curve) <= most:
        return metric
    return _with_points(metric, points_of(metric), most)


def join(earlier: Metric, later: Metric) -> Metric:
    """The summary of two attempts as one series.

    From the position at which the later attempt starts, it replaces the earlier one. If they share no kind of
    position, it follows the earlier one.
    """
    old, new = points_of(earlier), points_of(later)
    kept = list(itertools.takewhile(lambda point: _is_before(point, new[0]), old))
    if len(kept) == len(old):
        count_before, kept_values = old[-1].number, [earlier.min, earlier.max, earlier.last]
    else:
        count_before = _count_before(new[0], kept[-1], old[len(kept)]) if kept else 0
        kept_values = [point.value for point in kept]
    lowest, highest = _extremes([*kept_values, later.min, later.max, later.last])
    points = [*kept, *(point._replace(number=count_before + point.number) for point in new)]
    unsure = later.unsure or (earlier.unsure and bool(kept))
    figures = Metric(later.last, lowest, highest, points[-1].number, unit=later.unit, unsure=unsure)
    return _with_points(figures, points, MOST_POINTS, resumed=count_before + (later.resumed or 1))


def _with_points(metric: Metric, points: list[Point], most: int, resumed: int | None = None) -> Metric:
    """`metric`'s figures, with the curve of `points`."""
    new = metric_of(points, most)
    return Metric(
        last=metric.last,
        min=metric.min,
        max=metric.max,
        count=metric.count,
        curve=new.curve,
        steps=new.steps,
        unit="" if new.unit == "step" and not metric.unit else new.unit,
        epochs=new.epochs,
        reports=new.reports,
        resumed=resumed or metric.resumed,
        unsure=metric.unsure,
    )


def _is_before(point: Point, start: Point) -> bool:
    has_epochs = point.epoch is not None and start.epoch is not None
    if point.epoch is not None and start.epoch is not None and point.epoch != start.epoch:
        return point.epoch < start.epoch
    if point.step is not None and start.step is not None:
        return point.step < start.step
    return not has_epochs


def _count_before(start: Point, last_kept: Point, first_replaced: Point) -> int:
    """How many reports came before `start`. Those that thinning dropped are taken to be evenly spaced."""
    points = (last_kept, start, first_replaced)
    for low, middle, high in ([point.step for point in points], [point.epoch for point in points]):
        if low is not None and middle is not None and high is not None and low < middle <= high:
            share = (middle - low) / (high - low)
            return last_kept.number + max(math.ceil(share * (first_replaced.number - last_kept.number) - 1e-9) - 1, 0)
    return last_kept.number


def _rising(positions: list[float | None]) -> list[float]:
    """A position for every point, or none at all unless most have one and they rise.

    A point with none takes its neighbour's. The last may go back, since a trainer may end by evaluating its best
    checkpoint.
    """
    known = [each if each % 1 else int(each) for each in positions if each is not None]
    if 2 * len(known) <= len(positions) or known[:-1] != sorted(known[:-1]):
        return []
    filled, rest = [], iter(known)
    latest = known[0]
    for position in positions:
        latest = latest if position is None else next(rest)
        filled.append(latest)
    return filled


def _extremes(values: Iterable[float | None]) -> tuple[float, float]:
    """The lowest and the highest value. NaN counts only if there is nothing else."""
    numbers = [value for value in values if value is not None and not math.isnan(value)] or [math.nan]
    return min(numbers), max(numbers)


def _value(point: Point) -> float:
    return point.value
