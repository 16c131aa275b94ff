"""The rules that stop a trainer, applied to one report after another. The median rule is the controller's."""

import itertools
import math
import operator
from dataclasses import dataclass

from webhook.contract.collector import StopRule
from webhook.contract.result import Breach
from webhook.pod.collector.series import Series

COMPARISONS = {"greater": operator.gt, "less": operator.lt, "equal": operator.eq}


@dataclass(slots=True)
class Wait:
    """How long a patience has lasted."""

    best: float | None = None
    reports: int = 0
    latest: tuple[float, float | None] | None = None  # a value, and its epoch or else its step


def breach_of(rule: StopRule, series: Series, wait: Wait, lower_is_better: bool) -> Breach | None:
    """Whether the latest report fires the rule. A NaN fires any rule that has started."""
    value = series.last
    if rule.comparison and rule.value is not None:
        if (COMPARISONS[rule.comparison](value, rule.value) or value != value) and _has_started(rule, series):
            return Breach(rule.name, rule.comparison, rule.value, series.count - series.earlier, value)
    elif rule.patience is not None and _has_started(rule, series):
        if value != value:
            return Breach(rule.name, "patience", rule.patience, series.count - series.earlier, value)
        # Each process of a node may print the same line, and each step's line may carry the epoch's value along.
        before, wait.latest = wait.latest, (value, series.step if series.epoch is None else series.epoch)
        if before == wait.latest != (value, None):
            return None
        if wait.best is None or (value < wait.best if lower_is_better else value > wait.best):
            wait.best, wait.reports = value, 0
            return None
        wait.reports += 1
        if wait.reports >= rule.patience:
            return Breach(rule.name, "patience", rule.patience, series.count - series.earlier, wait.best)
    return None


def is_harmless(rule: StopRule, values: list[float]) -> bool:
    """Whether these values leave the rule as it is, in whichever order they come."""
    if rule.comparison is None or rule.value is None:
        return False
    beyond = map(COMPARISONS[rule.comparison], values, itertools.repeat(rule.value))
    return not math.isnan(sum(values)) and not any(beyond)


def _has_started(rule: StopRule, series: Series) -> bool:
    if rule.start_epoch is not None and (series.epoch is None or series.epoch < rule.start_epoch):
        return False
    return series.count - series.earlier >= (rule.start_step or 0)
