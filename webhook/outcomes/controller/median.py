"""The median rule: a trial stops once its best value is worse than the median of the others' at the same position.

Wherever something is not known exactly, such as a value that thinning dropped, the doubt favours the trial that is
being judged. So a trial that led at every position is never stopped.

Where a sweep repeats its points, the rule compares configurations, each by the mean of its trials' best values, and
stops all of a configuration's trials. A trial that is not repeated is a configuration by itself.
"""

import itertools
import math
import statistics
from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeAlias

from cachetools import TTLCache

from webhook.contract.collector import StopRule
from webhook.contract.curve import points_of
from webhook.contract.result import Breach
from webhook.outcomes.status.model import TrialStatus

_Group: TypeAlias = tuple[str, str, str]  # see TrialStatus.comparison_group
_BestOf: TypeAlias = Callable[[Iterable[float]], float]  # min or max
_UNITS = ("epoch", "step", "report")  # in order of preference
_MOST_GROUPS = 256
_UNUSED_SECONDS = 600


class _Progress(NamedTuple):
    """One metric of one trial, as far as its curve has kept it."""

    configuration: tuple[str, int]
    repeats: int  # how many trials its configuration has
    pruned_by: Breach | None
    values: "array[float]"
    extremes: tuple[float | None, float | None]  # the lowest and the highest of all reports, kept or not
    numbers: "array[float]"  # of the reports
    positions: dict[str, "array[float]"]  # for each unit in which they are known
    reports_once: tuple[str, ...]  # the units in which no two reports share a position
    last_attempt: int  # the index of its first point

    def reports_up_to(self, position: float, unit: str) -> int:
        end = bisect_right(self.positions[unit], position)
        return int(self.numbers[end - 1]) if end else 0

    def best_between(self, start: float, end: float, unit: str, best_of: _BestOf, includes_end: bool) -> float:
        """The best finite value that is known between two positions; NaN if there is none."""
        positions = self.positions[unit]
        last = bisect_right(positions, end) if includes_end else bisect_left(positions, end)
        return best_of(list(filter(math.isfinite, self.values[bisect_left(positions, start) : last])) or [math.nan])

    def best_through(self, position: float, unit: str, best_of: _BestOf) -> float | None:
        """Its best value up to `position`, which it must have reached. If that is not known, its best of all."""
        positions = self.positions[unit]
        end = bisect_right(positions, positions[bisect_left(positions, position)])
        if end == len(positions) or len(positions) < self.numbers[-1]:  # thinning may have dropped the best
            return self.extremes[best_of is max]
        return best_of([value for value in self.values[:end] if not math.isnan(value)] or [math.nan])


class Standings:
    """The curves of each experiment in which a trial is being judged, whether its other trials are live or stored."""

    def __init__(self, stored_in: Callable[[str, str], Iterable[TrialStatus]]) -> None:
        """`stored_in` gives the stored trials of a namespace's experiment."""
        self._stored_in = stored_in
        # By group, then by metric, then by the name of the trial's TrialResult.
        self._groups: TTLCache[_Group, dict[str, dict[str, _Progress]]] = TTLCache(_MOST_GROUPS, _UNUSED_SECONDS)

    def update(self, trial: TrialStatus) -> None:
        for name, trials in self._groups.get(trial.comparison_group, {}).items():
            if progress := _progress_of(trial, name):
                trials[trial.result_name] = progress
            else:
                trials.pop(trial.result_name, None)

    def forget(self, namespace: str, result_name: str) -> None:
        for group, metrics in self._groups.items():
            for trials in metrics.values() if group[0] == namespace else ():
                trials.pop(result_name, None)

    def judge(self, trial: TrialStatus, rule: StopRule) -> Breach | None:
        """The breach, if `rule` is a median rule and the trial's configuration has fallen behind the others."""
        goal = rule.direction(trial.objective)
        if not rule.median or rule.median.min_trials < 1 or not goal or not trial.key.experiment:
            return None
        configurations = defaultdict(list)
        for progress in self._progress_in(trial, rule.name).values():
            configurations[progress.configuration].append(progress)
        own = configurations.pop(trial.configuration, [])
        if breach := next((each.pruned_by for each in own if each.pruned_by), None):
            return breach  # the repeats of a pruned trial follow it, whatever they have reported since
        if any(each.numbers[-1] < (rule.start_step or 1) for each in own):
            return None
        for unit in (unit for unit in _UNITS if _is_comparable(own, unit)):
            others = [each for each in configurations.values() if _is_comparable(each, unit)]
            if len(others) >= rule.median.min_trials:
                return _compare(own, others, unit, rule, rule.median.min_trials, min if goal == "minimize" else max)
        return None

    def _progress_in(self, trial: TrialStatus, name: str) -> dict[str, _Progress]:
        """The progress in one metric of each trial that `trial` is compared with, and its own as it is now."""
        group = trial.comparison_group
        metrics = self._groups[group] = self._groups.get(group, {})  # set again, which renews its time
        if name not in metrics:
            metrics[name] = {}
            for each in self._stored_in(trial.key.namespace, trial.key.experiment):
                self.update(each)
        self.update(trial)
        return metrics[name]


