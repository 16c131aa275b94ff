"""Reads the trials of a namespace, or of the cluster, once: their objects, their logs and their Events."""

import asyncio
import dataclasses
from collections.abc import Container
from datetime import UTC, datetime

from webhook.contract import katib, keys
from webhook.contract.kinds import RESULTS
from webhook.kube import Json
from webhook.kube.client.api import Api, ApiError
from webhook.kube.kinds import EVENTS, JOBS, PODS, Kind
from webhook.outcomes.observer import neighbours
from webhook.outcomes.observer.owners import read_owner
from webhook.outcomes.observer.pod import LOG_READS_AT_ONCE, LogAccess, PodObserver, observations_of
from webhook.outcomes.observer.recovery import NewLogReader
from webhook.outcomes.status import objects, reasons, trial_result
from webhook.outcomes.status.derive import all_runs, needs_owner, status_of
from webhook.outcomes.status.model import Observations, TrialStatus, WarningEvent
from webhook.outcomes.status.runs import TrialRun


async def read_trials(
    api: Api, new_reader: NewLogReader, namespace: str, experiment: str | None = None
) -> list[TrialStatus]:
    """The stored and live trials, sorted by name. An empty `namespace` means all namespaces.

    The caller needs the right to list Pods. Jobs, owners, TrialResults, logs and Events are used if they may be read.
    """
    selectors = [keys.TRIAL]
    if experiment:
        selectors = [f"{keys.TRIAL},{key}={experiment}" for key in (keys.EXPERIMENT, katib.EXPERIMENT_LABEL)]
    runs = await _read_runs(api, namespace, selectors)
    if experiment and not runs:  # a Job that belongs to no experiment is found by its name
        runs = await _read_runs(api, namespace, [f"{keys.TRIAL}={experiment}"])
    access = LogAccess(api, new_reader, asyncio.Semaphore(LOG_READS_AT_ONCE))
    seen = await _observe(access, runs)
    trials = await asyncio.gather(*(_status_of(access, run, seen) for run in runs))
    return await neighbours.with_katibs(api, trials, namespace, experiment)


async def _read_runs(api: Api, namespace: str, selectors: list[str]) -> list[TrialRun]:
    # Jobs, then Pods, then TrialResults: in this order, a Job that shows as finished has its result in a later list.
    jobs = await _list(api, JOBS, namespace, selectors, ignored_statuses=(403,))
    pods = await _list(api, PODS, namespace, selectors, ignored_statuses=())
    stored = await _list(api, RESULTS, namespace, selectors[:1], ignored_statuses=(403, 404))
    return all_runs(pods, jobs, filter(None, map(trial_result.from_object, stored)))


async def _status_of(access: LogAccess, run: TrialRun, seen: Observations) -> TrialStatus:
    if needs_owner(run):
        async with access.slots:
            owner = await read_owner(access.api, run)
        seen = dataclasses.replace(seen, owner=owner)
    return status_of(run, seen)


async def read_warnings(api: Api, namespace: str) -> dict[str, WarningEvent]:
    """For each object's uid, its latest Event among reasons.WARNINGS. Empty if the Events cannot be read."""
    found: list[tuple[str, str, WarningEvent]] = []
    try:
        async for page in api.pages(EVENTS.path(namespace), {"fieldSelector": "type=Warning"}):
            for event in page["items"]:
                if event.get("reason") in reasons.WARNINGS:
                    warning = WarningEvent(event["reason"], event.get("message", ""))
                    found.append((event.get("lastTimestamp") or "", event["involvedObject"].get("uid", ""), warning))
    except ApiError:
        return {}
    return {uid: warning for _, uid, warning in sorted(found)}


async def _list(
    api: Api, kind: Kind, namespace: str, selectors: list[str], ignored_statuses: Container[int]
) -> list[Json]:
    """The trials' objects that match any of the selectors."""
    found = {}
    try:
        for selector in selectors:
            async for page in api.pages(kind.path(namespace), {"labelSelector": selector}):
                found.update({objects.uid(obj): obj for obj in page["items"] if keys.TRIAL in objects.labels(obj)})
    except ApiError as error:
        if error.status not in ignored_statuses:
            raise
    return list(found.values())


async def _observe(access: LogAccess, runs: list[TrialRun]) -> Observations:
    observers = [PodObserver(access, pod, reads_again=False) for run in runs for pod in run.pods]
    stored = {uid for run in runs if run.stored for uid in run.stored.pods_read_to_end}
    await asyncio.gather(*(observer.read() for observer in observers if observer.uid not in stored))
    warnings: dict[str, WarningEvent] = {}
    for namespace in {run.key.namespace for run in runs if run.awaits_pod()}:
        warnings |= await read_warnings(access.api, namespace)
    for namespace in {run.key.namespace for run in runs if run.may_be_queued()}:
        warnings |= await neighbours.read_queue_reasons(access.api, namespace)
    return dataclasses.replace(observations_of(observers, datetime.now(UTC)), warnings=warnings)
