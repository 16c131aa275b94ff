"""As many threads as the CPU limit allows. Libraries count the node's cores, and would be throttled.

The wrapper sets the variables, since only it sees the image's own. Without one, they are set only on request.
"""

import math

from msgspec import structs

from webhook.admission.mutations.notes import WRITTEN, Notes, changed, left_out
from webhook.admission.trial import Trial
from webhook.contract import wrapper
from webhook.contract.profile.settings import BUILT_IN
from webhook.kube import Json, budgets
from webhook.kube.workloads import Workload, command_line, named

_WHY = "as many threads as the CPU limit allows"
_SETTING = f"{wrapper.THREADS}="
_MAIN_VARIABLE = wrapper.THREAD_VARIABLES[0]


def mutate(workload: Workload, trial: Trial) -> Notes:
    if not trial.threads and (trial.katib or (trial.is_settled_by_job and not trial.wraps_command)):
        return
    path, trainer = workload.container(trial.container.value)
    limit = budgets.limit_of(workload.spec, trainer, "cpu", trial.surroundings.budget)
    count = math.ceil(limit) if limit else None
    wrapped = wrapper.parse(trainer.get("command", [])) if trial.wraps_command else None
    obstacle = _obstacle(trainer, wrapped, trial) if count else None
    if wrapped:
        is_wanted = not obstacle and (not trial.threads or trial.threads.value)
        yield from _tell_wrapper(trainer, wrapped, count if is_wanted else None, trial)

    asked, field = trial.defaults.threads, f"{path}.env[{_MAIN_VARIABLE}]"
    if not count or (not asked and (trial.katib or trial.is_settled_by_job)):
        return
    if asked and not asked.value:
        yield left_out(field, "threads is false", asked.source)
    elif obstacle:
        if named(trainer.get("env"), _MAIN_VARIABLE) != _variable(_MAIN_VARIABLE, count):  # or else it is ours
            yield left_out(field, obstacle, asked.source if asked else BUILT_IN)
    elif not wrapped and not _is_wrapped_elsewhere(trainer, trial):
        yield from _set_variables(field, trainer, count, trial)


def _tell_wrapper(trainer: Json, wrapped: wrapper.Wrapped, count: int | None, trial: Trial) -> Notes:
    """Gives the wrapper its setting, or takes that away if `count` is None."""
    settings = [word for word in wrapped.settings if not word.startswith(_SETTING)]
    settings += [f"{_SETTING}{count}"] if count else []
    if settings != wrapped.settings:
        trainer["command"] = structs.replace(wrapped, settings=settings).to_words()
        why = f"{_WHY}, unless the image sets {_MAIN_VARIABLE} or a launcher chooses"
        source = trial.threads.source if trial.threads else BUILT_IN
        yield changed(why if count else "the trainer chooses its own threads", source)


def _set_variables(field: str, trainer: Json, count: int, trial: Trial) -> Notes:
    """For a trainer that has no wrapper."""
    if asked := trial.defaults.threads:
        unset = [name for name in wrapper.THREAD_VARIABLES if not _is_set(name, trainer, trial)]
        trainer["env"] += [_variable(name, count) for name in unset]
        yield changed(_WHY, asked.source)
    else:
        why = "with no wrapper it would hide the image's own; set `threads: true` in a profile"
        yield left_out(field, why, BUILT_IN)


def _obstacle(trainer: Json, wrapped: wrapper.Wrapped | None, trial: Trial) -> str | None:
    if _is_set(_MAIN_VARIABLE, trainer, trial):
        return WRITTEN
    text = " ".join(wrapped.command + trainer.get("args", []) if wrapped else wrapper.without(command_line(trainer)))
    for launcher in wrapper.LAUNCHERS:
        if launcher in text:
            return f"{launcher} makes its own choice"
    return None


def _is_wrapped_elsewhere(trainer: Json, trial: Trial) -> bool:
    """Whether an earlier admission gave the trainer a wrapper, or a later one will."""
    return bool(trial.katib and trial.katib.wraps_later) or wrapper.is_among(command_line(trainer))


def _is_set(name: str, trainer: Json, trial: Trial) -> bool:
    return name in trial.points.variables or named(trainer.get("env"), name) is not None


def _variable(name: str, count: int) -> Json:
    return {"name": name, "value": str(count)}
