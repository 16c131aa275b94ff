"""Kueue's webhook has run before us, and is not called again. Nothing that we do may go behind its back."""

from collections.abc import Generator

from webhook.admission.mutations.notes import Note, Notes, changed, left_out_loudly
from webhook.admission.trial import Trial
from webhook.contract.neighbours import QUEUE_LABEL
from webhook.kube.workloads import Workload, metadata


def hold_back(field: str, source: str, trial: Trial) -> Notes:
    """The notes for a default that would change what a queued owner's pods use, or where they can run."""
    owner = trial.kueue_owner.title if trial.kueue_owner else "its owner"
    return left_out_loudly(field, f"Kueue admits {owner} by its own templates, so set it there", source)


def prepare_for_queue(workload: Workload, trial: Trial) -> Generator[Note, None, bool]:
    """Suspends a Job that is to get a queue label, as Kueue's webhook would. Returns whether the label may be set."""
    source, field = trial.labels[QUEUE_LABEL].source, f"{workload.outermost_path}metadata.labels[{QUEUE_LABEL}]"
    if QUEUE_LABEL in metadata(workload.outermost).get("labels", ()):
        return True
    if workload.job is not None and not trial.kueue_owner:
        workload.job["spec"]["suspend"] = True
        yield changed("it waits until its queue admits it", source)
        return True
    if workload.is_pod and trial.katib and QUEUE_LABEL in trial.katib.labels:  # a Trial's pods have all its labels
        return True
    if not trial.kueue_owner:
        yield from left_out_loudly(field, "Kueue sees a Pod before trialhook does; label it, or use a Job", source)
    elif not trial.kueue_owner.is_queued:
        yield from left_out_loudly(field, f"Kueue queues {trial.kueue_owner.title} as a whole; label that", source)
    return False
