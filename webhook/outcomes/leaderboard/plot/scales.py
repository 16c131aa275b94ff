"""Sets up the picture's axes for the values that they show."""

import itertools
import math

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from webhook.outcomes.leaderboard.table import shortened

LARGEST = 1e150  # beyond it, matplotlib's own arithmetic overflows
_MAX_TICKS = 8
_CHARACTERS_ACROSS = 28  # about what fits under the narrowest panel


def for_parameter(axes: Axes, axis: Axis, values: list[str], *, is_logarithmic: bool) -> dict[str, float]:
    """Sets up one of the two axes, and returns where each value lies: at the number itself, or at its sorted place."""
    values = list(dict.fromkeys(values))
    try:
        positions = {value: float(value) for value in values}
    except ValueError:
        positions = {}
    if not positions or not all(abs(each) < LARGEST for each in positions.values()):
        positions = {value: place for place, value in enumerate(sorted(values))}
        _label(axis, dict(list(positions.items())[:: math.ceil(len(values) / _MAX_TICKS)]))
        return positions
    if spans_decades(numbers := list(positions.values())) or (is_logarithmic and min(numbers) > 1 / LARGEST):
        _make_logarithmic(axes, axis, numbers)
    if len(values) <= _MAX_TICKS and not is_logarithmic and not _are_crowded(axis, positions):
        _label(axis, positions)
    return positions


def for_metric(axes: Axes, values: list[float]) -> None:
    """Makes the y axis logarithmic if the values span decades, so that one diverged trial flattens no others."""
    if spans_decades(values):
        _make_logarithmic(axes, axes.yaxis, values)


def spans_decades(values: list[float]) -> bool:
    return bool(values) and min(values) > 1 / LARGEST and max(values) > 20 * min(values)


def label_logarithmic(axis: Axis, values: list[float]) -> None:
    """Gives a logarithmic axis a few ticks with plain numbers."""
    ratio = max(values) / min(values)
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if ratio < 20 else (1, 3) if ratio < 300 else (1,)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())


def _make_logarithmic(axes: Axes, axis: Axis, values: list[float]) -> None:
    axes.set(**{"xscale" if axis is axes.xaxis else "yscale": "log"})
    label_logarithmic(axis, values)


def _label(axis: Axis, positions: dict[str, float]) -> None:
    axis.set_ticks(list(positions.values()), [shortened(value, 14) for value in positions])
    axis.set_ticks([], minor=True)


def _are_crowded(axis: Axis, positions: dict[str, float]) -> bool:
    """Whether labels at these values, which may be drawn from a range, would overlap."""
    places = sorted(map(math.log, positions.values()) if axis.get_scale() == "log" else positions.values())
    gaps = [later - earlier for earlier, later in itertools.pairwise(places)]
    return min(gaps, default=0) * _CHARACTERS_ACROSS < (places[-1] - places[0]) * max(map(len, positions))
