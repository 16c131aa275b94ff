"""Labels and annotations."""

from collections.abc import Container

from webhook.admission.mutations.notes import WRITTEN, Notes, changed, left_out
from webhook.admission.trial import Trial
from webhook.contract import katib, keys
from webhook.contract.profile.settings import Setting, Settings
from webhook.kube import Json
from webhook.kube.workloads import Workload

_WHY = {keys.TRIAL: "names the trial", keys.EXPERIMENT: "groups trials", katib.TRIAL_LABEL: "names Katib's trial"}


def mutate(workload: Workload, trial: Trial) -> Notes:
    overrides = trial.katib.labels if trial.katib else {}
    pod = workload.pod.setdefault("metadata", {})
    if workload.job is not None and pod.get("labels") and not workload.job.get("metadata", {}).get("labels"):
        workload.job.setdefault("metadata", {})["labels"] = dict(pod["labels"])
        yield changed("the API server gives them only to a Job that has no labels", f"{workload.path}metadata.labels")
    yield from _add(pod, "labels", trial.labels, overrides, workload.path)
    yield from _add(pod, "annotations", trial.annotations, {}, workload.path)
    if workload.job is not None:
        job = workload.job.setdefault("metadata", {})
        yield from _add(job, "labels", trial.labels, overrides, workload.outermost_path)


def hand_down_opt_out(workload: Workload, label: Setting[str]) -> Notes:
    """A Job's pods are admitted one by one, so they need the label too."""
    if not workload.is_pod:
        yield from _add(workload.pod.setdefault("metadata", {}), "labels", {keys.INJECT: label}, (), workload.path)


def _add(metadata: Json, part: str, wanted: Settings[str], overrides: Container[str], path: str) -> Notes:
    for key, (value, source) in wanted.items():
        present = metadata.setdefault(part, {})
        if key in present and present[key] == value:
            continue
        if key in present and key not in overrides and (present[key] or key != keys.TRIAL):
            yield left_out(f"{path}metadata.{part}[{key}]", WRITTEN, source)
        else:
            present[key] = value
            yield changed(_WHY.get(key) or f"handed down to the trial's {part}", source)
