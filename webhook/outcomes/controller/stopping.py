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
from webhook.outcomes.status.runs import Run, step_of
from webhook.outcomes.status.stuck import Wait


def may_interfere(run: Run) -> bool:
    """Katib's controller owns its trials, and a Deployment would only make its pod again."""
    return not any(
        katib.TRIAL_LABEL in objects.labels(obj) or objects.controller(obj).get("kind") in ("Trial", *LONG_RUNNING)
        for obj in (*run.pods, *run.jobs)
    )


async def apply_rules(api: Api, run: Run, trial: TrialStatus, standings: Standings) -> Breach | None:
    """Tell each pod that has not been told to stop, if a rule says so. Gives the breach if any pod was told."""
    speaker = next((pod for pod in run.pods if pod["metadata"]["name"] == trial.pod), None)
    active = list(filter(objects.is_active, run.pods))
    is_whole_run = any(objects.collector_arguments(pod).whole_run for pod in run.pods)
    if not is_whole_run:
        active = [pod for pod in active if pod is speaker]
    untold = [pod for pod in active if keys.STOP not in objects.annotations(pod)]
    if not untold:
        return None
    breaches = [*(_earlier_breaches(run, trial) if is_whole_run else ()), trial.result.rule_fired]
    if speaker and objects.running_since(speaker) and not trial.result.stopped_by:
        breaches += (standings.judge(trial, rule) for rule in objects.collector_arguments(speaker).rules)
    if breach := next(filter(None, breaches), None):
        await asyncio.gather(*(actions.stop_pod(api, pod, breach) for pod in untold))
    return breach


def _earlier_breaches(run: Run, trial: TrialStatus) -> Iterator[Breach | None]:
    """A stop that has begun also holds for the pods that come later."""
    yield trial.result.stopped_by
    yield from (decode_breach(text) for pod in run.pods if (text := objects.annotations(pod).get(keys.STOP)))


async def end_stuck(api: Api, run: Run, wait: Wait) -> None:
    """End a run that has waited too long, as Failed and with no retry."""
    if objects.is_job(wait.subject):
        await actions.end_job(api, wait.subject, wait.verdict())
        return
    # A Job comes first, or it would retry the pod. Otherwise the mark does, and `finish_ending` does the rest.
    if jobs := _jobs_to_end(run, wait.subject):
        for job in jobs:
            await actions.end_job(api, job, wait.verdict())
        if run.jobs:
            return
    await actions.mark_stuck(api, wait.subject, wait.verdict(), actions.now())


async def finish_ending(api: Api, run: Run) -> bool:
    """End each marked pod, and the peers that it had then. Gives whether the run is being ended."""
    marks = {step_of(pod): mark for pod in run.pods if (mark := objects.condition(pod, keys.STUCK_CONDITION))}
    is_ending = any(reasons.why_ended(job) and actions.is_ended(job) for job in run.jobs)
    for pod in filter(objects.is_active, run.pods):
        mark = marks.get(step_of(pod))  # a workflow's other steps go on
        if reasons.why_ended(pod):
            is_ending = True
            if not actions.is_ended(pod):
                await actions.end_pod(api, pod)
        elif mark and pod["metadata"]["creationTimestamp"] <= mark.get("lastTransitionTime", ""):
            is_ending = True
            await actions.mark_stuck(api, pod, reasons.of_mark(mark), mark["lastTransitionTime"])
    return is_ending


def _jobs_to_end(run: Run, pod: Json) -> list[Json]:
    """None of a sweep, whose index ends alone."""
    owner = objects.controller(pod)
    if sweeps.is_sweep(pod) or (owner.get("apiVersion"), owner.get("kind")) != ("batch/v1", "Job"):
        return []
    if run.jobs:
        return list(filter(objects.is_under_way, run.jobs))
    # With `install --no-jobs` a Job has no trial label, so all that is known of it is its pod's reference.
    metadata = {"namespace": run.key.namespace, "name": owner["name"], "uid": owner["uid"]}
    return [{"metadata": metadata, "spec": {"template": {}}}]
