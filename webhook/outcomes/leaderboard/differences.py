"""Which parameters tell trials apart."""

from collections.abc import Sequence

from webhook.contract.parameters import Parameter
from webhook.outcomes.status.model import TrialStatus


class Differences:
    def __init__(self, trials: Sequence[TrialStatus]) -> None:
        values = [set(map(_identity, trial.parameters)) for trial in trials]
        self._shared = set.intersection(*values) if values else set()
        self._copies = self._find_copies(trials)

    def of(self, trial: TrialStatus) -> list[Parameter]:
        """The trial's parameters that not all trials have with the same value."""
        return [each for each in trial.parameters if _identity(each) not in self._shared]

    def without_copies(self, trial: TrialStatus) -> list[Parameter]:
        """The same, less each argument that only passes a variable on, as `--lr=$(LR)` and `seed=$(SEED)` do."""
        return [each for each in self.of(trial) if each.name not in self._copies]

    def _find_copies(self, trials: Sequence[TrialStatus]) -> set[str]:
        sources: dict[str, set[str]] = {}  # for each argument, the variables that have had its value in every trial
        for parameters in map(self.of, trials):
            for place, (name, value, _) in enumerate(parameters):
                if not (name.isidentifier() and name.isupper()):  # variables come first, and are mostly in capitals
                    same = {
                        each.name for each in parameters[:place] if each.value == value and each.name.isidentifier()
                    }
                    sources[name] = sources.get(name, same) & same
        return {name for name, variables in sources.items() if variables}


def _identity(parameter: Parameter) -> tuple[str, str]:
    """A folder that is named after each trial's own run id or name is the same setting in all of them."""
    return parameter.name, parameter.written if "TRIAL_" in parameter.written else parameter.value
