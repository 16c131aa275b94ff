"""The metric over the course of training: a line for each trial, or a mean and a band for each configuration."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from webhook.contract.curve import Metric
from webhook.outcomes.leaderboard.plot import scales
from webhook.outcomes.leaderboard.plot.entries import Entry
from webhook.outcomes.leaderboard.ranking import Criterion
from webhook.outcomes.leaderboard.table import shortened


def draw(axes: Axes, entries: list[Entry], criterion: Criterion) -> None:
    values: list[float] = []
    units = set()
    for entry in entries:
        if metrics := [each for trial in entry.trials if (each := trial.result.metrics.get(criterion.metric))]:
            values += _draw_entry(axes, entry, metrics)
            units |= {each.unit for each in metrics}
    scales.for_metric(axes, values)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    unit = "epoch" if units == {"epoch"} else "step"
    title = f"{shortened(criterion.metric, 60)} by {unit}"
    if any(entry.trials[1:] for entry in entries):
        title += ", as the mean and the range of the repeats"
    axes.set(xlabel=unit, ylabel=shortened(criterion.metric, 40))
    axes.set_title(f"{title}; the {criterion.direction} is best" if criterion.direction else title, loc="left")
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)


def _draw_entry(axes: Axes, entry: Entry, metrics: list[Metric]) -> list[float]:
    """Returns the values that the y axis must hold."""
    steps, curves = _aligned(metrics)
    at_each_step = list(zip(*curves, strict=True))
    axes.plot(
        steps,
        [sum(values) / len(values) for values in at_each_step],
        label=entry.label,
        color=entry.colour,
        linewidth=2.8 if entry.is_winner else 1.3,
        linestyle="--" if entry.state in ("Failed", "Incomplete") else "-",
        marker=entry.marker,
        markersize=15 if entry.is_winner else 6,
        markevery=[-1],
        zorder=entry.zorder,
    )
    if curves[1:]:
        lowest, highest = list(map(min, at_each_step)), list(map(max, at_each_step))
        axes.fill_between(steps, lowest, highest, color=entry.colour, alpha=0.18, linewidth=0, zorder=entry.zorder - 1)
    return [value for curve in curves for value in curve if math.isfinite(value)]


def _aligned(metrics: list[Metric]) -> tuple[Sequence[float], list[list[float]]]:
    """The steps that all of the curves have reached, and each curve's values there."""
    lines = [(_steps(metric), _values(metric)) for metric in metrics]
    if len(lines) == 1:
        return lines[0][0], [lines[0][1]]
    end = min(max(steps) for steps, _ in lines)
    shared = sorted({step for steps, _ in lines for step in steps if step <= end})
    return shared, [np.interp(shared, steps, values).tolist() for steps, values in lines]


def _values(metric: Metric) -> list[float]:
    return [value if abs(value) < scales.LARGEST else math.nan for value in metric.curve or [metric.last]]


def _steps(metric: Metric) -> Sequence[float]:
    """The x of each point of the curve. A stored result may have no steps; its points are then spread evenly."""
    points = len(metric.curve) or 1
    reports = min(metric.count or points, 2**53)
    return metric.steps or [reports - (reports - 1) * place / max(points - 1, 1) for place in reversed(range(points))]
