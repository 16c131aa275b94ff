"""The scores against each parameter, and as colours over pairs of parameters."""

import itertools
from collections import defaultdict

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import SubFigure

from webhook.outcomes.leaderboard.plot import scales
from webhook.outcomes.leaderboard.plot.entries import Entry
from webhook.outcomes.leaderboard.ranking import Criterion
from webhook.outcomes.leaderboard.table import shortened

_MAX_PANELS = 8
_MAX_PAIRED = 3  # parameters, which make three pairs


def label(criterion: Criterion, *, is_mean: bool) -> str:
    which = ["mean"] * is_mean + ["best"] * criterion.by_best
    return f"{' '.join(which) or 'last'} {shortened(criterion.metric, 24)}"


def varying_parameters(entries: list[Entry]) -> list[str]:
    values = defaultdict(set)
    for entry in entries:
        for name, value in entry.parameters.items():
            values[name].add(value)
    return [name for name in values if len(values[name]) > 1][:_MAX_PANELS]


def pairs_of(names: list[str], entries: list[Entry]) -> list[tuple[str, str]]:
    """The pairs among the parameters that have the most values."""
    names = sorted(names, key=lambda name: -len({entry.parameters.get(name) for entry in entries}))
    return [pair for pair in itertools.combinations(names[:_MAX_PAIRED], 2) if _having(entries, *pair)]


def draw_against(axes: Axes, name: str, entries: list[Entry], score_label: str) -> None:
    entries = _having(entries, name)
    for entry, x in zip(entries, _positions(axes, axes.xaxis, name, entries), strict=True):
        score, size = entry.score or 0, 15 if entry.is_winner else 7
        axes.plot(x, score, color=entry.colour, marker=entry.marker, markersize=size, zorder=entry.zorder)
        if entry.spread:
            axes.plot([x, x], [score - entry.spread, score + entry.spread], color=entry.colour, linewidth=1)
    scales.for_metric(axes, [entry.score or 0 for entry in entries])
    axes.margins(0.12)
    axes.set_ylabel(score_label)


def draw_pairs(
    part: SubFigure, pairs: list[tuple[str, str]], entries: list[Entry], criterion: Criterion, score_label: str
) -> None:
    """Draws a panel for each pair. The better a score, the darker its colour."""
    values = [entry.score or 0 for entry in entries]
    is_logarithmic = scales.spans_decades(values)
    norm = (LogNorm if is_logarithmic else Normalize)(min(values), max(values))
    colours = ScalarMappable(norm, "viridis_r" if criterion.goal == "maximize" else "viridis")
    panels = list(part.subplots(1, len(pairs), squeeze=False)[0])
    for axes, (across, up) in zip(panels, pairs, strict=True):
        shown = _having(entries, across, up)
        xs, ys = _positions(axes, axes.xaxis, across, shown), _positions(axes, axes.yaxis, up, shown)
        for entry, x, y in zip(shown, xs, ys, strict=True):
            colour, size = colours.cmap(float(norm(entry.score or 0))), 19 if entry.is_winner else 10
            axes.plot(x, y, color=colour, marker=entry.marker, markersize=size, mec="white", zorder=entry.zorder)
        axes.margins(0.12)
    bar = part.colorbar(colours, ax=panels, label=score_label, pad=0.02)
    if is_logarithmic:
        scales.label_logarithmic(bar.ax.yaxis, values)


def _having(entries: list[Entry], *names: str) -> list[Entry]:
    return [entry for entry in entries if all(name in entry.parameters for name in names)]


def _positions(axes: Axes, axis: Axis, name: str, entries: list[Entry]) -> list[float]:
    """Sets up one axis for a parameter, and returns where each entry lies on it."""
    values = [entry.parameters[name] for entry in entries]
    is_logarithmic = any(name in sweep.logarithmic for entry in entries if (sweep := entry.trials[0].sweep))
    positions = scales.for_parameter(axes, axis, values, is_logarithmic=is_logarithmic)
    axis.set_label_text(shortened(name, 40))
    return [positions[value] for value in values]
