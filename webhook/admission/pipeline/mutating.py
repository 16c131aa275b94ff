"""Resolves one workload and runs the mutations on it. Its images are looked up between their two phases."""

from msgspec import structs

from webhook.admission import mutations
from webhook.admission.mutations.metadata import hand_down_opt_out
from webhook.admission.pipeline import explain
from webhook.admission.pipeline.admission import Admission
from webhook.admission.resolve import Resolved, images, resolve
from webhook.admission.resolve.context import Request
from webhook.admission.trial import Trial
from webhook.contract.profile import merging
from webhook.kube.workloads import Workload

_VALUES_PER_ENTRY = 3  # a variable is a map, a name and a value
_ADDED_TO_PODS = "Katib's collector, its volumes and the wrapper are added to each Pod, where no queue counts them"


async def resolve_or_skip(workload: Workload, request: Request, admission: Admission) -> Resolved | None:
    """The workload's Trial. If it is none, `admission` is told why, and an opt-out is handed down to its pods."""
    resolved = await resolve(workload, request)
    if isinstance(resolved, Resolved):
        return resolved
    admission.skip(resolved)
    if resolved.opt_out and not request.katib_only:
        admission.run(hand_down_opt_out(workload, resolved.opt_out), workload)
    return None


async def mutate(workload: Workload, trial: Trial, request: Request, admission: Admission) -> None:
    if workload.is_pod or not (trial.katib and trial.katib.collector):
        await _mutate(workload, trial, request, admission)
        return
    # As under Katib's own injector, which can then take over a Job of ours, the template gets no collector.
    await rehearse(workload, trial, request, admission)
    for_template = structs.replace(trial.katib, collector=None, checkpoints=None, wraps_later=trial.wraps_command)
    draft = admission.draft()
    await _mutate(workload, structs.replace(trial, katib=for_template), request, draft)
    draft.warnings.clear()  # the rehearsal gave them
    admission.accept(draft)
    admission.explain(explain.Entry("left out", [f"{workload.path}spec"], _ADDED_TO_PODS, trial.katib.source))


async def rehearse(workload: Workload, trial: Trial, request: Request, admission: Admission) -> None:
    """Mutates a copy of a template, so that its author gets the denial or the warnings that await its Pods."""
    rehearsal = Admission()
    await _mutate(workload.copy(), trial, request, rehearsal)
    admission.warnings += rehearsal.warnings


async def _mutate(workload: Workload, trial: Trial, request: Request, admission: Admission) -> None:
    admission.trial = trial.name
    admission.warnings += trial.warnings
    admission.run(mutations.run(mutations.BEFORE_LOOK_UP, workload, trial), workload)
    trial = await _with_images(workload, trial, request)
    admission.warnings += (warning for image in trial.images.values() for warning in image.warnings)
    admission.run(mutations.run(mutations.AFTER_LOOK_UP, workload, trial), workload)
    if admission.explanation is not None:
        for field, source, winner in merging.outranked(trial.profiles):
            admission.explain(explain.Entry("left out", [field], f"{winner} takes precedence", source))


async def _with_images(workload: Workload, trial: Trial, request: Request) -> Trial:
    """Returns the trial with what the later mutations need to know of its images."""
    required, optional = mutations.image_needs(workload, trial)
    if not required and not optional:
        return trial
    values = request.values + _VALUES_PER_ENTRY * merging.count_entries(trial.defaults)
    with images.waiting(request, values):
        found = await images.look_up(workload, required, request) if required else {}
        found |= await images.look_up_if_possible(workload, optional, request) if optional else {}
    return structs.replace(trial, images=found)
