"""The changes that make a trial, in order. Each is a pure function that edits a workload and says why.

Each also recognises its own work, so that running them twice is running them once.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable

from webhook.kube.images import Need
from webhook.kube.workloads import Workload
from webhook.mutations import (
    account,
    collector,
    command,
    env,
    image,
    job,
    katib,
    metadata,
    placement,
    preemption,
    priority,
    resources,
    security,
    users,
    volumes,
    wrapper,
)
from webhook.mutations.notes import Notes
from webhook.trial import Trial

ORDER: tuple[Callable[[Workload, Trial], Notes], ...] = (
    metadata.mutate,
    job.mutate,
    account.mutate,
    image.mutate,
    priority.mutate,
    placement.mutate,
    preemption.mutate,
    resources.mutate,
    env.mutate,
    volumes.mutate,
    command.mutate,
    collector.mutate,
    katib.mutate,
    wrapper.mutate,
    security.mutate,  # last, so that it sees the containers that were added
)


def run(workload: Workload, trial: Trial, count: int | None = None) -> Notes:
    """All of the mutations, or the first `count`. They happen as the notes are read."""
    return itertools.chain.from_iterable([mutate(workload, trial) for mutate in ORDER[:count]])


def image_needs(workload: Workload, trial: Trial) -> tuple[Workload, dict[str, set[Need]]] | None:
    """What must be read from which container's image, if anything, and a draft of the pod that will pull it.

    The draft has been through the earlier mutations, which choose its pull secrets, its nodes and its command.
    """
    is_restricted = trial.security_level.value == "restricted" and not workload.is_windows
    if not (is_restricted or wrapper.needs_command(workload, trial) or image.needs_digest(workload, trial)):
        return None
    draft = workload.copy()
    for _ in run(draft, trial, ORDER.index(wrapper.mutate)):
        pass
    needs = defaultdict[str, set[Need]](set)
    primary = draft.spec["containers"][trial.container.value]["name"]
    if wrapper.needs_command(draft, trial):
        needs[primary].add("command")
    if image.needs_digest(draft, trial):
        needs[primary].add("digest")
    for _, container in draft.containers():
        if is_restricted and users.needs_user(draft.spec, container, trial):
            needs[container["name"]].add("user")
    return (draft, needs) if needs else None
