"""The default command."""

from webhook.admission.mutations.notes import WRITTEN, Notes, changed, left_out
from webhook.admission.trial import Trial
from webhook.kube.workloads import Workload


def mutate(workload: Workload, trial: Trial) -> Notes:
    if not trial.defaults.command or trial.is_initializer:
        return
    path, container = workload.container(trial.container.value)
    has_command = bool(container.get("command"))
    for key, setting in (("command", trial.defaults.command.default), ("args", trial.defaults.command.default_args)):
        if not setting or not setting.value or container.get(key) == setting.value:
            continue
        if has_command or container.get(key):
            yield left_out(f"{path}.{key}", WRITTEN if container.get(key) else "it has a command", setting.source)
        else:
            container[key] = list(setting.value)
            yield changed(f"the default {key}", setting.source)
