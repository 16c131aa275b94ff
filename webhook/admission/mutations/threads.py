"""As many threads as the CPU limit allows. Libraries count the node's cores, and would be throttled.

The wrapper sets the variables, since only it sees the image's own. Without one, they are set only on request.
"""

import math

from webhook.admission.mutations.notes import WRITTEN, Note, Notes, changed, left_out
from webhook.admission.trial import Trial
from webhook.contract import wrapper
from webhook.contract.profile.settings import BUILT_IN
from webhook.kube import budgets
from webhook.kube.workloads import Workload, named

_WHY = "as many threads as the CPU limit allows"
_MAIN_VARIABLE = wrapper.THREAD_VARIABLES[0]


def for_wrapper(workload: Workload, trial: Trial) -> int | None:
    """How many threads the wrapper is to give the trainer; None if it is to leave them alone."""
    is_wanted = trial.threads.value if trial.threads else not trial.katib
    return _allowed_by_limit(workload, trial) if is_wanted and not _obstacle(workload, trial) else None


def note_for_wrapper(trial: Trial) -> Note:
    why = f"{_WHY}, unless the image sets {_MAIN_VARIABLE} or a launcher chooses"
    return changed(why, trial.threads.source if trial.threads else BUILT_IN)


def mutate(workload: Workload, trial: Trial) -> Notes:
    """Sets the variables of a trainer that has no wrapper, or says why they are not set."""
    asked = trial.defaults.threads
    if (not asked and (trial.katib or trial.is_from_template)) or not (count := _allowed_by_limit(workload, trial)):
        return
    path, trainer = workload.container(trial.container.value)
    field, source = f"{path}.env[{_MAIN_VARIABLE}]", asked.source if asked else BUILT_IN
    if asked and not asked.value:
        yield left_out(field, "threads is false", source)
    elif obstacle := _obstacle(workload, trial):
        if named(trainer.get("env"), _MAIN_VARIABLE) != {"name": _MAIN_VARIABLE, "value": str(count)}:
            yield left_out(field, obstacle, source)
    elif (trial.katib and trial.katib.wraps_later) or wrapper.is_among(
        trainer.get("command", []) + trainer.get("args", [])
    ):
        return
    elif not asked:
        yield left_out(field, "with no wrapper it would hide the image's own; set `threads: true` in a profile", source)
    else:
        unset = (name for name in wrapper.THREAD_VARIABLES if not _is_set(name, workload, trial))
        trainer["env"] += [{"name": name, "value": str(count)} for name in unset]
        yield changed(_WHY, source)


def _allowed_by_limit(workload: Workload, trial: Trial) -> int | None:
    _, trainer = workload.container(trial.container.value)
    limit = budgets.limit_of(workload.spec, trainer, "cpu", trial.surroundings.budget)
    return math.ceil(limit) if limit else None


def _obstacle(workload: Workload, trial: Trial) -> str | None:
    if _is_set(_MAIN_VARIABLE, workload, trial):
        return WRITTEN
    _, trainer = workload.container(trial.container.value)
    text = " ".join(wrapper.without(trainer.get("command", []) + trainer.get("args", [])))
    return next((f"{name} makes its own choice" for name in wrapper.LAUNCHERS if name in text), None)


def _is_set(name: str, workload: Workload, trial: Trial) -> bool:
    _, trainer = workload.container(trial.container.value)
    return name in trial.points.variables or named(trainer.get("env"), name) is not None
