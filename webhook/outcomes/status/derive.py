"""Derives a run's status from its Pods, its Jobs, its owner, what their logs said, and what was stored of it."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from msgspec.structs import replace

from webhook.contract import keys, tekton
from webhook.contract.collector import Arguments, Objective
from webhook.contract.parameters import Parameter, parameters_of
from webhook.contract.result import Ending, Result
from webhook.kube import Json
from webhook.outcomes.status import katib, members, objects, owners, reasons, sweeps, usage
from webhook.outcomes.status.members import Member
from webhook.outcomes.status.model import UNFINISHED, Observations, TrialKey, TrialStatus
from webhook.outcomes.status.runs import TrialRun, key_of, runs_of, step_of
from webhook.outcomes.status.state import has_failed, phase_of, state_of

_OWN_VARIABLE = re.compile(r"\$(?:\(TRIAL_\w+\)|\{TRIAL_\w+\}|TRIAL_\w+)")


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
    trial = run.stored if run.stored and is_final(run) else _derived(run, seen)
    if seen.owner and seen.owner.obj and katib.is_trial(seen.owner.reference):
        return katib.with_trial(trial, seen.owner.obj)
    return trial


def needs_owner(run: TrialRun) -> bool:
    """Whether the run has an owner that can tell more than is known."""
    return owners.first_above(run) is not None and (not is_final(run) or bool(run.stored and awaits_katib(run.stored)))


def awaits_katib(trial: TrialStatus) -> bool:
    """Katib ends a Trial that it stops early before it has fetched its metrics."""
    return katib.is_trial(trial.owner) and trial.state == "EarlyStopped" and not trial.result.metrics


def _derived(run: TrialRun, seen: Observations) -> TrialStatus:
    everyone = members.members_of(run, seen)
    trial = _description(run, everyone)
    state, reason = state_of(run, everyone, seen)
    lacks_end = True
    if everyone:
        speaker = members.speaker_for(trial.main_metric, everyone)
        # If its Job has succeeded although the last attempt that we know of crashed, a later one went unseen.
        lacks_attempt = speaker.history[-1].ending == Ending.CRASHED
        lacks_end = lacks_attempt or members.lacks_end(trial.main_metric, speaker, everyone)
        trial = _with_speaker(trial, speaker, everyone, run)
    if state == "Succeeded":
        state = "EarlyStopped" if trial.result.stopped_by else state
        reason = reasons.METRICS_LOST if lacks_end and trial.requested_metrics else None
    return dataclasses.replace(
        trial,
        owner=seen.owner.reference if seen.owner else trial.owner,
        state=state,
        reason=usage.explained(reason, trial.result.last_lines),
        ended=None if state in UNFINISHED or reason == reasons.LOST else _end_time(run, trial),
    )


def is_final(run: TrialRun) -> bool:
    """Whether the stored status stands as it is: the pod that gave it is gone, and nothing has happened since."""
    stored = run.stored
    if not stored or not stored.has_ended:
        return False
    if not run.owners:
        return True
    if not stored.ended or not stored.pod or any(map(objects.is_under_way, run.jobs)):
        return False
    if any(pod["metadata"]["name"] == stored.pod or not objects.has_ended(pod) for pod in run.pods):
        return False
    last = objects.latest(objects.finished_at(pod) or pod["metadata"]["creationTimestamp"] for pod in run.pods)
    return not last or last <= stored.ended


def _description(run: TrialRun, everyone: list[Member]) -> TrialStatus:
    """All of the status that is known before it is decided which member speaks for the trial."""
    trial = run.stored or TrialStatus(
        key=run.key, result_name=run.result_name, owners=(), state="Pending", result=Result(metrics={})
    )
    live = [*run.pods, *run.jobs]
    collecting = [member.pods[-1] for member in everyone if member.pods and member.has_collector]
    templates = [job["spec"]["template"] for job in reversed(run.jobs)]
    if collecting or not trial.pod:
        candidates = [
            *collecting,
            *(each for each in templates if objects.collector_arguments(each).metrics),
            *templates,
        ]
        trial = _as_specified(trial, next(iter([*candidates, *run.pods]), None))
    creations = [objects.latest([obj["metadata"]["creationTimestamp"]]) for obj in live]
    starts = [objects.latest([pod["status"].get("startTime")]) for pod in run.pods]
    failed = (member.pods[-1] for member in everyone if member.pods and phase_of(member.pods[-1]) == "Failed")
    has_lost_step = trial.failed_step not in map(step_of, run.pods)
    return dataclasses.replace(
        trial,
        owners=run.owner_uids(),
        sweep=next(filter(None, [*map(sweeps.point_of, run.jobs), trial.sweep, *map(sweeps.point_of, run.pods)]), None),
        attempts=max([trial.attempts, *map(_count_attempts, everyone)]),
        created=min(filter(None, [trial.created, *creations]), default=None),
        started=min(filter(None, [trial.started, *starts]), default=None),
        failed_step=next(map(step_of, failed), trial.failed_step if has_lost_step else ""),
    )


def _with_speaker(trial: TrialStatus, speaker: Member, everyone: list[Member], run: TrialRun) -> TrialStatus:
    stored = run.stored.result if run.stored else None
    result = replace(
        members.joined_result(speaker, everyone, stored),
        usage=usage.total(everyone, stored.usage if stored else None),
        last_lines=usage.last_lines(everyone, stored.last_lines if stored else []),
    )
    return dataclasses.replace(
        _as_specified(trial, speaker.last_pod),
        member=speaker.name,
        history=tuple(speaker.history),
        pod=speaker.history[-1].pod,
        result=result,
    )


def _as_specified(trial: TrialStatus, pod: Json | None) -> TrialStatus:
    """The status, with what a pod or a template says of the trainer and its metrics."""
    if pod is None:
        return trial
    arguments, trainer = objects.collector_arguments(pod), objects.trainer(pod)
    run_id = objects.run_id(pod) or trial.run_id
    own_variables = {keys.RUN_ID_VARIABLE: run_id, keys.NAME_VARIABLE: trial.name}
    parameters = parameters_of(tekton.as_written(pod["spec"], trainer), sweeps.variables_of(pod))
    return dataclasses.replace(
        trial,
        run_id=run_id,
        user=usage.user_of(pod) or trial.user,
        requests=usage.amounts(trainer, "requests"),
        limits=usage.amounts(trainer, "limits"),
        image=trainer.get("image", "")[:512],
        parameters=tuple(_filled_in(each, own_variables) for each in parameters),
        requested_metrics=arguments.metrics or trial.requested_metrics,
        objective=_objective(arguments) or trial.objective,
    )


def _filled_in(parameter: Parameter, variables: dict[str, str]) -> Parameter:
    """The parameter with the trial's name and run id in its value, which then says where its checkpoint is."""
    value = _OWN_VARIABLE.sub(lambda found: variables.get(found[0].strip("$(){}")) or found[0], parameter.value)
    return parameter._replace(value=value)


