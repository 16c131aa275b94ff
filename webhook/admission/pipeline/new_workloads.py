"""A new workload: it is resolved to a Trial, mutated, and given a record of what was done."""

from webhook.admission.mutations import sweep
from webhook.admission.pipeline import creators, reporting
from webhook.admission.pipeline.admission import Admission
from webhook.admission.pipeline.mutating import mutate, resolve_or_skip
from webhook.admission.pipeline.record import Record
from webhook.admission.resolve.context import Request
from webhook.kube.workloads import Workload


async def admit(
    workload: Workload, written: Workload, earlier: Record | None, request: Request, admission: Admission
) -> None:
    """Edits `workload`, which starts as a copy of `written`. `earlier` is from our last pass over it, if any."""
    is_trial = await make_trial(workload, request, admission)
    if workload.owning_job:
        # Nobody copies a Job's pod or applies it again, so it needs no record.
        if is_trial:
            admission.run(sweep.give_point(workload), workload)
    elif workload.outermost != written.outermost:
        admission.run(Record.of_changes(written, workload, earlier).write(workload), workload)


async def make_trial(workload: Workload, request: Request, admission: Admission) -> bool:
    """Mutates the workload. Returns False if it is not to be a trial."""
    if (resolved := await resolve_or_skip(workload, request, admission)) is None:
        return False
    unmutated = workload.copy() if resolved.reporting else None
    await mutate(workload, resolved.trial, request, admission)
    if unmutated:
        await reporting.report(resolved, unmutated, workload, request, admission)
    admission.run(creators.record(workload, resolved.trial, request), workload)
    return True
