"""A trial's state and its reason: by its topmost owner if we know that one's status, else by its Jobs and Pods."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime

import msgspec

from webhook.contract import keys
from webhook.contract.result import Ending
from webhook.kube import Json
from webhook.outcomes.status import objects, owners, reasons, stuck, sweeps
from webhook.outcomes.status.members import Member
from webhook.outcomes.status.model import UNFINISHED, Observations, Owner, Reason
from webhook.outcomes.status.runs import TrialRun, step_of

# A trial has the first of these states that any of its members has. Deleted is last, because operators delete the
# remaining workers of a run that has succeeded.
_PRECEDENCE = ("Running", "Pending", "Retrying", "Suspended", "Failed", "Unknown", "Succeeded", objects.DELETED)


def state_of(run: TrialRun, members: Sequence[Member], seen: Observations) -> tuple[str, Reason | None]:
    pods, jobs = [member.pods[-1] for member in members if member.pods], run.newest_jobs()
    state = _by_pods_and_jobs(pods, jobs)
    verdict = owners.verdict_of(seen.owner.reference, seen.owner.obj) if seen.owner and seen.owner.obj else None
    if verdict:
        state = verdict.state or _while_owner_goes_on(state)
    elif seen.owner and seen.owner.is_forbidden and state not in UNFINISHED:
        return _without_owner(run, seen.owner)
    elif not pods and not jobs:
        return "Unknown", reasons.LOST

    if state == "Succeeded":
        failure = next(_hidden_failures(run, members, has_owner=verdict is not None), None)
        return ("Failed", failure) if failure else (state, None)
    if state == "Suspended":
        return state, _why_queued(run, seen)
    if state in UNFINISHED:
        reason = next(filter(None, _reasons_for_waiting(pods, jobs, seen)), None)
        return state, (reason == reasons.QUEUED and _why_queued(run, seen)) or reason
    reason = next(filter(None, _reasons_for_failure(members, pods, jobs)), None)
    if state == objects.DELETED:
        return "Failed", reason or reasons.DELETED
    if verdict and seen.owner and reason in (None, reasons.DELETED):  # an owner that fails deletes the pods that run
        return state, reasons.why_owner_failed(seen.owner.reference.kind, verdict.message)
    return state, reasons.INTERRUPTED if reason == reasons.DELETED else reason


def phase_of(pod: Json) -> str:
    if reasons.why_ended(pod):
        return "Failed"
    return objects.DELETED if objects.is_interrupted(pod) else str(pod["status"].get("phase", "Pending"))


def has_failed(pod: Json) -> bool:
    return phase_of(pod) in ("Failed", objects.DELETED)


def _by_pods_and_jobs(pods: list[Json], jobs: list[Json]) -> str:
    """A pod's Job overrides the pod's phase, since it may retry, be suspended or have no pods."""
    if jobs and any(map(reasons.why_ended, pods)):  # no Job retries a pod that the controller has ended
        return "Failed"
    phases = defaultdict(set)
    for pod in pods:
        phases[objects.labels(pod).get(objects.JOB_NAME)].add(phase_of(pod))
    states = set[str]().union(*(_job_states(job, phases.pop(job["metadata"]["name"], set())) for job in jobs))
    states = states.union(*phases.values())
    return next((state for state in _PRECEDENCE if state in states), "Unknown")


def _job_states(job: Json, phases: set[str]) -> set[str]:
    """The states that a Job adds to its trial, given the phases of its members' newest pods."""
    if objects.condition(job, "Complete", "SuccessCriteriaMet"):
        return {"Succeeded"}
    if objects.condition(job, "Failed", "FailureTarget"):
        return {"Failed"}
    if "deletionTimestamp" in job["metadata"]:
        return {objects.DELETED} if objects.DELETED in phases or not phases else phases
    if job["spec"].get("suspend"):
        return {"Suspended"}
    if "Running" in phases or phases == {"Succeeded"}:
        return {"Running"}
    return {"Retrying" if phases & {"Failed", objects.DELETED} else "Pending"}


def _while_owner_goes_on(state: str) -> str:
    """Its pods may all have ended, between two steps or before a restart."""
    if state in UNFINISHED:
        return state
    return "Retrying" if state in ("Failed", objects.DELETED) else "Running"


def _why_queued(run: TrialRun, seen: Observations) -> Reason | None:
    uids = [*run.owner_uids(), *map(objects.uid, run.pods), *([seen.owner.reference.uid] if seen.owner else [])]
    return next(filter(None, (reasons.why_queued(seen.warnings.get(uid)) for uid in uids)), None)


