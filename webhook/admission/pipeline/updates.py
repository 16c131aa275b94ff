"""An update. Pods and templates are immutable, so applying the same manifest again must not undo our changes."""

from collections.abc import Iterator

from webhook.admission.pipeline import creators
from webhook.admission.pipeline.admission import Admission
from webhook.admission.pipeline.record import Record
from webhook.contract import keys
from webhook.kube import Json
from webhook.kube.workloads import Workload, metadata

_START_AGAIN = "delete the Job and create it again"


def admit(update: Workload, stored: Workload, admission: Admission) -> None:
    """Each field that the update sets back to what its author first wrote keeps its stored value."""
    if update.job is not None and stored.job is not None:
        admission.warnings += _edits_without_effect(update.job, stored.job)
    record = Record.of(stored)
    if record and not _changes_sweep(update, stored):
        record.restore(update, stored)
    creators.keep(update, stored)


def _changes_sweep(update: Workload, stored: Workload) -> bool:
    """Whether the update edits the sweep. The API server must refuse that, or the old points would still run."""
    new, old = (metadata(each.root).get("annotations", {}) for each in (update, stored))
    is_sweep = keys.SWEEP in new and keys.SWEEP in old
    return is_sweep and any(new.get(key) != old.get(key) for key in (keys.SWEEP, keys.SWEEP_OPTIONS))


def _edits_without_effect(job: Json, stored: Json) -> Iterator[str]:
    """Warnings for the edits that the API server accepts, but that cannot do what they seem to."""
    new, old = (metadata(each).get("annotations", {}) for each in (job, stored))
    for key in keys.ANNOTATIONS:
        if new.get(key) != old.get(key):
            why = "it is read when a Job is created, so this edit changes nothing"
            yield f"metadata.annotations[{key}]: {why}; {_START_AGAIN}"
    spec = stored["spec"]
    is_sweep = keys.SWEEP in metadata(spec["template"]).get("annotations", {})
    if is_sweep and job["spec"].get("backoffLimit") not in (spec.get("backoffLimit"), spec.get("backoffLimitPerIndex")):
        yield f"spec.backoffLimit: this edit limits the failures of the whole sweep, not of each point; {_START_AGAIN}"
