"""The owners above Pods and Jobs that say when a trial has ended, and how to read their status."""

from collections.abc import Callable
from typing import NamedTuple

from webhook.contract.neighbours import JOBSET_LABELS, KUBEFLOW_JOBS
from webhook.kube import Json
from webhook.outcomes.status import objects
from webhook.outcomes.status.model import OwnerReference
from webhook.outcomes.status.runs import TrialRun


class Verdict(NamedTuple):
    """What an owner's status says of its trial."""

    state: str | None  # "Succeeded", "Failed" or "Suspended"; None while it goes on
    message: str = ""


class OwnerKind(NamedTuple):
    plural: str
    # None for a kind that only stands between a trial and such an owner.
    verdict: Callable[[Json], Verdict | None] | None


def _by_conditions(owner: Json) -> Verdict:
    for state, types in (("Failed", ["Failed"]), ("Succeeded", ["Succeeded", "Completed", "Complete"])):
        if found := objects.condition(owner, *types):
            return Verdict(state, found.get("message", ""))
    return Verdict("Suspended" if objects.condition(owner, "Suspended") else None)


def _of_tekton(owner: Json) -> Verdict:
    if failed := objects.condition(owner, "Succeeded", status="False"):
        return Verdict("Failed", failed.get("message", ""))
    return Verdict("Succeeded" if objects.condition(owner, "Succeeded") else None)


def _of_argo(owner: Json) -> Verdict:
    states = {"Succeeded": "Succeeded", "Failed": "Failed", "Error": "Failed"}
    return Verdict(states.get(owner["status"].get("phase")), owner["status"].get("message", ""))


def _of_ray(owner: Json) -> Verdict:
    status = owner["status"]
    # The deployment is also Complete when the job in it was stopped, and with older operators when it failed.
    complete = "Succeeded" if status.get("jobStatus") == "SUCCEEDED" else "Failed"
    states = {"Complete": complete, "Failed": "Failed", "ValidationFailed": "Failed", "Suspended": "Suspended"}
    return Verdict(states.get(status.get("jobDeploymentStatus")), status.get("message", ""))


def _of_volcano(owner: Json) -> Verdict:
    state = owner["status"].get("state", {})
    states = {"Completed": "Succeeded", "Failed": "Failed", "Terminated": "Failed", "Aborted": "Suspended"}
    return Verdict(states.get(state.get("phase", "")), state.get("message", ""))


def _of_katib(_trial: Json) -> None:
    """katib.py reads a Trial's end, together with all else that it knows."""


# By API group and kind. manifests/controller-rbac.yaml lets the controller get each of them.
KINDS = {
    ("jobset.x-k8s.io", "JobSet"): OwnerKind("jobsets", _by_conditions),
    ("trainer.kubeflow.org", "TrainJob"): OwnerKind("trainjobs", _by_conditions),
    **{("kubeflow.org", kind): OwnerKind(f"{kind.lower()}s", _by_conditions) for kind in KUBEFLOW_JOBS},
    ("argoproj.io", "Workflow"): OwnerKind("workflows", _of_argo),
    ("tekton.dev", "TaskRun"): OwnerKind("taskruns", _of_tekton),
    ("tekton.dev", "PipelineRun"): OwnerKind("pipelineruns", _of_tekton),
    ("ray.io", "RayCluster"): OwnerKind("rayclusters", None),
    ("ray.io", "RayJob"): OwnerKind("rayjobs", _of_ray),
    ("kubeflow.org", "Trial"): OwnerKind("trials", _of_katib),
    ("batch.volcano.sh", "Job"): OwnerKind("jobs", _of_volcano),
}


def kind_of(reference: OwnerReference) -> OwnerKind:
    return KINDS[reference.api_version.partition("/")[0], reference.kind]


def above(obj: Json) -> OwnerReference | None:
    """The object's controlling owner, if it is of a kind that we know."""
    owner = objects.controller(obj)
    if (owner.get("apiVersion", "").partition("/")[0], owner.get("kind")) not in KINDS:
        return None
    return OwnerReference(owner["apiVersion"], owner["kind"], owner["name"], owner["uid"])


def first_above(run: TrialRun) -> OwnerReference | None:
    """Where to start looking for the run's topmost owner; None if its Jobs or Pods speak for themselves."""
    for obj in reversed((*run.pods, *run.jobs)):
        if found := above(obj):
            return found
    for labels in map(objects.labels, run.pods):  # with `install --no-jobs`, the Job in between is not watched
        if all(label in labels for label in JOBSET_LABELS):
            return OwnerReference("jobset.x-k8s.io/v1alpha2", "JobSet", *(labels[label] for label in JOBSET_LABELS))
    return run.stored.owner if run.stored else None


def verdict_of(reference: OwnerReference, owner: Json) -> Verdict | None:
    """None if the owner has no status that we know. Its kind's schema is not ours, so any field may be odd."""
    read = kind_of(reference).verdict
    try:
        verdict = read(owner | {"status": owner.get("status") or {}}) if read else None
    except (TypeError, KeyError, AttributeError):
        return None
    return verdict and verdict._replace(message=str(verdict.message))
