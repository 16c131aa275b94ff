"""The pipeline that `serve` and `preview` share: workload, resolve, Trial, mutations, diff."""

import dataclasses
import time
from dataclasses import dataclass, field

from msgspec import structs

from webhook.admission import mutations
from webhook.admission.mutations import collector, metadata, sweep
from webhook.admission.mutations.notes import Notes
from webhook.admission.pipeline import derived, explain, original, settled
from webhook.admission.pipeline.diff import diff
from webhook.admission.resolve import NotATrial, Resolved, images, resolve
from webhook.admission.resolve.context import Request
from webhook.admission.resolve.profiles import Profile
from webhook.admission.trial import Trial
from webhook.contract import keys, limits
from webhook.contract.profile import merging
from webhook.errors import Denial, Overloaded
from webhook.kube import Json, workloads
from webhook.kube.workloads import Workload

# A profile that only reports must not hold an admission up for long.
_REPORT_SECONDS = 2


@dataclass(slots=True)
class Admission:
    """What was done to a new object."""

    patch: list[Json] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    trial: str | None = None
    skipped: str | None = None  # the reason, if it is no trial
    reported: int = 0  # changes that reporting profiles would make
    explanation: list[explain.Entry] | None = None  # kept only where it is asked for, since it costs a diff per note

    def follow(self, notes: Notes, workload: Workload) -> None:
        """Run mutations to their end, and keep their notes."""
        if self.explanation is not None:
            notes = explain.recording(notes, workload, self.explanation)
        for note in notes:
            if note.kind == "warning":
                self.warnings.append(note.text)

    def apart(self) -> "Admission":
        """For an attempt on a copy of the workload, which may be adopted or dropped."""
        return Admission(explanation=None if self.explanation is None else [])

    def adopt(self, attempt: "Admission", result: Workload, workload: Workload) -> Workload:
        """Takes over what was done apart, and returns the workload, which then holds the `result`."""
        self.trial, self.reported = attempt.trial, self.reported + attempt.reported
        self.warnings += attempt.warnings
        if self.explanation is not None:
            self.explanation += attempt.explanation or ()
        workload.root.clear()
        workload.root.update(result.root)
        return workload.within(workload.root)

    def skip(self, verdict: NotATrial) -> None:
        self.skipped = verdict.reason
        self.warnings += verdict.warnings
        if self.explanation is not None:
            self.explanation.append(explain.Entry("not a trial", [], verdict.explanation, ""))

    def report(self, source: str, findings: list[str]) -> None:
        self.reported += len(findings)
        self.warnings += (f"{source} (mode: report) {finding}" for finding in findings)


async def admit(obj: Json, kind: str, request: Request, *, explains: bool = False) -> Admission:
    """What to do to a new object. Raises Denial or Overloaded."""
    admission = Admission(explanation=[] if explains else None)
    written = workloads.find(obj, kind)
    for each in written:
        _require_small(each, request)
    mutated = workloads.copy(obj)
    for before in written:
        workload, record = before.within(mutated), original.read(before)
        if workload.owning_job:  # its controller creates it, so nobody copies it or applies it again
            await _admit_jobs_pod(workload, record, request, admission)
        elif not (record and await _admit_copy(before, workload, record, request, admission)):
            await _make_trial(workload, request, admission)
            if before.outermost != workload.outermost:
                earlier = record or original.Record({})
                ours = derived.fingerprints(before, workload) | derived.of_values(earlier.derived)
                admission.follow(original.record(before, workload, earlier.touched, ours), workload)
    admission.patch = diff(obj, mutated)
    return admission


def require_few_values(values: int) -> None:
    limits.require(values, limits.WORKLOAD_VALUES, "the values in the workload", "move long lists into a ConfigMap")


def _require_small(workload: Workload, request: Request) -> None:
    require_few_values(request.values)
    limits.require(
        len(workloads.metadata(workload.pod).get("labels", ())), limits.LABELS, "the pod's labels", "use fewer"
    )
    containers = workload.spec["containers"] + workload.spec.get("initContainers", [])
    limits.require(len(containers), limits.CONTAINERS, f"{workload.path}spec: the containers", "use fewer")
    for container in containers:
        if len(container["name"]) > limits.CONTAINER_NAME:
            limits.require(
                len(container["name"]), limits.CONTAINER_NAME, "the length of a container's name", "shorten it"
            )
        for bound in ("requests", "limits"):
            if (kinds := len(container.get("resources", {}).get(bound, ()))) > limits.RESOURCES:
                limits.require(kinds, limits.RESOURCES, f"the container {container['name']}: its {bound}", "name fewer")


async def _make_trial(
    workload: Workload, request: Request, admission: Admission, settled_containers: frozenset[str] | None = None
) -> bool:
    """False if the workload is not to be a trial."""
    resolved = await resolve(workload, request, settled=settled_containers)
    if isinstance(resolved, NotATrial):
        admission.skip(resolved)
        if resolved.opt_out and not request.katib_only:
            admission.follow(metadata.hand_down_opt_out(workload, resolved.opt_out), workload)
        return False
    admission.trial = resolved.trial.name
    unchanged = workload.copy() if resolved.reporting else workload
    await _mutate(workload, resolved.trial, request, admission)
    if resolved.reporting:
        await _report_all(resolved, unchanged, workload, request, admission)
    return True