def _without_owner(run: TrialRun, owner: Owner) -> tuple[str, Reason | None]:
    """Where the owner may not be read, only the controller, which stores the result, knows whether it has ended."""
    if run.stored and run.stored.owner:
        return run.stored.state, run.stored.reason
    kind, plural = owner.reference.kind, owners.kind_of(owner.reference).plural
    message = f"its pods have ended, but its {kind}, which may start more, cannot be read"
    return "Unknown", Reason(reasons.OWNER_UNREADABLE, message, f"ask for the right to get {plural}")


def _hidden_failures(run: TrialRun, members: Sequence[Member], *, has_owner: bool) -> Iterator[Reason]:
    """What keeps a trial from having succeeded, although Kubernetes says that it has."""
    ends_its_own_pods = has_owner or any("successPolicy" in job["spec"] for job in run.jobs)
    stopped_at = _stop_time(run)
    for member in members:
        last, pod = member.history[-1], member.last_pod
        is_evicted = last.reason == reasons.EVICTED
        has_exited_with_0 = not pod or pod["status"].get("phase") == "Succeeded"
        # An operator's workers have no Job, and are deleted once the master has finished.
        counts = is_evicted or (not ends_its_own_pods and (bool(run.jobs) or member is members[0]))
        if last.ending == Ending.INTERRUPTED and has_exited_with_0 and counts:
            yield (reasons.why_failed(pod) if pod and is_evicted else None) or reasons.INTERRUPTED
        # A pod that is created after a stop ends at once with 0, which must not make up for an earlier crash.
        earlier = member.history[-2] if len(member.history) > 1 else None
        came_after_stop = stopped_at and last.start_time and last.start_time >= stopped_at
        if earlier and earlier.ending == Ending.CRASHED and came_after_stop:
            crashed = next((each for each in member.pods if objects.uid(each) == earlier.uid), None)
            yield (crashed and reasons.why_failed(crashed)) or Reason("Error", f"its pod {earlier.pod} crashed")
    # A workflow's exit handler may succeed after its failed step has been deleted.
    step = run.stored and run.stored.failed_step
    if step and not has_owner and run.stored and step not in map(step_of, run.pods):
        yield run.stored.reason or Reason("Error", f"its step {step} failed")


class _StopOrder(msgspec.Struct):
    time: datetime


def _stop_time(run: TrialRun) -> datetime | None:
    """When the controller first told a pod of the run to stop."""
    times = []
    for pod in run.pods:
        try:
            time = msgspec.json.decode(objects.annotations(pod).get(keys.STOP, "{}"), type=_StopOrder).time
        except (ValueError, RecursionError):
            continue
        times += [time] if time.tzinfo else []
    return min(times, default=None)


def _reasons_for_failure(members: Sequence[Member], pods: list[Json], jobs: list[Json]) -> Iterator[Reason | None]:
    """The most informative first. None stands for one that is absent."""
    yield from map(reasons.why_ended, (*pods, *jobs))
    if not members and any((objects.condition(job, "Failed") or {}).get(sweeps.CUT_SHORT) for job in jobs):
        yield reasons.NOT_STARTED
    job_failures = list(filter(None, map(reasons.why_job_failed, jobs)))
    yield from (reason for reason in job_failures if reason.code == "DeadlineExceeded")
    if job_failures:  # under OnFailure, a Job that runs out of retries deletes the pod that kept crashing
        yield from map(reasons.why_restarted, filter(objects.is_interrupted, _failed_pods(pods)))
    yield from _pod_failures(pods)
    if any(not member.last_pod and member.history[-1].ending in (Ending.INTERRUPTED, None) for member in members):
        yield reasons.DELETED
    yield from job_failures


def _reasons_for_waiting(pods: list[Json], jobs: list[Json], seen: Observations) -> Iterator[Reason | None]:
    yield from map(reasons.why_ended, pods)
    active = list(filter(objects.is_active, pods))
    yield from (reasons.why_lingering(pod, seen.now) for pod in active)
    yield from (reasons.why_waiting(pod, seen.warnings.get(objects.uid(pod))) for pod in active)
    for job in () if active else jobs:
        if job["status"].get("active", 0) < job["spec"].get("parallelism", 1):
            yield reasons.why_refused(seen.warnings.get(objects.uid(job)))
    since = stuck.silent_since(active, seen)
    if since and (seen.now - since).total_seconds() >= stuck.notable_silence(active[0]):
        yield reasons.why_silent(since, seen.now)
    if not active:
        yield from _pod_failures(pods)


def _failed_pods(pods: list[Json]) -> list[Json]:
    """The first to fail comes first, since its peers usually crash because of it."""
    return sorted(filter(has_failed, pods), key=objects.finished_at)


def _pod_failures(pods: list[Json]) -> list[Reason | None]:
    """Why each failed pod failed. Deletions come last, since they usually follow another pod's failure."""
    return sorted(map(reasons.why_failed, _failed_pods(pods)), key=lambda reason: reason == reasons.DELETED)
