"""The median rule: a trial stops once its best value is worse than the median of the others' at the same step."""

import bisect
import math
import statistics
from array import array
from collections.abc import Sequence
from typing import NamedTuple

from webhook.contract.collector import StopRule, lower_is_better
from webhook.contract.result import Breach
from webhook.outcomes.status.model import TrialKey, TrialStatus


class _Progress(NamedTuple):
    """One metric of one trial: how many reports it has, and the number and value of each that was a new best."""

    reports: int
    steps: Sequence[int]
    bests: Sequence[float]

    def best_at(self, step: int) -> float:
        place = bisect.bisect_right(self.steps, step)
        return self.bests[place - 1] if place else math.nan


class Standings:
    """How far the trials of each experiment have come, stored ones too."""

    def __init__(self) -> None:
        self._trials: dict[tuple[str, str], dict[str, dict[str, _Progress]]] = {}  # by experiment, record and metric

    def note(self, trial: TrialStatus) -> None:
        progress = {}
        for name, metric in trial.result.metrics.items():
            if bests := sorted(pair for pair in metric.bests if math.isfinite(pair[1])):
                steps, values = zip(*bests, strict=True)
                progress[name] = _Progress(metric.count or 0, array("q", steps), array("d", values))
        if progress and trial.key.experiment:
            self._trials.setdefault(_experiment(trial.key), {})[trial.record] = progress

    def forget(self, key: TrialKey, record: str) -> None:
        trials = self._trials.get(_experiment(key), {})
        if trials.pop(record, None) and not trials:
            del self._trials[_experiment(key)]

    def judge(self, trial: TrialStatus, rule: StopRule) -> Breach | None:
        """The breach, if `trial` has fallen behind by a median rule.

        A trial that is ahead of the others is compared with them at the last step that enough of them have reached.
        It keeps the benefit of its later steps.
        """
        metric, trials = trial.result.metrics.get(rule.name), self._trials.get(_experiment(trial.key), {})
        others = [each[rule.name] for record, each in trials.items() if record != trial.record and rule.name in each]
        if not rule.median or not metric or not metric.count or not 0 < rule.median.min_trials <= len(others):
            return None
        step = min(metric.count, sorted(each.reports for each in others)[-rule.median.min_trials])
        values = [best for each in others if each.reports >= step and math.isfinite(best := each.best_at(step))]
        if step < (rule.start_step or 1) or len(values) < rule.median.min_trials:
            return None
        median, is_loss = statistics.median(values), lower_is_better(rule.name, trial.objective)
        own = metric.min if is_loss else metric.max  # of earlier attempts too
        if own is None or not (metric.bests or math.isnan(own)):  # one that reports only NaN has no best
            return None
        is_behind = math.isnan(own) or (own > median if is_loss else own < median)
        return Breach(rule.name, "median", median, step, own) if is_behind else None


def _experiment(key: TrialKey) -> tuple[str, str]:
    return key.namespace, key.experiment
