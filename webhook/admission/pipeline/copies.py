"""A copy of a trial is a trial of its own: what we derived for its source is taken out, and derived again."""

from webhook.admission.pipeline import new_workloads
from webhook.admission.pipeline.admission import Admission
from webhook.admission.pipeline.record import Record
from webhook.admission.resolve.context import Request
from webhook.contract import wrapper
from webhook.kube.workloads import Workload, command_line


def is_copy(workload: Workload, record: Record) -> bool:
    """Whether the workload has been renamed, or edited in a way that could matter, since its record was written."""
    if workload.owning_job or workload.is_nested or not record.fingerprints:
        return False
    if not record.is_of_same_object(workload):
        return True
    return not record.has_same_inputs(workload) and not _is_wrapped_again(workload)


async def admit(workload: Workload, written: Workload, record: Record, request: Request, admission: Admission) -> None:
    """Edits `workload`, which starts as a copy of `written`."""
    bare, kept = record.undo(written)
    derived, draft = bare.copy(), admission.draft()
    is_trial = await new_workloads.make_trial(derived, request, draft)
    is_renamed = not record.is_of_same_object(written)
    new_record = Record.of_copy(written, bare, derived, kept, None if is_renamed else record)

    if not is_renamed and (not is_trial or new_record.has_all_values_of(record)):
        # The edit changes nothing that we derive. It is mostly another webhook's, which must stay on our containers.
        await new_workloads.admit(workload, written, record, request, admission)
        return
    admission.accept(draft)
    workload.replace_with(derived)
    if not is_trial:
        Record.remove(workload)
    elif workload.outermost != written.outermost:
        admission.run(new_record.write(workload), workload)


def _is_wrapped_again(workload: Workload) -> bool:
    """Whether another injector has put its program in front of our wrapper. We could not take the wrapper out then."""
    return any(
        wrapper.is_among(command_line(each)) and not wrapper.parse(each.get("command", []))
        for each in workload.spec["containers"]
    )
