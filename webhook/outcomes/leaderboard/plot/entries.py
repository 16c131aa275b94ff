"""What the picture has one colour for: a trial, or a configuration if a sweep repeats its points."""

from collections.abc import Iterator
from typing import NamedTuple

from webhook.outcomes.leaderboard.plot.scales import LARGEST
from webhook.outcomes.leaderboard.ranking import Criterion, Ranking
from webhook.outcomes.leaderboard.table import format_number, name_of, parameter_lines, shortened, start_of
from webhook.outcomes.status.model import TrialStatus

_MAX_NAMED = 9  # entries with a colour and a line in the legend; the rest are grey
_GREY = "#b5b5b5"
_MARKERS = {"EarlyStopped": "s", "Pruned": "s", "Failed": "X", "Incomplete": "X"}


class Entry(NamedTuple):
    place: int
    trials: list[TrialStatus]
    name: str
    state: str
    parameters: dict[str, str]
    score: float | None  # None if it has none that competes and can be drawn
    spread: float | None
    is_winner: bool

    @property
    def colour(self) -> str:
        return f"C{self.place + (self.place >= 7)}" if self.place < _MAX_NAMED else _GREY  # C7 is grey too

    @property
    def marker(self) -> str:
        return "*" if self.is_winner else _MARKERS.get(self.state, "o")

    @property
    def zorder(self) -> float:
        return 2 + 1 / (1 + self.place)

    @property
    def label(self) -> str | None:
        if self.place >= _MAX_NAMED:
            return None
        name = f" {self.name}"  # the space, since matplotlib hides a label that starts with _
        if self.is_winner:
            spread = "" if self.spread is None else f" ± {self.spread:.2g}"
            return f"{name}  (winner: {format_number(self.score)}{spread})"
        return name if self.state in ("Succeeded", "Complete") else f"{name}  ({self.state})"


def entries_of(ranking: Ranking, criterion: Criterion) -> list[Entry]:
    """The best first."""
    return list(_of_configurations(ranking) if ranking.configurations else _of_trials(ranking, criterion))


def _of_trials(ranking: Ranking, criterion: Criterion) -> Iterator[Entry]:
    for place, (trial, line) in enumerate(zip(ranking.trials, parameter_lines(ranking), strict=True)):
        details = f"{start_of(trial)}  {line}" if ranking.has_reruns else line
        parameters = {each.name: each.value for each in ranking.parameters.without_copies(trial)}
        score = _drawable(criterion.score(trial)) if criterion.competes(trial) else None
        name = f"{trial.name}  {shortened(details, 40)}"
        yield Entry(place, [trial], name, trial.state, parameters, score, None, trial is ranking.winner)


def _of_configurations(ranking: Ranking) -> Iterator[Entry]:
    for place, each in enumerate(ranking.configurations):
        name, is_winner = shortened(name_of(each), 48), each.trials[0] is ranking.winner
        mean, spread = _drawable(each.mean), _drawable(each.spread)
        yield Entry(place, each.trials, name, each.state, each.parameters, mean, spread, is_winner)


def _drawable(value: float | None) -> float | None:
    return value if value is not None and abs(value) < LARGEST else None
