"""Derives a run's status from its Pods, its Jobs, what their logs said, and what was stored of it."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from webhook.contract import collector, keys
from webhook.contract.parameters import parameters_of
from webhook.contract.result import Result
from webhook.kube import Json
from webhook.outcomes.status import objects, reasons, stuck, sweeps
from webhook.outcomes.status.attempts import is_final, join_results, with_stored
from webhook.outcomes.status.model import UNFINISHED, Observations, Reason, TrialKey, TrialStatus
from webhook.outcomes.status.runs import TrialRun, key_of, runs_of, step_of

# A trial has the first of these states that any of its members has. Deleted is last, because operators delete the
# remaining workers of a run that has succeeded.
_PRECEDENCE = ("Running", "Pending", "Retrying", "Suspended", "Failed", "Unknown", "Succeeded", objects.DELETED)
_NOTHING = Result(metrics={})


def all_runs(pods: Iterable[Json], jobs: Iterable[Json], stored: Iterable[TrialStatus] = ()) -> list[TrialRun]:
    """The runs among Pods and Jobs that have the trial label, and among stored results, sorted by name."""
    live_of: defaultdict[TrialKey, list[Json]] = defaultdict(list)
    stored_of: defaultdict[TrialKey, list[TrialStatus]] = defaultdict(list)
    for obj in (*pods, *(each for job in jobs for each in sweeps.trial_jobs(job))):
        live_of[key_of(obj)].append(obj)
    for status in stored:
        stored_of[status.key].append(status)
    return [run for key in sorted({*live_of, *stored_of}) for run in runs_of(key, live_of[key], stored_of[key])]


def status_of(run: TrialRun, seen: Observations) -> TrialStatus:
    """The run's status from its live objects, completed from its TrialResult where objects are gone."""
    if run.stored and is_final(run.stored, run):
        return run.stored
    if run.stored and not run.owners:
        return dataclasses.replace(run.stored, state="Unknown", reason=reasons.LOST)
    status = _live_status(run, seen)
    if run.stored:
        status = with_stored(status, run.stored, run)
    if status.state == "Succeeded" and status.result.stopped_by:
        return dataclasses.replace(status, state="EarlyStopped")
    return status


def _live_status(run: TrialRun, seen: Observations) -> TrialStatus:
    members = run.members()
    latest_pods = [attempts[0] for attempts in members]
    jobs = list({job["metadata"]["name"]: job for job in run.jobs}.values())  # the newest of each name; JobSets restart
    reporter, result = _reporter_and_result(members, seen) if members else (jobs[-1]["spec"]["template"], _NOTHING)
    state = _state(latest_pods, jobs)
    arguments, trainer = objects.collector_arguments(reporter), objects.trainer(reporter)
    starts = [pod["status"].get("startTime") for pod in run.pods]
    return TrialStatus(
        key=run.key,
        result_name=run.result_name,
        owners=run.owner_uids(),
        state="Failed" if state == objects.DELETED else state,
        reason=next(filter(None, _reasons(state, latest_pods, jobs, seen)), None),
        attempts=max(map(_attempts, members), default=0),
        started=objects.latest([min(filter(None, starts), default=None)]),
        ended=None if state in UNFINISHED else objects.latest(_ends(run)),
        pod=reporter["metadata"]["name"] if members else "",
        failed_step=next((step_of(pod) for pod in latest_pods if _phase(pod) == "Failed"), ""),
        image=trainer.get("image", "")[:512],
        parameters=tuple(parameters_of(trainer, objects.annotations(reporter).get(keys.SWEEP, ""))),
        requested_metrics=arguments.metrics,
        objective=arguments.objective,
        result=result,
    )


def _reporter_and_result(members: list[list[Json]], seen: Observations) -> tuple[Json, Result]:
    """The pod that reports for the trial, and the trial's result.

    That pod is the newest attempt with a metric, of the first member that has one. Where no pod has a metric, a pod
    with a collector is preferred.
    """

    def result_of(pod: Json) -> Result:
        return seen.results.get(objects.uid(pod), _NOTHING)

    def rank(pod: Json) -> tuple[bool, bool]:
        collects = objects.uid(pod) in seen.results or collector.container_in(pod["spec"])
        return not result_of(pod).metrics, not collects

    attempts = min(members, key=lambda pods: min(map(rank, pods)))
    reporter = min(attempts, key=rank)
    result = join_results(result_of(reporter), map(result_of, attempts))
    if not reasons.has_started(reporter):  # the collector's hints are about output, and there was none
        result = replace(result, missing=dict.fromkeys(result.missing, "the trainer did not start"))
    latest = [result_of(pods[0]) for pods in members]
    return reporter, replace(
        result,
        exit_code=_exit_code(attempts[0], result_of(attempts[0])),
        stopped_by=next((each.stopped_by for each in latest if each.stopped_by), None),
        rule_fired=next((each.rule_fired for each in latest if each.rule_fired), None),
        problems=[*result.problems, *_disagreement(members, seen)],
    )


def _exit_code(pod: Json, result: Result) -> int | None:
    """The exit code in the result, else the container's. They differ after an early stop: the wrapper exits with 0."""
    if result.exit_code is not None and abs(result.exit_code) < 2**31:
        return result.exit_code
    code: int | None = objects.trainer_status(pod).get("state", {}).get("terminated", {}).get("exitCode")
    return code


