"""The median rule: a trial stops once its best value is worse than the median of the others' at the same position.

Wherever something is not known exactly, such as a value that thinning dropped, the doubt favours the trial that is
being judged. So a trial that led at every position is never stopped.
"""

import itertools
import math
import statistics
from array import array
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeAlias

from cachetools import TTLCache

from webhook.contract.collector import StopRule
from webhook.contract.curve import Metric, points_of
from webhook.contract.result import Breach
from webhook.outcomes.status.model import TrialStatus

_Group: TypeAlias = tuple[str, str, str]  # see TrialStatus.comparison_group
_UNITS = ("epoch", "step", "report")  # in order of preference
_MOST_GROUPS = 256
_UNUSED_SECONDS = 600


class _Progress(NamedTuple):
    """One metric of one trial, as far as its curve has kept it."""

    values: "array[float]"
    numbers: "array[float]"  # of the reports
    positions: dict[str, "array[float]"]  # for each unit in which they are known
    last_attempt: int  # the index of its first point


class Standings:
    """The curves of each experiment in which a trial is being judged, whether its other trials are live or stored."""

    def __init__(self, stored_in: Callable[[str, str], Iterable[TrialStatus]]) -> None:
        """`stored_in` gives the stored trials of a namespace's experiment."""
        self._stored_in = stored_in
        # By group, then by metric, then by the name of the trial's TrialResult.
        self._groups: TTLCache[_Group, dict[str, dict[str, _Progress]]] = TTLCache(_MOST_GROUPS, _UNUSED_SECONDS)

    def update(self, trial: TrialStatus) -> None:
        for name, trials in self._groups.get(trial.comparison_group, {}).items():
            if progress := _progress_of(trial.result.metrics.get(name)):
                trials[trial.result_name] = progress
            else:
                trials.pop(trial.result_name, None)

    def forget(self, namespace: str, result_name: str) -> None:
        for group, metrics in self._groups.items():
            for trials in metrics.values() if group[0] == namespace else ():
                trials.pop(result_name, None)

    def judge(self, trial: TrialStatus, rule: StopRule) -> Breach | None:
        """The breach, if `rule` is a median rule and `trial` has fallen behind the others of its experiment."""
        goal, metric = rule.direction(trial.objective), trial.result.metrics.get(rule.name)
        if not rule.median or not goal or not trial.key.experiment or not metric or not (own := _progress_of(metric)):
            return None
        trials = self._progress_in(trial, rule.name)
        others = [each for result_name, each in trials.items() if result_name != trial.result_name]
        best_of = min if goal == "minimize" else max
        own_best = metric.min if goal == "minimize" else metric.max
        for unit in own.positions:
            comparable = [each for each in others if unit in each.positions]
            if len(comparable) >= rule.median.min_trials > 0 and own_best is not None:
                return _compare(own, own_best, comparable, unit, rule, rule.median.min_trials, best_of)
        return None

    def _progress_in(self, trial: TrialStatus, name: str) -> dict[str, _Progress]:
        group = trial.comparison_group
        metrics = self._groups[group] = self._groups.get(group, {})  # set again, which renews its time
        if name not in metrics:
            metrics[name] = {}
            for each in (*self._stored_in(trial.key.namespace, trial.key.experiment), trial):
                self.update(each)
        return metrics[name]


def _compare(
    own: _Progress,
    own_best: float,
    others: list[_Progress],
    unit: str,
    rule: StopRule,
    min_trials: int,
    best_of: Callable[[Iterable[float]], float],
) -> Breach | None:
    """Compares at the trial's own position, or at the last one that enough others have reached if that is earlier."""
    positions = own.positions[unit]
    reached = sorted(max(each.positions[unit]) for each in others)
    position = min(max(positions), reached[-min_trials])
    report = int(max((number for number, at in zip(own.numbers, positions, strict=True) if at <= position), default=0))
    if report < (rule.start_step or 1) or (rule.start_epoch and (unit != "epoch" or position < rule.start_epoch)):
        return None
    # What an earlier attempt reported may be lost, so the others' values count only from where the last one began.
    start = positions[own.last_attempt]
    bests = []
    for other in (each for each in others if max(each.positions[unit]) >= position):
        # With several reports in an epoch, the other may have got further in it than the trial has.
        is_level = position < max(positions) or (_reports_once(own, unit) and _reports_once(other, unit))
        points = zip(other.positions[unit], other.values, strict=True)
        values = [value for at, value in points if start <= at and (at < position or (at == position and is_level))]
        bests += [best_of(finite)] if (finite := list(filter(math.isfinite, values))) else []
    if len(bests) < min_trials:
        return None
    median = statistics.median(bests)
    # A shortened result has five digits, so a difference beyond those is none.
    ours, theirs = (float(f"{value:.5g}") for value in (own_best, median))
    is_behind = math.isnan(ours) or (ours != theirs and best_of((ours, theirs)) == theirs)
    return Breach(rule.name, "median", median, report, own_best) if is_behind else None


def _progress_of(metric: Metric | None) -> _Progress | None:
    if not metric or metric.unsure or not metric.count:
        return None
    points = points_of(metric)
    known = {
        "epoch": [point.epoch for point in points if point.epoch is not None],
        "step": [point.step for point in points if point.step is not None and metric.unit == "step"],
        # After a resume, nothing tells how many of the reports were repeated.
        "report": [] if metric.resumed else [float(point.number) for point in points],
    }
    numbers = array("d", (point.number for point in points))
    return _Progress(
        values=array("d", (point.value for point in points)),
        numbers=numbers,
        positions={unit: array("d", known[unit]) for unit in _UNITS if len(known[unit]) == len(points)},
        last_attempt=next(
            (at for at, number in enumerate(numbers) if number >= (metric.resumed or 0)), len(points) - 1
        ),
    )


def _reports_once(progress: _Progress, unit: str) -> bool:
    """Whether no two reports share a position, also among those that thinning dropped."""
    positions = progress.positions[unit]
    is_whole = all(each.is_integer() for each in positions)
    return all(
        later > earlier and (not is_whole or later_number - number <= later - earlier)
        for (earlier, number), (later, later_number) in itertools.pairwise(
            zip(positions, progress.numbers, strict=True)
        )
    )
