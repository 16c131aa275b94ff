"""The median rule: a trial stops once its best value is worse than the median of the others' at the same step."""

import bisect
import math
import statistics
from array import array
from collections.abc import Sequence
from typing import NamedTuple

from webhook.contract.collector import StopRule
from webhook.contract.result import Breach
from webhook.outcomes.status.model import TrialKey, TrialStatus


class _BestValues(NamedTuple):
    """How one metric of one trial improved: `bests[i]` was a new best value at the report numbered `steps[i]`."""

    reports: int
    steps: Sequence[int]
    bests: Sequence[float]

    def best_at(self, step: int) -> float:
        position = bisect.bisect_right(self.steps, step)
        return self.bests[position - 1] if position else math.nan


class Standings:
    """The best values of every trial in each experiment, live or stored, for the median rule to compare."""

    def __init__(self) -> None:
        # By namespace and experiment, then by the TrialResult's name, then by metric.
        self._trials: dict[tuple[str, str], dict[str, dict[str, _BestValues]]] = {}

    def update(self, trial: TrialStatus) -> None:
        progress = {}
        for name, metric in trial.result.metrics.items():
            if bests := sorted(pair for pair in metric.bests if math.isfinite(pair[1])):
                steps, values = zip(*bests, strict=True)
                progress[name] = _BestValues(metric.count or 0, array("q", steps), array("d", values))
        if progress and trial.key.experiment:
            self._trials.setdefault(_experiment(trial.key), {})[trial.result_name] = progress

    def forget(self, key: TrialKey, result_name: str) -> None:
        trials = self._trials.get(_experiment(key), {})
        if trials.pop(result_name, None) and not trials:
            del self._trials[_experiment(key)]

    def judge(self, trial: TrialStatus, rule: StopRule) -> Breach | None:
        """The breach, if `rule` is a median rule and `trial` has fallen behind the others.

        The median is taken at the trial's own step, or at the last step that enough others have reached if that is
        earlier. Either way, it is compared with the best value that the trial has had so far.
        """
        metric, trials = trial.result.metrics.get(rule.name), self._trials.get(_experiment(trial.key), {})
        others = [
            each[rule.name]
            for result_name, each in trials.items()
            if result_name != trial.result_name and rule.name in each
        ]
        if not rule.median or not metric or not metric.count or not 0 < rule.median.min_trials <= len(others):
            return None
        step = min(metric.count, sorted(each.reports for each in others)[-rule.median.min_trials])
        values = [best for each in others if each.reports >= step and math.isfinite(best := each.best_at(step))]
        if step < (rule.start_step or 1) or len(values) < rule.median.min_trials:
            return None
        median, lower_wins = statistics.median(values), rule.direction(trial.objective) == "minimize"
        own = metric.min if lower_wins else metric.max  # of earlier attempts too
        if own is None or not (metric.bests or math.isnan(own)):  # a trial with only NaN has no bests, but can lose
            return None
        is_behind = math.isnan(own) or (own > median if lower_wins else own < median)
        return Breach(rule.name, "median", median, step, own) if is_behind else None


def _experiment(key: TrialKey) -> tuple[str, str]:
    return key.namespace, key.experiment
