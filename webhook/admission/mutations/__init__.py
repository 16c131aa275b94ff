"""The changes that make a trial, in order. Each is a pure function that edits a workload and says why.

Each also recognises its own work, so that running them twice is running them once.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import TypeAlias

from webhook.admission.mutations import (
    choices,
    collector,
    command,
    disruptions,
    env,
    fitting,
    image,
    job,
    katib,
    metadata,
    placement,
    resources,
    security,
    shared_memory,
    sweep,
    sweep_checks,
    threads,
    users,
    volumes,
    wrapper,
)
from webhook.admission.mutations.notes import Notes
from webhook.admission.trial import Trial
from webhook.kube.images import Need
from webhook.kube.workloads import Workload

Mutation: TypeAlias = Callable[[Workload, Trial], Notes]

# These decide which images are looked up, with which credentials, and for which nodes.
BEFORE_LOOK_UP: tuple[Mutation, ...] = (
    choices.set_service_account,
    image.set_pull_settings,
    placement.mutate,
    placement.apply_preemption,
    command.mutate,
    katib.add_collector,
)
AFTER_LOOK_UP: tuple[Mutation, ...] = (
    metadata.mutate,
    job.mutate,
    sweep.shape_job,
    image.pin_digest,
    choices.set_priority_class,
    resources.mutate,
    env.mutate,
    volumes.mutate,
    sweep_checks.check,  # here, so that it sees the profiles' variables and volumes
    shared_memory.mutate,
    collector.mutate,
    katib.connect_collector,
    wrapper.mutate,
    threads.mutate,
    disruptions.mutate,
    fitting.mutate,
    security.mutate,  # last, so that it sees the containers that were added
)
# These have nothing to do in a trial that no profile selects.
_NEED_PROFILES = {
    choices.set_service_account,
    choices.set_priority_class,
    command.mutate,
    image.set_pull_settings,
    image.pin_digest,
    job.mutate,
    placement.mutate,
    resources.mutate,
    volumes.mutate,
}


def run(mutations: tuple[Mutation, ...], workload: Workload, trial: Trial) -> Notes:
    """Yields the notes of each mutation in turn. The workload is edited only as the notes are consumed."""
    for mutate in mutations:
        if trial.profiles or mutate not in _NEED_PROFILES:
            yield from mutate(workload, trial)


def image_needs(workload: Workload, trial: Trial) -> tuple[dict[str, set[Need]], dict[str, set[Need]]]:
    """Returns the required and the optional facts to look up about each image, by container name."""
    required: dict[str, set[Need]] = defaultdict(set)
    optional: dict[str, set[Need]] = defaultdict(set)
    primary = workload.spec["containers"][trial.container.value]["name"]
    if wrapper.needs_command(workload, trial):
        (optional if trial.is_wrapper_optional else required)[primary].add("command")
    if image.needs_digest(workload, trial):
        required[primary].add("digest")
    if trial.security_level.value == "restricted" and not workload.is_windows:
        for _, container in workload.containers():
            is_settled = container["name"] in trial.hardened_already
            if is_settled and not (trial.katib and container["name"] == primary):  # Katib's collector takes its user
                continue
            if not is_settled and users.needs_user(workload.spec, container, trial):
                required[container["name"]].add("user")
            elif users.forbids_root_itself(workload.spec, container, trial):
                optional[container["name"]].add("user")
    for name in required.keys() & optional.keys():
        required[name] |= optional.pop(name)
    return required, optional
