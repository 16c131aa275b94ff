"""Labels and annotations."""

import hashlib
from collections.abc import Container

from webhook.admission.mutations import kueue
from webhook.admission.mutations.notes import WRITTEN, Notes, changed, left_out
from webhook.admission.trial import Trial
from webhook.contract import katib, keys, neighbours, sweep
from webhook.contract.profile.settings import BUILT_IN, Setting, Settings
from webhook.kube import Json
from webhook.kube.workloads import Workload

_WHY = {
    keys.TRIAL: "names the trial",
    keys.EXPERIMENT: "groups trials",
    katib.TRIAL_LABEL: "names Katib's trial",
    keys.RUN_ID: "all pods of the trial share one run id",
    keys.RANK_ID: "each pod of the run has an id that its retries share",
}
_UNSET_IF_EMPTY = (keys.TRIAL, keys.RUN_ID)


def mutate(workload: Workload, trial: Trial) -> Notes:
    overrides = trial.katib.labels if trial.katib else {}
    pod = workload.pod.setdefault("metadata", {})
    if workload.job is not None and pod.get("labels") and not workload.job.get("metadata", {}).get("labels"):
        workload.job.setdefault("metadata", {})["labels"] = dict(pod["labels"])
        yield changed("the API server gives them only to a Job that has no labels", f"{workload.path}metadata.labels")
    labels = trial.labels
    if neighbours.QUEUE_LABEL in labels and not (yield from kueue.prepare_for_queue(workload, trial)):
        labels = {key: label for key, label in labels.items() if key != neighbours.QUEUE_LABEL}
    yield from _add(pod, "labels", labels, overrides, workload.path)
    yield from _add(pod, "annotations", trial.annotations, {}, workload.path)
    if workload.job is not None:
        job = workload.job.setdefault("metadata", {})
        yield from _add(job, "labels", labels, overrides, workload.outermost_path)
    if workload.is_pod:
        yield from give_ids(workload)


def give_ids(pod: Workload) -> Notes:
    """Fills in the run id and the rank id that were left empty, since a template cannot know them."""
    annotations, job = pod.pod["metadata"].get("annotations", {}), pod.owning_job
    job_uid = job.get("uid", job["name"]) if job else ""
    if job and annotations.get(keys.RUN_ID) == "":
        annotations[keys.RUN_ID] = job_uid
        yield changed(_WHY[keys.RUN_ID], BUILT_IN)
    if annotations.get(keys.RANK_ID) == "":
        # A JobSet that restarts makes new Jobs, with the same names.
        rank = f"{job['name']}/{annotations.get(sweep.INDEX, '')}" if job else neighbours.rank_of(pod) or ""
        digest = hashlib.sha256(rank.encode()).hexdigest()[:12]
        annotations[keys.RANK_ID] = f"{annotations.get(keys.RUN_ID) or job_uid}-{digest}"
        yield changed(_WHY[keys.RANK_ID], BUILT_IN)


def hand_down_opt_out(workload: Workload, label: Setting[str]) -> Notes:
    """A Job's pods are admitted one by one, so they need the label too."""
    if not workload.is_pod:
        yield from _add(workload.pod.setdefault("metadata", {}), "labels", {keys.INJECT: label}, (), workload.path)


def _add(metadata: Json, part: str, wanted: Settings[str], overrides: Container[str], path: str) -> Notes:
    for key, (value, source) in wanted.items():
        present = metadata.setdefault(part, {})
        if key in present and present[key] == value:
            continue
        if key in present and key not in overrides and (present[key] or key not in _UNSET_IF_EMPTY):
            yield left_out(f"{path}metadata.{part}[{key}]", WRITTEN, source)
        else:
            present[key] = value
            yield changed(_WHY.get(key) or f"handed down to the trial's {part}", source)