def _is_comparable(trials: list[_Progress], unit: str) -> bool:
    """Whether these are all of a configuration's trials, each with its positions known in `unit`."""
    return bool(trials) and len(trials) >= trials[0].repeats and all(unit in each.positions for each in trials)


def _reach(trials: list[_Progress], unit: str) -> float:
    """The position that all of a configuration's trials have got to."""
    return min([each.positions[unit][-1] for each in trials])


def _compare(
    own: list[_Progress], others: list[list[_Progress]], unit: str, rule: StopRule, min_trials: int, best_of: _BestOf
) -> Breach | None:
    """Compares where `own` is, or at the last position that enough others have reached if that is earlier."""
    own_reach, reached = _reach(own, unit), [_reach(each, unit) for each in others]
    position = min(own_reach, sorted(reached)[-min_trials])
    report = min(each.reports_up_to(position, unit) for each in own)
    if report < (rule.start_step or 1) or (rule.start_epoch and (unit != "epoch" or position < rule.start_epoch)):
        return None
    # What an earlier attempt reported may be lost, so the others' values count only from where the last one began.
    start = max(each.positions[unit][each.last_attempt] for each in own)
    # With several reports in an epoch, another trial may have got further in it than these have.
    is_past, reports_once = position < own_reach, all(unit in each.reports_once for each in own)
    means = []
    for trials in (trials for trials, reach in zip(others, reached, strict=True) if reach >= position):
        bests = [
            each.best_between(start, position, unit, best_of, is_past or (reports_once and unit in each.reports_once))
            for each in trials
        ]
        means += [mean] if math.isfinite(mean := sum(bests) / len(bests)) else []
    own_bests = [best for each in own if (best := each.best_through(own_reach, unit, best_of)) is not None]
    if len(means) < min_trials or len(own_bests) < len(own):
        return None
    own_mean, median = sum(own_bests) / len(own), statistics.median(means)
    # A shortened result has five digits, so a difference beyond those is none.
    ours, theirs = (float(f"{value:.5g}") for value in (own_mean, median))
    is_behind = math.isnan(ours) or (ours != theirs and best_of((ours, theirs)) == theirs)
    return Breach(rule.name, "median", median, report, own_mean) if is_behind else None


def _progress_of(trial: TrialStatus, name: str) -> _Progress | None:
    metric = trial.result.metrics.get(name)
    if not metric or metric.unsure or not metric.count:
        return None
    points = points_of(metric)
    known = {
        "epoch": [point.epoch for point in points if point.epoch is not None],
        "step": [point.step for point in points if point.step is not None and metric.unit == "step"],
        # After a resume, nothing tells how many of the reports were repeated.
        "report": [] if metric.resumed else [float(point.number) for point in points],
    }
    # A last report may go back to the best checkpoint. It was made when training had come as far as it ever did.
    positions = {
        unit: array("d", itertools.accumulate(known[unit], max)) for unit in _UNITS if len(known[unit]) == len(points)
    }
    numbers = array("d", (point.number for point in points))
    return _Progress(
        configuration=trial.configuration,
        repeats=trial.repeat.points if trial.repeat else 1,
        pruned_by=trial.result.stopped_by if trial.was_pruned else None,
        values=array("d", (point.value for point in points)),
        extremes=(metric.min, metric.max),
        numbers=numbers,
        positions=positions,
        reports_once=tuple(unit for unit in positions if _reports_once(positions[unit], numbers)),
        last_attempt=min(bisect_left(numbers, metric.resumed or 0), len(points) - 1),
    )


def _reports_once(positions: Sequence[float], numbers: Sequence[float]) -> bool:
    """Whether no two reports share a position, also among those that thinning dropped."""
    is_whole = all(each.is_integer() for each in positions)
    return all(
        later > earlier and (not is_whole or later_number - number <= later - earlier)
        for (earlier, number), (later, later_number) in itertools.pairwise(zip(positions, numbers, strict=True))
    )
