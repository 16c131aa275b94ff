"""Profiles with `mode: report`: the workload is admitted once more with each in force, and the difference is told."""

import time

from msgspec import structs

from webhook.admission.pipeline import explain
from webhook.admission.pipeline.admission import Admission
from webhook.admission.pipeline.mutating import mutate
from webhook.admission.resolve import NotATrial, Resolved, resolve
from webhook.admission.resolve.context import Request
from webhook.admission.resolve.profiles import Profile
from webhook.contract import keys, limits
from webhook.errors import Denial, Overloaded, first_few
from webhook.kube.workloads import Workload

_SECONDS_EACH = 2  # a profile that only reports must not hold an admission up for long


async def report(
    resolved: Resolved, written: Workload, mutated: Workload, request: Request, admission: Admission
) -> None:
    """Adds a warning for each thing that a reporting profile would do. A large workload gets fewer reports."""
    values_left = limits.REPORTING_VALUES
    for done, profile in enumerate(resolved.reporting):
        values_left -= request.values + resolved.profile_values + profile.values
        if values_left < 0 or done == limits.REPORTING_PROFILES:
            admission.warnings.insert(0, _untried(resolved.reporting[done:]))
            return
        findings = await _findings(profile, written.copy(), mutated, request)
        admission.reported += len(findings)
        admission.warnings += (f"{profile.source} (mode: report) {finding}" for finding in findings)


async def _findings(profile: Profile, workload: Workload, mutated: Workload, request: Request) -> list[str]:
    # The name may have been drawn at random, and a second draw would show as a change.
    name = mutated.pod["metadata"]["labels"][keys.TRIAL]
    workload.pod.setdefault("metadata", {}).setdefault("labels", {})[keys.TRIAL] = name
    request = structs.replace(request, deadline=min(request.deadline, time.monotonic() + _SECONDS_EACH))
    try:
        resolved = await resolve(workload, request, trying=profile)
        if not isinstance(resolved, NotATrial):
            await mutate(workload, resolved.trial, request, Admission())
    except (Denial, Overloaded) as refusal:
        return [f"would deny this: {refusal}"]
    fields = explain.changed_fields(mutated.outermost, workload.outermost, mutated.outermost_path)
    return [f"would change {field}" for field in fields]


def _untried(profiles: list[Profile]) -> str:
    why = "each report costs an admission, and this one has had its share; preview them, or let fewer report"
    return f"{first_few([each.source for each in profiles], 1)} (mode: report) went untried: {why}"