def _disagreement(members: list[list[Json]], seen: Observations) -> Iterator[str]:
    """A note if a Job's indexes or completions end with different values: they were probably meant as a sweep."""
    ranks = [pods[0] for pods in members if objects.INDEX in objects.labels(pods[0]) and objects.has_ended(pods[0])]
    completions = [pod for pod in members[0] if objects.JOB_NAME in objects.labels(pod) and _phase(pod) == "Succeeded"]
    results = (seen.results.get(objects.uid(pod), _NOTHING) for pod in ranks or completions)
    finished = [result for result in results if not (ranks and result.stopped_by)]
    for name in finished[0].metrics if finished else ():
        values = list(dict.fromkeys(f"{each.metrics[name].last:g}" for each in finished if name in each.metrics))
        if len(values) > 1:
            yield _disagreement_note(name, values, are_indexes=bool(ranks))
            return


def _disagreement_note(metric: str, values: list[str], *, are_indexes: bool) -> str:
    listed = ", ".join(values[:5]) + (", …" if len(values) > 5 else "")
    members, shown = ("indexes", "first") if are_indexes else ("pods", "newest")
    also_needed = "" if are_indexes else "`completionMode: Indexed` and "
    return (
        f"its {members} report different values of {metric} ({listed}), and only the {shown} is shown; "
        f"if they are no ranks of one run, make each a trial with {also_needed}the annotation `{keys.SWEEP}: index`"
    )


def _phase(pod: Json) -> str:
    if reasons.why_ended(pod):
        return "Failed"
    return objects.DELETED if objects.is_interrupted(pod) else str(pod["status"].get("phase", "Pending"))


def _has_failed(pod: Json) -> bool:
    return _phase(pod) in ("Failed", objects.DELETED)


def _state(latest_pods: list[Json], jobs: list[Json]) -> str:
    """The trial's state. A pod's Job overrides the pod's phase, since it may retry, be suspended or have no pods."""
    if jobs and any(map(reasons.why_ended, latest_pods)):  # no Job retries a pod that the controller has ended
        return "Failed"
    phases = defaultdict(set)
    for pod in latest_pods:
        phases[objects.labels(pod).get(objects.JOB_NAME)].add(_phase(pod))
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


def _reasons(state: str, latest_pods: list[Json], jobs: list[Json], seen: Observations) -> Iterator[Reason | None]:
    """The possible reasons for the trial's state, the most informative first. None stands for one that is absent."""
    if state in ("Succeeded", "Suspended"):
        return
    yield from map(reasons.why_ended, latest_pods)
    if state in ("Failed", objects.DELETED):
        yield from _reasons_for_failure(latest_pods, jobs)
        if state == objects.DELETED:
            yield reasons.DELETED
    else:
        yield from _reasons_for_waiting(latest_pods, jobs, seen)


def _reasons_for_failure(latest_pods: list[Json], jobs: list[Json]) -> Iterator[Reason | None]:
    yield from map(reasons.why_ended, jobs)
    job_failures = list(filter(None, map(reasons.why_job_failed, jobs)))
    yield from (reason for reason in job_failures if reason.code == "DeadlineExceeded")
    if job_failures:  # under OnFailure, a Job that runs out of retries deletes the pod that kept crashing
        yield from map(reasons.why_restarted, filter(objects.is_interrupted, _failed_pods(latest_pods)))
    yield from _pod_failures(latest_pods)
    yield from job_failures


def _failed_pods(pods: list[Json]) -> list[Json]:
    """The first to fail comes first, since its peers usually crash because of it."""
    return sorted(filter(_has_failed, pods), key=objects.finished_at)


def _pod_failures(pods: list[Json]) -> list[Reason | None]:
    """Why each failed pod failed. Deletions come last, since they usually follow another pod's failure."""
    return sorted(map(reasons.why_failed, _failed_pods(pods)), key=lambda reason: reason == reasons.DELETED)


def _reasons_for_waiting(latest_pods: list[Json], jobs: list[Json], seen: Observations) -> Iterator[Reason | None]:
    active = list(filter(objects.is_active, latest_pods))
    yield from (reasons.why_waiting(pod, seen.warnings.get(objects.uid(pod))) for pod in active)
    for job in () if active else jobs:
        if job["status"].get("active", 0) < job["spec"].get("parallelism", 1):
            yield reasons.why_refused(seen.warnings.get(objects.uid(job)))
    since = stuck.silent_since(active, seen)
    if since and (seen.now - since).total_seconds() >= stuck.notable_silence(active[0]):
        yield reasons.why_silent(since, seen.now)
    if not active:
        yield from _pod_failures(latest_pods)


def _attempts(pods: list[Json]) -> int:
    """How often one member was started: its newest pod, each earlier pod that failed, and each restart in a pod."""
    restarts: int = sum(objects.trainer_status(pod).get("restartCount", 0) for pod in pods)
    counted = objects.annotations(pods[0]).get(objects.INDEX_FAILURES, "")[:6]
    failures = sum(map(_has_failed, pods[1:]))
    return 1 + restarts + max(failures, int(counted) if counted.isdecimal() else 0)


def _ends(run: TrialRun) -> list[str | None]:
    """The times at which the run's pods finished or, if none has, at which its conditions last changed."""
    conditions = (each for obj in (*run.pods, *run.jobs) for each in obj["status"].get("conditions", ()))
    return [end for end in map(objects.finished_at, run.pods) if end] or [
        each.get("lastTransitionTime") for each in conditions
    ]
