"""Trials compared with each other: which metrics they have, and which is best."""

import math
from collections import Counter, defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from webhook.contract.collector import Objective
from webhook.contract.direction import Goal, goal_by_name
from webhook.outcomes.leaderboard.configurations import Configuration
from webhook.outcomes.leaderboard.differences import Differences
from webhook.outcomes.status.model import STATES, SUCCESSFUL, TrialStatus
from webhook.outcomes.status.reasons import LEAVE_SCORE_UNKNOWN

_GOALS: dict[str, Goal] = {"lowest": "minimize", "highest": "maximize"}


class Criterion(NamedTuple):
    """What trials are ranked by."""

    metric: str
    goal: Goal | None  # None if nothing says for certain whether lower or higher is better
    value: str  # which of a trial's values counts: "last", "min" or "max"

    @property
    def by_best(self) -> bool:
        return self.value != "last"

    @property
    def direction(self) -> str | None:
        return {"minimize": "lowest", "maximize": "highest", None: None}[self.goal]

    def score(self, trial: TrialStatus) -> float | None:
        if not (found := trial.result.metrics.get(self.metric)):
            return None
        extreme = {"min": found.min, "max": found.max}.get(self.value)
        return found.last if extreme is None else extreme

    def badness(self, score: float) -> float:
        """A key that sorts the best score first."""
        return {"minimize": score, "maximize": -score, None: 0}[self.goal]

    def competes(self, trial: TrialStatus) -> bool:
        """Whether the trial can win: it finished or was stopped, all of it was read, and its score is finite."""
        score = self.score(trial)
        return trial.state in SUCCESSFUL and not self.is_unknown(trial) and score is not None and math.isfinite(score)

    def is_unknown(self, trial: TrialStatus) -> bool:
        """Whether the trial has ended in such a way that nobody knows what its score would have been."""
        lacks_values = self.by_best and trial.result.incomplete and trial.state in SUCCESSFUL
        return trial.has_ended and (lacks_values or bool(trial.reason and trial.reason.code in LEAVE_SCORE_UNKNOWN))


class Doubt(NamedTuple):
    """Why the first trial is not named the winner."""

    message: str
    will_pass: bool = False  # it is only that some trials have yet to end


@dataclass(frozen=True, slots=True)
class Ranking:
    trials: list[TrialStatus]  # the best first
    criterion: Criterion | None  # None if no trial has a metric
    parameters: Differences  # among all trials, even filtered-out ones
    has_reruns: bool  # whether two trials have one name, even filtered-out ones
    doubt: Doubt | None = None
    configurations: Sequence[Configuration] = ()  # the best first; none unless a sweep repeats its points

    @property
    def winner(self) -> TrialStatus | None:
        if not self.trials or not self.criterion or self.doubt:
            return None
        return self.trials[0] if self.criterion.competes(self.trials[0]) else None


def rank(
    trials: Sequence[TrialStatus],
    metric: str | None,
    best: str | None,
    rank_by: str | None,
    states: Container[str] = STATES,
) -> Ranking:
    """Sorts the trials that are in one of the `states`, the best first.

    `metric`, and `best` ("lowest" or "highest"), default to the trials' objective. Without one, the first metric is
    used, in the direction that its name implies. `rank_by` is "last" or "best".

    Where a sweep repeats its points, configurations are ranked by their mean, and each one's trials stay together.
    """
    differences = Differences(trials)
    has_reruns = len({trial.key for trial in trials}) < len(trials)
    chosen = [trial for trial in trials if trial.state in states]
    objectives = [trial.objective for trial in trials if trial.objective]
    metric = metric or next(iter([*(each.name for each in objectives), *metric_names(trials)]), None)
    if not metric:
        return Ranking(chosen, None, differences, has_reruns)
    goal = _GOALS[best] if best else _goal(metric, objectives)
    criterion = Criterion(metric, goal, _value_that_counts(trials, metric, goal, rank_by))
    chosen.sort(key=lambda trial: _place(trial, criterion))
    configurations = _configurations(chosen, criterion) if any(trial.repeat for trial in trials) else []
    if configurations:
        chosen = [trial for each in configurations for trial in each.trials]
    doubt = _doubt_about_direction(criterion) or _doubt_about_trials(chosen, criterion)
    doubt = doubt or (missing_points(trials) if states is STATES else None)
    return Ranking(chosen, criterion, differences, has_reruns, doubt, configurations)


