"""A Job or Pod whose Kueue Workload was made first, as on a MultiKueue worker. Kueue fails it if their specs differ."""

from webhook.admission.mutations import metadata
from webhook.admission.pipeline import creators
from webhook.admission.pipeline.admission import Admission
from webhook.admission.pipeline.mutating import rehearse, resolve_or_skip
from webhook.admission.pipeline.record import Record
from webhook.admission.resolve import NotATrial
from webhook.admission.resolve.context import Request
from webhook.admission.trial import bad_sweep
from webhook.contract import neighbours
from webhook.kube.workloads import Workload

_WHY = "its Kueue Workload exists already, so trialhook may not change its spec"
_FIX = "under MultiKueue, install trialhook on the manager cluster too"


def applies(workload: Workload, request: Request) -> bool:
    """Anyone can write the label, so a Pod is not spared where workloads may not opt out."""
    return neighbours.is_prebuilt(workload) and (request.context.allows_opt_out or not workload.is_pod)


async def admit(workload: Workload, record: Record | None, request: Request, admission: Admission) -> None:
    """Leaves the spec as it is. A Job is only labelled, and its Pods are made trials one by one."""
    if (resolved := await resolve_or_skip(workload, request, admission)) is None:
        return
    trial = resolved.trial
    admission.trial = trial.name
    await rehearse(workload, trial, request, admission)
    if record or not workload.is_pod:
        admission.run(creators.record(workload, trial, request), workload)
    if record:  # MultiKueue's manager cluster has made it a trial already
        if not request.context.allows_opt_out:
            Record.remove(workload)  # anyone can forge it, and the Job's Pods would then get nothing
        return
    if workload.is_pod:
        admission.skip(NotATrial("prebuilt", _WHY, (f"it is not made a trial: {_WHY}; {_FIX}",)))
    elif trial.sweep:
        raise bad_sweep(trial.sweep.source, f"{_WHY}; {_FIX}")
    else:
        admission.run(metadata.mutate(workload, trial), workload)
