"""A picture of a ranking: each trial's curve, and its score against each parameter. Needs matplotlib."""

import math
import warnings
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from webhook.contract.curve import Metric
from webhook.errors import Failure
from webhook.outcomes.leaderboard.ranking import Criterion, Ranking
from webhook.outcomes.leaderboard.table import format_number, parameter_lines, shortened, start_of
from webhook.outcomes.status.model import TrialStatus

_MAX_NAMED = 9  # trials with a colour and a line in the legend; the rest are grey
_MAX_PANELS = 8
_PANELS_IN_A_ROW = 4
_MAX_TICKS = 8
_LARGEST = 1e150  # beyond it, matplotlib's own arithmetic overflows
_GREY = "#b5b5b5"
_STYLE: Any = {
    "text.parse_math": False,  # a $ in a name is a $
    "svg.fonttype": "none",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "#ececec",
    "axes.axisbelow": True,
}


def draw(ranking: Ranking, path: Path) -> None:
    """Write a PNG or an SVG, as the ending of `path` says."""
    criterion = ranking.criterion
    if not criterion or all(criterion.score(trial) is None for trial in ranking.trials):
        raise Failure("--plot: no trial has reported the metric, so there is nothing to draw")
    panels = _scores_by_parameter(ranking, criterion)
    rows = math.ceil(len(panels) / _PANELS_IN_A_ROW)
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a letter that the font lacks is drawn as a box
        picture = Figure(figsize=(11, 4.4 + 2.6 * rows), layout="constrained")
        parts = picture.subfigures(1 + rows, height_ratios=[4.4] + [2.6] * rows, squeeze=False)[:, 0]
        _curves(parts[0].subplots(), ranking, criterion)
        for place, (name, points) in enumerate(panels.items()):
            row, column = divmod(place, _PANELS_IN_A_ROW)
            axes = parts[1 + row].add_subplot(1, min(len(panels), _PANELS_IN_A_ROW), 1 + column)
            _scores(axes, name, points, ranking, criterion)
        try:
            picture.savefig(path, dpi=110)
        except OSError as error:
            raise Failure(f"--plot: cannot write {path} ({error.strerror}); choose another place") from None


def _curves(axes: Axes, ranking: Ranking, criterion: Criterion) -> None:
    values: list[float] = []
    for place, (trial, parameters) in enumerate(zip(ranking.trials, parameter_lines(ranking), strict=True)):
        if not (metric := trial.result.metrics.get(criterion.metric)):
            continue
        curve = [value if abs(value) < _LARGEST else math.nan for value in metric.curve or [metric.last]]
        values += filter(math.isfinite, curve)
        is_winner = trial is ranking.winner
        details = f"{start_of(trial)}  {parameters}" if ranking.has_reruns else parameters
        label = _legend_label(trial, details, criterion, is_winner)
        axes.plot(
            _steps(metric),
            curve,
            label=label if place < _MAX_NAMED else None,
            color=_colour(place),
            linewidth=2.8 if is_winner else 1.3,
            linestyle="--" if trial.state == "Failed" else "-",
            marker=_marker(trial, ranking),
            markersize=15 if is_winner else 6,
            markevery=[-1],
            zorder=2 + 1 / (1 + place),
        )
    _scale(axes, values)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    units = {each.unit for trial in ranking.trials if (each := trial.result.metrics.get(criterion.metric))}
    unit = "epoch" if units == {"epoch"} else "step"
    direction = f"; the {criterion.direction} is best" if criterion.direction else ""
    axes.set(xlabel=unit, ylabel=shortened(criterion.metric, 40))
    axes.set_title(f"{shortened(criterion.metric, 60)} by {unit}{direction}", loc="left")
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)


def _legend_label(trial: TrialStatus, parameters: str, criterion: Criterion, is_winner: bool) -> str:
    label = (
        f" {trial.name}  {shortened(parameters, 40)}"  # the space, since matplotlib hides a label that starts with _
    )
    if is_winner:
        return f"{label}  (winner: {format_number(criterion.score(trial))})"
    return label if trial.state == "Succeeded" else f"{label}  ({trial.state})"


def _steps(metric: Metric) -> Sequence[float]:
    """The x of each point of the curve. A stored result may have no steps; its points are then spread evenly."""
    points = len(metric.curve) or 1
    reports = min(metric.count or points, 2**53)
    return metric.steps or [reports - (reports - 1) * place / max(points - 1, 1) for place in reversed(range(points))]


def _scores_by_parameter(ranking: Ranking, criterion: Criterion) -> dict[str, list[tuple[str, int]]]:
    """For each parameter that varies, its value in each competing trial, with that trial's place."""
    found = defaultdict(list)
    for place, trial in enumerate(ranking.trials):
        if criterion.competes(trial) and abs(criterion.score(trial) or 0) < _LARGEST:
            for each in ranking.parameters.without_repeats(trial):
                found[each.name].append((each.value, place))
    varying = [name for name, points in found.items() if len(dict(points)) > 1]
    return {name: found[name] for name in varying[:_MAX_PANELS]}


def _scores(axes: Axes, name: str, points: list[tuple[str, int]], ranking: Ranking, criterion: Criterion) -> None:
    positions = _positions(axes, list(dict(points)))
    scores = [criterion.score(ranking.trials[place]) or 0 for _, place in points]
    for (value, place), score in zip(points, scores, strict=True):
        trial = ranking.trials[place]
        style: dict[str, Any] = {"marker": _marker(trial, ranking), "markersize": 15 if trial is ranking.winner else 7}
        axes.plot(positions[value], score, color=_colour(place), zorder=2 + 1 / (1 + place), **style)
    _scale(axes, scores)
    axes.margins(0.12)
    axes.set(
        xlabel=shortened(name, 40),
        ylabel=f"{'best' if criterion.by_best else 'last'} {shortened(criterion.metric, 24)}",
    )


def _positions(axes: Axes, values: list[str]) -> dict[str, float]:
    """Sets up the x axis for a parameter, and returns each value's x: the number itself, or its sorted position."""
    try:
        positions = {value: float(value) for value in values}
    except ValueError:
        positions = {}
    if not positions or not all(abs(each) < _LARGEST for each in positions.values()):
        positions = {value: place for place, value in enumerate(sorted(values))}
        values = list(positions)[:: math.ceil(len(values) / _MAX_TICKS)]
    elif _spans_decades(list(positions.values())):
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.minorticks_off()
    if len(values) <= _MAX_TICKS:
        axes.set_xticks([positions[value] for value in values], [shortened(value, 14) for value in values])
    return positions


def _scale(axes: Axes, values: list[float]) -> None:
    """Makes the y axis logarithmic if the values span decades, so that one diverged trial flattens no others."""
    if _spans_decades(values):
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 3) if max(values) < 1000 * min(values) else (1,)))
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.yaxis.set_minor_formatter(NullFormatter())


def _spans_decades(values: list[float]) -> bool:
    return bool(values) and min(values) > 1 / _LARGEST and max(values) > 20 * min(values)


def _colour(place: int) -> str:
    return f"C{place + (place >= 7)}" if place < _MAX_NAMED else _GREY  # C7 is grey too


def _marker(trial: TrialStatus, ranking: Ranking) -> str:
    return "*" if trial is ranking.winner else {"EarlyStopped": "s", "Failed": "X"}.get(trial.state, "o")