def _goal(metric: str, objectives: list[Objective]) -> Goal | None:
    goals = {each.goal for each in objectives if each.name == metric}
    if len(goals) > 1:
        return None
    return goals.pop() if goals else goal_by_name(metric)


def _value_that_counts(trials: Sequence[TrialStatus], metric: str, goal: Goal | None, rank_by: str | None) -> str:
    """By default the last, but Katib's trials are ranked as Katib ranks them."""
    if rank_by == "best" and goal:
        return "min" if goal == "minimize" else "max"
    strategies = {trial.ranked_by for trial in trials if trial.main_metric == metric}
    return "last" if rank_by or len(strategies) != 1 else strategies.pop() or "last"


def _place(trial: TrialStatus, criterion: Criterion) -> tuple[int, int, bool, float]:
    """Competing trials come first, and of those the ones that ran to their end. Unfinished ones precede failed ones."""
    has_succeeded = trial.state in SUCCESSFUL and not criterion.is_unknown(trial)
    tier = 0 if has_succeeded else 2 if trial.has_ended else 1
    score = criterion.score(trial)
    if score is None or not math.isfinite(score):
        return tier, 1 if score is not None else 2, False, 0
    return tier, 0, trial.was_pruned, criterion.badness(score)


def _configurations(ranked: list[TrialStatus], criterion: Criterion) -> list[Configuration]:
    """Groups the trials, and sorts the groups by their mean as `_place` sorts trials: the whole ones come first."""
    groups = defaultdict(list)
    for trial in ranked:
        groups[trial.configuration].append(trial)

    def scores(trials: list[TrialStatus]) -> list[float]:
        return [score for each in trials if criterion.competes(each) and (score := criterion.score(each)) is not None]

    def place(each: Configuration) -> tuple[int, bool, bool, float]:
        tier = 0 if each.is_whole else 2 if each.has_ended else 1
        return tier, not each.scores, each.was_pruned, criterion.badness(each.mean or 0)

    return sorted((Configuration(trials, scores(trials)) for trials in groups.values()), key=place)


def _doubt_about_direction(criterion: Criterion) -> Doubt | None:
    if criterion.goal:
        return None
    cause = f"nothing says whether a lower or a higher {criterion.metric} is better"
    return Doubt(f"{cause}; pass --best lowest or --best highest, or give the trials an objective")


def _doubt_about_trials(trials: list[TrialStatus], criterion: Criterion) -> Doubt | None:
    """Any trial that was to report the metric, and whose final value is not known, might be the best."""
    rivals = [each for each in trials if criterion.metric in (*each.requested_metrics, *each.result.metrics)]
    if unknown := [trial.name for trial in rivals if criterion.is_unknown(trial)]:
        fix = "run it again and delete its TrialResult, or choose among the others with --state"
        return Doubt(f"the result of {_first_of(unknown)} is not known, and might be the best; {fix}")
    if unfinished := [trial.name for trial in rivals if not trial.has_ended]:
        return Doubt(f"{_first_of(unfinished)} has yet to end; pass --wait", will_pass=True)
    return None


def missing_points(trials: Sequence[TrialStatus]) -> Doubt | None:
    """The doubt if a sweep has fewer results than points. Each of its results says how many points it has."""
    present = Counter(trial.owners[:1] for trial in trials if trial.sweep)
    for trial in trials:
        if trial.sweep and (missing := trial.sweep.points - present[trial.owners[:1]]) > 0:
            cause = f"the sweep of {trial.name} has {trial.sweep.points} points, and {missing} of them no result"
            return Doubt(f"{cause}; run it again, or choose among the others with --state")
    return None


def _first_of(names: list[str]) -> str:
    return names[0] + (f" (and {len(names) - 1} more)" if names[1:] else "")


def metric_names(trials: Sequence[TrialStatus]) -> list[str]:
    """Each metric once: first those that were asked for, in the user's order, then any others in the results."""
    requested_metrics = [name for trial in trials for name in trial.requested_metrics]
    reported = [name for trial in trials for name in (*trial.result.metrics, *trial.result.missing)]
    return list(dict.fromkeys(requested_metrics + reported))
