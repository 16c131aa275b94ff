"""The rules that stop a trainer, applied to one report after another. The median rule is the controller's.

A rule sees only the reports of one attempt. Those are the end of what it would have seen without the restart, so it
fires no sooner than it would have then.
"""

import math
import operator
from dataclasses import dataclass

from webhook.contract.collector import StopRule
from webhook.contract.result import Breach
from webhook.pod.collector.series import Series

COMPARISONS = {"greater": operator.gt, "less": operator.lt, "equal": operator.eq}


@dataclass(slots=True)
class Patience:
    """For a `patience` rule: the best value so far, and how many reports have not improved on it."""

    best: float | None = None
    since_best: int = 0
    latest: tuple[float, float | None] | None = None  # the last value, with its epoch or else its step


def breach_of(rule: StopRule, series: Series, patience: Patience) -> Breach | None:
    """The breach, if the series' latest report fires the rule. A NaN fires any rule that has started."""
    value = series.last
    if rule.comparison and rule.value is not None:
        if (COMPARISONS[rule.comparison](value, rule.value) or math.isnan(value)) and _has_started(rule, series):
            return Breach(rule.name, rule.comparison, rule.value, _reports_of_attempt(series), value)
    elif rule.patience is not None and rule.goal and _has_started(rule, series):
        if math.isnan(value):
            return Breach(rule.name, "patience", rule.patience, _reports_of_attempt(series), value)
        # The same value at the same position counts once: each process may print it, or each step of an epoch.
        before, patience.latest = patience.latest, (value, series.step if series.epoch is None else series.epoch)
        has_position = patience.latest[1] is not None
        if has_position and patience.latest == before:
            return None
        if patience.best is None or (value < patience.best if rule.goal == "minimize" else value > patience.best):
            patience.best, patience.since_best = value, 0
            return None
        patience.since_best += 1
        if patience.since_best >= rule.patience:
            return Breach(rule.name, "patience", rule.patience, _reports_of_attempt(series), patience.best)
    return None


def _has_started(rule: StopRule, series: Series) -> bool:
    if rule.start_epoch is not None and (series.epoch is None or series.epoch < rule.start_epoch):
        return False
    return _reports_of_attempt(series) >= (rule.start_step or 0)


def _reports_of_attempt(series: Series) -> int:
    return series.count - series.earlier_count
