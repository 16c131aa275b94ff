"""Which Pods and Jobs are one trial.

Objects with the same trial label belong together. But a name can be used again: a Job may be deleted and created anew.
Each such use of the name is a *run*, and has a TrialResult of its own.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from webhook.contract import katib, keys, neighbours
from webhook.kube import Json
from webhook.outcomes.status import objects
from webhook.outcomes.status.model import TrialKey, TrialStatus

_MAX_OWNERS = 64
# Owners that outlive the objects that they create, each with the labels that hold its name and its uid.
_HIGHER_OWNERS = {
    "JobSet": neighbours.JOBSET_LABELS,
    "PipelineRun": ("tekton.dev/pipelineRun", "tekton.dev/pipelineRunUID"),
    "Job": (objects.JOB_NAME, objects.JOB_UID),
}
# The labels that tell the members of a distributed trial apart. Pods that agree on them are attempts of one member.
_MEMBER_LABELS = (
    *neighbours.KUBEFLOW_RANK,
    *neighbours.VOLCANO_RANK,
    "ray.io/node-type",
    objects.JOB_NAME,
    objects.INDEX,
)
_ARGO_WORKFLOW = "workflows.argoproj.io/workflow"


class _RunOwner(NamedTuple):
    kind: str
    name: str
    uid: str


@dataclass(slots=True)
class TrialRun:
    key: TrialKey
    result_name: str  # the name of its TrialResult
    stored: TrialStatus | None = None  # the content of that TrialResult, if it exists
    pods: list[Json] = field(default_factory=list)  # the oldest first, as are the Jobs
    jobs: list[Json] = field(default_factory=list)
    owners: list[_RunOwner] = field(default_factory=list)

    def owner_uids(self) -> tuple[str, ...]:
        known = dict.fromkeys([*(self.stored.owners if self.stored else ()), *(owner.uid for owner in self.owners)])
        return tuple(known)[-_MAX_OWNERS:]

    def awaits_pod(self) -> bool:
        """Whether a pod is yet to be created or started, so that an Event may say why not."""
        active = list(filter(objects.is_active, self.pods))
        if active:
            return any(pod["status"].get("phase") == "Pending" for pod in active)
        return any(map(objects.is_under_way, self.jobs))

    def may_be_queued(self) -> bool:
        is_suspended = any(job["spec"].get("suspend") for job in self.jobs)
        return is_suspended or any(pod["spec"].get("schedulingGates") for pod in self.pods)

    def pods_by_member(self) -> dict[str, list[Json]]:
        """The pods of each rank or step, the oldest first. The master, or index 0, is the first member."""
        found = defaultdict(list)
        for pod in self.pods:
            found[*(objects.labels(pod).get(label, "") for label in _MEMBER_LABELS), step_of(pod)].append(pod)
        return {"/".join(filter(None, member)): found[member] for member in sorted(found)}

    def newest_jobs(self) -> list[Json]:
        """The newest Job of each name. A JobSet that restarts makes its Jobs again."""
        return list({job["metadata"]["name"]: job for job in self.jobs}.values())


def key_of(obj: Json) -> TrialKey:
    """The trial of a Pod, a Job or a TrialResult."""
    labels = objects.labels(obj)
    experiment = labels.get(keys.EXPERIMENT) or labels.get(katib.EXPERIMENT_LABEL, "")
    return TrialKey(obj["metadata"]["namespace"], labels.get(keys.TRIAL, ""), experiment)


def step_of(pod: Json) -> str:
    """The step of an Argo or Tekton workflow that a pod runs, which its retries share; empty for any other pod."""
    if step := objects.annotations(pod).get(neighbours.ARGO_STEP):
        return re.sub(r"\(\d+\)$", "", step[-253:])
    if _ARGO_WORKFLOW in objects.labels(pod) or objects.controller(pod).get("kind") == "Workflow":
        return str(pod["metadata"]["name"])
    owner = objects.controller(pod)
    return objects.labels(pod).get(neighbours.TASK_RUN_LABEL) or (
        owner["name"] if owner.get("kind") == "TaskRun" else ""
    )


def runs_of(key: TrialKey, live: Iterable[Json], stored: Iterable[TrialStatus]) -> list[TrialRun]:
    """The runs that one trial's Pods, Jobs and TrialResults make up."""
    runs = [TrialRun(key, each.result_name, each) for each in stored]
    by_owner = {owner: run for run in runs for owner in run.owner_uids()}
    ordered = [(_owner_of(obj), obj) for obj in sorted(live, key=_creation_order)]
    joinable = None  # the run that a new owner joins, unless it has the kind and name of one of that run's owners
    for owner, obj in ordered:
        run = by_owner.get(owner.uid)
        if run is None and joinable and not any(other[:2] == owner[:2] for other in joinable.owners):
            run = joinable
        if run is None:
            runs.append(run := TrialRun(key, _result_name(key, owner)))
        by_owner[owner.uid] = run
        if owner not in run.owners:
            run.owners.append(owner)
        (run.jobs if objects.is_job(obj) else run.pods).append(obj)
        if "deletionTimestamp" not in obj["metadata"]:
            joinable = run
    return runs


def _owner_of(obj: Json) -> _RunOwner:
    """The topmost owner that the object's labels or references name. A bare Pod or Job is its own owner."""
    labels, metadata = objects.labels(obj), obj["metadata"]
    for kind, (name_label, uid_label) in _HIGHER_OWNERS.items():
        if kind == "Job" and objects.is_job(obj):
            return _RunOwner(kind, metadata["name"], metadata["uid"])
        if uid_label in labels:
            return _RunOwner(kind, labels.get(name_label, ""), labels[uid_label])
    owner = objects.controller(obj) or {"kind": "Pod"} | metadata
    return _RunOwner(owner["kind"], owner["name"], owner["uid"][:64])


def _creation_order(obj: Json) -> tuple[str, bool, bool, str]:
    """A sort key. Creation times are whole seconds; on a tie, a deleted or failed object is taken to be the older."""
    metadata = obj["metadata"]
    stays = "deletionTimestamp" not in metadata
    return metadata["creationTimestamp"], stays, obj["status"].get("phase") != "Failed", metadata["name"]


def _result_name(key: TrialKey, first_owner: _RunOwner) -> str:
    """The name of a run's TrialResult. It depends only on the run, so that a restart cannot store a run twice."""
    digest = hashlib.sha256(f"{key.name}/{key.experiment}/{first_owner.uid}".encode()).hexdigest()[:8]
    return f"{re.sub('[^a-z0-9]+', '-', key.name.lower())}-{digest}".lstrip("-")
