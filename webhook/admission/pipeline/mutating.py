"""Runs the mutations on one workload, and looks its images up between their two phases."""

from msgspec import structs

from webhook.admission import mutations
from webhook.admission.pipeline import explain
from webhook.admission.pipeline.admission import Admission
from webhook.admission.resolve import images
from webhook.admission.resolve.context import Request
from webhook.admission.trial import Trial
from webhook.contract.profile import merging
from webhook.kube.workloads import Workload

_VALUES_PER_ENTRY = 3  # a variable is a map, a name and a value


async def mutate(workload: Workload, trial: Trial, request: Request, admission: Admission) -> None:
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
