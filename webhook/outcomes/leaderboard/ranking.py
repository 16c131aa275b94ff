"""Trials compared with each other: which metrics they have, what tells them apart, and which is best."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from webhook.contract.collector import goal_of
from webhook.contract.parameters import Parameter
from webhook.outcomes.status.model import SUCCESSFUL, TrialStatus


class Criterion(NamedTuple):
    """What trials are ranked by."""

    metric: str
    lowest_first: bool
    by_best: bool  # whether a trial's best value counts, or its last

    @property
    def direction(self) -> str:
        return "lowest" if self.lowest_first else "highest"

    def score(self, trial: TrialStatus) -> float | None:
        if not (found := trial.result.metrics.get(self.metric)):
            return None
        best = found.min if self.lowest_first else found.max
        return best if self.by_best and best is not None else found.last

    def competes(self, trial: TrialStatus) -> bool:
        """Whether the trial can win: it succeeded, and its score is finite."""
        score = self.score(trial)
        return trial.state in SUCCESSFUL and score is not None and math.isfinite(score)


@dataclass(frozen=True, slots=True)
class Ranking:
    trials: list[TrialStatus]  # the best first
    criterion: Criterion | None  # None if no trial has a metric
    shared: frozenset[tuple[str, str]]  # the parameters and values that all trials have, even filtered-out ones

    @property
    def winner(self) -> TrialStatus | None:
        return next((trial for trial in self.trials[:1] if self.criterion and self.criterion.competes(trial)), None)

    def differences(self, trial: TrialStatus) -> list[Parameter]:
        """The parameters that tell a trial from the others."""
        return [each for each in trial.parameters if each[:2] not in self.shared]

    def redundant_arguments(self) -> set[str]:
        """The arguments that only repeat a variable, as `--lr=$(LR)` does, in every trial that has them."""
        repeated: dict[str, set[str]] = {}  # for each argument, the variables that always have its value
        for parameters in map(self.differences, self.trials):
            for name, value, _ in parameters:
                if not name.isidentifier():
                    same = {each.name for each in parameters if each.value == value and each.name.isidentifier()}
                    repeated[name] = repeated.get(name, same) & same
        return {name for name, variables in repeated.items() if variables}


def rank(trials: Sequence[TrialStatus], metric: str | None, best: str | None, by_best: bool) -> Ranking:
    """Sorts trials: successful ones, then unfinished ones, then the rest. Within each, the best score comes first.

    `metric`, and `best` ("lowest" or "highest"), default to the trials' objective. Without one, the first metric is
    used, and its name decides the direction.
    """
    values = [{each[:2] for each in trial.parameters} for trial in trials]
    shared = frozenset(set.intersection(*values) if values else ())
    objectives = [trial.objective for trial in trials if trial.objective]
    metric = metric or next(iter([*(each.name for each in objectives), *metric_names(trials)]), None)
    if not metric:
        return Ranking(list(trials), None, shared)
    objective = next((each for each in objectives if each.name == metric), None)
    criterion = Criterion(metric, best == "lowest" if best else goal_of(metric, objective) == "minimize", by_best)

    def place(trial: TrialStatus) -> tuple[int, int, float]:
        tier = 0 if trial.state in SUCCESSFUL else 2 if trial.has_ended else 1
        if (score := criterion.score(trial)) is None:
            return tier, 2, 0
        return (tier, 0, score if criterion.lowest_first else -score) if math.isfinite(score) else (tier, 1, 0)

    return Ranking(sorted(trials, key=place), criterion, shared)


def metric_names(trials: Sequence[TrialStatus]) -> list[str]:
    """Each metric once: first those that were asked for, in the user's order, then any others in the results."""
    requested_metrics = [name for trial in trials for name in trial.requested_metrics]
    reported = [name for trial in trials for name in (*trial.result.metrics, *trial.result.missing)]
    return list(dict.fromkeys(requested_metrics + reported))