def _objective(arguments: Arguments) -> Objective | None:
    """The objective or, failing that, the goal that a stop rule gives the first metric."""
    goals = (rule for rule in arguments.rules if (rule.name,) == arguments.metrics[:1])
    return arguments.objective or next((Objective(rule.name, rule.goal) for rule in goals if rule.goal), None)


def _count_attempts(member: Member) -> int:
    """How often a member was started: its last attempt, each earlier one that failed, and each restart in a pod."""
    restarts: int = sum(objects.trainer_status(pod).get("restartCount", 0) for pod in member.pods)
    counts = (objects.annotations(pod).get(key, "")[:6] for pod in member.pods[-1:] for key in objects.INDEX_FAILURES)
    counted = sum(int(count) for count in counts if count.isdecimal())
    failed_pods = sum(map(has_failed, member.pods[:-1]))
    failed_attempts = sum(attempt.ending in (Ending.INTERRUPTED, Ending.CRASHED) for attempt in member.history[:-1])
    return 1 + restarts + max(failed_pods, failed_attempts, counted)


def _end_time(run: TrialRun, trial: TrialStatus) -> datetime | None:
    """When the run's last pod finished or, if none has, when its objects' conditions last changed."""
    ends = [
        *(objects.latest([objects.finished_at(pod)]) for pod in run.pods),
        *(each.completion_time for each in trial.history),
    ]
    conditions = (each for obj in (*run.pods, *run.jobs) for each in obj["status"].get("conditions", ()))
    changed = objects.latest(each.get("lastTransitionTime") for each in conditions)
    return max(filter(None, ends), default=None) or changed or trial.ended
