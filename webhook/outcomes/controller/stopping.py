"""Stopping a run for a rule, and ending one that is stuck."""

import asyncio
from collections.abc import Iterator

from webhook.contract import katib, keys
from webhook.contract.neighbours import LONG_RUNNING
from webhook.contract.result import Breach, decode_breach
from webhook.kube import Json
from webhook.kube.client.api import Api
from webhook.outcomes.controller import actions
from webhook.outcomes.controller.median import Standings
from webhook.outcomes.status import objects, reasons, sweeps
from webhook.outcomes.status.model import TrialStatus
from webhook.outcomes.status.runs import TrialRun, step_of
from webhook.outcomes.status.stuck import StuckWait


def may_interfere(run: TrialRun) -> bool:
    """Whether we may stop this run. Katib stops its own trials, and a Deployment would only replace its pod."""
    return not any(
        katib.TRIAL_LABEL in objects.labels(obj) or objects.controller(obj).get("kind") in ("Trial", *LONG_RUNNING)
        for obj in (*run.pods, *run.jobs)
    )


async def apply_rules(api: Api, run: TrialRun, trial: TrialStatus, standings: Standings) -> Breach | None:
    """Stops the run's pods if a stop rule has fired. Returns the breach if any pod was newly told to stop."""
    reporter = next((pod for pod in reversed(run.pods) if pod["metadata"]["name"] == trial.pod), None)
    active = list(filter(objects.is_active, run.pods))
    is_whole_run = any(objects.collector_arguments(pod).whole_run for pod in run.pods)
    if not is_whole_run:
        active = [pod for pod in active if pod is reporter]
    not_yet_stopped = [pod for pod in active if keys.STOP not in objects.annotations(pod)]
    if not not_yet_stopped:
        return None
    breaches = [*(_earlier_breaches(run, trial) if is_whole_run else ()), trial.result.rule_fired]
    if reporter and objects.running_since(reporter) and not trial.result.stopped_by:
        breaches += (standings.judge(trial, rule) for rule in objects.collector_arguments(reporter).rules)
    if breach := next(filter(None, breaches), None):
        await asyncio.gather(*(actions.stop_pod(api, pod, breach, actions.now()) for pod in not_yet_stopped))
    return breach


def _earlier_breaches(run: TrialRun, trial: TrialStatus) -> Iterator[Breach | None]:
    """The breaches for which pods of this run were stopped already. They apply to pods that start later, too."""
    yield trial.result.stopped_by
    yield from (decode_breach(text) for pod in run.pods if (text := objects.annotations(pod).get(keys.STOP)))


async def end_stuck(api: Api, run: TrialRun, wait: StuckWait) -> None:
    """Ends a run that has waited too long, as Failed and with no retry."""
    if objects.is_job(wait.subject):
        await actions.end_job(api, wait.subject, wait.reason_for_ending())
        return
    # End the Job rather than its pod, which it would retry. A pod with no cached Job is marked, for `finish_ending`.
    if jobs := _jobs_to_end(run, wait.subject):
        for job in jobs:
            await actions.end_job(api, job, wait.reason_for_ending())
        if run.jobs:
            return
    await actions.mark_stuck(api, wait.subject, wait.reason_for_ending(), actions.now())


async def finish_ending(api: Api, run: TrialRun) -> bool:
    """Ends each pod that is marked as stuck, and marks its older peers. Returns whether the run is being ended."""
    marks = {step_of(pod): mark for pod in run.pods if (mark := objects.condition(pod, keys.STUCK_CONDITION))}
    is_ending = any(reasons.why_ended(job) and actions.has_expired_deadline(job) for job in run.jobs)
    for pod in filter(objects.is_active, run.pods):
        mark = marks.get(step_of(pod))  # a workflow's other steps go on
        if own_mark := objects.condition(pod, keys.STUCK_CONDITION):
            is_ending = True
            if pod["status"].get("phase") == "Pending":  # a status that the kubelet was just writing undid our Failed
                time = own_mark.get("lastTransitionTime") or actions.now()
                await actions.mark_stuck(api, pod, reasons.of_stuck_condition(own_mark), time)
            elif not actions.has_expired_deadline(pod):
                await actions.end_pod(api, pod)
        elif mark and pod["metadata"]["creationTimestamp"] <= mark.get("lastTransitionTime", ""):
            is_ending = True
            await actions.mark_stuck(api, pod, reasons.of_stuck_condition(mark), mark["lastTransitionTime"])
    return is_ending


def _jobs_to_end(run: TrialRun, pod: Json) -> list[Json]:
    """The Jobs to end for a stuck pod. A sweep's Job is not ended, since its other indexes go on."""
    owner = objects.controller(pod)
    if sweeps.is_sweep(pod) or (owner.get("apiVersion"), owner.get("kind")) != ("batch/v1", "Job"):
        return []
    if run.jobs:
        return list(filter(objects.is_under_way, run.jobs))
    # With `install --no-jobs` a Job has no trial label, so all that is known of it is its pod's reference.
    metadata = {"namespace": run.key.namespace, "name": owner["name"], "uid": owner["uid"]}
    return [{"metadata": metadata, "spec": {"template": {}}}]
