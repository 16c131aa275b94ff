"""Which Pods and Jobs are one trial.

Those with one trial label are, unless a Job was created again under its name, or all of the trial was gone meanwhile.
Each such generation is a run, and has a TrialResult of its own.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from webhook.contract import katib, keys
from webhook.kube import Json
from webhook.outcomes.status import objects
from webhook.outcomes.status.model import TrialKey, TrialStatus

_MOST_OWNERS = 64
# Owners that outlast the Jobs and TaskRuns which they make: the labels with their name and uid.
_HIGHER_OWNERS = {
    "JobSet": ("jobset.sigs.k8s.io/jobset-name", "jobset.sigs.k8s.io/jobset-uid"),
    "PipelineRun": ("tekton.dev/pipelineRun", "tekton.dev/pipelineRunUID"),
    "Job": (objects.JOB_NAME, objects.JOB_UID),
}
# The labels that tell the members of a distributed trial apart. Pods that agree on them are attempts of one member.
_MEMBER_LABELS = (
    "training.kubeflow.org/replica-type",
    "training.kubeflow.org/replica-index",
    objects.JOB_NAME,
    objects.INDEX,
)
ARGO_STEP = "workflows.argoproj.io/node-name"  # an annotation, such as "wf[0].train(2)" for a second retry
_ARGO_WORKFLOW = "workflows.argoproj.io/workflow"
_TEKTON_STEP = "tekton.dev/taskRun"


class _Owner(NamedTuple):
    kind: str
    name: str
    uid: str


@dataclass(slots=True)
class Run:
    key: TrialKey
    record: str  # the name of its TrialResult
    stored: TrialStatus | None = None  # what that holds
    pods: list[Json] = field(default_factory=list)  # the oldest first, as are the Jobs
    jobs: list[Json] = field(default_factory=list)
    owners: list[_Owner] = field(default_factory=list)

    def owner_uids(self) -> tuple[str, ...]:
        known = dict.fromkeys([*(self.stored.owners if self.stored else ()), *(owner.uid for owner in self.owners)])
        return tuple(known)[-_MOST_OWNERS:]

    def awaits_pod(self) -> bool:
        """Whether a pod is yet to be created or started, so that an Event may say why not."""
        active = list(filter(objects.is_active, self.pods))
        if active:
            return any(pod["status"].get("phase") == "Pending" for pod in active)
        return any(map(objects.is_under_way, self.jobs))

    def members(self) -> list[list[Json]]:
        """Each member's pods, the newest first. The master, or index 0, leads."""
        found = defaultdict(list)
        for pod in reversed(self.pods):
            found[*(objects.labels(pod).get(label, "") for label in _MEMBER_LABELS), step_of(pod)].append(pod)
        return [found[member] for member in sorted(found)]


def key_of(obj: Json) -> TrialKey:
    """The trial of a Pod, a Job or a TrialResult."""
    labels = objects.labels(obj)
    experiment = labels.get(keys.EXPERIMENT) or labels.get(katib.EXPERIMENT_LABEL, "")
    return TrialKey(obj["metadata"]["namespace"], labels.get(keys.TRIAL, ""), experiment)


def step_of(pod: Json) -> str:
    """The step of an Argo or Tekton workflow that a pod runs, which its retries share; empty for any other pod."""
    if step := objects.annotations(pod).get(ARGO_STEP):
        return re.sub(r"\(\d+\)$", "", step[-253:])
    if _ARGO_WORKFLOW in objects.labels(pod) or objects.controller(pod).get("kind") == "Workflow":
        return str(pod["metadata"]["name"])
    owner = objects.controller(pod)
    return objects.labels(pod).get(_TEKTON_STEP) or (owner["name"] if owner.get("kind") == "TaskRun" else "")


def runs_of(key: TrialKey, live: Iterable[Json], stored: Iterable[TrialStatus]) -> list[Run]:
    """The runs that one trial's Pods, Jobs and TrialResults make up."""
    runs = [Run(key, each.record, each) for each in stored]
    by_owner = {owner: run for run in runs for owner in run.owner_uids()}
    ordered = [(_owner_of(obj), obj) for obj in sorted(live, key=_creation_order)]
    joinable = None  # the run of the newest object that is there to stay
    for owner, obj in ordered:
        run = by_owner.get(owner.uid)
        if run is None and joinable and not any(other[:2] == owner[:2] for other in joinable.owners):
            run = joinable
        if run is None:
            runs.append(run := Run(key, _record_name(key, owner)))
        by_owner[owner.uid] = run
        if owner not in run.owners:
            run.owners.append(owner)
        (run.jobs if objects.is_job(obj) else run.pods).append(obj)
        if "deletionTimestamp" not in obj["metadata"]:
            joinable = run
    return runs


def _owner_of(obj: Json) -> _Owner:
    labels, metadata = objects.labels(obj), obj["metadata"]
    for kind, (name_label, uid_label) in _HIGHER_OWNERS.items():
        if kind == "Job" and objects.is_job(obj):
            return _Owner(kind, metadata["name"], metadata["uid"])
        if uid_label in labels:
            return _Owner(kind, labels.get(name_label, ""), labels[uid_label])
    owner = objects.controller(obj) or {"kind": "Pod"} | metadata
    return _Owner(owner["kind"], owner["name"], owner["uid"][:64])


def _creation_order(obj: Json) -> tuple[str, bool, bool, str]:
    """The times are whole seconds, and within one, what has failed or is going came first."""
    metadata = obj["metadata"]
    stays = "deletionTimestamp" not in metadata
    return metadata["creationTimestamp"], stays, obj["status"].get("phase") != "Failed", metadata["name"]


def _record_name(key: TrialKey, first_owner: _Owner) -> str:
    """The same whoever derives it, and whenever, so that a result is stored once."""
    digest = hashlib.sha256(f"{key.name}/{key.experiment}/{first_owner.uid}".encode()).hexdigest()[:8]
    return f"{re.sub('[^a-z0-9]+', '-', key.name.lower())}-{digest}".lstrip("-")