async def _admit_jobs_pod(
    workload: Workload, record: original.Record | None, request: Request, admission: Admission
) -> None:
    """An admitted Job is settled: its pods get only what a template cannot have, and no profile refuses them."""
    containers = settled.containers_of_template(workload, record, request)
    if containers is None:
        if not await _make_trial(workload, request, admission):
            return
    else:
        admission.trial = workload.pod["metadata"]["labels"][keys.TRIAL]
        admission.follow(collector.mend(workload), workload)
        if settled.needs_more(workload, containers, request):
            attempt, apart = workload.copy(), admission.apart()
            try:
                await _make_trial(attempt, request, apart, containers)
            except Denial as denial:
                if denial.reason not in settled.NEVER_DENIED:
                    raise
                admission.warnings.append(
                    f"it is let in as its Job was admitted, but a new Job would be denied: {denial}"
                )
            else:
                workload = admission.adopt(apart, attempt, workload)
    admission.follow(sweep.give_point(workload), workload)


async def _admit_copy(
    before: Workload, workload: Workload, record: original.Record, request: Request, admission: Admission
) -> bool:
    """Derives everything again for a copy of a trial. False, and nothing is done, if that would change nothing."""
    if workload.root is not workload.outermost or record.derived == set():
        return False
    is_same_object = False
    if record.derived is None:
        undone = derived.undo_unrecorded(workload, record.touched)
    else:
        own = {derived.identity(workload), derived.identity(workload, with_namespace=False)} & record.derived
        is_same_object = bool(own) and "generation" not in workloads.metadata(workload.root)  # a stored object has one
        if is_same_object and (
            derived.inputs(workload, record.containers or []) in record.derived or derived.is_rewrapped(workload)
        ):
            return False
        undone = derived.undo(workload, record.derived)
    if undone is None:
        return False
    fresh, apart = undone.workload.copy(), admission.apart()
    if not await _make_trial(fresh, request, apart):
        if is_same_object:
            return False
        # With its source's label and collector, it would pass for another attempt of that trial.
        workloads.metadata(fresh.pod)["annotations"].pop(keys.ORIGINAL)
        admission.adopt(apart, fresh, workload)
        admission.skipped = apart.skipped
        return True
    ours = derived.fingerprints(undone.workload, fresh) | undone.kept
    if is_same_object and derived.of_values(record.derived) <= ours:  # another webhook's edit, of no consequence
        return False
    workload = admission.adopt(apart, fresh, workload)
    if before.outermost != workload.outermost:
        admission.follow(original.record(before, workload, record.touched if is_same_object else {}, ours), workload)
    return True


async def _mutate(workload: Workload, trial: Trial, request: Request, admission: Admission) -> None:
    admission.warnings += trial.warnings
    admission.follow(mutations.run(mutations.BEFORE_LOOK_UP, workload, trial), workload)
    needs, wishes = mutations.image_needs(workload, trial)
    if needs or wishes:
        with images.waiting(request, request.values + 3 * merging.count_entries(trial.defaults)):
            found = await images.look_up(workload, needs, request) if needs else {}
            found |= await images.look_up_if_possible(workload, wishes, request) if wishes else {}
        trial = structs.replace(trial, images=found)
        admission.warnings += (warning for image in trial.images.values() for warning in image.warnings)
    admission.follow(mutations.run(mutations.AFTER_LOOK_UP, workload, trial), workload)
    if admission.explanation is not None:
        for place, source, winner in merging.outranked(trial.profiles):
            admission.explanation.append(explain.Entry("left out", [place], f"{winner} takes precedence", source))


async def _report_all(
    resolved: Resolved, written: Workload, actual: Workload, request: Request, admission: Admission
) -> None:
    """Each costs another admission, so a large workload, or one with many profiles, gets fewer."""
    room = limits.REPORTING_VALUES
    for count, profile in enumerate(resolved.reporting):
        room -= request.values + resolved.profile_values + profile.values
        if room < 0 or count == limits.REPORTING_PROFILES:
            more = f" and {len(resolved.reporting) - count - 1} more" if resolved.reporting[count + 1 :] else ""
            why = "each report costs an admission, and this one has had its share; preview them, or let fewer report"
            admission.warnings.insert(0, f"{profile.source}{more} (mode: report) went untried: {why}")
            return
        await _report(profile, written.copy(), actual, request, admission)


async def _report(
    profile: Profile, workload: Workload, actual: Workload, request: Request, admission: Admission
) -> None:
    """Admit the workload once more with the profile in force, and tell the difference."""
    name = actual.pod["metadata"]["labels"][keys.TRIAL]  # which may have been drawn at random
    workload.pod.setdefault("metadata", {}).setdefault("labels", {})[keys.TRIAL] = name
    request = dataclasses.replace(request, deadline=min(request.deadline, time.monotonic() + _REPORT_SECONDS))
    try:
        if not isinstance(resolved := await resolve(workload, request, trying=profile), NotATrial):
            await _mutate(workload, resolved.trial, request, Admission())
    except (Denial, Overloaded) as refusal:
        admission.report(profile.source, [f"would deny this: {refusal}"])
    else:
        fields = explain.changed_fields(actual.outermost, workload.outermost, actual.outermost_path)
        admission.report(profile.source, [f"would change {each}" for each in fields])
