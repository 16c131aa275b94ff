"""A picture of a ranking: the curves, the scores against each parameter, and pairs of parameters. Needs matplotlib."""

import math
import warnings
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from webhook.errors import Failure
from webhook.outcomes.leaderboard.plot import curves, scores
from webhook.outcomes.leaderboard.plot.entries import entries_of
from webhook.outcomes.leaderboard.ranking import Ranking

_PANELS_IN_A_ROW = 4
_CURVES_HEIGHT, _SCORES_HEIGHT, _PAIRS_HEIGHT = 4.4, 2.6, 3.2  # inches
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
    entries = entries_of(ranking, criterion)
    scored = [entry for entry in entries if entry.score is not None]
    names = scores.varying_parameters(scored)
    rows, pairs = math.ceil(len(names) / _PANELS_IN_A_ROW), scores.pairs_of(names, scored)
    heights = [_CURVES_HEIGHT] + [_SCORES_HEIGHT] * rows + [_PAIRS_HEIGHT] * bool(pairs)
    score_label = scores.label(criterion, is_mean=bool(ranking.configurations))
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a letter that the font lacks is drawn as a box
        picture = Figure(figsize=(11, sum(heights)), layout="constrained")
        parts = picture.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]
        curves.draw(parts[0].subplots(), entries, criterion)
        for place, name in enumerate(names):
            row, column = divmod(place, _PANELS_IN_A_ROW)
            axes = parts[1 + row].add_subplot(1, min(len(names), _PANELS_IN_A_ROW), 1 + column)
            scores.draw_against(axes, name, scored, score_label)
        if pairs:
            scores.draw_pairs(parts[-1], pairs, scored, criterion, score_label)
        try:
            picture.savefig(path, dpi=110)
        except OSError as error:
            raise Failure(f"--plot: cannot write {path} ({error.strerror}); choose another place") from None
