"""A configuration is the trials of a sweep that differ only in its repeated variable, such as a seed."""

import math
import statistics
from dataclasses import dataclass

from webhook.outcomes.status.model import TrialStatus


@dataclass(frozen=True, slots=True)
class Configuration:
    trials: list[TrialStatus]  # the best first
    scores: list[float]  # of those that compete, which are the first

    @property
    def expected(self) -> int:
        """How many trials it should have. A trial that is not repeated is a configuration by itself."""
        repeat = self.trials[0].repeat
        return repeat.points if repeat else 1

    @property
    def is_whole(self) -> bool:
        return len(self.scores) >= self.expected

    @property
    def has_ended(self) -> bool:
        return all(trial.has_ended for trial in self.trials)

    @property
    def was_pruned(self) -> bool:
        return any(trial.was_pruned for trial in self.trials)

    @property
    def state(self) -> str:
        if not self.has_ended:
            return "Unfinished"
        return "Incomplete" if not self.is_whole else "Pruned" if self.was_pruned else "Complete"

    @property
    def mean(self) -> float | None:
        return float(statistics.mean(self.scores)) if self.scores else None

    @property
    def spread(self) -> float | None:
        """The scores' sample standard deviation, which needs two."""
        if (mean := self.mean) is None or len(self.scores) < 2:
            return None
        # statistics.stdev raises an error where this gives infinity.
        return math.hypot(*(score - mean for score in self.scores)) / math.sqrt(len(self.scores) - 1)

    @property
    def parameters(self) -> dict[str, str]:
        """The swept variables that its trials share."""
        trial = self.trials[0]
        shared = set(trial.sweep.variables if trial.sweep else ()) - {trial.repeat and trial.repeat.variable}
        return {each.name: each.value for each in trial.parameters if each.name in shared}

    @property
    def notes(self) -> list[str]:
        """Which of its trials will never count toward its mean, and why."""
        ended = (trial for trial in self.trials[len(self.scores) :] if trial.has_ended)
        notes = [f"{_with_repeat(each)} {'failed' if each.state == 'Failed' else 'has no score'}" for each in ended]
        if (missing := self.expected - len(self.trials)) > 0:
            notes.append(f"it lacks {missing} of its {self.expected} trials")
        return notes


def _with_repeat(trial: TrialStatus) -> str:
    repeated = (each.written for each in trial.parameters if trial.repeat and each.name == trial.repeat.variable)
    return trial.name + "".join(f" ({each})" for each in repeated)
