"""The pipeline that `serve` and `preview` share. It tells what kind of workload has come, and gives it to one handler.

new_workloads   a Pod or Job as its author wrote it, or our own output coming round again
job_pods        the Pod of a Job that we have admitted
copies          a trial that was renamed or edited, and is being created again
prebuilt        a workload that Kueue will compare with a copy that we have not changed
updates         a change to a stored object
"""

from webhook.admission.pipeline import copies, holding, job_pods, new_workloads, prebuilt, sizes, updates
from webhook.admission.pipeline.admission import Admission
from webhook.admission.pipeline.diff import diff
from webhook.admission.pipeline.record import Record
from webhook.admission.resolve.context import Request
from webhook.kube import Json, workloads

__all__ = ["Admission", "admit"]


async def admit(
    obj: Json, kind: str, request: Request, *, old: Json | None = None, explains: bool = False
) -> Admission:
    """Returns the patch and the warnings for an object. `old` is the stored object, if this is an update.

    Raises Denial or Overloaded.
    """
    admission = Admission(explanation=[] if explains else None)
    found = workloads.find(obj, kind)  # before the copy, since it also drops the fields that are null
    if old is None:
        for written in found:
            sizes.require_small(written, request)
    mutated = workloads.copy(obj)
    for written in found:
        workload = written.within(mutated)
        if old is not None:
            [stored] = workloads.find(old, kind)
            updates.admit(workload, stored, admission)
            continue
        record = Record.of(written)
        if record and job_pods.is_from_admitted_job(written, request):
            await job_pods.admit(workload, record, request, admission)
        elif prebuilt.applies(written, request):
            await prebuilt.admit(workload, record, request, admission)
        elif record and copies.is_copy(written, record):
            await copies.admit(workload, written, record, request, admission)
        else:
            await new_workloads.admit(workload, written, record, request, admission)
        if workload.is_pod:
            holding.hold_or_release(workload, request, admission)
    admission.patch = diff(obj, mutated)
    return admission
